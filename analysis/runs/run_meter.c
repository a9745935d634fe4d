#include "analysis/runs/run_meter.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/runs/front_apps.h"
#include "analysis/runs/run_conditions.h"
#include "analysis/runs/run_incidents.h"
#include "analysis/runs/run_timeline.h"
#include "analysis/runs/run_vitals.h"
#include "base/text.h"

/* A watermark that stood still for this long proves nothing by catching up. */
#define STALLED_NS (8 * NS_PER_S)

/* A command that waits for a launch may end before the phone has logged that. */
#define LAUNCH_LOGGED_NS (250 * NS_PER_MS)

struct run_meter {
    struct run_result *result;
    struct run_scope scope;
    bool has_marks;
    int64_t from_ns; /* Both are UNKNOWN while, or where, there is no such bound. */
    int64_t to_ns;

    int64_t latest_ns; /* Of frames and ticks. */
    int64_t holder_ns; /* Of the latest frame from a source that holds frames back. */
    int64_t first_tick_ns;
    int64_t tick_ns;
    int64_t watermark_ns;
    int64_t watermark_moved_ns;
    int64_t broken_until_ns;
    int64_t all_clear_ns;
    int64_t last_counted_ns;
    int64_t unfinished_from_ns; /* Of the earliest frame that never ended. */
    int64_t frozen_until_ns;    /* The last sight of a freeze that is not over. */

    enum frame_source source;
    bool drew_unseen; /* The gauge showed drawing while there was no source of frames. */
    char other_apps[RUN_TEXT_MAX];
    struct cause_evidence causes[CAUSE_COUNT];
    struct moment_queue queue;
    struct front_apps front;
    struct run_conditions conditions;
    struct run_incidents incidents;
    struct run_timeline timeline;
    struct run_vitals vitals;
    bool awaits_reading; /* As of the last tick, so that the parts of one reading stay together. */
};

void run_meter_take_moment(struct run_meter *meter, const struct moment *moment)
{
    run_timeline_take(&meter->timeline, moment);
}

static void take_in_order(void *meter, const struct moment *moment)
{
    run_meter_take_moment(meter, moment);
}

static void init(struct run_meter *meter, struct run_result *result, const struct run_scope *scope)
{
    meter->result = meter->conditions.result = meter->incidents.result = result;
    meter->scope = *scope;
    meter->from_ns = result->whole.start_ns = scope->is_chosen ? scope->from_ns : UNKNOWN;
    meter->to_ns = result->whole.end_ns = scope->is_chosen ? scope->to_ns : UNKNOWN;
    meter->latest_ns = meter->first_tick_ns = meter->tick_ns = meter->watermark_ns = UNKNOWN;
    meter->watermark_moved_ns = meter->all_clear_ns = meter->last_counted_ns = meter->frozen_until_ns = UNKNOWN;
    meter->holder_ns = UNKNOWN;
    meter->unfinished_from_ns = INT64_MAX;
    meter->queue =
        (struct moment_queue){.limit = REORDER_FRAMES_MAX,
                              .sink = scope->detour.take ? scope->detour : (struct moment_sink){take_in_order, meter}};
    meter->vitals.timeline = &meter->timeline;
    run_timeline_init(&meter->timeline, result, scope->is_file, scope->observer);
}

static void done(struct run_meter *meter)
{
    moment_queue_done(&meter->queue);
    run_screens_done(&meter->timeline.screens);
}

struct run_meter *run_meter_new(struct run_result *result, const struct run_scope *scope)
{
    struct run_meter *meter = calloc(1, sizeof *meter);

    if (meter)
        init(meter, result, scope);
    return meter;
}

void run_meter_forget(struct run_meter *meter)
{
    struct run_result *result = meter->result;
    const struct run_scope scope = meter->scope;
    const enum frame_source source = meter->source;

    done(meter);
    memset(meter, 0, sizeof *meter);
    init(meter, result, &scope);
    run_meter_take(meter, &(struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = source});
}

void run_meter_free(struct run_meter *meter)
{
    if (meter)
        done(meter);
    free(meter);
}

static bool is_before(const struct run_meter *meter, int64_t time_ns)
{
    return is_known(meter->from_ns) ? time_ns < meter->from_ns : !meter->scope.is_file;
}

static bool is_after(const struct run_meter *meter, int64_t time_ns)
{
    return is_known(meter->to_ns) && time_ns >= meter->to_ns;
}

bool run_meter_is_within(const struct run_meter *meter, int64_t time_ns)
{
    return !is_before(meter, time_ns) && !is_after(meter, time_ns);
}

static void take_mark(struct run_meter *meter, enum mark_role role, const char *name, int64_t time_ns)
{
    struct run_result *result = meter->result;

    if (!is_known(time_ns) || (role == MARK_BEGINS) == meter->has_marks)
        return;
    meter->has_marks = true;
    if (role == MARK_BEGINS && !result->app[0])
        text_copy(result->app, sizeof result->app, name);
    if (meter->scope.is_chosen || is_known(meter->to_ns))
        return;
    if (result->step_count > 0)
        time_ns = result->steps[result->step_count - 1].end_ns =
            max_i64(time_ns, result->steps[result->step_count - 1].start_ns);
    if (role == MARK_BEGINS)
        meter->from_ns = result->whole.start_ns = time_ns;
    if (role == MARK_ENDS)
        meter->to_ns = result->whole.end_ns = time_ns;
    else
        run_timeline_add_step(&meter->timeline, role == MARK_BEGINS ? RUN_FIRST_STEP : name, time_ns);
}

static bool follows_front(const struct run_meter *meter)
{
    return strcmp(meter->result->app, APPS_IN_FRONT) == 0;
}

static bool is_measured(const struct run_meter *meter, int32_t pid, const char *app)
{
    return app_filter_takes(meter->result->app, pid, app) &&
           (!follows_front(meter) || front_apps_have(&meter->front, app));
}

bool run_meter_counts(struct run_meter *meter, int64_t time_ns, int32_t pid, const char *app)
{
    if (!run_meter_is_within(meter, time_ns))
        return false;
    if (is_measured(meter, pid, app))
        return true;

    const struct app_label label = app_label_of(pid, app);
    const size_t used = strlen(meter->other_apps);
    if (!strstr(meter->other_apps, label.text) && used + strlen(label.text) + sizeof ", " <= sizeof meter->other_apps)
        text_format(meter->other_apps + used, sizeof meter->other_apps - used, "%s%s", used ? ", " : "", label.text);
    return false;
}

static void count_frame(struct run_meter *meter, const struct frame *frame)
{
    struct run_result *result = meter->result;

    run_timeline_add_frame(&meter->timeline, frame);
    meter->last_counted_ns = max_i64(meter->last_counted_ns, frame_time_ns(frame));
    conditions_take_frame(&meter->conditions, frame);
    incidents_take_frame(&meter->incidents, frame);
    if (frame->unfinished && frame->drawn)
        meter->unfinished_from_ns = min_i64(meter->unfinished_from_ns, frame_time_ns(frame));
    if (frame->verdict == VERDICT_MISSED) {
        const struct late_frame late = late_frame_of(frame);

        run_result_add_late_frame(result, &late);
        causes_add(meter->causes, frame);
        losses_add(&result->losses, LOSS_SIGNATURES_NOT_LISTED,
                   signatures_add_frame(result->signatures, &result->signature_count, RUN_SIGNATURES_MAX, frame));
    }
}

static bool is_run(const struct run_meter *meter)
{
    return meter->has_marks && !meter->scope.is_chosen;
}

/* It belongs to no span of the run, but the run ended inside it. */
static void take_frame_past_end(struct run_meter *meter, const struct frame *frame)
{
    struct incident hang = {.kind = INCIDENT_HANG,
                            .pid = frame->pid,
                            .since_ns = frame_begin_ns(frame),
                            .reason = "the run ended inside a frozen frame"};

    memcpy(hang.app, frame->app, sizeof hang.app);
    if (is_run(meter) && frame_is_frozen(frame, FROZEN_OVER_NS) && run_meter_is_within(meter, hang.since_ns))
        incidents_take(&meter->incidents, &hang, frame_time_ns(frame));
}

void run_meter_take_frame(struct run_meter *meter, const struct frame *frame, bool counts, uint32_t app)
{
    const int64_t time_ns = frame_time_ns(frame);
    struct moment moment;

    meter->latest_ns = max_i64(meter->latest_ns, time_ns);
    if (source_can(frame->source, HOLDS_BACK_FRAMES))
        meter->holder_ns = max_i64(meter->holder_ns, time_ns);
    if (frame->kind == FRAME_DISPLAY) {
        if (run_meter_is_within(meter, time_ns))
            conditions_take_composition(&meter->conditions, frame);
        return;
    }
    if (counts) {
        count_frame(meter, frame);
    } else if (run_meter_is_within(meter, time_ns) || !is_measured(meter, frame->pid, frame->app)) {
        losses_add(&meter->result->losses, LOSS_FRAMES_OF_UNNAMED_APPS,
                   !frame->app[0] && run_meter_is_within(meter, time_ns));
        return;
    } else if (is_after(meter, time_ns)) {
        take_frame_past_end(meter, frame);
        return;
    } else if (!meter->scope.is_chosen || time_ns < meter->scope.history_ns) {
        return;
    }
    if (moment_of_frame(&moment, frame)) {
        moment.app = app;
        moment.screen = counts ? meter->timeline.screens.latest : 0;
        moment_queue_add(&meter->queue, &moment);
    }
}

/* Until the meter finishes, a gap's offset is its time. */
static void list_gap(struct run_result *result, int64_t from_ns, int64_t to_ns, enum loss reason)
{
    struct run_gap *last = result->gap_count > 0 ? &result->gaps[result->gap_count - 1] : NULL;

    if (last && from_ns >= last->offset_ns && from_ns <= last->offset_ns + last->duration_ns) {
        last->duration_ns = max_i64(last->duration_ns, to_ns - last->offset_ns);
    } else if (result->gap_count < RUN_GAPS_MAX) {
        result->gaps[result->gap_count] = (struct run_gap){.offset_ns = from_ns, .duration_ns = to_ns - from_ns};
        text_copy(result->gaps[result->gap_count++].reason, LOSS_NAME_MAX, loss_name(reason));
    } else {
        losses_add(&result->losses, LOSS_GAPS_NOT_LISTED, 1);
    }
}

static void take_gap(struct run_meter *meter, const struct record *record)
{
    struct run_result *result = meter->result;
    struct moment gap;
    const bool is_placed = moment_of_record(&gap, record, meter->latest_ns);

    /* Where a gap began unseen, the phone's clock may have run ahead of the frames that came. */
    const int64_t began_ns = is_known(record->gap.start_ns) ? gap.time_ns : UNKNOWN;
    const bool is_outside = is_before(meter, is_placed ? gap.gap_end_ns - 1 : meter->from_ns) ||
                            is_after(meter, began_ns) || run_meter_has_all(meter);

    meter->watermark_moved_ns =
        is_known(meter->watermark_moved_ns) ? max_i64(meter->watermark_moved_ns, gap.gap_end_ns) : UNKNOWN;
    if (is_placed && !is_outside && is_known(meter->to_ns)) {
        gap.gap_end_ns = min_i64(gap.gap_end_ns, meter->to_ns);
        gap.time_ns = min_i64(gap.time_ns, gap.gap_end_ns);
    }
    if (is_placed && (!is_outside || is_before(meter, gap.gap_end_ns - 1)))
        moment_queue_add(&meter->queue, &gap);
    if (is_outside)
        return;
    losses_add(&result->losses, record->gap.reason, 1);
    run_result_doubt(result, "gap", "frames may be missing: the capture has a gap (%s)", loss_name(record->gap.reason));
    if (is_placed)
        list_gap(result, max_i64(is_known(gap.time_ns) ? gap.time_ns : gap.gap_end_ns, meter->from_ns), gap.gap_end_ns,
                 record->gap.reason);
}

/* Up to where every frame has been sent. */
static int64_t confirmed_ns(const struct run_meter *meter)
{
    return source_can(meter->source, KNOWS_FRAMES) ? meter->watermark_ns : meter->tick_ns;
}

void run_meter_take_break(struct run_meter *meter, enum loss reason, int64_t until_ns)
{
    const int64_t start_ns = min_i64(max_i64(confirmed_ns(meter), meter->from_ns), until_ns);

    take_gap(meter, &(struct record){.type = RECORD_GAP, .time_ns = until_ns, .gap = {start_ns, reason}});
    meter->broken_until_ns = max_i64(meter->broken_until_ns, until_ns);
}

bool run_meter_has_all(const struct run_meter *meter)
{
    return is_after(meter, confirmed_ns(meter)) &&
           (!is_known(meter->all_clear_ns) || is_after(meter, meter->all_clear_ns));
}

bool run_meter_is_closed(const struct run_meter *meter)
{
    const bool awaits_launch = meter->vitals.cpu_until_ns > 0 && is_known(meter->all_clear_ns) &&
                               !is_after(meter, meter->all_clear_ns - LAUNCH_LOGGED_NS);

    return run_meter_has_all(meter) && !meter->awaits_reading && !awaits_launch;
}

static void take_tick(struct run_meter *meter, int64_t tick_ns, int64_t complete_ns)
{
    complete_ns = min_i64(complete_ns, tick_ns);
    if (complete_ns > meter->watermark_ns) {
        if (!source_can(meter->source, CHAINS_FRAMES) &&
            known_difference(meter->tick_ns, meter->watermark_moved_ns) >= STALLED_NS)
            run_meter_take_break(meter, LOSS_CAPTURE_STALLED, complete_ns);
        meter->watermark_ns = complete_ns;
        meter->watermark_moved_ns = tick_ns;
    }
    if (!is_known(meter->first_tick_ns))
        meter->first_tick_ns = tick_ns;
    meter->tick_ns = max_i64(meter->tick_ns, tick_ns);
    meter->latest_ns = max_i64(meter->latest_ns, tick_ns);
    meter->awaits_reading = vitals_await_reading(&meter->vitals, meter->tick_ns);

    /* A loss has no place in time but between two ticks. */
    if (is_before(meter, tick_ns) && meter->result->gap_count == 0)
        meter->result->losses.count = 0;
}

static void take_incident(struct run_meter *meter, const struct incident *incident, int64_t time_ns)
{
    const bool is_freeze = incident_is(incident->kind, IS_FREEZE);
    const int64_t began_ns = incident_began_ns(incident, time_ns);

    if (incident->kind == INCIDENT_NONE) {
        meter->all_clear_ns = max_i64(meter->all_clear_ns, time_ns);
        return;
    }
    /* A surface that had long been still when the span began has not frozen in it. */
    if (is_before(meter, is_freeze ? began_ns + FROZEN_OVER_NS : time_ns) || is_after(meter, began_ns) ||
        !is_measured(meter, incident->pid, incident->app))
        return;

    const bool is_new = incidents_take(&meter->incidents, incident, time_ns);
    if (!is_freeze)
        return;
    run_timeline_add_freeze(
        &meter->timeline, began_ns,
        is_known(meter->to_ns) ? min_i64(time_ns, max_i64(meter->to_ns, began_ns + FROZEN_OVER_NS)) : time_ns, is_new);
    meter->frozen_until_ns = incident->is_over && !is_after(meter, time_ns) ? UNKNOWN : time_ns;
}

/* The value is "PID NAME". */
static void take_death(struct run_meter *meter, const char *value, int64_t time_ns)
{
    struct incident death = {.kind = INCIDENT_DIED, .since_ns = UNKNOWN};
    struct bytes rest = bytes_of_text(value);
    int64_t pid = 0;

    /* A phone that gives the all-clear also tells when each process died, and not just when it was found gone. */
    if (is_known(meter->all_clear_ns) || !is_known(time_ns) || !bytes_take_integer(&rest, &pid) || pid <= 0 ||
        pid > INT32_MAX || !bytes_take_prefix(&rest, " "))
        return;
    death.pid = (int32_t)pid;
    text_clean(death.app, sizeof death.app, rest);
    take_incident(meter, &death, time_ns);
}

static void take_fact(struct run_meter *meter, const char *name, const char *value, int64_t time_ns)
{
    if (strcmp(name, FACT_APP_DIED) == 0)
        take_death(meter, value, time_ns);
    if (strcmp(name, FACT_FOREGROUND_APP) == 0 && follows_front(meter))
        front_apps_take_fact(&meter->front, value, !meter->conditions.is_running, &meter->result->losses);
    if (strcmp(name, FACT_FOREGROUND_APP) == 0)
        conditions_take_front(&meter->conditions, app_filter_takes(meter->result->app, 0, value),
                              is_before(meter, time_ns) ? UNKNOWN : time_ns);
    conditions_take_fact(&meter->conditions, name, value);
}

static void take_source(struct run_meter *meter, enum frame_source source, int64_t time_ns)
{
    struct frame_counts *frames = &meter->timeline.whole.tally.frames;

    meter->source = source;
    if (is_before(meter, time_ns) && frames->total == 0)
        frames->abilities = 0;
    frame_counts_expect(frames, source);
    conditions_take_source(&meter->conditions, source);
}

static void take_gauge(struct run_meter *meter, const char *name, double value, int64_t time_ns)
{
    const size_t row = gauge_index(name);

    conditions_take_gauge(&meter->conditions, name, value, !is_before(meter, time_ns));
    if (!is_before(meter, time_ns))
        vitals_take_gauge(&meter->vitals, name, value, time_ns);
    if (row < GAUGE_COUNT && (gauge_kinds[row].flags & IS_PLOTTED) && isfinite(value) && !is_before(meter, time_ns))
        moment_queue_add(
            &meter->queue,
            &(struct moment){.kind = MOMENT_GAUGE, .time_ns = time_ns, .reading = value, .app = (uint32_t)row});
}

static void take_context(struct run_meter *meter, const struct record *record)
{
    const int64_t time_ns = is_known(record->time_ns) ? record->time_ns : meter->latest_ns;
    struct moment moment;

    if (is_after(meter, time_ns))
        return;
    meter->conditions.is_running = is_known(meter->from_ns) && time_ns >= meter->from_ns;
    if (record->type == RECORD_SOURCE)
        take_source(meter, record->source, time_ns);
    else if (record->type == RECORD_FACT)
        take_fact(meter, record->fact.name, record->fact.value, record->time_ns);
    else
        take_gauge(meter, record->gauge.name, record->gauge.value, time_ns);
    if (!moment_of_record(&moment, record, meter->latest_ns))
        return;
    if (moment.kind == MOMENT_READING) {
        if (is_before(meter, time_ns) || source_can(meter->source, KNOWS_FRAMES))
            return;
        meter->last_counted_ns = max_i64(meter->last_counted_ns, time_ns);
        meter->drew_unseen |= moment.reading > 0 && is_known(meter->from_ns);
    }
    moment_queue_add(&meter->queue, &moment);
}

static void take_vital(struct run_meter *meter, const struct vital *vital, int64_t time_ns)
{
    /* A session goes on for longer than its run listened. */
    if (is_before(meter, time_ns) || run_meter_is_closed(meter))
        return;
    if (vital->kind == VITAL_LAUNCH && follows_front(meter) && meter->front.is_told &&
        !is_after(meter, vital->since_ns))
        front_apps_take_fact(&meter->front, vital->app, false, &meter->result->losses);
    vitals_take(&meter->vitals, vital, time_ns);
}

void run_meter_take(struct run_meter *meter, const struct record *record)
{
    const struct frame *frame = &record->frame;

    switch (record->type) {
    case RECORD_FRAME:
        if (frame->kind == FRAME_SURFACE && follows_front(meter) && !is_after(meter, frame_time_ns(frame))) {
            if (frame_is_of_system_ui(frame) && !frame->app[0])
                break;
            front_apps_take_frame(&meter->front, frame, is_before(meter, frame_time_ns(frame)), &meter->result->losses);
        }
        run_meter_take_frame(
            meter, frame,
            frame->kind == FRAME_SURFACE && run_meter_counts(meter, frame_time_ns(frame), frame->pid, frame->app), 0);
        break;
    case RECORD_MARK:
        take_mark(meter, record->mark.role, record->mark.name, record->time_ns);
        break;
    case RECORD_TICK:
        take_tick(meter, record->time_ns, record->tick.complete_ns);
        break;
    case RECORD_GAP:
        take_gap(meter, record);
        break;
    case RECORD_LOSS:
        losses_add(&meter->result->losses, record->loss.kind, run_meter_has_all(meter) ? 0 : record->loss.count);
        break;
    case RECORD_INCIDENT:
        take_incident(meter, &record->incident, record->time_ns);
        break;
    case RECORD_VITAL:
        take_vital(meter, &record->vital, record->time_ns);
        break;
    default:
        take_context(meter, record);
    }
}

void run_meter_take_fact(struct run_meter *meter, const char *name, const char *value)
{
    struct record record = {.type = RECORD_FACT, .time_ns = UNKNOWN};

    text_copy(record.fact.name, sizeof record.fact.name, name);
    text_copy(record.fact.value, sizeof record.fact.value, value);
    take_context(meter, &record);
}

/* The evidence must reach from the span's start to its end. */
static void check_ends(struct run_meter *meter)
{
    if (!is_known(meter->tick_ns) && !meter->has_marks)
        return;
    if (is_known(meter->from_ns) && meter->first_tick_ns > meter->from_ns && is_run(meter))
        take_gap(meter, &(struct record){.type = RECORD_GAP,
                                         .time_ns = meter->first_tick_ns,
                                         .gap = {meter->from_ns, LOSS_RECORDING_GAPS}});
    if (!is_known(meter->to_ns) || run_meter_has_all(meter))
        return;
    const bool lacks_frames = !is_after(meter, confirmed_ns(meter));
    if (meter->result->doubt_count == 0)
        run_result_doubt(meter->result, "incomplete", "the phone never confirmed that %s",
                         lacks_frames ? "it had sent the run's last frames"
                                      : "the app neither hung nor died by the end");
    if (lacks_frames && meter->broken_until_ns < meter->to_ns)
        run_meter_take_break(meter, LOSS_UNCONFIRMED_END, meter->to_ns);
}

void run_meter_flush(struct run_meter *meter)
{
    check_ends(meter);
    moment_queue_release(&meter->queue, INT64_MAX);
}

static void doubt_the_app(struct run_meter *meter)
{
    struct run_result *result = meter->result;

    if (result->whole.frames.total == 0 && meter->other_apps[0])
        run_result_doubt(result, "app_not_seen", "%s drew no frame; there were frames of %s", result->app,
                         meter->other_apps);
    if (!is_run(meter))
        return;
    if (is_known(meter->frozen_until_ns) || meter->unfinished_from_ns < meter->to_ns - FROZEN_OVER_NS)
        run_result_doubt(result, "ended_frozen", "the run ended while the screen waited for a frame");
    for (const struct run_incident *death = result->incidents; death < result->incidents + result->incident_count;
         death++) {
        if (death->kind == INCIDENT_DIED)
            run_result_doubt(result, "app_died", "%s, and the phone does not say why",
                             run_incident_sentence(death).text);
    }
}

static void doubt_the_capture(struct run_meter *meter)
{
    struct run_result *result = meter->result;

    for (const struct loss_count *loss = result->losses.kinds; loss < result->losses.kinds + result->losses.count;
         loss++) {
        if (result->gap_count == 0 && loss_kinds[loss_named(loss->name)].effect == LOSES_FRAMES)
            run_result_doubt(result, "lost_data", "frames may be missing: the capture counts %" PRIu64 " %s",
                             loss->count, loss->name);
    }
    if (meter->drew_unseen && (result->whole.frames.abilities & KNOWS_FRAMES))
        run_result_doubt(result, "source_changed", "for part of the run there was only the phone's FPS gauge");
    if (meter->timeline.has_unseen_stretch && result->doubt_count == 0)
        run_result_doubt(result, "incomplete", "for several seconds the phone gave neither frames nor a reading");
}

void run_meter_finish(struct run_meter *meter)
{
    struct run_result *result = meter->result;

    if (!meter->scope.detour.take)
        run_meter_flush(meter);
    if (is_run(meter) && run_meter_is_within(meter, meter->holder_ns))
        run_timeline_hold_back(&meter->timeline, meter->holder_ns,
                               frames_held_back(meter->holder_ns, meter->watermark_ns));
    run_timeline_finish(&meter->timeline, meter->last_counted_ns);
    vitals_finish(&meter->vitals);

    const int64_t origin_ns = result->whole.start_ns;
    for (struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        const int64_t from_ns = max_i64(gap->offset_ns, origin_ns);

        gap->duration_ns = max_i64(0, gap->offset_ns + gap->duration_ns - from_ns);
        gap->offset_ns = known_difference(from_ns, origin_ns);
    }
    result->cause_count = causes_rank(meter->causes, result->causes);
    meter->conditions.is_running = is_known(meter->from_ns);
    conditions_finish(&meter->conditions, result->whole.end_ns);
    incidents_finish(&meter->incidents, origin_ns);
    if (follows_front(meter))
        front_apps_name(&meter->front, result->app);
    doubt_the_capture(meter);
    doubt_the_app(meter);
}

const struct span_meter *run_meter_whole(const struct run_meter *meter)
{
    return &meter->timeline.whole;
}

const struct fact_list *run_meter_facts(const struct run_meter *meter)
{
    return &meter->conditions.facts;
}

const char *run_meter_other_apps(const struct run_meter *meter)
{
    return meter->other_apps;
}
