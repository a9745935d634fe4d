#include "capture/android/dumpsys/framestats_window.h"

enum { KNOWN_FLAGS = ROW_LAYOUT_CHANGED | ROW_RENDER_THREAD_ANIMATION | ROW_SURFACE_CANVAS | ROW_SKIPPED };

/* A shorter animation, such as a ripple, only breaks the chain. A longer one would leave a second to pass for still. */
#define LONG_ANIMATION_NS (500 * NS_PER_MS)
#define ANIMATION_PAUSE_NS (250 * NS_PER_MS)

struct taking {
    struct framestats_window *window;
    const struct framestats_block *block;
    struct poll_clock clock;
    struct event_sink sink;
    struct poll_report *report;
    uint64_t without_end;
    uint64_t unknown_flags;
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

static int64_t refresh_of(const struct taking *taking, const struct framestats_row *row)
{
    if (is_known(row->refresh_ns))
        return row->refresh_ns;
    if (is_known(taking->block->refresh_hint_ns))
        return taking->block->refresh_hint_ns;
    return taking->window->measured_refresh_ns > 0 ? taking->window->measured_refresh_ns : UNKNOWN;
}

/* The verdicts are those behind the dump's own "Janky frames". */
static void judge(const struct framestats_row *row, struct source_frame *frame)
{
    bool is_late = false;

    frame->end_ns = row->completed_ns;
    if (is_known(row->deadline_ns)) {
        frame->deadline_ns = row->deadline_ns;
        frame->end_ns = max_i64(row->completed_ns, row->gpu_completed_ns);
        is_late = (is_known(row->gpu_completed_ns) ? row->gpu_completed_ns : row->completed_ns) >= row->deadline_ns;
    } else if (is_known(frame->refresh_ns)) {
        frame->deadline_ns = row->intended_ns + frame->refresh_ns;
        is_late = row->completed_ns - row->sync_wait_ns >= frame->deadline_ns;
    } else {
        return;
    }
    frame->verdict = is_late ? VERDICT_MISSED : VERDICT_ON_TIME;
}

static void emit_frame(struct taking *taking, const struct framestats_row *row)
{
    struct source_frame frame = source_frame_unknown(SOURCE_FRAMESTATS);

    frame.follows_gap = taking->window->is_broken;
    frame.opens_window = taking->window->was_laid_out;
    frame.pid = taking->block->pid;
    frame.app = taking->block->app;
    frame.layer = taking->block->layer;
    frame.token = row->token;
    frame.refresh_ns = refresh_of(taking, row);
    judge(row, &frame);
    frame.start_ns = poll_clock_time(taking->clock, row->intended_ns);
    frame.end_ns = poll_clock_time(taking->clock, frame.end_ns);
    frame.deadline_ns = poll_clock_time(taking->clock, frame.deadline_ns);
    taking->window->is_broken = false;
    taking->window->was_laid_out = false;
    taking->report->new_frames++;
    taking->report->refresh_ns = frame.refresh_ns;
    event_emit_frame(taking->sink, &frame);
}

static void note_animation(struct framestats_window *window, const struct framestats_row *row)
{
    if (window->animated_until_ns == 0 || row->intended_ns > window->animated_until_ns + ANIMATION_PAUSE_NS)
        window->animated_from_ns = row->intended_ns;
    window->animated_until_ns = max_i64(window->animated_until_ns, row->intended_ns);
}

static void tell_animation(struct taking *taking)
{
    struct framestats_window *window = taking->window;

    if (window->animated_until_ns - window->animated_from_ns < LONG_ANIMATION_NS ||
        window->animated_until_ns <= window->animation_told_ns)
        return;
    event_emit_gap(taking->sink, LOSS_UNTIMED_ANIMATIONS,
                   poll_clock_time(taking->clock, max_i64(window->animated_from_ns, window->animation_told_ns)),
                   poll_clock_time(taking->clock, window->animated_until_ns));
    window->animation_told_ns = window->animated_until_ns;
}

/* A row that is left out but drew a picture breaks the chain: the time across it is no frame time. */
static void take_new_row(struct taking *taking, const struct framestats_row *row, bool has_predecessor)
{
    if (poll_is_history(taking->clock, row->intended_ns))
        return;
    taking->window->is_broken |= row->follows_bad_row;
    if (row->flags & ROW_SKIPPED)
        return;
    if (row->flags == 0 && is_known(row->completed_ns)) {
        tell_animation(taking);
        taking->window->animated_until_ns = 0;
        emit_frame(taking, row);
        return;
    }
    if (row->flags & (ROW_RENDER_THREAD_ANIMATION | ROW_SURFACE_CANVAS))
        note_animation(taking->window, row);
    taking->window->is_broken |= has_predecessor;
    taking->window->was_laid_out |= (row->flags & ROW_LAYOUT_CHANGED) != 0;
    taking->without_end += row->flags == 0;
    taking->unknown_flags += (row->flags & ~(int64_t)KNOWN_FLAGS) != 0;
}

static void check_overlap(struct taking *taking)
{
    struct framestats_window *window = taking->window;
    const struct framestats_block *block = taking->block;
    const struct framestats_row *oldest = &block->rows[0];
    uint64_t too_old = 0;
    bool overlaps = block->continues || window->seen_count == 0;

    for (size_t i = 0; i < block->count; i++) {
        overlaps = overlaps || was_seen(window, &block->rows[i]);
        too_old += block->rows[i].intended_ns < window->first_ns && block->rows[i].intended_ns <= window->forgotten_ns;
    }
    event_emit_loss(taking->sink, LOSS_ROWS_OUT_OF_ORDER, too_old,
                    "a poll is older than those before it: keep a file's polls oldest first");
    if (!overlaps)
        window->is_broken |= poll_check_gap(taking->sink, taking->clock, window->newest_ns, oldest->intended_ns,
                                            refresh_of(taking, oldest));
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

void framestats_window_take(struct framestats_window *window, const struct framestats_block *block,
                            struct poll_clock clock, struct event_sink sink, struct poll_report *report)
{
    struct taking taking = {.window = window, .block = block, .clock = clock, .sink = sink, .report = report};
    const size_t ready = count_ready_rows(block);

    if (!is_known(block->rows[0].refresh_ns)) {
        const int64_t measured_ns = framestats_measure_refresh(block->rows, block->count);

        window->measured_refresh_ns = is_known(measured_ns) ? measured_ns : window->measured_refresh_ns;
    }
    check_overlap(&taking);
    for (size_t i = 0; i < ready; i++) {
        if (was_seen(window, &block->rows[i]))
            continue;
        take_new_row(&taking, &block->rows[i], window->seen_count > 0);
        remember(window, &block->rows[i]);
    }
    tell_animation(&taking);
    window->pending = 0;
    for (size_t i = ready; i < block->count; i++)
        window->pending += block->rows[i].flags == 0 && !poll_is_history(clock, block->rows[i].intended_ns);
    if (window->pending > 0 && block->rows[ready].intended_ns != window->pending_since_ns) {
        const int64_t pending_ns = poll_clock_time(clock, block->rows[ready].intended_ns);

        window->pending_since_ns = block->rows[ready].intended_ns;
        report->pending_ns = is_known(report->pending_ns) ? min_i64(report->pending_ns, pending_ns) : pending_ns;
    }
    event_emit_loss(sink, LOSS_FRAMES_WITHOUT_END, taking.without_end, NULL);
    event_emit_loss(sink, LOSS_ROWS_WITH_UNKNOWN_FLAGS, taking.unknown_flags, NULL);
}
