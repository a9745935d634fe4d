#include "capture/android/marker.h"

/* Names may hold bars, so a trailing number is looked for from the right. */
static bool take_last_number(struct bytes *text, int64_t *value)
{
    const uint8_t *bar = text->size > 0 ? memrchr(text->data, '|', text->size) : NULL;

    if (!bar)
        return false;
    const size_t before = (size_t)(bar - text->data);
    if (!bytes_to_integer(bytes_trim(bytes_of(bar + 1, text->size - before - 1)), value))
        return false;
    text->size = before;
    return true;
}

/* Some writers add fields after the value, or give it a fraction; the integer part is kept. */
static bool decode_counter(struct bytes rest, struct event *event)
{
    struct bytes value = rest;

    if (bytes_take_until(&value, '|', &event->marker.name) && bytes_take_integer(&value, &event->marker.value))
        return true;
    event->marker.name = rest;
    return take_last_number(&event->marker.name, &event->marker.value);
}

static bool decode_fields(uint8_t kind, struct bytes rest, struct event *event)
{
    switch (kind) {
    case 'I':
        event->type = EVENT_INSTANT;
        event->marker.name = rest;
        return true;
    case 'C':
        event->type = EVENT_COUNTER;
        return decode_counter(rest, event);
    case 'N':
        event->type = EVENT_INSTANT;
        if (!bytes_take_until(&rest, '|', &event->marker.track))
            return false;
        event->marker.name = rest;
        return true;
    default:
        event->type = kind == 'S' || kind == 'G' ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END;
        if (!take_last_number(&rest, &event->marker.value))
            return false;
        if (kind == 'S' || kind == 'F' || !bytes_take_until(&rest, '|', &event->marker.track))
            event->marker.track = rest;
        event->marker.name = rest;
        return true;
    }
}

static bool is_marker_kind(uint8_t kind)
{
    static const bool kinds[UINT8_MAX + 1] = {['B'] = true, ['E'] = true, ['C'] = true, ['S'] = true, ['F'] = true,
                                              ['I'] = true, ['N'] = true, ['G'] = true, ['H'] = true};

    return kinds[kind];
}

enum decoding marker_decode(struct bytes text, struct event *event)
{
    int64_t pid = 0;

    while (text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\0'))
        text.size--;
    if (text.size == 0 || !is_marker_kind(text.data[0]))
        return DECODING_UNUSED;
    const uint8_t kind = text.data[0];
    bytes_skip(&text, 1);
    if (!bytes_take_prefix(&text, "|") && !(kind == 'E' && bytes_trim(text).size == 0))
        return DECODING_UNUSED;

    const bool has_pid = bytes_take_integer(&text, &pid) && pid >= 0 && pid <= INT32_MAX;
    memset(&event->marker, 0, sizeof event->marker);
    event->marker.pid = has_pid ? (int32_t)pid : 0;
    if (kind == 'E') {
        event->type = EVENT_SLICE_END;
        return DECODING_DONE;
    }
    if (!has_pid || !bytes_take_prefix(&text, "|"))
        return DECODING_MALFORMED;
    if (kind == 'B') {
        event->type = EVENT_SLICE_BEGIN;
        event->marker.name = text;
        return DECODING_DONE;
    }
    return decode_fields(kind, text, event) ? DECODING_DONE : DECODING_MALFORMED;
}

/* ViewRootImpl's "deliverInputEvent src=0x1002 eventTimeNano=N id=0x...". A touch screen is the source 0x1002, to which
 * a stylus adds a bit. */
int64_t marker_touch_ns(struct bytes slice_name)
{
    int64_t time_ns = 0;

    return bytes_take_prefix(&slice_name, "deliverInputEvent src=0x") &&
                   (bytes_take_prefix(&slice_name, "1002") || bytes_take_prefix(&slice_name, "5002")) &&
                   bytes_take_prefix(&slice_name, " eventTimeNano=") && bytes_take_integer(&slice_name, &time_ns) &&
                   is_valid_time(time_ns)
               ? time_ns
               : UNKNOWN;
}
