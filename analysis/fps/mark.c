#include "analysis/fps/mark.h"

#include "model/readings.h"

enum { READING_MAX = 1000 };

uint32_t fps_package_of(const char *app)
{
    if (!app[0] || strcmp(app, FACT_UNAVAILABLE) == 0)
        return PACKAGE_UNKNOWN;
    if (strcmp(app, FOREGROUND_NONE) == 0)
        return PACKAGE_NONE;
    return (uint32_t)bytes_hash(bytes_of(app, strcspn(app, ":"))) | 2;
}

uint32_t fps_layer_of(const struct frame *frame)
{
    return (uint32_t)(frame->layer_id ^ frame->layer_id >> 32);
}

static int64_t begin_of(const struct frame *frame)
{
    if (frame->source == SOURCE_TABLE)
        return frame->start_ns;
    if (!(frame_source_abilities(frame->source) & KNOWS_MISSED))
        return UNKNOWN;
    if (is_known(frame->start_ns) && is_known(frame->expected_start_ns))
        return min_i64(frame->start_ns, frame->expected_start_ns);
    return max_i64(frame->start_ns, frame->expected_start_ns);
}

static bool was_shown(const struct frame *frame)
{
    if (frame_was_dropped(frame))
        return false;
    return is_known(frame->present_ns) || (is_known(frame->end_ns) && !frame->unfinished);
}

bool fps_mark_of_frame(struct fps_mark *mark, const struct frame *frame)
{
    if (frame->kind != FRAME_SURFACE || !frame->drawn || !is_known(frame_time_ns(frame)))
        return false;
    memset(mark, 0, sizeof *mark); /* Padding too: marks are spooled as they are. */
    mark->kind = was_shown(frame) ? MARK_PICTURE : MARK_UNSHOWN;
    mark->time_ns = frame_time_ns(frame);
    mark->begun_ns = begin_of(frame);
    mark->render_ns = frame_source_abilities(frame->source) & KNOWS_OVERRUN ? frame_duration_ns(frame) : UNKNOWN;
    mark->layer = fps_layer_of(frame);
    mark->package = fps_package_of(frame->app);
    mark->refresh_ns = frame->refresh_ns > 0 && frame->refresh_ns <= NS_PER_S ? (int32_t)frame->refresh_ns : 0;
    mark->source = (uint8_t)frame->source;
    mark->verdict = (uint8_t)frame->verdict;
    mark->at_render_end = !is_known(frame->present_ns);
    mark->follows_gap = frame->follows_gap;
    return true;
}

bool fps_mark_of_record(struct fps_mark *mark, const struct record *record, int64_t latest_ns)
{
    memset(mark, 0, sizeof *mark);
    mark->time_ns = is_known(record->time_ns) ? record->time_ns : latest_ns;
    switch (record->type) {
    case RECORD_SOURCE:
        mark->kind = MARK_SOURCE;
        mark->source = (uint8_t)record->source;
        return true;
    case RECORD_GAP:
        mark->kind = MARK_GAP;
        mark->gap_end_ns = mark->time_ns;
        mark->time_ns = min_i64(is_known(record->gap.start_ns) ? record->gap.start_ns : latest_ns, mark->gap_end_ns);
        return is_known(mark->gap_end_ns);
    case RECORD_FACT:
        mark->kind = MARK_FRONT;
        mark->package = fps_package_of(record->fact.value);
        return strcmp(record->fact.name, FACT_FOREGROUND_APP) == 0;
    case RECORD_GAUGE:
        mark->kind = MARK_READING;
        mark->reading = record->gauge.value;
        return strcmp(record->gauge.name, GAUGE_FPS) == 0 && is_known(mark->time_ns) && mark->reading >= 0 &&
               mark->reading <= READING_MAX;
    default:
        return false;
    }
}
