#include "analysis/tally/moment.h"

#include <stdlib.h>

enum { READING_MAX = 1000, RING_MIN = 64 };

uint32_t package_of(const char *app)
{
    if (!app[0] || strcmp(app, FACT_UNAVAILABLE) == 0)
        return PACKAGE_UNKNOWN;
    if (strcmp(app, FOREGROUND_NONE) == 0)
        return PACKAGE_NONE;
    return (uint32_t)bytes_hash(process_package(app)) | 2;
}

static bool was_shown(const struct frame *frame)
{
    if (frame_was_dropped(frame))
        return false;
    return is_known(frame->present_ns) || (is_known(frame->end_ns) && !frame->unfinished);
}

static int32_t microseconds_of(int64_t span_ns)
{
    return span_ns < 0 ? -1 : (int32_t)min_i64(span_ns / NS_PER_US, INT32_MAX);
}

bool moment_of_frame(struct moment *moment, const struct frame *frame)
{
    if (frame->kind != FRAME_SURFACE || !frame->drawn || !is_known(frame_time_ns(frame)))
        return false;
    memset(moment, 0, sizeof *moment); /* Padding too: moments are spooled as they are. */
    moment->kind = was_shown(frame) ? MOMENT_PICTURE : MOMENT_UNSHOWN;
    moment->time_ns = frame_time_ns(frame);
    moment->begun_ns = source_can(frame->source, KNOWS_MISSED | LISTS_INTERVALS) ? frame_begin_ns(frame) : UNKNOWN;
    moment->render_ns = source_can(frame->source, KNOWS_OVERRUN) ? frame_duration_ns(frame) : UNKNOWN;
    if (frame->verdict == VERDICT_MISSED && known_difference(moment->render_ns, frame->shared_ns) > JANK_OVER_NS)
        moment->stall_ns = moment->render_ns - frame->shared_ns;
    moment->layer = (uint32_t)(frame->layer_id ^ frame->layer_id >> 32);
    moment->package = package_of(frame->app);
    moment->refresh_ns = frame->refresh_ns > 0 && frame->refresh_ns <= NS_PER_S ? (int32_t)frame->refresh_ns : 0;
    moment->source = (uint8_t)frame->source;
    moment->verdict = (uint8_t)frame->verdict;
    moment->tag = (uint8_t)frame_jank_tag(frame);
    moment->at_render_end = !is_known(frame->present_ns);
    moment->follows_gap = frame->follows_gap;
    if (frame->verdict == VERDICT_UNKNOWN && frame->stage.stage != CAUSE_NONE) {
        moment->stage = (uint8_t)frame->stage.stage;
        moment->stage_us[0] = microseconds_of(frame->stage.took_ns);
        moment->stage_us[1] = microseconds_of(frame->stage.usual_ns);
    }
    return true;
}

struct late_frame late_frame_of_picture(const struct moment *picture, int64_t length_ns)
{
    struct late_frame late = late_frame_of_wait(picture->time_ns, length_ns);
    const struct grown_stage stage = {picture->stage, picture->stage_us[0] * NS_PER_US,
                                      picture->stage_us[1] < 0 ? UNKNOWN : picture->stage_us[1] * NS_PER_US};

    if (stage.stage != CAUSE_NONE)
        late.cause = explanation_of_stage(&stage);
    return late;
}

bool moment_of_record(struct moment *moment, const struct record *record, int64_t latest_ns)
{
    memset(moment, 0, sizeof *moment);
    moment->time_ns = is_known(record->time_ns) ? record->time_ns : latest_ns;
    switch (record->type) {
    case RECORD_SOURCE:
        moment->kind = MOMENT_SOURCE;
        moment->source = (uint8_t)record->source;
        return true;
    case RECORD_GAP:
        moment->kind = MOMENT_GAP;
        moment->gap_end_ns = moment->time_ns;
        moment->time_ns =
            min_i64(is_known(record->gap.start_ns) ? record->gap.start_ns : latest_ns, moment->gap_end_ns);
        return is_known(moment->gap_end_ns);
    case RECORD_FACT:
        moment->kind = MOMENT_FRONT;
        moment->package = package_of(record->fact.value);
        return strcmp(record->fact.name, FACT_FOREGROUND_APP) == 0;
    case RECORD_GAUGE:
        moment->kind = MOMENT_READING;
        moment->reading = record->gauge.value;
        return strcmp(record->gauge.name, GAUGE_FPS) == 0 && is_known(moment->time_ns) && moment->reading >= 0 &&
               moment->reading <= READING_MAX;
    default:
        return false;
    }
}

static struct moment *slot(const struct moment_queue *queue, size_t position)
{
    return &queue->ring[(queue->first + position) & (queue->capacity - 1)];
}

static void pass_on_earliest(struct moment_queue *queue)
{
    const struct moment *earliest = slot(queue, 0);

    queue->first = (queue->first + 1) & (queue->capacity - 1);
    queue->count--;
    queue->sink.take(queue->sink.context, earliest);
}

/* The ring is full, so what lies before its first entry is its tail. */
static bool grow(struct moment_queue *queue)
{
    const size_t capacity = queue->capacity > 0 ? 2 * queue->capacity : RING_MIN;
    struct moment *ring = capacity <= queue->limit ? realloc(queue->ring, capacity * sizeof *ring) : NULL;

    if (!ring)
        return false;
    memcpy(ring + queue->capacity, ring, queue->first * sizeof *ring);
    queue->ring = ring;
    queue->capacity = capacity;
    return true;
}

static bool comes_after(const struct moment *queued, const struct moment *moment)
{
    if (queued->time_ns != moment->time_ns)
        return queued->time_ns > moment->time_ns;
    return queued->kind == MOMENT_PICTURE && queued->stall_ns < moment->stall_ns;
}

void moment_queue_add(struct moment_queue *queue, const struct moment *moment)
{
    if (queue->count == queue->capacity && !grow(queue)) {
        if (queue->count == 0) {
            queue->sink.take(queue->sink.context, moment);
            return;
        }
        pass_on_earliest(queue);
    }
    size_t position = queue->count++;
    for (; position > 0 && comes_after(slot(queue, position - 1), moment); position--)
        *slot(queue, position) = *slot(queue, position - 1);
    *slot(queue, position) = *moment;
}

void moment_queue_release(struct moment_queue *queue, int64_t until_ns)
{
    while (queue->count > 0 && slot(queue, 0)->time_ns <= until_ns)
        pass_on_earliest(queue);
}

void moment_queue_done(struct moment_queue *queue)
{
    free(queue->ring);
    queue->ring = NULL;
    queue->capacity = queue->first = queue->count = 0;
}
