#include "analysis/run/meter.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/run/conditions.h"
#include "analysis/run/timeline.h"
#include "base/text.h"
#include "model/readings.h"

struct run_meter {
    struct run_result *result;
    bool is_file;
    int64_t latest_ns; /* Of frames and ticks. */
    int64_t last_counted_ns;
    unsigned abilities; /* Of the source in force. */
    bool drew_unseen;   /* The gauge showed drawing while there was no source of frames. */
    char other_apps[RUN_NAME_MAX];
    struct conditions conditions;
    struct evidence evidence;
    struct frame_tally whole;
    struct frame_tally steps[RUN_STEPS_MAX];
    struct run_timeline timeline;
};

struct run_meter *run_meter_new(struct run_result *result, bool is_file)
{
    struct run_meter *meter = calloc(1, sizeof *meter);
    const bool is_one_app = !is_file && !strpbrk(result->app, "*?[, ");

    if (!meter)
        return NULL;
    meter->result = meter->conditions.result = meter->evidence.result = result;
    meter->is_file = is_file;
    meter->latest_ns = meter->last_counted_ns = UNKNOWN;
    run_timeline_init(&meter->timeline, &meter->evidence, is_file,
                      is_one_app ? fps_package_of(result->app) : PACKAGE_UNKNOWN);
    return meter;
}

void run_meter_free(struct run_meter *meter)
{
    free(meter);
}

void run_meter_begin(struct run_meter *meter, int64_t time_ns)
{
    meter->result->whole.start_ns = time_ns;
    meter->result->whole.frames.abilities = meter->abilities;
    meter->conditions.is_running = true;
}

static void add_step(struct run_meter *meter, int64_t time_ns, const char *name)
{
    struct run_span *step = &meter->result->steps[meter->result->step_count++];

    run_span_init(step);
    text_copy(step->name, sizeof step->name, name);
    step->start_ns = time_ns;
    step->frames.abilities = meter->abilities;
}

void run_meter_mark(struct run_meter *meter, int64_t time_ns, const char *name)
{
    struct run_result *result = meter->result;

    if (result->step_count == 0) {
        add_step(meter, result->whole.start_ns, RUN_FIRST_STEP);
        result->steps[0].frames = result->whole.frames;
        meter->steps[0] = meter->whole;
        run_timeline_split(&meter->timeline);
    }
    result->steps[result->step_count - 1].end_ns = time_ns;
    add_step(meter, time_ns, name);
}

void run_meter_end(struct run_meter *meter, int64_t time_ns)
{
    struct run_result *result = meter->result;

    result->whole.end_ns = time_ns;
    if (result->step_count > 0)
        result->steps[result->step_count - 1].end_ns = time_ns;
}

static bool is_after(const struct run_meter *meter, int64_t time_ns)
{
    return is_known(meter->result->whole.end_ns) && time_ns >= meter->result->whole.end_ns;
}

static bool is_within(const struct run_meter *meter, int64_t time_ns)
{
    const int64_t start_ns = meter->result->whole.start_ns;

    return meter->is_file || (is_known(start_ns) && time_ns >= start_ns && !is_after(meter, time_ns));
}

/* "com.example:remote" is a process of "com.example". */
static bool is_the_app(const struct run_meter *meter, const char *name)
{
    const char *wanted = meter->result->app;
    char package[APP_NAME_MAX];

    if (!wanted[0] || strcmp(wanted, name) == 0)
        return true;
    text_clean(package, sizeof package, bytes_of(name, strcspn(name, ":")));
    return text_in_list(wanted, name) || text_in_list(wanted, package);
}

static void note_other_app(struct run_meter *meter, const char *name)
{
    const size_t used = strlen(meter->other_apps);

    losses_add(&meter->result->losses, LOSS_FRAMES_OF_UNNAMED_APPS, !name[0]);
    if (name[0] && !strstr(meter->other_apps, name) && used + strlen(name) + sizeof ", " <= sizeof meter->other_apps)
        text_format(meter->other_apps + used, sizeof meter->other_apps - used, "%s%s", used ? ", " : "", name);
}

static void take_frame(struct run_meter *meter, const struct frame *frame)
{
    struct run_result *result = meter->result;
    const int64_t time_ns = frame_time_ns(frame);
    size_t step = result->step_count;

    if (!is_within(meter, time_ns))
        return;
    if (frame->kind == FRAME_DISPLAY) {
        conditions_take_composition(&meter->conditions, frame);
        return;
    }
    if (!meter->is_file && !is_the_app(meter, frame->app)) {
        note_other_app(meter, frame->app);
        return;
    }
    frame_tally_add(&meter->whole, &result->whole, frame);
    while (step > 0 && result->steps[step - 1].start_ns > time_ns)
        step--;
    if (step > 0)
        frame_tally_add(&meter->steps[step - 1], &result->steps[step - 1], frame);
    meter->last_counted_ns = max_i64(meter->last_counted_ns, time_ns);
    conditions_take_frame(&meter->conditions, frame);
    evidence_take_frame(&meter->evidence, frame);
    run_timeline_add_frame(&meter->timeline, frame);
}

/* Until the meter finishes, a gap's offset is its time. */
static void list_gap(struct run_result *result, int64_t from_ns, int64_t to_ns, const char *reason)
{
    struct run_gap *last = result->gap_count > 0 ? &result->gaps[result->gap_count - 1] : NULL;

    if (last && from_ns >= last->offset_ns && from_ns <= last->offset_ns + last->duration_ns) {
        last->duration_ns = max_i64(last->duration_ns, to_ns - last->offset_ns);
    } else if (result->gap_count < RUN_GAPS_MAX) {
        result->gaps[result->gap_count] = (struct run_gap){.offset_ns = from_ns, .duration_ns = to_ns - from_ns};
        text_copy(result->gaps[result->gap_count++].reason, LOSS_NAME_MAX, reason);
    } else {
        losses_add(&result->losses, LOSS_GAPS_NOT_LISTED, 1);
    }
}

static void take_gap(struct run_meter *meter, const struct record *record)
{
    struct run_result *result = meter->result;
    const struct run_span *whole = &result->whole;
    struct fps_mark mark;
    const bool is_placed = fps_mark_of_record(&mark, record, meter->latest_ns);

    if (!meter->is_file) {
        /* Where a gap began unseen, the phone's clock may have run ahead of the frames that came. */
        const int64_t from_ns = is_known(record->gap.start_ns) ? mark.time_ns : UNKNOWN;

        if (!is_known(whole->start_ns) || (is_placed && mark.gap_end_ns <= whole->start_ns) || is_after(meter, from_ns))
            return;
        if (is_known(whole->end_ns)) {
            mark.gap_end_ns = min_i64(mark.gap_end_ns, whole->end_ns);
            mark.time_ns = min_i64(mark.time_ns, mark.gap_end_ns);
        }
        mark.time_ns = max_i64(mark.time_ns, whole->start_ns);
    }
    losses_add(&result->losses, record->gap.reason, 1);
    run_result_doubt(result, "gap", "frames may be missing: the capture has a gap (%s)", loss_name(record->gap.reason));
    if (!is_placed)
        return;
    list_gap(result, is_known(mark.time_ns) ? mark.time_ns : mark.gap_end_ns, mark.gap_end_ns,
             loss_name(record->gap.reason));
    run_timeline_add(&meter->timeline, &mark);
}

static void take_loss(struct run_meter *meter, enum loss loss, uint64_t count)
{
    if (meter->is_file || is_known(meter->result->whole.start_ns))
        losses_add(&meter->result->losses, loss, count);
}

static void take_death(struct run_meter *meter, const char *value, int64_t time_ns)
{
    struct bytes rest = bytes_of_text(value);
    int64_t pid = 0;

    if (!bytes_take_integer(&rest, &pid) || pid <= 0 || pid > INT32_MAX || !bytes_take_prefix(&rest, " "))
        return;
    if (is_within(meter, time_ns) && is_the_app(meter, (const char *)rest.data))
        evidence_take_death(&meter->evidence, (const char *)rest.data, (int32_t)pid, time_ns);
}

static void take_fact(struct run_meter *meter, const char *name, const char *value, int64_t time_ns)
{
    if (strcmp(name, FACT_APP_DIED) == 0)
        take_death(meter, value, time_ns);
    else if (strcmp(name, FACT_FOREGROUND_APP) == 0)
        conditions_take_front(&meter->conditions, is_the_app(meter, value), time_ns);
    else
        conditions_take_fact(&meter->conditions, name, value);
}

static void take_source(struct run_meter *meter, enum frame_source source)
{
    struct run_result *result = meter->result;

    meter->abilities = frame_source_abilities(source);
    if (meter->is_file || is_known(result->whole.start_ns))
        frame_counts_expect(&result->whole.frames, source);
    conditions_take_source(&meter->conditions, source);
}

static void take_context(struct run_meter *meter, const struct record *record)
{
    const int64_t time_ns = is_known(record->time_ns) ? record->time_ns : meter->latest_ns;
    struct fps_mark mark;

    if (record->type == RECORD_GAUGE && strcmp(record->gauge.name, GAUGE_REFRESH_HZ) == 0)
        conditions_take_refresh(&meter->conditions, record->gauge.value);
    if (is_after(meter, time_ns) || (record->type == RECORD_GAUGE && !is_within(meter, time_ns)))
        return;
    if (record->type == RECORD_SOURCE)
        take_source(meter, record->source);
    else if (record->type == RECORD_FACT)
        take_fact(meter, record->fact.name, record->fact.value, record->time_ns);
    else
        run_timeline_add_gauge(&meter->timeline, time_ns, record->gauge.name, record->gauge.value);
    if (!fps_mark_of_record(&mark, record, meter->latest_ns))
        return;
    if (mark.kind == MARK_READING && !(meter->abilities & KNOWS_FRAMES)) {
        meter->last_counted_ns = max_i64(meter->last_counted_ns, time_ns);
        meter->drew_unseen |= mark.reading > 0 && !meter->is_file;
    }
    run_timeline_add(&meter->timeline, &mark);
}

void run_meter_take(struct run_meter *meter, const struct record *record)
{
    if (record->type == RECORD_FRAME)
        take_frame(meter, &record->frame);
    else if (record->type == RECORD_GAP)
        take_gap(meter, record);
    else if (record->type == RECORD_LOSS)
        take_loss(meter, record->loss.kind, record->loss.count);
    else if (record->type != RECORD_TICK)
        take_context(meter, record);
    if (record->type == RECORD_FRAME || record->type == RECORD_TICK)
        meter->latest_ns = max_i64(meter->latest_ns, record->time_ns);
}

void run_meter_take_fact(struct run_meter *meter, const char *name, const char *value)
{
    struct record record = {.type = RECORD_FACT, .time_ns = UNKNOWN};

    text_copy(record.fact.name, sizeof record.fact.name, name);
    text_copy(record.fact.value, sizeof record.fact.value, value);
    take_context(meter, &record);
}

static void settle_span(const struct frame_tally *tally, struct run_span *span, int64_t origin_ns)
{
    span->offset_ns = known_difference(span->start_ns, origin_ns);
    span->duration_ns = known_difference(span->end_ns, span->start_ns);
    frame_tally_settle(tally, span);
}

static void settle_gaps(struct run_result *result)
{
    for (struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        const int64_t from_ns = max_i64(gap->offset_ns, result->whole.start_ns);

        gap->duration_ns = max_i64(0, gap->offset_ns + gap->duration_ns - from_ns);
        gap->offset_ns = known_difference(from_ns, result->whole.start_ns);
    }
}

static void raise_doubts(struct run_meter *meter)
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
    if (result->whole.frames.total == 0 && meter->other_apps[0])
        run_result_doubt(result, "app_not_seen", "%s drew no frame; there were frames of %s", result->app,
                         meter->other_apps);
}

void run_meter_finish(struct run_meter *meter)
{
    struct run_result *result = meter->result;

    run_timeline_finish(&meter->timeline);
    if (meter->is_file && is_known(result->whole.start_ns))
        result->whole.end_ns = meter->last_counted_ns + 1;
    settle_span(&meter->whole, &result->whole, result->whole.start_ns);
    for (size_t i = 0; i < result->step_count; i++)
        settle_span(&meter->steps[i], &result->steps[i], result->whole.start_ns);
    settle_gaps(result);
    conditions_finish(&meter->conditions, result->whole.end_ns);
    evidence_finish(&meter->evidence, result->whole.start_ns);
    raise_doubts(meter);
}
