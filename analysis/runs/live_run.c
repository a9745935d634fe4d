/* Times here are on the run's own line: the phone's clock, shifted after a reboot during the run so that it never goes
 * back. */
#include "analysis/runs/live_run.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

#define TICK_AGE_MAX_NS (60 * NS_PER_S)
#define JUMP_BACK_NS (5 * NS_PER_S)

/* How far a tick may lag the phone's clock without being late, and how much the two clocks may drift apart. */
#define TICK_SLACK_NS (250 * NS_PER_MS)
enum { DRIFT_ONE_IN = 1000 };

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
    int64_t lead_ns; /* How far the phone's clock is at least ahead of the host's, by the promptest tick. */
    bool is_flowing;
    unsigned ticks_after_end;
    bool was_closed_at_tick; /* A session is cut at a tick, and must hold all that the verdict rests on. */
    enum loss broken_by;     /* From a break until the next tick. */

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

static void forget_times(struct live_run *run)
{
    run->tick.phone_ns = run->watermark_ns = run->lead_ns = run->floor_ns = UNKNOWN;
}

struct live_run *live_run_new(struct run_result *result)
{
    struct live_run *run = calloc(1, sizeof *run);

    if (!run || !(run->meter = run_meter_new(result, &(struct run_scope){.is_file = false}))) {
        free(run);
        return NULL;
    }
    run->result = result;
    run->held.limit = RUN_HELD_MAX;
    forget_times(run);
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
    if (record.type == RECORD_TICK)
        shift(run, &record.tick.complete_ns);
    if (record.type == RECORD_INCIDENT)
        shift(run, &record.incident.since_ns);
    if (record.type == RECORD_VITAL) {
        shift(run, &record.vital.since_ns);
        run->floor_ns = max_i64(run->floor_ns, record.time_ns + 1);
    }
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
    struct record record = {.type = RECORD_MARK, .mark.role = mark->role};

    /* Ticks that were read late, as after a stall, would put the mark too early, and cut the test short. */
    if (is_known(run->lead_ns))
        time_ns = max_i64(time_ns, min_i64(mark->host_ns + run->lead_ns - TICK_SLACK_NS, TIME_MAX_NS));
    record.time_ns = run->floor_ns = max_i64(run->floor_ns, time_ns);
    text_copy(record.mark.name, sizeof record.mark.name, mark->name);
    run_meter_take(run->meter, &record);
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

void live_run_break(struct live_run *run, enum loss reason)
{
    run->is_flowing = false;
    if (run->broken_by)
        return;
    place_by_estimate(run);
    release(run);
    run->broken_by = reason;
    if (run->mark_count == 0 || run_meter_has_all(run->meter))
        return;
    if (reason == LOSS_WORKER_CRASHED || reason == LOSS_WORKER_HUNG || reason == LOSS_WORKER_GARBLED)
        run_result_doubt(run->result, "worker_restart", "jankd's worker for the phone ended during the run (%s)",
                         loss_name(reason));
    else
        run_result_doubt(run->result, "phone_lost", "the phone was lost during the run (%s)", loss_name(reason));
}

static void resume(struct live_run *run, struct clock_pair *tick)
{
    const bool went_back = tick->phone_ns < run->tick.phone_ns;

    if (went_back && run->mark_count == 0) {
        run_meter_forget(run->meter);
        forget_times(run);
    } else if (went_back) {
        const int64_t resumed_ns = max_i64(run->floor_ns, estimate(run, tick->host_ns));

        run->shift_ns += resumed_ns - tick->phone_ns;
        tick->phone_ns = resumed_ns;
    }
    run_meter_take_break(run->meter, run->broken_by, tick->phone_ns);
    run->broken_by = LOSS_NONE;
    run->lead_ns = UNKNOWN;
}

/* Whether it has moved. */
static bool take_watermark(struct live_run *run, int64_t complete_ns, int64_t tick_ns)
{
    const int64_t before_ns = run->watermark_ns;

    shift(run, &complete_ns);
    run->watermark_ns = max_i64(before_ns, min_i64(complete_ns, tick_ns));
    return is_known(before_ns) && run->watermark_ns > before_ns;
}

static void take_pair(struct live_run *run, struct clock_pair tick)
{
    if (is_known(run->lead_ns))
        run->lead_ns -= max_i64(0, tick.host_ns - run->tick.host_ns) / DRIFT_ONE_IN;
    run->lead_ns = max_i64(run->lead_ns, tick.phone_ns - tick.host_ns);
    run->tick = tick;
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
        follows_tick && advances && (has_moved || source_can(run->source, READS_FPS)) && run->source != SOURCE_NONE;
    run->ticks_after_end += advances && is_known(run->result->whole.end_ns);
    if (advances)
        take_pair(run, tick);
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
    if (record->type == RECORD_TICK)
        run->was_closed_at_tick = run_meter_is_closed(run->meter);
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
           (run->broken_by || (run->was_closed_at_tick && run->ticks_after_end >= TICKS_AFTER_END));
}

void live_run_finish(struct live_run *run)
{
    place_by_estimate(run);
    if (!run->broken_by)
        release(run);
    else if (run->mark_count > 0)
        run_meter_take_break(run->meter, run->broken_by, run->result->whole.end_ns);
    run_meter_finish(run->meter);
}
