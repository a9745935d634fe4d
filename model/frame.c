#include "model/frame.h"

void frame_init(struct frame *frame, enum frame_kind kind, enum frame_source source)
{
    memset(frame, 0, sizeof *frame); /* Padding too: frames are sent to another process as they are. */
    frame->kind = kind;
    frame->source = source;
    frame->display_token = frame->token = UNKNOWN;
    frame->start_ns = frame->end_ns = frame->expected_start_ns = frame->deadline_ns = UNKNOWN;
    frame->present_ns = frame->refresh_ns = UNKNOWN;
    frame->cause.evidence_ns = frame->second_cause.evidence_ns = UNKNOWN;
}

int64_t frame_time_ns(const struct frame *frame)
{
    if (is_known(frame->present_ns))
        return frame->present_ns;
    return is_known(frame->end_ns) ? frame->end_ns : frame->start_ns;
}

int64_t frame_overrun_ns(const struct frame *frame)
{
    return known_difference(frame->end_ns, frame->deadline_ns);
}

int64_t frame_duration_ns(const struct frame *frame)
{
    return max_i64(known_difference(frame->end_ns, frame->start_ns),
                   known_difference(frame->end_ns, frame->expected_start_ns));
}

int64_t frame_length_ns(const struct frame *frame)
{
    const int64_t duration_ns = frame_duration_ns(frame);

    return is_known(duration_ns) ? duration_ns : known_difference(frame->present_ns, frame->start_ns);
}

bool frame_was_dropped(const struct frame *frame)
{
    return frame->present_type == PRESENT_DROPPED || (frame->jank_type & JANK_DROPPED);
}
