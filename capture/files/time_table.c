#include "capture/files/time_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/lines.h"
#include "base/table.h"
#include "base/text.h"
#include "capture/files/table_meaning.h"
#include "capture/files/table_totals.h"

#define FRAME_TIME_MAX_NS (3600 * NS_PER_S)

/* A clock is read when a frame begins, is presented or is shown. Those lie a few frames apart. */
#define CLOCK_SLACK_NS (250 * NS_PER_MS)

/* The rows of one process and layer. */
struct stream {
    int64_t present_ns; /* The last frame's, or UNKNOWN. */
    int64_t frame_ns;
    int64_t dropped_ns; /* The time of the frames since then, which were never shown. */
    int64_t clock_ns;   /* Of the last frame's row, or UNKNOWN. */
    uint64_t breaks;    /* The reader's, as of that row. */
    bool starts_at_zero;
};

struct table_reader {
    const struct read_options *options;
    struct source_announcer announcer;
    struct error *err;
    int result;
    bool has_totals; /* The first pass is done. */
    bool has_layout;
    char single_line_separator;
    struct table_layout layout;
    struct table_meaning meaning;
    struct table_totals totals;
    struct table *streams;
    int64_t latest_ns; /* The last frame of any stream, and its row's clock. */
    int64_t latest_clock_ns;
    uint64_t breaks; /* Rows that may have been a frame of any stream. */
    uint64_t without_time;
    uint64_t out_of_order;
    uint64_t clock_jumps;
    uint64_t evicted;
    struct unreadable_lines unreadable;
    struct lines lines;
    uint8_t split[FORMAT_HEAD_MAX];
};

static bool is_table(struct bytes head)
{
    struct table_layout layout;

    return lines_look_like_text(head) && (table_single_line_separator(head) ||
                                          table_find_layout(head, VALUES_UNSTATED, &layout) || table_is_numeric(head));
}

static struct stream *stream_of(struct table_reader *reader, const struct table_row *row)
{
    const struct table_key key = {.low = table_stream_of(row)};
    struct stream *stream = table_find(reader->streams, key);

    if (!stream) {
        stream = table_add_evicting(reader->streams, key, &reader->evicted);
        stream->present_ns = stream->clock_ns = UNKNOWN;
    }
    table_keep(reader->streams, stream);
    return stream;
}

static struct source_frame frame_of(const struct table_row *row, int64_t start_ns, int64_t present_ns)
{
    struct source_frame frame = source_frame_unknown(SOURCE_TABLE);
    int64_t pid = 0;

    if (row->cells[COLUMN_PID].size > 0 && number_to_integer(row->cells[COLUMN_PID], &pid) && pid > 0 &&
        pid <= INT32_MAX)
        frame.pid = (int32_t)pid;
    frame.app = table_app_of(row);
    frame.layer = row->cells[COLUMN_LAYER];
    frame.start_ns = start_ns;
    frame.present_ns = present_ns;
    return frame;
}

static void emit_shown(struct table_reader *reader, struct stream *stream, struct source_frame frame)
{
    frame.tells_drops =
        reader->layout.columns[COLUMN_DROPPED] != NO_COLUMN || reader->layout.columns[COLUMN_SHOWN_FOR] != NO_COLUMN;
    frame.follows_gap |= stream->breaks != reader->breaks && is_known(stream->present_ns);
    stream->breaks = reader->breaks;
    stream->present_ns = frame.present_ns;
    event_emit_frame(source_announcer_sink(&reader->announcer), &frame);
}

static void emit_dropped(struct table_reader *reader, const struct table_row *row, int64_t start_ns)
{
    const struct source_frame frame = frame_of(row, start_ns, UNKNOWN);

    event_emit_frame(source_announcer_sink(&reader->announcer), &frame);
}

/* 0 is a time only at the start of a list that counts from its first frame. Elsewhere it means "not set". */
static void take_present_time(struct table_reader *reader, const struct table_row *row, int64_t present_ns)
{
    struct stream *stream = stream_of(reader, row);

    if (row->kind == ROW_DROPPED) {
        emit_dropped(reader, row, max_i64(0, max_i64(stream->present_ns, present_ns)));
    } else if (present_ns == 0 && !is_known(stream->present_ns) && !stream->starts_at_zero) {
        stream->starts_at_zero = true;
        reader->without_time++;
    } else if (present_ns <= 0) {
        reader->without_time++;
        reader->breaks++;
    } else if (present_ns <= stream->present_ns) {
        reader->out_of_order++;
    } else {
        if (stream->starts_at_zero && present_ns <= NS_PER_S) {
            reader->without_time--;
            emit_shown(reader, stream, frame_of(row, UNKNOWN, 0));
        }
        stream->starts_at_zero = false;
        emit_shown(reader, stream, frame_of(row, UNKNOWN, present_ns));
    }
}

/* A frame starts where the one before was shown, so that the first frame time is an interval too. The table's clock
 * places a stream among the others, and again after rows that are missing. */
static int64_t start_of(const struct table_reader *reader, const struct stream *stream, int64_t frame_ns,
                        int64_t clock_ns)
{
    if (!is_known(stream->present_ns)) {
        const int64_t later_ns = max_i64(0, known_difference(clock_ns, reader->latest_clock_ns));

        return max_i64(0, reader->latest_ns + later_ns - frame_ns);
    }
    const int64_t step_ns = known_difference(clock_ns, stream->clock_ns);
    return stream->present_ns + (step_ns > frame_ns + stream->frame_ns + CLOCK_SLACK_NS ? step_ns - frame_ns : 0);
}

static void take_frame_time(struct table_reader *reader, const struct table_row *row, int64_t own_ns)
{
    struct stream *stream = stream_of(reader, row);
    const bool is_possible = own_ns > 0 && own_ns <= FRAME_TIME_MAX_NS;
    const int64_t frame_ns = is_possible ? stream->dropped_ns + own_ns : 0;
    const int64_t clock_ns = table_clock_ns(&reader->meaning, row);
    const int64_t start_ns = start_of(reader, stream, frame_ns, clock_ns);

    if (row->kind == ROW_DROPPED) {
        if (is_possible && !reader->layout.skips_dropped)
            stream->dropped_ns = min_i64(frame_ns, FRAME_TIME_MAX_NS);
        emit_dropped(reader, row, max_i64(stream->present_ns, reader->latest_ns));
    } else if (is_possible && is_valid_time(start_ns + frame_ns)) {
        struct source_frame frame = frame_of(row, start_ns, start_ns + frame_ns);

        frame.follows_gap = is_known(stream->present_ns) && start_ns > stream->present_ns;
        reader->clock_jumps += frame.follows_gap;
        emit_shown(reader, stream, frame);
        reader->latest_ns = frame.present_ns;
        reader->latest_clock_ns = stream->clock_ns = clock_ns;
        stream->frame_ns = frame_ns;
        stream->dropped_ns = 0;
    } else {
        reader->without_time++;
        reader->breaks += own_ns != 0;
    }
}

static void refuse_line(struct table_reader *reader, struct bytes line, const char *why)
{
    char shown[80];

    text_clean(shown, sizeof shown, line);
    reader->result = error_set(reader->err, -EBADMSG, "line %" PRIu64 " (%s): %s", reader->lines.number, shown, why);
}

static void take_line(struct table_reader *reader, struct bytes line)
{
    const struct table_meaning *meaning = &reader->meaning;

    if (reader->lines.number < reader->layout.first_line || reader->result < 0)
        return;
    struct table_row row = table_read_row(&reader->layout, line);
    const int64_t value_ns = number_to_ns(&row.number, meaning->decimal_mark, meaning->unit_ns);

    if (!reader->has_totals) {
        if (row.kind == ROW_NUMBER || row.kind == ROW_DROPPED)
            table_totals_take(&reader->totals, reader->lines.number, &row,
                              meaning->values == VALUES_FRAME_TIMES ? value_ns : UNKNOWN);
        else if (row.kind == ROW_OTHER_UNIT)
            refuse_line(reader, line, "another table begins, in another unit: save each in a file of its own");
        return;
    }
    row.kind = table_totals_judge(&reader->totals, reader->lines.number, &row);
    if (row.kind == ROW_NO_DATA)
        return;
    if (row.kind == ROW_UNREADABLE) {
        unreadable_lines_add(&reader->unreadable, reader->lines.number, line);
        reader->breaks++;
    } else if (row.number.ambiguous == ',' && !meaning->decimal_mark) {
        refuse_line(reader, line,
                    "the comma may mark decimals or thousands: save the table with decimal points and without "
                    "thousands marks");
    } else if (meaning->values == VALUES_PRESENT_TIMES) {
        take_present_time(reader, &row, value_ns);
    } else {
        take_frame_time(reader, &row, value_ns);
    }
}

static int read_head(struct table_reader *reader, struct bytes head)
{
    reader->has_layout = true;
    if (!table_find_layout(head, reader->options->values, &reader->layout))
        return error_set(reader->err, -EBADMSG,
                         "is a table, but no column is named as frames' times: head the right one frame_time_ms or "
                         "present_ns, or keep only that one and set --unit");
    return table_find_meaning(head, &reader->layout, reader->options, &reader->meaning, reader->err);
}

static bool feed(void *context, struct bytes chunk)
{
    struct table_reader *reader = context;
    struct bytes line;

    if (!reader->has_layout)
        reader->single_line_separator = table_single_line_separator(chunk);
    if (reader->single_line_separator) {
        memcpy(reader->split, chunk.data, chunk.size);
        table_split_single_line(reader->split, chunk.size, reader->single_line_separator);
        chunk.data = reader->split;
    }
    if (!reader->has_layout)
        reader->result = read_head(reader, chunk);
    while (reader->result == 0 && lines_next(&reader->lines, &chunk, &line))
        take_line(reader, line);
    return reader->result == 0;
}

static int read_rows(struct table_reader *reader, const struct input *input)
{
    struct bytes line;

    reader->has_layout = false;
    reader->lines.number = reader->lines.held_size = 0;
    const int result = input_feed(input, feed, reader, reader->err);
    if (result == 0 && lines_last(&reader->lines, &line))
        take_line(reader, line);
    return result < 0 ? result : reader->result;
}

static int read_table(const struct input *input, const struct read_options *options, struct event_sink sink,
                      struct error *err)
{
    struct table_reader *reader = calloc(1, sizeof *reader);

    if (!reader || !(reader->streams = table_new(FRAME_LAYERS_MAX, sizeof(struct stream)))) {
        free(reader);
        return error_set(err, -ENOMEM, "out of memory");
    }
    reader->options = options;
    reader->announcer.sink = sink;
    reader->err = err;
    reader->latest_clock_ns = UNKNOWN;
    int result = read_rows(reader, input);
    reader->has_totals = true;
    if (result == 0)
        result = read_rows(reader, input);
    unreadable_lines_report(&reader->unreadable, sink);
    event_emit_loss(sink, LOSS_ROWS_WITHOUT_TIME, reader->without_time, NULL);
    event_emit_loss(sink, LOSS_ROWS_OUT_OF_ORDER, reader->out_of_order,
                    "present times must rise: rows that repeat a time or go back are left out");
    event_emit_loss(sink, LOSS_ROWS_MISSING, reader->clock_jumps,
                    "the table's clock jumps further than its frame times explain: rows are missing there");
    event_emit_loss(sink, LOSS_LAYERS_EVICTED, reader->evicted, NULL);
    table_free(reader->streams);
    free(reader);
    return result;
}

const struct file_format table_format = {
    .kind = "table",
    .recognises = is_table,
    .read = read_table,
    .no_frames_advice = "the table has no row with a time in it",
};
