#include "model/event.h"

struct source_frame source_frame_unknown(enum frame_source source)
{
    return (struct source_frame){.source = source,
                                 .token = UNKNOWN,
                                 .start_ns = UNKNOWN,
                                 .end_ns = UNKNOWN,
                                 .deadline_ns = UNKNOWN,
                                 .present_ns = UNKNOWN,
                                 .refresh_ns = UNKNOWN};
}

void event_emit_frame(struct event_sink sink, const struct source_frame *frame)
{
    const int64_t latest_ns = max_i64(frame->present_ns, max_i64(frame->end_ns, frame->start_ns));

    event_emit(sink, &(struct event){.type = EVENT_FRAME, .time_ns = latest_ns, .frame = *frame});
}

void event_emit_source(struct event_sink sink, enum frame_source source)
{
    event_emit(sink, &(struct event){.type = EVENT_SOURCE, .time_ns = UNKNOWN, .source = source});
}

void event_emit_tick(struct event_sink sink, int64_t phone_ns, int64_t complete_ns, int64_t host_wall_ns)
{
    event_emit(sink, &(struct event){.type = EVENT_TICK, .time_ns = phone_ns, .tick = {complete_ns, host_wall_ns}});
}

void event_emit_gap(struct event_sink sink, enum loss reason, int64_t start_ns, int64_t end_ns)
{
    event_emit(sink, &(struct event){.type = EVENT_GAP, .time_ns = end_ns, .gap = {reason, start_ns}});
}

void event_emit_gauge(struct event_sink sink, int64_t time_ns, const char *name, double value)
{
    event_emit(sink, &(struct event){.type = EVENT_GAUGE, .time_ns = time_ns, .gauge = {name, value}});
}

void event_emit_fact(struct event_sink sink, int64_t time_ns, const char *name, struct bytes value)
{
    event_emit(sink, &(struct event){.type = EVENT_FACT, .time_ns = time_ns, .fact = {name, value}});
}

void event_emit_incident(struct event_sink sink, int64_t time_ns, const struct incident *incident)
{
    event_emit(sink, &(struct event){.type = EVENT_INCIDENT, .time_ns = time_ns, .incident = incident});
}

void event_emit_vital(struct event_sink sink, int64_t time_ns, const struct vital *vital)
{
    if (vital_is_sound(vital, time_ns))
        event_emit(sink, &(struct event){.type = EVENT_VITAL, .time_ns = time_ns, .vital = vital});
}
