/* From the bottom up: a row, one window's rows across polls, and the dump's text around them. */
#include "capture/android/dumpsys/framestats.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cells.h"
#include "base/histogram.h"
#include "base/lines.h"
#include "base/table.h"
#include "capture/input.h"

enum framestats_column {
    COLUMN_FLAGS,
    COLUMN_TOKEN,
    COLUMN_INTENDED_VSYNC,
    COLUMN_DEADLINE,
    COLUMN_INTERVAL,
    COLUMN_START_TIME,
    COLUMN_INPUT_START,
    COLUMN_ANIMATION_START,
    COLUMN_TRAVERSALS_START,
    COLUMN_DRAW_START,
    COLUMN_SYNC_QUEUED,
    COLUMN_SYNC_START,
    COLUMN_ISSUE_START,
    COLUMN_SWAP_COMPLETED,
    COLUMN_DEQUEUE_DURATION,
    COLUMN_QUEUE_DURATION,
    COLUMN_COMPLETED,
    COLUMN_GPU_COMPLETED,
    FRAMESTATS_COLUMNS,
};

struct framestats_layout {
    char separator;
    size_t cells;                         /* Up to the last column that has a name. */
    size_t positions[FRAMESTATS_COLUMNS]; /* SIZE_MAX for one that this layout lacks. */
};

enum { ROW_LAYOUT_CHANGED = 1, ROW_RENDER_THREAD_ANIMATION = 2, ROW_SURFACE_CANVAS = 4, ROW_SKIPPED = 8 };

/* Times are on the dump's clock, and UNKNOWN where they are not set. */
struct framestats_row {
    bool follows_bad_row;
    int64_t flags;
    int64_t token;
    int64_t intended_ns;
    int64_t completed_ns; /* UNKNOWN while the frame is being drawn. */
    int64_t gpu_completed_ns;
    int64_t deadline_ns;
    int64_t refresh_ns;
    int64_t sync_wait_ns; /* Spent waiting for the render thread; 0 if the row does not tell. */
    int64_t synced_ns;
    int64_t swapped_ns; /* When the render thread was done with it. */
    struct stage_times stages;
};

enum { WINDOW_ROWS_MAX = 256 }; /* A dump has 120. Longer ones are taken in parts. */

/* Zeroed is a window not seen before. Rows are not in order of vsync while the render thread animates, so the latest
 * are remembered one by one. */
struct framestats_window {
    uint64_t seen_count;
    int64_t seen[WINDOW_ROWS_MAX];
    int64_t first_ns;
    int64_t newest_ns;
    int64_t forgotten_ns; /* Rows up to here have left `seen`. */
    int64_t measured_refresh_ns;
    uint64_t pending;
    int64_t pending_since_ns;
    /* The latest run of rows that drew a picture but are no frames, and how far it was told; 0 for none. */
    int64_t animated_from_ns;
    int64_t animated_until_ns;
    int64_t animation_told_ns;
    bool is_broken;
    bool was_laid_out;
    struct usual_stages usual;
};

/* The rows of one window in one poll, oldest first. Each has an `intended_ns`. */
struct framestats_block {
    int32_t pid;
    int64_t refresh_hint_ns;
    bool continues; /* A later part of a long block. */
    size_t count;
    struct framestats_row rows[WINDOW_ROWS_MAX];
};

#define REFRESH_MIN_NS (4 * NS_PER_MS)
#define REFRESH_MAX_NS (17500 * NS_PER_US) /* Screens of the releases that need measuring run at 60 Hz or more. */
#define STEP_MAX_NS (100 * NS_PER_MS)
#define FRAME_MAX_NS (3600 * NS_PER_S)
enum { STEPS_MAX = 256 };

/* DisplayPresentTime is left out: it is filled in three frames late, only while the app listens for frame metrics, and
 * otherwise holds leftovers. */
static const char *const COLUMN_NAMES[FRAMESTATS_COLUMNS] = {
    [COLUMN_FLAGS] = "flags",
    [COLUMN_TOKEN] = "frametimelinevsyncid",
    [COLUMN_INTENDED_VSYNC] = "intendedvsync",
    [COLUMN_DEADLINE] = "framedeadline",
    [COLUMN_INTERVAL] = "frameinterval",
    [COLUMN_START_TIME] = "framestarttime",
    [COLUMN_INPUT_START] = "handleinputstart",
    [COLUMN_ANIMATION_START] = "animationstart",
    [COLUMN_TRAVERSALS_START] = "performtraversalsstart",
    [COLUMN_DRAW_START] = "drawstart",
    [COLUMN_SYNC_QUEUED] = "syncqueued",
    [COLUMN_SYNC_START] = "syncstart",
    [COLUMN_ISSUE_START] = "issuedrawcommandsstart",
    [COLUMN_SWAP_COMPLETED] = "swapbufferscompleted",
    [COLUMN_DEQUEUE_DURATION] = "dequeuebufferduration",
    [COLUMN_QUEUE_DURATION] = "queuebufferduration",
    [COLUMN_COMPLETED] = "framecompleted",
    [COLUMN_GPU_COMPLETED] = "gpucompleted",
};

static bool read_header_with(struct bytes line, char separator, struct framestats_layout *layout)
{
    struct bytes cell;

    *layout = (struct framestats_layout){.separator = separator};
    for (size_t column = 0; column < FRAMESTATS_COLUMNS; column++)
        layout->positions[column] = SIZE_MAX;
    for (size_t position = 0; cells_next(&line, separator, &cell); position++) {
        for (size_t column = 0; column < FRAMESTATS_COLUMNS; column++) {
            if (cell_is_named(cell, COLUMN_NAMES[column])) {
                layout->positions[column] = position;
                layout->cells = position + 1;
            }
        }
    }
    return layout->positions[COLUMN_INTENDED_VSYNC] != SIZE_MAX && layout->positions[COLUMN_COMPLETED] != SIZE_MAX;
}

/* False, with `layout` unchanged, if `line` is no header. */
static bool read_header(struct bytes line, struct framestats_layout *layout)
{
    struct framestats_layout found;

    if (!bytes_contains(line, "ompleted") && !bytes_contains(line, "OMPLETED"))
        return false;
    for (const char *separator = ",;\t| "; *separator; separator++) {
        if (read_header_with(line, *separator, &found)) {
            *layout = found;
            return true;
        }
    }
    return false;
}

static bool read_values(const struct framestats_layout *layout, struct bytes line, int64_t *values)
{
    for (size_t position = 0; position < layout->cells; position++) {
        struct bytes cell;

        if (!cells_next(&line, layout->separator, &cell))
            return false;
        for (size_t column = 0; column < FRAMESTATS_COLUMNS; column++) {
            if (layout->positions[column] == position && !number_to_integer(cell, &values[column]))
                return false;
        }
    }
    return true;
}

/* Rows are slots of a ring, so a time that is not yet set may also be an older frame's, or whatever was in memory. */
static int64_t time_since(int64_t value, int64_t intended_ns)
{
    const bool is_later = is_known(intended_ns) && poll_time(value) >= intended_ns;

    return is_later && value - intended_ns <= FRAME_MAX_NS ? value : UNKNOWN;
}

static int64_t row_end_ns(const struct framestats_row *row)
{
    return max_i64(row->completed_ns, is_known(row->deadline_ns) ? row->gpu_completed_ns : UNKNOWN);
}

static int64_t span_between(int64_t from_ns, int64_t to_ns)
{
    return is_known(from_ns) && to_ns >= from_ns ? to_ns - from_ns : UNKNOWN;
}

/* Takes a duration column's time out of the stage that it lies in. Android 7 may give the frame before's. */
static int64_t take_part(struct stage_times *stages, enum window_stage from, int64_t part_ns)
{
    if (part_ns < 0 || part_ns > stages->of[from].took_ns)
        return 0;
    stages->of[from].took_ns -= part_ns;
    return part_ns;
}

/* The bounds are those of FrameMetrics. dequeueBuffer runs within the drawing, or where buffers are reserved early,
 * within the sync. queueBuffer waits until the GPU has finished the frame before, which up to Android 11 is all that a
 * row shows of the GPU: there it ends with the swap. */
static void read_stages(const int64_t *values, struct framestats_row *row)
{
    static const enum framestats_column ends[] = {COLUMN_INPUT_START, COLUMN_ANIMATION_START, COLUMN_TRAVERSALS_START,
                                                  COLUMN_DRAW_START, COLUMN_SYNC_QUEUED};
    const int64_t issued_ns = time_since(values[COLUMN_ISSUE_START], row->intended_ns);
    const int64_t swapped_ns = time_since(values[COLUMN_SWAP_COMPLETED], row->intended_ns);
    struct stage_times *stages = &row->stages;
    int64_t from_ns = row->intended_ns;

    *stages = window_stages_empty();
    for (size_t stage = 0; stage < ARRAY_LENGTH(ends); stage++) {
        const int64_t to_ns = time_since(values[ends[stage]], row->intended_ns);

        stages->of[stage].took_ns = span_between(from_ns, to_ns);
        from_ns = to_ns;
    }
    row->swapped_ns = is_known(swapped_ns) ? swapped_ns : row->completed_ns;
    stages->of[STAGE_UPLOAD].took_ns = span_between(row->synced_ns, issued_ns);
    stages->of[STAGE_RENDER_THREAD].took_ns = span_between(issued_ns, row->swapped_ns);
    stages->of[STAGE_GPU].took_ns = max_i64(0, span_between(row->swapped_ns, row_end_ns(row))) +
                                    take_part(stages, STAGE_RENDER_THREAD, values[COLUMN_QUEUE_DURATION]);

    const int64_t dequeue_ns = take_part(stages, STAGE_RENDER_THREAD, values[COLUMN_DEQUEUE_DURATION]);
    stages->of[STAGE_BUFFER_WAIT].took_ns =
        dequeue_ns > 0 ? dequeue_ns : take_part(stages, STAGE_UPLOAD, values[COLUMN_DEQUEUE_DURATION]);
}

/* A wait for the render thread goes to whatever kept it in the frame before, or else to the thread as such. Where there
 * is no deadline, the platform's verdict leaves that wait out, so it explains nothing. */
static void add_sync_wait(struct framestats_row *row, const struct framestats_row *before)
{
    const bool was_behind_it =
        before && row->sync_wait_ns > 0 && before->swapped_ns > row->synced_ns - row->sync_wait_ns / 2;
    enum window_stage held_by = STAGE_RENDER_THREAD;

    for (enum window_stage stage = STAGE_BUFFER_WAIT; was_behind_it && stage <= STAGE_GPU; stage++) {
        /* The GPU's time after the swap does not hold the thread. */
        const int64_t after_ns =
            stage == STAGE_GPU ? max_i64(0, span_between(before->swapped_ns, row_end_ns(before))) : 0;

        if (before->stages.of[stage].took_ns - after_ns > before->stages.of[held_by].took_ns)
            held_by = stage;
    }
    if (is_known(row->deadline_ns) && is_known(row->stages.of[held_by].took_ns))
        row->stages.of[held_by].took_ns += row->sync_wait_ns;
}

static bool read_row(const struct framestats_layout *layout, struct bytes line, struct framestats_row *row)
{
    int64_t values[FRAMESTATS_COLUMNS] = {0};

    if (!read_values(layout, line, values))
        return false;
    const int64_t intended_ns = poll_time(values[COLUMN_INTENDED_VSYNC]);
    const int64_t queued_ns = time_since(values[COLUMN_SYNC_QUEUED], intended_ns);
    const int64_t synced_ns = time_since(values[COLUMN_SYNC_START], queued_ns);

    /* Some releases print these two under each other's names. */
    int64_t interval_ns = values[COLUMN_INTERVAL];
    if (!poll_is_refresh_period(interval_ns) ||
        (poll_is_refresh_period(values[COLUMN_START_TIME]) && values[COLUMN_START_TIME] < interval_ns))
        interval_ns = values[COLUMN_START_TIME];

    *row = (struct framestats_row){
        .flags = values[COLUMN_FLAGS],
        .token = values[COLUMN_TOKEN] > 0 ? values[COLUMN_TOKEN] : UNKNOWN,
        .intended_ns = intended_ns,
        .completed_ns = time_since(values[COLUMN_COMPLETED], intended_ns),
        .gpu_completed_ns = time_since(values[COLUMN_GPU_COMPLETED], intended_ns),
        .deadline_ns = time_since(values[COLUMN_DEADLINE], intended_ns),
        .refresh_ns = poll_is_refresh_period(interval_ns) ? interval_ns : UNKNOWN,
        .sync_wait_ns = is_known(synced_ns) ? synced_ns - queued_ns : 0,
        .synced_ns = synced_ns,
    };
    read_stages(values, row);
    return true;
}

/* For layouts that do not give the period. Steps between vsyncs are whole periods, and the lower quartile is among the
 * shortest, without being an outlier. UNKNOWN if they are too few or too long. */
static int64_t measure_refresh(const struct framestats_row *rows, size_t count)
{
    int64_t steps[STEPS_MAX];
    size_t found = 0;

    for (size_t i = 1; i < count && found < STEPS_MAX; i++) {
        const int64_t step_ns = rows[i].intended_ns - rows[i - 1].intended_ns;

        if (step_ns >= REFRESH_MIN_NS && step_ns <= STEP_MAX_NS)
            steps[found++] = step_ns;
    }
    if (found == 0)
        return UNKNOWN;
    const int64_t step_ns = percentile_of(steps, found, 25);
    return step_ns / ((step_ns + REFRESH_MAX_NS - 1) / REFRESH_MAX_NS);
}

enum { KNOWN_FLAGS = ROW_LAYOUT_CHANGED | ROW_RENDER_THREAD_ANIMATION | ROW_SURFACE_CANVAS | ROW_SKIPPED };

/* A shorter animation, such as a ripple, only breaks the chain. A longer one would leave a second to pass for still. */
#define LONG_ANIMATION_NS (500 * NS_PER_MS)
#define ANIMATION_PAUSE_NS (250 * NS_PER_MS)

struct framestats {
    struct event_sink sink;
    struct row_listener rows;
    struct poll_clock clock;
    struct table *windows;
    struct poll_report report;
    struct polled_name app;
    struct polled_name window; /* Empty between a block and the next window's name. */
    bool in_block;
    bool awaits_header;
    bool follows_bad_row;
    struct framestats_layout layout;
    struct framestats_block block;
    struct framestats_window *rows_of; /* Whose block is being taken. */
    uint64_t without_end;              /* Among its rows. */
    struct unreadable_lines unreadable;
    struct lines lines;
};

/* The render thread may animate on the same vsync that the UI thread draws for. */
static int64_t row_key(const struct framestats_row *row)
{
    return row->intended_ns * 2 + ((row->flags & ROW_RENDER_THREAD_ANIMATION) != 0);
}

static bool was_seen(const struct framestats_window *window, const struct framestats_row *row)
{
    if (row->intended_ns > window->newest_ns)
        return false;
    for (uint64_t age = 1; age <= window->seen_count && age <= WINDOW_ROWS_MAX; age++) {
        if (window->seen[(window->seen_count - age) % WINDOW_ROWS_MAX] == row_key(row))
            return true;
    }
    return row->intended_ns <= window->forgotten_ns;
}

static void remember(struct framestats_window *window, const struct framestats_row *row)
{
    int64_t *slot = &window->seen[window->seen_count % WINDOW_ROWS_MAX];

    window->first_ns = window->seen_count++ == 0 ? row->intended_ns : min_i64(window->first_ns, row->intended_ns);
    window->forgotten_ns = max_i64(window->forgotten_ns, *slot / 2);
    window->newest_ns = max_i64(window->newest_ns, row->intended_ns);
    *slot = row_key(row);
}

static int64_t refresh_of(const struct framestats *framestats, const struct framestats_row *row)
{
    if (is_known(row->refresh_ns))
        return row->refresh_ns;
    if (is_known(framestats->block.refresh_hint_ns))
        return framestats->block.refresh_hint_ns;
    return framestats->rows_of->measured_refresh_ns > 0 ? framestats->rows_of->measured_refresh_ns : UNKNOWN;
}

static int64_t deadline_of(const struct framestats *framestats, const struct framestats_row *row)
{
    const int64_t refresh_ns = refresh_of(framestats, row);

    return is_known(row->deadline_ns) || !is_known(refresh_ns) ? row->deadline_ns : row->intended_ns + refresh_ns;
}

/* Of a row that has completed. The verdicts are those behind the dump's own "Janky frames". */
static enum verdict verdict_of(const struct framestats *framestats, const struct framestats_row *row)
{
    const int64_t deadline_ns = deadline_of(framestats, row);
    int64_t done_ns = row->completed_ns - row->sync_wait_ns;

    if (is_known(row->deadline_ns))
        done_ns = is_known(row->gpu_completed_ns) ? row->gpu_completed_ns : row->completed_ns;
    return !is_known(deadline_ns) ? VERDICT_UNKNOWN : done_ns >= deadline_ns ? VERDICT_MISSED : VERDICT_ON_TIME;
}

/* None if more of the row's time lies between marks that it lacks. */
static struct grown_stage stage_of(const struct framestats *framestats, const struct framestats_row *row)
{
    const struct grown_stage grown = stage_that_grew(&framestats->rows_of->usual, &row->stages);
    int64_t untold_ns = row_end_ns(row) - row->intended_ns - (is_known(row->deadline_ns) ? 0 : row->sync_wait_ns);

    for (size_t stage = 0; stage < STAGES_MAX; stage++)
        untold_ns -= max_i64(0, row->stages.of[stage].took_ns);
    return stage_growth_ns(&grown) > untold_ns ? grown : (struct grown_stage){0};
}

static void emit_frame(struct framestats *framestats, const struct framestats_row *row)
{
    struct source_frame frame = source_frame_unknown(SOURCE_FRAMESTATS);

    frame.follows_gap = framestats->rows_of->is_broken;
    frame.opens_window = framestats->rows_of->was_laid_out;
    frame.pid = framestats->block.pid;
    frame.app = polled_name_bytes(&framestats->app);
    frame.layer = polled_name_bytes(&framestats->window);
    frame.token = row->token;
    frame.refresh_ns = refresh_of(framestats, row);
    frame.verdict = verdict_of(framestats, row);
    if (frame.verdict == VERDICT_MISSED)
        frame.stage = stage_of(framestats, row);
    frame.start_ns = poll_clock_time(framestats->clock, row->intended_ns);
    frame.end_ns = poll_clock_time(framestats->clock, row_end_ns(row));
    frame.deadline_ns = poll_clock_time(framestats->clock, deadline_of(framestats, row));
    framestats->rows_of->is_broken = false;
    framestats->rows_of->was_laid_out = false;
    framestats->report.new_frames++;
    framestats->report.refresh_ns = frame.refresh_ns;
    event_emit_frame(framestats->sink, &frame);
}

static void note_animation(struct framestats_window *window, const struct framestats_row *row)
{
    if (window->animated_until_ns == 0 || row->intended_ns > window->animated_until_ns + ANIMATION_PAUSE_NS)
        window->animated_from_ns = row->intended_ns;
    window->animated_until_ns = max_i64(window->animated_until_ns, row->intended_ns);
}

static void tell_animation(struct framestats *framestats)
{
    struct framestats_window *window = framestats->rows_of;

    if (window->animated_until_ns - window->animated_from_ns < LONG_ANIMATION_NS ||
        window->animated_until_ns <= window->animation_told_ns)
        return;
    event_emit_gap(framestats->sink, LOSS_UNTIMED_ANIMATIONS,
                   poll_clock_time(framestats->clock, max_i64(window->animated_from_ns, window->animation_told_ns)),
                   poll_clock_time(framestats->clock, window->animated_until_ns));
    window->animation_told_ns = window->animated_until_ns;
}

/* A row that is left out but drew a picture breaks the chain: the time across it is no frame time. */
static void take_new_row(struct framestats *framestats, const struct framestats_row *row, bool has_predecessor)
{
    if (poll_is_history(framestats->clock, row->intended_ns))
        return;
    framestats->rows_of->is_broken |= row->follows_bad_row;
    if (row->flags & ROW_SKIPPED)
        return;
    if (row->flags == 0 && is_known(row->completed_ns)) {
        tell_animation(framestats);
        framestats->rows_of->animated_until_ns = 0;
        emit_frame(framestats, row);
        return;
    }
    if (row->flags & (ROW_RENDER_THREAD_ANIMATION | ROW_SURFACE_CANVAS))
        note_animation(framestats->rows_of, row);
    framestats->rows_of->is_broken |= has_predecessor;
    framestats->rows_of->was_laid_out |= (row->flags & ROW_LAYOUT_CHANGED) != 0;
    framestats->without_end += row->flags == 0;
    event_emit_loss(framestats->sink, LOSS_ROWS_WITH_UNKNOWN_FLAGS, (row->flags & ~(int64_t)KNOWN_FLAGS) != 0, NULL);
}

static void check_overlap(struct framestats *framestats)
{
    struct framestats_window *window = framestats->rows_of;
    const struct framestats_block *block = &framestats->block;
    const struct framestats_row *oldest = &block->rows[0];
    uint64_t too_old = 0;
    bool overlaps = block->continues || window->seen_count == 0;

    for (size_t i = 0; i < block->count; i++) {
        overlaps = overlaps || was_seen(window, &block->rows[i]);
        too_old += block->rows[i].intended_ns < window->first_ns && block->rows[i].intended_ns <= window->forgotten_ns;
    }
    event_emit_loss(framestats->sink, LOSS_ROWS_OUT_OF_ORDER, too_old,
                    "a poll is older than those before it: keep a file's polls oldest first");
    if (!overlaps)
        window->is_broken |= poll_check_gap(framestats->sink, framestats->clock, window->newest_ns, oldest->intended_ns,
                                            refresh_of(framestats, oldest));
}

/* Rows at the end that have not completed are read again next time. */
static size_t count_ready_rows(const struct framestats_block *block)
{
    size_t ready = block->count;

    for (size_t i = block->count; i > 0; i--) {
        const struct framestats_row *row = &block->rows[i - 1];

        if (row->flags == 0 && is_known(row->completed_ns))
            break;
        if (row->flags == 0)
            ready = i - 1;
    }
    return ready;
}

/* Before any row is explained, so that a dump's first rows have something to be compared with. */
static void learn_usual(struct framestats *framestats, size_t ready)
{
    struct framestats_window *window = framestats->rows_of;

    for (const struct framestats_row *row = framestats->block.rows; row < framestats->block.rows + ready; row++) {
        if (row->flags == 0 && is_known(row->completed_ns) && verdict_of(framestats, row) == VERDICT_ON_TIME &&
            !was_seen(window, row))
            usual_stages_add(&window->usual, &row->stages);
    }
}

static void offer_rows(struct framestats *framestats)
{
    const struct framestats_block *block = &framestats->block;

    for (const struct framestats_row *row = block->rows; row < block->rows + block->count; row++) {
        if (!is_known(row->completed_ns) || (row->flags & ROW_SKIPPED) ||
            !framestats->rows.wants(framestats->rows.context, row->token))
            continue;
        const struct grown_stage stage = stage_of(framestats, row);
        framestats->rows.take(framestats->rows.context, row->token, &stage, row->sync_wait_ns);
    }
}

static void take_new_rows(struct framestats *framestats)
{
    struct framestats_window *window = framestats->rows_of;
    const struct framestats_block *block = &framestats->block;
    const struct poll_clock clock = framestats->clock;
    const size_t ready = count_ready_rows(block);

    if (!is_known(block->rows[0].refresh_ns)) {
        const int64_t measured_ns = measure_refresh(block->rows, block->count);

        window->measured_refresh_ns = is_known(measured_ns) ? measured_ns : window->measured_refresh_ns;
    }
    check_overlap(framestats);
    learn_usual(framestats, ready);
    if (framestats->rows.take)
        offer_rows(framestats);
    for (size_t i = 0; i < ready; i++) {
        if (was_seen(window, &block->rows[i]))
            continue;
        take_new_row(framestats, &block->rows[i], window->seen_count > 0);
        remember(window, &block->rows[i]);
    }
    tell_animation(framestats);
    window->pending = 0;
    for (size_t i = ready; i < block->count; i++)
        window->pending += block->rows[i].flags == 0 && !poll_is_history(clock, block->rows[i].intended_ns);
    if (window->pending > 0 && block->rows[ready].intended_ns != window->pending_since_ns) {
        window->pending_since_ns = block->rows[ready].intended_ns;
        framestats->report.pending_ns =
            poll_earlier(framestats->report.pending_ns, poll_clock_time(clock, window->pending_since_ns));
    }
}

#define DUMP_TITLE "Applications Graphics Acceleration Info"
#define APP_TITLE "** Graphics info for pid "
#define NOT_RUNNING "No process found for"
#define VISIBILITY " (visibility="
#define VIEW_ROOT "/android.view.ViewRootImpl"

struct framestats *framestats_new(struct event_sink sink)
{
    struct framestats *framestats = calloc(1, sizeof *framestats);

    if (!framestats)
        return NULL;
    framestats->sink = sink;
    framestats->report = poll_report_empty();
    framestats->block.refresh_hint_ns = UNKNOWN;
    framestats->windows = table_new(FRAMESTATS_WINDOWS_MAX, sizeof(struct framestats_window));
    if (!framestats->windows) {
        free(framestats);
        return NULL;
    }
    return framestats;
}

void framestats_free(struct framestats *framestats)
{
    if (framestats)
        table_free(framestats->windows);
    free(framestats);
}

void framestats_listen(struct framestats *framestats, struct row_listener rows)
{
    framestats->rows = rows;
}

void framestats_set_clock(struct framestats *framestats, struct poll_clock clock)
{
    framestats->clock = clock;
}

void framestats_set_refresh(struct framestats *framestats, int64_t refresh_ns)
{
    framestats->block.refresh_hint_ns = poll_is_refresh_period(refresh_ns) ? refresh_ns : UNKNOWN;
}

static void note_outcome(struct framestats *framestats, enum poll_outcome outcome)
{
    if (outcome > framestats->report.outcome)
        framestats->report.outcome = outcome;
}

static void take_block(struct framestats *framestats)
{
    struct framestats_block *block = &framestats->block;
    uint64_t forgotten = 0;

    if (block->count == 0)
        return;
    const struct table_key key = {.high = (uint64_t)block->pid,
                                  .low = bytes_hash(polled_name_bytes(&framestats->window))};
    struct framestats_window *window = table_find(framestats->windows, key);
    if (window)
        table_make_newest(framestats->windows, window);
    else
        window = table_add_evicting(framestats->windows, key, &forgotten);
    event_emit_loss(framestats->sink, LOSS_WINDOWS_FORGOTTEN, forgotten, NULL);
    framestats->rows_of = window;
    framestats->without_end = 0;
    take_new_rows(framestats);
    event_emit_loss(framestats->sink, LOSS_FRAMES_WITHOUT_END, framestats->without_end, NULL);
    note_outcome(framestats, POLL_ROWS);
    block->count = 0;
}

static void end_block(struct framestats *framestats)
{
    if (!framestats->in_block)
        return;
    take_block(framestats);
    framestats->in_block = false;
    framestats->window.size = 0;
}

static void add_row(struct framestats *framestats, const struct framestats_row *row)
{
    struct framestats_block *block = &framestats->block;
    const bool follows_bad_row = framestats->follows_bad_row && block->count > 0;

    framestats->follows_bad_row = !is_known(row->intended_ns);
    if (!is_known(row->intended_ns))
        return;
    if (block->count == WINDOW_ROWS_MAX) {
        take_block(framestats);
        block->continues = true;
    }
    block->rows[block->count] = *row;
    add_sync_wait(&block->rows[block->count], block->count > 0 ? &block->rows[block->count - 1] : NULL);
    block->rows[block->count++].follows_bad_row = follows_bad_row;
}

static void start_app(struct framestats *framestats, struct bytes title)
{
    struct bytes app = {0};
    int64_t pid = 0;

    end_block(framestats);
    if (bytes_take_integer(&title, &pid) && bytes_skip_past(&title, "["))
        bytes_take_until(&title, ']', &app);
    framestats->block.pid = pid > 0 && pid <= INT32_MAX ? (int32_t)pid : 0;
    framestats->window.size = 0;
    polled_name_set(&framestats->app, app);
}

/* "TITLE/android.view.ViewRootImpl@HASH (visibility=0)" becomes "TITLE@HASH": windows may share a title. */
static void name_window(struct framestats *framestats, struct bytes line)
{
    struct polled_name *name = &framestats->window;
    struct bytes after = line;
    struct bytes hash;

    end_block(framestats);
    if (!bytes_skip_past(&after, VIEW_ROOT) || !bytes_take_until(&after, ' ', &hash)) {
        after = line;
        bytes_skip_past(&after, VISIBILITY);
        polled_name_set(name, bytes_of(line.data, line.size - after.size - strlen(VISIBILITY)));
        return;
    }
    polled_name_set(name, bytes_of(line.data, (size_t)(hash.data - line.data) - strlen(VIEW_ROOT)));
    hash.size = min_size(hash.size, sizeof name->text - name->size);
    memcpy(name->text + name->size, hash.data, hash.size);
    name->size += hash.size;
}

/* False for text that says nothing about where the next rows belong. */
static bool take_heading(struct framestats *framestats, struct bytes line)
{
    if (bytes_contains(line, FRAMESTATS_FENCE)) {
        framestats->awaits_header = !framestats->in_block && !framestats->awaits_header;
        end_block(framestats);
    } else if (bytes_skip_past(&line, APP_TITLE)) {
        start_app(framestats, line);
        framestats->report.pid = framestats->report.pid ? framestats->report.pid : framestats->block.pid;
        note_outcome(framestats, POLL_NO_ROWS);
    } else if (bytes_contains(line, VISIBILITY)) {
        name_window(framestats, line);
    } else if (bytes_take_prefix(&line, "Window: ")) {
        end_block(framestats);
        if (framestats->window.size == 0)
            polled_name_set(&framestats->window, line);
    } else if (bytes_contains(line, NOT_RUNNING) || bytes_contains(line, DUMP_TITLE)) {
        end_block(framestats);
        framestats->awaits_header = false;
        if (bytes_contains(line, NOT_RUNNING))
            note_outcome(framestats, POLL_NO_TARGET);
    } else {
        return false;
    }
    return true;
}

static bool has_digit(struct bytes line)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] >= '0' && line.data[i] <= '9')
            return true;
    }
    return false;
}

static void take_line(struct framestats *framestats, struct bytes line)
{
    struct framestats_layout layout;
    struct framestats_row row;

    if (framestats->in_block && read_row(&framestats->layout, line, &row)) {
        add_row(framestats, &row);
    } else if (read_header(line, &layout)) {
        take_block(framestats);
        framestats->layout = layout;
        framestats->in_block = true;
        framestats->awaits_header = false;
        framestats->block.continues = false;
        note_outcome(framestats, POLL_NO_ROWS);
    } else if (!take_heading(framestats, bytes_trim(line)) && has_digit(line) &&
               (framestats->in_block || framestats->awaits_header)) {
        unreadable_lines_add(&framestats->unreadable, framestats->lines.number, line);
        framestats->follows_bad_row = true;
    }
}

void framestats_feed(struct framestats *framestats, struct bytes chunk)
{
    struct bytes line;

    while (lines_next(&framestats->lines, &chunk, &line))
        take_line(framestats, line);
}

struct poll_report framestats_end_poll(struct framestats *framestats)
{
    struct bytes line;

    if (lines_last(&framestats->lines, &line))
        take_line(framestats, line);
    start_app(framestats, bytes_of("", 0));
    unreadable_lines_report(&framestats->unreadable, framestats->sink);

    const struct poll_report report = framestats->report;
    framestats->report = poll_report_empty();
    framestats->awaits_header = false;
    framestats->lines.number = 0;
    return report;
}

void framestats_finish(struct framestats *framestats)
{
    uint64_t pending = 0;

    TABLE_FOR_EACH (struct framestats_window, window, framestats->windows) {
        pending += window->pending;
        window->pending = 0;
    }
    event_emit_loss(framestats->sink, LOSS_FRAMES_WITHOUT_END, pending, NULL);
}

/* With rows or without. */
static bool is_framestats(struct bytes head)
{
    struct framestats_layout layout;
    struct bytes line;

    if (!lines_look_like_text(head))
        return false;
    if (bytes_contains(head, DUMP_TITLE) || bytes_contains(head, APP_TITLE) || bytes_contains(head, FRAMESTATS_FENCE) ||
        bytes_contains(head, NOT_RUNNING))
        return true;
    while (bytes_take_part(&head, '\n', &line)) {
        if (read_header(line, &layout))
            return true;
    }
    return false;
}

static bool feed_framestats(void *decoder, struct bytes chunk)
{
    framestats_feed(decoder, chunk);
    return true;
}

static int read_framestats(const struct input *input, const struct read_options *options, struct event_sink sink,
                           struct error *err)
{
    struct source_announcer announcer = {.sink = sink};
    struct framestats *framestats = framestats_new(source_announcer_sink(&announcer));

    (void)options;
    if (!framestats)
        return error_set(err, -ENOMEM, "out of memory");
    const int result = input_feed(input, feed_framestats, framestats, err);
    framestats_end_poll(framestats);
    framestats_finish(framestats);
    framestats_free(framestats);
    return result;
}

const struct file_format framestats_format = {
    .kind = "framestats",
    .recognises = is_framestats,
    .read = read_framestats,
    .no_frames_advice = "the dump has no framestats rows: run `adb shell dumpsys gfxinfo PACKAGE framestats` while the "
                        "app is running and has just drawn",
};
