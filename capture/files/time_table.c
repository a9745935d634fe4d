#include "capture/files/time_table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/lines.h"
#include "base/text.h"
#include "capture/files/table_layout.h"
#include "capture/input.h"

#define FRAME_TIME_MAX_NS (3600 * NS_PER_S)

struct table_reader {
    const struct read_options *options;
    struct source_announcer announcer;
    struct error *err;
    int result;
    bool has_layout;
    char single_line_separator;
    struct table_layout layout;
    struct table_meaning meaning;
    int64_t present_ns; /* The last frame's, or UNKNOWN. */
    bool starts_at_zero;
    bool is_broken;
    uint64_t without_time;
    uint64_t out_of_order;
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

static void emit_frame(struct table_reader *reader, int64_t start_ns, int64_t present_ns)
{
    struct source_frame frame = source_frame_unknown(SOURCE_TABLE);

    frame.follows_gap = reader->is_broken && is_known(reader->present_ns);
    frame.start_ns = start_ns;
    frame.present_ns = present_ns;
    reader->is_broken = false;
    reader->present_ns = present_ns;
    event_emit_frame(source_announcer_sink(&reader->announcer), &frame);
}

/* 0 is a time only at the start of a list that counts from its first frame. Elsewhere it means "not set". */
static void take_present_time(struct table_reader *reader, int64_t present_ns)
{
    if (present_ns == 0 && !is_known(reader->present_ns) && !reader->starts_at_zero) {
        reader->starts_at_zero = true;
    } else if (present_ns <= 0) {
        reader->without_time++;
        reader->is_broken = true;
    } else if (present_ns <= reader->present_ns) {
        reader->out_of_order++;
    } else {
        if (reader->starts_at_zero && present_ns <= NS_PER_S)
            emit_frame(reader, UNKNOWN, 0);
        else
            reader->without_time += reader->starts_at_zero;
        reader->starts_at_zero = false;
        emit_frame(reader, UNKNOWN, present_ns);
    }
}

/* A frame starts where the one before was shown, so that the first frame time is an interval too. */
static void take_frame_time(struct table_reader *reader, int64_t frame_ns)
{
    const int64_t start_ns = max_i64(reader->present_ns, 0);

    if (frame_ns > 0 && frame_ns <= FRAME_TIME_MAX_NS && is_valid_time(start_ns + frame_ns)) {
        emit_frame(reader, start_ns, start_ns + frame_ns);
    } else {
        reader->without_time++;
        reader->is_broken |= frame_ns != 0;
    }
}

static void take_line(struct table_reader *reader, struct bytes line)
{
    struct written_number number;
    const char decimal_mark = reader->meaning.decimal_mark;
    char shown[80];

    if (reader->lines.number < reader->layout.first_line || reader->result < 0)
        return;
    const enum table_row row = table_read_row(&reader->layout, line, &number);
    if (row == ROW_UNREADABLE) {
        unreadable_lines_add(&reader->unreadable, reader->lines.number, line);
        reader->is_broken = true;
    }
    if (row != ROW_NUMBER)
        return;
    if (number.ambiguous == ',' && !decimal_mark) {
        text_clean(shown, sizeof shown, line);
        reader->result = error_set(reader->err, -EBADMSG,
                                   "line %" PRIu64 " (%s): the comma may mark decimals or thousands: save the table "
                                   "with decimal points and without thousands marks",
                                   reader->lines.number, shown);
        return;
    }
    const int64_t value_ns = number_to_ns(&number, decimal_mark, reader->meaning.unit_ns);
    if (reader->meaning.values == VALUES_PRESENT_TIMES)
        take_present_time(reader, value_ns);
    else
        take_frame_time(reader, value_ns);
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

static int read_table(const struct input *input, const struct read_options *options, struct event_sink sink,
                      struct error *err)
{
    struct table_reader *reader = calloc(1, sizeof *reader);
    struct bytes line;

    if (!reader)
        return error_set(err, -ENOMEM, "out of memory");
    reader->options = options;
    reader->announcer.sink = sink;
    reader->err = err;
    reader->present_ns = UNKNOWN;
    int result = input_feed(input, feed, reader, err);
    if (result == 0 && lines_last(&reader->lines, &line))
        take_line(reader, line);
    result = result < 0 ? result : reader->result;
    unreadable_lines_report(&reader->unreadable, sink);
    event_emit_loss(sink, LOSS_ROWS_WITHOUT_TIME, reader->without_time + reader->starts_at_zero, NULL);
    event_emit_loss(sink, LOSS_ROWS_OUT_OF_ORDER, reader->out_of_order,
                    "present times must rise: rows that repeat a time or go back are left out");
    free(reader);
    return result;
}

const struct file_format table_format = {
    .kind = "table",
    .recognises = is_table,
    .read = read_table,
    .no_frames_advice = "the table has no row with a time in it",
};
