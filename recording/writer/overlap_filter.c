#include "recording/writer/overlap_filter.h"

#include <stdlib.h>

#include "base/wire.h"
#include "capture/android/perfetto/backlog.h"

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_COMPACT = 4, EVENT_TIME = 1 };

/* compact_sched holds two lists, each as parallel arrays of which the first has the times. */
enum { SWITCH_TIMES = 1, COMPACT_NAMES = 5, WAKING_TIMES = 7, WAKING_LAST = 12 };

/* Buffer events have no counter and no order, so the latest are remembered: 2.5 s of two layers at 120 Hz. */
enum { BUFFER_EVENTS_KEPT = 4096 };

/* How far one session got. */
struct reach {
    uint64_t cookie; /* Of the last start. Cookies count up, and every session is given the same ones. */
    uint64_t timeline_ns;
    bool awaits_end;
    uint64_t buffer_event_ns;
    uint64_t cpu_ns[CPUS_MAX];
};

struct overlap_filter {
    struct reach now;
    struct reach before;
    size_t buffer_event_count;
    struct buffer shortened;
    uint32_t buffer_events[BUFFER_EVENTS_KEPT];
};

struct overlap_filter *overlap_filter_new(void)
{
    struct overlap_filter *filter = calloc(1, sizeof *filter);

    if (filter)
        filter->shortened.limit = PACKET_SIZE_MAX + KIB;
    return filter;
}

void overlap_filter_free(struct overlap_filter *filter)
{
    if (filter)
        buffer_done(&filter->shortened);
    free(filter);
}

void overlap_filter_begin_session(struct overlap_filter *filter)
{
    filter->before = filter->now;
}

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static bool is_repeated_frame(struct overlap_filter *filter, const struct packet *packet)
{
    struct reach *now = &filter->now;
    struct bytes rest = packet->payload;
    struct wire_field member;
    uint64_t cookie = 0;

    if (!wire_next(&rest, &member))
        return false;
    if (!wire_take_number(&member.bytes, TIMELINE_COOKIE, &cookie))
        cookie = wire_field_of(member.bytes, TIMELINE_COOKIE).value;
    const bool is_end = member.number == TIMELINE_END;
    const bool was_held_back = is_end && now->awaits_end && cookie == now->cookie;

    if (!was_held_back && cookie <= filter->before.cookie && packet->timestamp <= filter->before.timeline_ns)
        return true;
    now->cookie = is_end ? now->cookie : cookie;
    now->awaits_end = !is_end;
    now->timeline_ns = later(now->timeline_ns, packet->timestamp);
    return false;
}

static bool is_repeated_buffer_event(struct overlap_filter *filter, const struct packet *packet)
{
    const uint32_t digest = (uint32_t)(bytes_hash(packet->payload) ^ packet->timestamp);
    const bool may_repeat = packet->timestamp <= filter->before.buffer_event_ns;

    for (size_t i = 0; may_repeat && i < min_size(filter->buffer_event_count, BUFFER_EVENTS_KEPT); i++) {
        if (filter->buffer_events[i] == digest)
            return true;
    }
    filter->buffer_events[filter->buffer_event_count++ % BUFFER_EVENTS_KEPT] = digest;
    filter->now.buffer_event_ns = later(filter->now.buffer_event_ns, packet->timestamp);
    return false;
}

struct span {
    uint64_t first_ns;
    uint64_t last_ns;
};

static void widen(struct span *span, uint64_t time_ns)
{
    span->first_ns = time_ns < span->first_ns ? time_ns : span->first_ns;
    span->last_ns = later(span->last_ns, time_ns);
}

static void widen_by_list(struct span *span, struct bytes times)
{
    for (uint64_t time_ns = 0, step_ns = 0; wire_take_varint(&times, &step_ns);)
        widen(span, time_ns += step_ns);
}

/* A CPU's events are in order, so only the first and the last are looked into. */
static struct span span_of(struct bytes bundle)
{
    struct span span = {UINT64_MAX, 0};
    struct bytes first = {0};
    struct bytes last = {0};
    struct wire_field field;

    while (wire_next(&bundle, &field)) {
        if (field.number == BUNDLE_EVENT) {
            first = first.data ? first : field.bytes;
            last = field.bytes;
        } else if (field.number == BUNDLE_COMPACT) {
            widen_by_list(&span, wire_field_of(field.bytes, SWITCH_TIMES).bytes);
            widen_by_list(&span, wire_field_of(field.bytes, WAKING_TIMES).bytes);
        }
    }
    if (first.data) {
        widen(&span, wire_field_of(first, EVENT_TIME).value);
        widen(&span, wire_field_of(last, EVENT_TIME).value);
    }
    return span;
}

/* One array of a list, less the entries up to `until_ns`. The first time that is left becomes absolute. */
static void put_array_after(struct buffer *out, const struct wire_field *array, struct bytes times, uint64_t until_ns)
{
    const size_t opened = wire_open(out, array->number);
    const bool holds_times = array->bytes.data == times.data;
    struct bytes rest = array->bytes;
    uint64_t value = 0;

    for (uint64_t time_ns = 0, step_ns = 0; wire_take_varint(&times, &step_ns) && wire_take_varint(&rest, &value);) {
        time_ns += step_ns;
        if (time_ns > until_ns) {
            wire_put_varint(out, holds_times ? time_ns : value);
            break;
        }
    }
    buffer_append(out, rest.data, rest.size);
    wire_close(out, opened);
}

/* Takes a field, and gives the bytes that it was made of. */
static bool take_whole(struct bytes *message, struct wire_field *field, struct bytes *whole)
{
    const struct bytes before = *message;
    const bool taken = wire_next(message, field);

    *whole = bytes_of(before.data, before.size - message->size);
    return taken;
}

static void put_compact_after(struct buffer *out, struct bytes compact, uint64_t until_ns)
{
    const size_t opened = wire_open(out, BUNDLE_COMPACT);
    struct wire_field field;
    struct bytes whole;

    for (struct bytes rest = compact; take_whole(&rest, &field, &whole);) {
        if (field.number == COMPACT_NAMES || field.number > WAKING_LAST || field.type != WIRE_BYTES)
            buffer_append(out, whole.data, whole.size);
        else
            put_array_after(out, &field,
                            wire_field_of(compact, field.number < WAKING_TIMES ? SWITCH_TIMES : WAKING_TIMES).bytes,
                            until_ns);
    }
    wire_close(out, opened);
}

static void put_bundle_after(struct buffer *out, struct bytes bundle, uint64_t until_ns)
{
    const size_t opened = wire_open(out, PACKET_FTRACE);
    struct wire_field field;
    struct bytes whole;

    while (take_whole(&bundle, &field, &whole)) {
        if (field.number == BUNDLE_COMPACT)
            put_compact_after(out, field.bytes, until_ns);
        else if (field.number != BUNDLE_EVENT || wire_field_of(field.bytes, EVENT_TIME).value > until_ns)
            buffer_append(out, whole.data, whole.size);
    }
    wire_close(out, opened);
}

static struct bytes new_part_of_bundle(struct overlap_filter *filter, struct bytes encoded, struct bytes bundle)
{
    const uint64_t cpu = wire_field_of(bundle, BUNDLE_CPU).value;
    const struct span span = span_of(bundle);
    struct buffer *out = &filter->shortened;
    struct wire_field field;
    struct bytes whole;

    if (cpu >= CPUS_MAX)
        return encoded;
    const uint64_t until_ns = filter->before.cpu_ns[cpu];
    filter->now.cpu_ns[cpu] = later(filter->now.cpu_ns[cpu], span.last_ns);
    if (until_ns == 0 || span.first_ns > until_ns)
        return encoded;
    if (span.last_ns <= until_ns)
        return (struct bytes){0};
    buffer_clear(out);
    for (struct bytes rest = encoded; take_whole(&rest, &field, &whole);) {
        if (field.number == PACKET_FTRACE)
            put_bundle_after(out, field.bytes, until_ns);
        else
            buffer_append(out, whole.data, whole.size);
    }
    return out->overflowed ? encoded : buffer_bytes(out);
}

struct bytes overlap_filter_remove(struct overlap_filter *filter, struct bytes encoded, const struct packet *packet)
{
    if (packet->kind == PACKET_FTRACE)
        return new_part_of_bundle(filter, encoded, packet->payload);
    if ((packet->kind == PACKET_TIMELINE && is_repeated_frame(filter, packet)) ||
        (packet->kind == PACKET_GRAPHICS_FRAME && is_repeated_buffer_event(filter, packet)))
        return (struct bytes){0};
    return encoded;
}
