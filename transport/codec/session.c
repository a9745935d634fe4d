#include "transport/codec/session.h"

#include "base/clock.h"

Jankd__V1__Stretch *stretch_put(struct arena *arena, const struct stretch *stretch)
{
    Jankd__V1__Stretch *message = arena_message(arena, &jankd__v1__stretch__descriptor);

    PUT(message, from_stream, stretch->from.stream);
    PUT(message, from_ns, stretch->from.time_ns);
    PUT(message, to_stream, stretch->to.stream);
    PUT(message, to_ns, stretch->to.time_ns);
    PUT_MS(message, from_ms, max_i64(0, stretch->from_wall_ns));
    PUT_MS(message, to_ms, max_i64(0, stretch->to_wall_ns));
    return message;
}

Jankd__V1__Segment *segment_put(struct arena *arena, const struct segment *segment)
{
    Jankd__V1__Segment *message = arena_message(arena, &jankd__v1__segment__descriptor);

    PUT(message, id, segment->id);
    PUT(message, stream, segment->stream);
    PUT(message, number, segment->number);
    PUT(message, start_ns, segment->start_ns);
    PUT(message, end_ns, segment->end_ns);
    PUT_MS(message, start_ms, segment->start_wall_ns);
    PUT_MS(message, end_ms, segment->end_wall_ns);
    PUT(message, size, segment->size);
    PUT(message, checksum, segment->checksum);
    return message;
}

bool stretch_take(const Jankd__V1__Stretch *message, struct stretch *stretch)
{
    *stretch = (struct stretch){{GET_KNOWN(message, from_stream), GET_KNOWN(message, from_ns)},
                                {GET_KNOWN(message, to_stream), GET_KNOWN(message, to_ns)},
                                GET_MS(message, from_ms),
                                GET_MS(message, to_ms)};
    return is_known(stretch->from.stream) && is_known(stretch->from.time_ns) && is_known(stretch->to.stream) &&
           is_known(stretch->to.time_ns) && is_valid_wall_time(stretch->from_wall_ns) &&
           is_valid_wall_time(stretch->to_wall_ns);
}

bool segment_take(const Jankd__V1__Segment *message, struct segment *segment)
{
    *segment = (struct segment){GET_KNOWN(message, id),       GET_KNOWN(message, stream), GET_KNOWN(message, number),
                                GET_KNOWN(message, start_ns), GET_KNOWN(message, end_ns), GET_MS(message, start_ms),
                                GET_MS(message, end_ms),      GET_KNOWN(message, size),   message->checksum};
    return is_valid_time(segment->id) && is_valid_time(segment->stream) && is_valid_time(segment->number) &&
           is_valid_time(segment->start_ns) && is_valid_time(segment->end_ns) &&
           is_valid_wall_time(segment->start_wall_ns) && is_valid_wall_time(segment->end_wall_ns) &&
           segment->size > 0 && segment->size <= INT32_MAX && message->has_checksum;
}
