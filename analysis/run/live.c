/* Times here are on the run's own line: the phone's clock, shifted after a reboot so that it never goes back. */
#include "analysis/run/live.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

#define HELD_MAX_BYTES (4 * MIB) /* Over 20 s at 120 Hz. */
#define TICK_AGE_MAX_NS (60 * NS_PER_S)
#define JUMP_BACK_NS (5 * NS_PER_S)

/* A watermark that stood still for this long proves nothing by catching up. */
#define STALLED_NS (8 * NS_PER_S)

enum { TICKS_AFTER_END = 2 };

struct clock_pair {
    int64_t phone_ns;
    int64_t host_ns;
};

struct live_run {
    struct run_result *result;
    struct run_meter *meter;
    enum frame_source source;
    int64_t shift_ns;
    struct clock_pair tick;
    int64_t watermark_ns;
    int64_t watermark_moved_ns;
    bool is_flowing;
    unsigned ticks_after_end;
    enum loss broken_by; /* From a break until the next tick. */

    int64_t floor_ns; /* No mark may go before this: the meter has had frames or marks up to it. */
    struct buffer held;
    size_t marks_placed;
    size_t mark_count;
    struct host_mark {
        enum mark_role role;
        int64_t host_ns;
        char name[RUN_NAME_MAX];
    } marks[RUN_STEPS_MAX + 1];
};

struct live_run *live_run_new(struct run_result *result)
{
    struct live_run *run = calloc(1, sizeof *run);

    if (!run || !(run->meter = run_meter_new(result, false))) {
        free(run);
        return NULL;
    }
    run->result = result;
    run->held.limit = HELD_MAX_BYTES;
    run->tick.phone_ns = run->watermark_ns = run->watermark_moved_ns = run->floor_ns = UNKNOWN;
    return run;
}

void live_run_free(struct live_run *run)
{
    if (!run)
        return;
    run_meter_free(run->meter);
    buffer_done(&run->held);
    free(run);
}

struct run_meter *live_run_meter(struct live_run *run)
{
    return run->meter;
}

static void shift(const struct live_run *run, int64_t *time_ns)
{
    if (is_known(*time_ns))
        *time_ns = min_i64(saturating_add(*time_ns, run->shift_ns), TIME_MAX_NS);
}

static void pass_on(struct live_run *run, struct record record)
{
    struct frame *frame = &record.frame;

    shift(run, &record.time_ns);
    if (record.type == RECORD_GAP)
        shift(run, &record.gap.start_ns);
    if (record.type == RECORD_FRAME) {
        int64_t *const times[] = {&frame->start_ns, &frame->end_ns, &frame->expected_start_ns, &frame->deadline_ns,
                                  &frame->present_ns};

        for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
            shift(run, times[i]);
        if (frame->kind == FRAME_SURFACE)
            run->floor_ns = max_i64(run->floor_ns, frame_time_ns(frame) + 1);
    }
    run_meter_take(run->meter, &record);
}

/* Passes on the records that no waiting mark can precede. */
static void release(struct live_run *run)
{
    const bool is_waiting = run->marks_placed < run->mark_count;
    struct record record;
    size_t used = 0;

    for (; used < run->held.size; used += sizeof record) {
        memcpy(&record, run->held.data + used, sizeof record);
        if (is_waiting && record.time_ns > run->tick.phone_ns - run->shift_ns)
            break;
        pass_on(run, record);
    }
    if (used > 0)
        buffer_drop_front(&run->held, used);
}

static void place_next(struct live_run *run, int64_t time_ns)
{
    const struct host_mark *mark = &run->marks[run->marks_placed++];

    run->floor_ns = max_i64(run->floor_ns, time_ns);
    if (mark->role == MARK_BEGINS)
        run_meter_begin(run->meter, run->floor_ns);
    else if (mark->role == MARK_STEPS)
        run_meter_mark(run->meter, run->floor_ns, mark->name);
    else
        run_meter_end(run->meter, run->floor_ns);
}

static int64_t estimate(const struct live_run *run, int64_t host_ns)
{
    return run->tick.phone_ns + max_i64(0, host_ns - run->tick.host_ns);
}

/* For marks that no tick will follow in time. */
static void place_by_estimate(struct live_run *run)
{
    while (run->marks_placed < run->mark_count)
        place_next(run, estimate(run, run->marks[run->marks_placed].host_ns));
}

static void place_before(struct live_run *run, struct clock_pair next)
{
    const struct clock_pair last = run->tick;

    while (run->marks_placed < run->mark_count && run->marks[run->marks_placed].host_ns <= next.host_ns) {
        const int64_t since_ns = run->marks[run->marks_placed].host_ns - last.host_ns;
        const double share = since_ns > 0 ? (double)since_ns / (double)(next.host_ns - last.host_ns) : 0;

        place_next(run, last.phone_ns + llround(share * (double)(next.phone_ns - last.phone_ns)));
    }
}

static void add_gap(struct live_run *run, enum loss reason, int64_t until_ns)
{
    const bool has_frames = frame_source_abilities(run->source) & KNOWS_FRAMES;
    const int64_t seen_ns = has_frames || is_known(run->watermark_ns) ? run->watermark_ns : run->tick.phone_ns;
    struct record gap = {.type = RECORD_GAP, .time_ns = until_ns};

    gap.gap.start_ns = min_i64(max_i64(seen_ns, run->result->whole.start_ns), until_ns);
    gap.gap.reason = reason;
    run_meter_take(run->meter, &gap);
}

static bool has_all_frames(const struct live_run *run)
{
    const int64_t end_ns = run->result->whole.end_ns;

    return is_known(end_ns) &&
           (run->source == SOURCE_GRAPHICS_GAUGE ? run->tick.phone_ns : run->watermark_ns) >= end_ns;
}

void live_run_break(struct live_run *run, enum loss reason)
{
    run->is_flowing = false;
    if (run->broken_by)
        return;
    place_by_estimate(run);
    release(run);
    run->broken_by = reason;
    if (run->mark_count == 0 || has_all_frames(run))
        return;
    if (reason == LOSS_WORKER_CRASHED || reason == LOSS_WORKER_HUNG || reason == LOSS_WORKER_GARBLED)
        run_result_doubt(run->result, "worker_restart", "jankd's worker for the phone ended during the run (%s)",
                         loss_name(reason));
    else
        run_result_doubt(run->result, "phone_lost", "the phone was lost during the run (%s)", loss_name(reason));
}

static void resume(struct live_run *run, struct clock_pair *tick)
{
    if (tick->phone_ns < run->tick.phone_ns) {
        const int64_t resumed_ns = max_i64(run->floor_ns, estimate(run, tick->host_ns));

        run->shift_ns += resumed_ns - tick->phone_ns;
        tick->phone_ns = resumed_ns;
    }
    add_gap(run, run->broken_by, tick->phone_ns);
    run->broken_by = LOSS_NONE;
    run->watermark_moved_ns = tick->phone_ns;
}

/* An iPhone's frames each name the one before, so there a hole shows by itself. */
static bool take_watermark(struct live_run *run, int64_t complete_ns, int64_t tick_ns)
{
    shift(run, &complete_ns);
    complete_ns = min_i64(complete_ns, tick_ns);
    if (complete_ns <= run->watermark_ns)
        return false;
    if (run->source != SOURCE_SIGNPOSTS && known_difference(run->tick.phone_ns, run->watermark_moved_ns) >= STALLED_NS)
        add_gap(run, LOSS_CAPTURE_STALLED, complete_ns);

    const bool has_moved = is_known(run->watermark_ns);
    run->watermark_ns = complete_ns;
    run->watermark_moved_ns = tick_ns;
    return has_moved;
}

static void take_tick(struct live_run *run, const struct record *record, struct host_time now)
{
    /* By its age rather than its wall time, so that a step of the wall clock moves no mark. */
    const int64_t age_ns = max_i64(0, known_difference(now.wall_ns, record->tick.host_wall_ns));
    struct clock_pair tick = {record->time_ns, now.mono_ns - (age_ns <= TICK_AGE_MAX_NS ? age_ns : 0)};

    shift(run, &tick.phone_ns);
    if (known_difference(run->tick.phone_ns, tick.phone_ns) > JUMP_BACK_NS)
        live_run_break(run, LOSS_CLOCK_JUMPS);
    const bool follows_tick = is_known(run->tick.phone_ns) && !run->broken_by;
    if (run->broken_by)
        resume(run, &tick);
    const bool advances = tick.phone_ns > run->tick.phone_ns;
    if (advances)
        place_before(run, tick);
    const bool has_moved = take_watermark(run, record->tick.complete_ns, tick.phone_ns);

    run->is_flowing =
        follows_tick && advances && (has_moved || run->source == SOURCE_GRAPHICS_GAUGE) && run->source != SOURCE_NONE;
    run->ticks_after_end += advances && is_known(run->result->whole.end_ns);
    if (advances)
        run->tick = tick;
    release(run);
}

void live_run_take(struct live_run *run, const struct record *record, struct host_time now)
{
    if (record->type == RECORD_SOURCE)
        run->source = record->source;
    if (record->type == RECORD_TICK && is_known(record->time_ns))
        take_tick(run, record, now);
    if (!run->broken_by && run->marks_placed == run->mark_count) {
        pass_on(run, *record);
    } else if (!buffer_append(&run->held, record, sizeof *record)) {
        losses_add(&run->result->losses, LOSS_RECORDS_WITHOUT_TICKS, 1);
    }
}

bool live_run_is_flowing(const struct live_run *run)
{
    return run->is_flowing;
}

static void add_mark(struct live_run *run, enum mark_role role, const char *name, int64_t now_mono_ns)
{
    struct host_mark *mark = &run->marks[run->mark_count++];

    *mark = (struct host_mark){.role = role, .host_ns = now_mono_ns};
    text_copy(mark->name, sizeof mark->name, name);
    if (run->broken_by)
        place_by_estimate(run);
}

void live_run_begin(struct live_run *run, int64_t now_mono_ns)
{
    add_mark(run, MARK_BEGINS, NULL, now_mono_ns);
}

bool live_run_mark(struct live_run *run, const char *name, int64_t now_mono_ns)
{
    if (run->mark_count == RUN_STEPS_MAX)
        return false;
    add_mark(run, MARK_STEPS, name, now_mono_ns);
    return true;
}

void live_run_end(struct live_run *run, int64_t now_mono_ns)
{
    add_mark(run, MARK_ENDS, NULL, now_mono_ns);
}

bool live_run_is_settled(const struct live_run *run)
{
    return is_known(run->result->whole.end_ns) &&
           (run->broken_by || (has_all_frames(run) && run->ticks_after_end >= TICKS_AFTER_END));
}

void live_run_finish(struct live_run *run)
{
    struct run_result *result = run->result;

    place_by_estimate(run);
    if (!run->broken_by)
        release(run);
    if (run->mark_count > 0 && !has_all_frames(run)) {
        if (result->doubt_count == 0)
            run_result_doubt(result, "incomplete", "the phone never confirmed that it had sent the run's last frames");
        add_gap(run, run->broken_by ? run->broken_by : LOSS_UNCONFIRMED_END, result->whole.end_ns);
    }
    run_meter_finish(run->meter);
}
