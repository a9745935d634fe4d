#include "analysis/runs/run_timeline.h"

#include "base/text.h"

enum { UNSEEN_SECONDS_MAX = 2 }; /* A gauge that reads about once a second leaves a hole now and then. */

static int64_t offset_of(const struct run_timeline *timeline, int64_t time_ns)
{
    return max_i64(0, known_difference(time_ns, timeline->result->whole.start_ns));
}

static void plot_frame_time(struct run_timeline *timeline, const struct moment *moment, int64_t length_ns)
{
    struct run_slot slot = run_slot_of((double)length_ns / (double)NS_PER_MS);

    slot.tag = moment->tag;
    slot.missed = moment->verdict == VERDICT_MISSED;
    run_series_add(&timeline->result->frame_times, offset_of(timeline, moment->time_ns), slot);
    timeline->has_plotted = true;
}

static void take_picture(void *context, const struct moment *picture, const struct frame_interval *interval)
{
    struct run_timeline *timeline = context;
    struct run_result *result = timeline->result;

    run_screens_add_picture(&timeline->screens, picture, interval);
    if (!interval || interval->is_idle)
        return;
    plot_frame_time(timeline, picture, interval->length_ns);

    /* Without verdicts, late frames show only as long waits. */
    if (picture->verdict == VERDICT_UNKNOWN && interval->hitch_ns > 0) {
        struct late_frame late = late_frame_of_picture(picture, interval->length_ns);

        late.badness_ns = interval->hitch_ns;
        run_result_add_late_frame(result, &late);
    }
}

static void take_second(void *context, const struct fps_second *second)
{
    struct run_timeline *timeline = context;
    const struct fps_point *point = &second->point;

    timeline->unseen_seconds = point->quality == FPS_MISSING ? timeline->unseen_seconds + 1 : 0;
    timeline->has_unseen_stretch |= timeline->unseen_seconds > UNSEEN_SECONDS_MAX;
    if (!second->is_partial)
        run_series_add(&timeline->result->fps, offset_of(timeline, point->start_ns + NS_PER_S / 2),
                       point->quality == FPS_VALID ? run_slot_of(point->value) : (struct run_slot){0});
    if (timeline->observer.second)
        timeline->observer.second(timeline->observer.context, second);
}

void run_timeline_init(struct run_timeline *timeline, struct run_result *result, bool is_file, struct fps_sink observer)
{
    timeline->result = result;
    timeline->observer = observer;
    timeline->is_file = is_file;
    timeline->last_frame_ns = UNKNOWN;
    span_meter_init(&timeline->whole, PACKAGE_UNKNOWN, (struct fps_sink){take_second, take_picture, timeline});
}

void run_timeline_add_step(struct run_timeline *timeline, const char *name, int64_t start_ns)
{
    struct run_result *result = timeline->result;

    if (result->step_count == RUN_STEPS_MAX)
        return;
    struct run_span *step = &result->steps[result->step_count++];
    run_span_init(step);
    text_copy(step->name, sizeof step->name, name);
    step->start_ns = start_ns;
}

/* NULL without steps. */
static struct step_frames *step_at(struct run_timeline *timeline, int64_t time_ns)
{
    size_t count = timeline->result->step_count;

    while (count > 1 && timeline->result->steps[count - 1].start_ns > time_ns)
        count--;
    return count > 0 ? &timeline->steps[count - 1] : NULL;
}

void run_timeline_add_frame(struct run_timeline *timeline, const struct frame *frame)
{
    struct step_frames *step = step_at(timeline, frame_time_ns(frame));

    tally_add_frame(&timeline->whole.tally, &timeline->whole.spread, frame);
    if (step)
        tally_add_frame(&step->tally, &step->spread, frame);
    run_screens_add_frame(&timeline->screens, timeline->result, frame);
    if (frame->drawn)
        timeline->last_frame_ns = max_i64(timeline->last_frame_ns, frame_time_ns(frame));
}

void run_timeline_add_freeze(struct run_timeline *timeline, int64_t since_ns, int64_t until_ns, bool is_new)
{
    const struct tally freeze = {.frozen = is_new, .longest_freeze_ns = until_ns - since_ns};
    struct step_frames *step = step_at(timeline, since_ns);

    tally_merge(&timeline->whole.tally, &freeze);
    if (step)
        tally_merge(&step->tally, &freeze);
    if (run_screens_latest_tally(&timeline->screens))
        tally_merge(run_screens_latest_tally(&timeline->screens), &freeze);
}

void run_timeline_hold_back(struct run_timeline *timeline, int64_t after_ns, uint64_t count)
{
    struct step_frames *step = step_at(timeline, after_ns);

    timeline->whole.tally.held_back = count;
    if (step)
        step->tally.held_back = count;
    if (run_screens_latest_tally(&timeline->screens))
        run_screens_latest_tally(&timeline->screens)->held_back = count;
}

static void settle_span(const struct run_timeline *timeline, const struct span_meter *meter, struct run_span *span)
{
    span->offset_ns = known_difference(span->start_ns, timeline->result->whole.start_ns);
    span->duration_ns = known_difference(span->end_ns, span->start_ns);
    span->fps_seconds = (int64_t)meter->statistics.rates.seconds;
    span->frames = meter->tally.frames;
    span_meter_figures(meter, span->metrics);
}

/* Frames may still come for a step whose moments are through, so its figures are settled in two goes. */
static void end_step(struct run_timeline *timeline)
{
    if (timeline->steps_begun == 0)
        return;
    struct run_span *span = &timeline->result->steps[timeline->steps_begun - 1];

    span_meter_end(&timeline->step, span->end_ns);
    tally_merge(&timeline->steps[timeline->steps_begun - 1].tally, &timeline->step.tally);
    settle_span(timeline, &timeline->step, span);
}

/* Passes the run's marks up to `time_ns`. */
static void advance(struct run_timeline *timeline, int64_t time_ns)
{
    const struct run_result *result = timeline->result;

    if (!timeline->whole.has_begun) {
        if (is_known(result->whole.start_ns) ? time_ns < result->whole.start_ns : !timeline->is_file)
            return;
        span_meter_begin(&timeline->whole, result->whole.start_ns);
    }
    while (timeline->steps_begun < result->step_count && result->steps[timeline->steps_begun].start_ns <= time_ns) {
        end_step(timeline);
        span_meter_follow(&timeline->step, &timeline->whole);
        span_meter_begin(&timeline->step, result->steps[timeline->steps_begun++].start_ns);
    }
}

/* Without an end, seconds run to the last picture, and the gauge stands in only where there are no frames. */
static bool is_left_out(const struct run_timeline *timeline, const struct moment *moment)
{
    const int64_t end_ns = timeline->result->whole.end_ns;

    if (is_known(end_ns) || !timeline->is_file)
        return is_known(end_ns) && moment->time_ns >= end_ns;
    return is_known(timeline->last_frame_ns) &&
           (moment->kind == MOMENT_READING || moment->time_ns > timeline->last_frame_ns);
}

/* One app that is named has the screen's frames only while it is in front. A session names its app in its first mark.
 */
static void choose_target(struct run_timeline *timeline)
{
    const char *app = timeline->result->app;

    if (!strpbrk(app, "*?[, ") && app[strspn(app, "0123456789")])
        timeline->whole.track.target = package_of(app);
    timeline->has_target = true;
}

void run_timeline_take(struct run_timeline *timeline, const struct moment *moment)
{
    struct run_result *result = timeline->result;

    if (moment->kind == MOMENT_GAUGE) {
        run_series_add(&result->gauges[moment->app], offset_of(timeline, moment->time_ns),
                       run_slot_of(moment->reading));
        return;
    }
    if (is_left_out(timeline, moment))
        return;
    if (!timeline->has_target)
        choose_target(timeline);
    advance(timeline, moment->time_ns);
    if (timeline->is_file && !is_known(result->whole.start_ns) &&
        (moment->kind == MOMENT_PICTURE || moment->kind == MOMENT_READING))
        result->whole.start_ns = moment->time_ns;
    timeline->has_plotted = false;
    span_meter_take(&timeline->whole, moment);
    if (timeline->steps_begun > 0)
        span_meter_take(&timeline->step, moment);

    /* A missed frame that ends no frame time was dropped, followed a pause or shared another's picture. */
    if (timeline->whole.has_begun && !timeline->has_plotted && moment->verdict == VERDICT_MISSED &&
        is_known(moment->render_ns))
        plot_frame_time(timeline, moment, moment->render_ns);
}

void run_timeline_finish(struct run_timeline *timeline, int64_t last_counted_ns)
{
    struct run_result *result = timeline->result;
    struct run_span *whole = &result->whole;

    advance(timeline, whole->end_ns);
    span_meter_end(&timeline->whole, whole->end_ns);
    end_step(timeline);
    if (is_known(whole->start_ns) && !is_known(whole->end_ns))
        whole->end_ns = max_i64(whole->start_ns, last_counted_ns) + 1;
    if (!is_known(whole->start_ns) && !timeline->is_file)
        timeline->whole.tally.frames.abilities = 0; /* The run never began. */
    settle_span(timeline, &timeline->whole, whole);
    for (size_t i = 0; i < result->step_count; i++) {
        struct step_frames *step = &timeline->steps[i];

        step->tally.frames.abilities |= whole->frames.abilities;
        result->steps[i].frames = step->tally.frames;
        figures_of_frames(&step->tally, &step->spread, result->steps[i].metrics);
    }
    run_screens_finish(&timeline->screens, result);
    if (result->step_count == 1) /* Nobody marked a step. */
        result->step_count = 0;
    result->distribution = timeline->whole.spread.frame_time;
    losses_add(&result->losses, LOSS_LATE_PICTURES, timeline->whole.track.late_pictures);
}
