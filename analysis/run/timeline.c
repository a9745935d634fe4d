#include "analysis/run/timeline.h"

#include <math.h>

/* Gauges wait in the queue as marks of a kind of their own. A mark's `app` holds its gauge, or its frame's jank tag. */
enum { MARK_GAUGE = UINT8_MAX };

static int64_t offset_of(const struct run_timeline *timeline, int64_t time_ns)
{
    return max_i64(0, known_difference(time_ns, timeline->result->whole.start_ns));
}

static void add_frame_time(struct run_timeline *timeline, const struct fps_mark *mark, int64_t length_ns)
{
    struct run_slot slot = run_slot_of((double)length_ns / (double)NS_PER_MS);

    slot.tag = (uint8_t)mark->app;
    slot.missed = mark->verdict == VERDICT_MISSED;
    run_series_add(&timeline->result->frame_times, offset_of(timeline, mark->time_ns), slot);
}

static void take_picture(void *context, const struct fps_mark *picture, const struct fps_interval *interval)
{
    struct run_timeline *timeline = context;

    picture_tally_add(&timeline->whole, picture, interval);
    if (timeline->steps_begun > 0)
        picture_tally_add(&timeline->step, picture, interval);
    if (interval && !interval->is_idle) {
        add_frame_time(timeline, picture, interval->length_ns);
        histogram_add(&timeline->result->distribution, interval->length_ns);
        evidence_take_interval(timeline->evidence, interval);
        timeline->charted_mark = true;
    }
}

static void take_second(void *context, const struct fps_second *second)
{
    struct run_timeline *timeline = context;
    const struct fps_point *point = &second->point;

    fps_statistics_add_second(&timeline->whole.statistics, second);
    run_series_add(&timeline->result->fps, offset_of(timeline, point->start_ns + NS_PER_S / 2),
                   point->quality == FPS_VALID ? run_slot_of(point->value) : (struct run_slot){0});
}

static void take_step_second(void *context, const struct fps_second *second)
{
    struct run_timeline *timeline = context;

    fps_statistics_add_second(&timeline->step.statistics, second);
}

void run_timeline_init(struct run_timeline *timeline, struct evidence *evidence, bool is_file, uint32_t target)
{
    timeline->result = evidence->result;
    timeline->evidence = evidence;
    timeline->is_file = is_file;
    timeline->last_frame_ns = UNKNOWN;
    timeline->queue = (struct mark_queue){.marks = timeline->storage, .capacity = RUN_QUEUE_LENGTH};
    fps_track_init(&timeline->track, (struct fps_sink){take_second, take_picture, timeline}, false, target);
}

static void end_step(struct run_timeline *timeline)
{
    if (timeline->steps_begun == 0)
        return;
    struct run_span *step = &timeline->result->steps[timeline->steps_begun - 1];

    fps_track_close(&timeline->step_track, step->end_ns, FPS_PROOF_OF_FILE);
    picture_tally_settle(&timeline->step, step);
    memset(&timeline->step, 0, sizeof timeline->step);
}

static void begin_step(struct run_timeline *timeline)
{
    const struct fps_track *whole = &timeline->track;
    const int64_t start_ns = timeline->result->steps[timeline->steps_begun++].start_ns;
    const struct fps_mark so_far[] = {
        {.kind = MARK_FRONT, .package = whole->front},
        {.kind = MARK_SOURCE, .source = (uint8_t)whole->source},
        {.kind = MARK_GAP, .gap_end_ns = whole->covered_from_ns},
    };

    fps_track_init(&timeline->step_track, (struct fps_sink){.second = take_step_second, .context = timeline}, false,
                   whole->target);
    for (size_t i = 0; i < ARRAY_LENGTH(so_far); i++)
        fps_track_take(&timeline->step_track, &so_far[i], FPS_PROOF_OF_FILE);
    fps_track_begin(&timeline->step_track, start_ns);
}

/* Passes the run's marks up to `time_ns`. */
static void advance(struct run_timeline *timeline, int64_t time_ns)
{
    const struct run_result *result = timeline->result;

    if (timeline->is_file || !is_known(result->whole.start_ns) || time_ns < result->whole.start_ns)
        return;
    fps_track_begin(&timeline->track, result->whole.start_ns);
    while (timeline->steps_begun < result->step_count && result->steps[timeline->steps_begun].start_ns <= time_ns) {
        end_step(timeline);
        begin_step(timeline);
    }
}

/* A file's seconds run from its first picture to its last, and its gauge stands in only where it has no frames. */
static bool is_left_out(const struct run_timeline *timeline, const struct fps_mark *mark)
{
    const struct run_span *whole = &timeline->result->whole;

    if (timeline->is_file)
        return is_known(timeline->last_frame_ns) &&
               (mark->kind == MARK_READING || mark->time_ns > timeline->last_frame_ns);
    return is_known(whole->end_ns) && mark->time_ns >= whole->end_ns;
}

static void take_in_order(struct run_timeline *timeline, const struct fps_mark *mark)
{
    struct run_result *result = timeline->result;

    if (mark->kind == MARK_GAUGE) {
        run_series_add(&result->gauges[mark->app], offset_of(timeline, mark->time_ns), run_slot_of(mark->reading));
        return;
    }
    if (is_left_out(timeline, mark))
        return;
    if (!is_known(result->whole.start_ns) && timeline->is_file &&
        (mark->kind == MARK_PICTURE || mark->kind == MARK_READING))
        result->whole.start_ns = mark->time_ns;
    advance(timeline, mark->time_ns);
    timeline->charted_mark = false;
    fps_track_take(&timeline->track, mark, FPS_PROOF_OF_FILE);
    /* A missed frame that ends no frame time was dropped, followed a pause or shared another's picture. */
    if (!timeline->charted_mark && mark->verdict == VERDICT_MISSED && is_known(mark->render_ns))
        add_frame_time(timeline, mark, mark->render_ns);
    if (timeline->steps_begun > 0)
        fps_track_take(&timeline->step_track, mark, FPS_PROOF_OF_FILE);
}

void run_timeline_add(struct run_timeline *timeline, const struct fps_mark *mark)
{
    if (mark_queue_is_full(&timeline->queue))
        take_in_order(timeline, mark_queue_take(&timeline->queue, INT64_MAX));
    mark_queue_add(&timeline->queue, mark);
}

void run_timeline_add_frame(struct run_timeline *timeline, const struct frame *frame)
{
    struct fps_mark mark;

    if (!fps_mark_of_frame(&mark, frame))
        return;
    if (frame->source == SOURCE_FRAMETIMELINE)
        mark.app = jank_tag_of(frame->jank_type, frame->present_type, false);
    timeline->last_frame_ns = max_i64(timeline->last_frame_ns, mark.time_ns);
    run_timeline_add(timeline, &mark);
}

void run_timeline_add_gauge(struct run_timeline *timeline, int64_t time_ns, const char *name, double value)
{
    for (enum run_gauge gauge = 0; gauge < RUN_GAUGE_COUNT; gauge++) {
        if (strcmp(name, run_gauge_name(gauge)) == 0 && isfinite(value))
            run_timeline_add(
                timeline, &(struct fps_mark){.kind = MARK_GAUGE, .time_ns = time_ns, .reading = value, .app = gauge});
    }
}

void run_timeline_split(struct run_timeline *timeline)
{
    if (!is_known(timeline->track.open.counts.point.start_ns))
        return;
    timeline->steps_begun = 1;
    timeline->step = timeline->whole;
    timeline->step_track = timeline->track;
    timeline->step_track.sink = (struct fps_sink){.second = take_step_second, .context = timeline};
}

void run_timeline_finish(struct run_timeline *timeline)
{
    struct run_result *result = timeline->result;

    while (timeline->queue.count > 0)
        take_in_order(timeline, mark_queue_take(&timeline->queue, INT64_MAX));
    /* The last second of frames is partial, and would drag the average down. A reading is always of a whole one. */
    if (timeline->is_file && !timeline->track.frames_flowed)
        fps_track_finish(&timeline->track, FPS_PROOF_OF_FILE);
    if (!timeline->is_file) {
        advance(timeline, result->whole.end_ns);
        fps_track_close(&timeline->track, result->whole.end_ns, FPS_PROOF_OF_FILE);
        end_step(timeline);
    }
    picture_tally_settle(&timeline->whole, &result->whole);
    losses_add(&result->losses, LOSS_LATE_PICTURES, timeline->track.late_pictures);
}
