#include "capture/android/dumpsys/latency.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/cells.h"
#include "base/lines.h"
#include "base/text.h"
#include "capture/android/buffer_stages.h"
#include "capture/input.h"

enum { ROWS_MAX = 256 }; /* A dump has 127. Longer ones are taken in parts. */
enum { ROW_NUMBERS = 3 };

struct row {
    int64_t desired; /* When it was queued, unless the app asked for a time. It tells pending rows apart. */
    int64_t ready_ns;
    int64_t present_ns; /* UNKNOWN while the fence is pending. */
};

struct rows {
    size_t count;
    struct row rows[ROWS_MAX];
};

/* What is known of the followed layer, on the dump's clock. */
struct chain {
    int64_t first_ns;
    int64_t newest_ns;
    bool is_broken;
    struct buffer_stages stages;
    struct rows waiting; /* From the last poll's first pending row on. */
};

struct latency {
    struct event_sink sink;
    struct poll_clock clock;
    struct chain chain;
    struct poll_report report;
    bool continues_poll; /* `poll` is a later part of a long one. */
    struct rows poll;
    struct unreadable_lines unreadable;
    struct lines lines;
};

struct latency *latency_new(struct event_sink sink)
{
    struct latency *latency = calloc(1, sizeof *latency);

    if (!latency)
        return NULL;
    latency->sink = sink;
    latency->report = poll_report_empty();
    latency->chain.first_ns = latency->chain.newest_ns = UNKNOWN;
    return latency;
}

void latency_free(struct latency *latency)
{
    free(latency);
}

void latency_set_clock(struct latency *latency, struct poll_clock clock)
{
    latency->clock = clock;
}

static void take_row(struct latency *latency, struct row row)
{
    struct chain *chain = &latency->chain;
    struct source_frame frame = source_frame_unknown(SOURCE_LATENCY);

    if (row.present_ns <= chain->newest_ns)
        return;
    if (chain->is_broken)
        chain->stages = (struct buffer_stages){0};
    frame.stage = buffer_stages_take(
        &chain->stages, (struct buffer_times){poll_time(row.desired), row.ready_ns, UNKNOWN, row.present_ns});
    frame.follows_gap = chain->is_broken;
    chain->is_broken = false;
    chain->newest_ns = row.present_ns;
    if (!is_known(chain->first_ns))
        chain->first_ns = row.present_ns;
    if (poll_is_history(latency->clock, row.present_ns))
        return;
    frame.present_ns = poll_clock_time(latency->clock, row.present_ns);
    frame.refresh_ns = latency->report.refresh_ns;
    latency->report.new_frames++;
    event_emit_frame(latency->sink, &frame);
}

/* A pending row with a presented one after it was most likely shown, but nobody will say when. */
static void take_rows(struct latency *latency, const struct row *rows, size_t count)
{
    uint64_t pending = 0;

    for (size_t i = 0; i < count; i++) {
        if (!is_known(rows[i].present_ns)) {
            pending++;
            continue;
        }
        if (pending > 0 && rows[i].present_ns > latency->chain.newest_ns &&
            !poll_is_history(latency->clock, rows[i].present_ns)) {
            event_emit_loss(latency->sink, LOSS_PRESENTS_WITHOUT_TIME, pending, NULL);
            latency->chain.is_broken = true;
        }
        pending = 0;
        take_row(latency, rows[i]);
    }
}

static bool was_waiting(const struct chain *chain, struct row row)
{
    for (size_t i = 0; i < chain->waiting.count; i++) {
        if (!is_known(chain->waiting.rows[i].present_ns) && chain->waiting.rows[i].desired == row.desired)
            return true;
    }
    return false;
}

/* Rows wait from the first pending one that is new, or that no presented row follows. */
static size_t count_ready_rows(const struct chain *chain, const struct rows *poll)
{
    size_t ready = poll->count;

    while (ready > 0 && !is_known(poll->rows[ready - 1].present_ns))
        ready--;
    for (size_t i = ready; i > 0; i--) {
        const struct row row = poll->rows[i - 1];

        if (is_known(row.present_ns) && row.present_ns <= chain->newest_ns)
            break;
        if (!is_known(row.present_ns) && !was_waiting(chain, row))
            ready = i - 1;
    }
    return ready;
}

/* Sends the waiting rows that this poll no longer shows, and looks for frames lost since. */
static void join_to_chain(struct latency *latency)
{
    struct chain *chain = &latency->chain;
    const struct rows *poll = &latency->poll;
    size_t first = 0;
    size_t gone = 0;

    while (first < poll->count && !is_known(poll->rows[first].present_ns))
        first++;
    if (first == poll->count)
        return;
    const struct row oldest = poll->rows[first];
    bool overlaps = oldest.present_ns <= chain->newest_ns || latency->continues_poll;
    for (; gone < chain->waiting.count; gone++) {
        const struct row row = chain->waiting.rows[gone];

        if (is_known(row.present_ns) ? row.present_ns >= oldest.present_ns : row.desired == oldest.desired)
            break;
    }
    take_rows(latency, chain->waiting.rows, gone);
    overlaps |= gone < chain->waiting.count && (gone == 0 || is_known(chain->waiting.rows[gone - 1].present_ns));
    if (!overlaps && is_known(chain->newest_ns))
        chain->is_broken |= poll_check_gap(latency->sink, latency->clock, chain->newest_ns, oldest.present_ns,
                                           latency->report.refresh_ns);
}

static void take_poll(struct latency *latency)
{
    struct chain *chain = &latency->chain;
    struct rows *poll = &latency->poll;
    uint64_t too_old = 0;

    if (poll->count == 0)
        return;
    for (size_t i = 0; i < poll->count; i++)
        too_old += is_known(poll->rows[i].present_ns) && poll->rows[i].present_ns < chain->first_ns;
    event_emit_loss(latency->sink, LOSS_ROWS_OUT_OF_ORDER, too_old,
                    "a poll is older than those before it: keep one layer's polls in a file, oldest first");
    join_to_chain(latency);
    const size_t ready = count_ready_rows(chain, poll);
    take_rows(latency, poll->rows, ready);
    for (size_t i = ready; i < poll->count; i++) {
        if (!is_known(poll->rows[i].present_ns) && !was_waiting(chain, poll->rows[i]))
            latency->report.pending_ns = poll_clock_time(latency->clock, chain->newest_ns);
    }
    chain->waiting.count = poll->count - ready;
    memcpy(chain->waiting.rows, poll->rows + ready, chain->waiting.count * sizeof poll->rows[0]);
    poll->count = 0;
}

/* How many numbers make up the line; over ROW_NUMBERS if there are more, or anything else. */
static size_t read_numbers_with(struct bytes line, char separator, int64_t numbers[ROW_NUMBERS])
{
    struct bytes cell;
    size_t count = 0;

    while (cells_next(&line, separator, &cell)) {
        if (cell.size > 0 && (count == ROW_NUMBERS || !number_to_integer(cell, &numbers[count++])))
            return ROW_NUMBERS + 1;
    }
    return count;
}

/* The phone parts them by tabs; whoever saved them may not have. */
static size_t read_numbers(struct bytes line, int64_t numbers[ROW_NUMBERS])
{
    size_t count = ROW_NUMBERS + 1;

    for (const char *separator = "\t;, "; *separator && count > ROW_NUMBERS; separator++)
        count = read_numbers_with(line, *separator, numbers);
    return count;
}

static void add_row(struct latency *latency, const int64_t numbers[ROW_NUMBERS])
{
    latency->report.rows++;
    if (latency->report.outcome != POLL_ROWS)
        latency->report.outcome = numbers[1] == 0 ? POLL_NO_ROWS : POLL_ROWS;
    if (numbers[1] == 0)
        return;
    if (latency->poll.count == ROWS_MAX) {
        take_poll(latency);
        latency->continues_poll = true;
    }
    latency->poll.rows[latency->poll.count++] =
        (struct row){.desired = numbers[0], .ready_ns = poll_time(numbers[2]), .present_ns = poll_time(numbers[1])};
}

/* Text between dumps, such as a date or a prompt, is passed over; a line that begins as a row must be one. */
static void take_line(struct latency *latency, struct bytes line, bool is_whole)
{
    int64_t numbers[ROW_NUMBERS];
    const size_t count = read_numbers(line, numbers);
    struct bytes start = bytes_trim(line);
    int64_t first = 0;

    if (count == 1 && poll_is_refresh_period(numbers[0]) && (is_whole || latency->poll.count == 0)) {
        take_poll(latency);
        latency->continues_poll = false;
        latency->report.refresh_ns = numbers[0];
        if (latency->report.outcome == POLL_UNKNOWN_TEXT)
            latency->report.outcome = POLL_NO_TARGET;
    } else if (count == ROW_NUMBERS) {
        add_row(latency, numbers);
    } else if (start.size == 0 && latency->report.outcome == POLL_NO_TARGET) {
        latency->report.outcome = POLL_NO_ROWS; /* A layer's rows end in an empty line, even where it has none. */
    } else if (latency->report.outcome != POLL_UNKNOWN_TEXT && bytes_take_integer(&start, &first) &&
               (!is_whole || (first > NS_PER_S && bytes_contains(start, "\t")))) {
        unreadable_lines_add(&latency->unreadable, latency->lines.number, line);
        if (is_whole)
            add_row(latency, (const int64_t[]){first, INT64_MAX, 0});
    }
}

void latency_feed(struct latency *latency, struct bytes chunk)
{
    struct bytes line;

    while (lines_next(&latency->lines, &chunk, &line))
        take_line(latency, line, true);
}

struct poll_report latency_end_poll(struct latency *latency)
{
    struct bytes line;

    if (lines_last(&latency->lines, &line))
        take_line(latency, line, false);
    take_poll(latency);
    unreadable_lines_report(&latency->unreadable, latency->sink);

    const struct poll_report report = latency->report;
    latency->report = poll_report_empty();
    latency->continues_poll = false;
    latency->lines.number = 0;
    return report;
}

void latency_finish(struct latency *latency)
{
    take_rows(latency, latency->chain.waiting.rows, latency->chain.waiting.count);
    latency->chain.waiting.count = 0;
}

static bool is_latency(struct bytes head)
{
    struct bytes line;
    size_t filled_lines = 0;
    bool follows_period = false;

    if (!lines_look_like_text(head))
        return false;
    while (bytes_take_part(&head, '\n', &line)) {
        int64_t numbers[ROW_NUMBERS];
        const size_t count = read_numbers(bytes_trim(line), numbers);

        if (count == ROW_NUMBERS && follows_period)
            return true;
        if (count > 0) {
            follows_period = count == 1 && poll_is_refresh_period(numbers[0]);
            filled_lines++;
        }
    }
    return follows_period && filled_lines == 1; /* What a wrong layer name gives. */
}

static bool feed_latency(void *decoder, struct bytes chunk)
{
    latency_feed(decoder, chunk);
    return true;
}

static int read_latency(const struct input *input, const struct read_options *options, struct event_sink sink,
                        struct error *err)
{
    struct source_announcer announcer = {.sink = sink};
    struct latency *latency = latency_new(source_announcer_sink(&announcer));

    (void)options;
    if (!latency)
        return error_set(err, -ENOMEM, "out of memory");
    const int result = input_feed(input, feed_latency, latency, err);
    latency_end_poll(latency);
    latency_finish(latency);
    latency_free(latency);
    return result;
}

const struct file_format latency_format = {
    .kind = "latency",
    .recognises = is_latency,
    .read = read_latency,
    .no_frames_advice = "the dump has no present times: give --latency the exact, quoted name from `adb shell dumpsys "
                        "SurfaceFlinger --list`; from Android 12 a SurfaceView's frames are on its (BLAST) layer, and "
                        "from Android 16 only the last 64 frames of the screen are kept",
};

/* The last "#NUMBER" that ends a word. `name` is cut after it if `cut` is set. */
static int64_t find_id(struct bytes *name, bool cut)
{
    for (size_t at = name->size; at > 0; at--) {
        struct bytes rest = bytes_of(name->data + at, name->size - at);
        int64_t id = 0;

        if (name->data[at - 1] == '#' && bytes_take_integer(&rest, &id) && id >= 0 &&
            (rest.size == 0 || rest.data[0] == ' ' || rest.data[0] == '}')) {
            name->size -= cut ? rest.size : 0;
            return id;
        }
    }
    return UNKNOWN;
}

static bool take_hash(struct bytes *name)
{
    size_t size = 0;

    while (size < name->size && isxdigit(name->data[size]))
        size++;
    return size > 0 && size < name->size && name->data[size] == ' ' && bytes_skip(name, size + 1);
}

/* The package must lead the name: backgrounds, bounds, splash screens and task containers only mention it. */
static bool find_role(struct bytes name, const char *package, enum layer_role *role)
{
    const bool has_hash = take_hash(&name);

    if (bytes_take_prefix(&name, "SurfaceView[") || bytes_take_prefix(&name, "SurfaceView - "))
        *role = bytes_contains(name, "(BLAST)") ? LAYER_SURFACE_VIEW_BUFFERS : LAYER_SURFACE_VIEW;
    else
        *role = bytes_take_prefix(&name, "VRI-") || !has_hash ? LAYER_WINDOW : LAYER_WINDOW_WITH_HASH;
    if (package[0] == '\0' || !bytes_take_prefix(&name, package))
        return false;
    return name.size == 0 || name.data[0] == '/' || name.data[0] == ']' || name.data[0] == '#';
}

static void add_choice(struct layer_list *list, enum layer_role role, int64_t id, struct bytes name)
{
    size_t at = 0;

    while (at < list->count &&
           (list->choices[at].role > role || (list->choices[at].role == role && list->choices[at].id > id)))
        at++;
    if (list->count == LAYER_CHOICES_MAX)
        list->left_out++;
    else
        list->count++;
    if (at == LAYER_CHOICES_MAX)
        return;
    memmove(&list->choices[at + 1], &list->choices[at], (list->count - at - 1) * sizeof list->choices[0]);
    list->choices[at] = (struct listed_layer){.role = role, .id = id};
    memcpy(list->choices[at].name, name.data, name.size);
}

static void take_listed(struct layer_list *list, struct bytes line)
{
    struct bytes name = bytes_trim(line);
    enum layer_role role = LAYER_WINDOW;

    const bool is_wrapped = bytes_take_prefix(&name, "RequestedLayerState{");
    const int64_t id = find_id(&name, is_wrapped);
    if (!find_role(name, list->package, &role))
        return;
    if (name.size >= LISTED_NAME_MAX || memchr(name.data, '\0', name.size) || (is_wrapped && !is_known(id)))
        list->left_out++;
    else
        add_choice(list, role, id, name);
}

void layer_list_read(struct layer_list *list, const char *package, struct bytes text)
{
    struct bytes line;

    *list = (struct layer_list){0};
    text_copy(list->package, sizeof list->package, package);
    while (bytes_take_part(&text, '\n', &line))
        take_listed(list, line);
}
