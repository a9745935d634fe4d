#include "capture/android/perfetto/bundle.h"

enum { CPU = 1, EVENT = 2, LOST_EVENTS = 3, COMPACT_SCHED = 4, CLOCK = 5, FTRACE_TIMESTAMP = 6, BOOT_TIMESTAMP = 7 };
enum { EVENT_TIMESTAMP = 1, EVENT_TID = 2 };
enum { SWITCH_TIMES = 1, SWITCH_STATES, SWITCH_TIDS, NAME_TABLE = 5, SWITCH_NAMES, WAKING_TIMES, WAKING_TIDS };

#define LIST_END INT64_MAX

bool bundle_cpu(struct bytes encoded, uint64_t *cpu)
{
    struct wire_field field;

    while (wire_next(&encoded, &field)) {
        if (field.number == CPU) {
            *cpu = field.value;
            return true;
        }
    }
    *cpu = 0;
    return encoded.size == 0;
}

/* Whether it is an event that we use. */
static bool read_plain_event(struct bundle *bundle, struct bytes encoded)
{
    struct wire_field field;
    uint64_t time_ns = UINT64_MAX;
    uint64_t tid = TID_IDLE;
    bool used = false;

    wire_take_number(&encoded, EVENT_TIMESTAMP, &time_ns);
    wire_take_number(&encoded, EVENT_TID, &tid);
    while (encoded.size > 0 && wire_next(&encoded, &field)) {
        if (ftrace_event_is_used(field.number)) {
            bundle->plain.tracepoint = field.number;
            bundle->plain.body = field.bytes;
            used = true;
        } else if (field.number == EVENT_TIMESTAMP) {
            time_ns = field.value;
        } else if (field.number == EVENT_TID) {
            tid = field.value;
        }
    }
    if (encoded.size > 0 || (used && time_ns > TIME_MAX_NS)) {
        bundle->malformed = true;
        return false;
    }
    bundle->plain.time_ns = (int64_t)time_ns;
    bundle->plain.tid = (int32_t)tid;
    return used;
}

static void advance_plain(struct bundle *bundle)
{
    struct bytes rest = bundle->plain.rest;
    struct wire_field field;

    for (;;) {
        if (!wire_take_bytes(&rest, EVENT, &field.bytes)) {
            if (!wire_next(&rest, &field))
                break;
            if (field.number != EVENT)
                continue;
        }
        if (read_plain_event(bundle, field.bytes)) {
            bundle->plain.rest = rest;
            return;
        }
    }
    bundle->plain.time_ns = LIST_END;
}

static void advance_compact(struct bundle *bundle, struct compact_list *list)
{
    uint64_t delta_ns = 0;

    /* The sum wraps on purpose: a step back in time is stored as a huge delta. */
    if (wire_take_long_varint(&list->deltas, &delta_ns) && (uint64_t)list->time_ns + delta_ns <= TIME_MAX_NS) {
        list->time_ns = (int64_t)((uint64_t)list->time_ns + delta_ns);
        return;
    }
    bundle->malformed |= list->deltas.size > 0 || delta_ns > 0;
    list->time_ns = LIST_END;
}

static void find_next(struct bundle *bundle)
{
    const int64_t next_ns = min_i64(bundle->plain.time_ns, min_i64(bundle->switches.time_ns, bundle->wakings.time_ns));

    bundle->next_ns = next_ns == LIST_END ? BUNDLE_END : next_ns;
}

static void open_compact(struct bundle *bundle, struct bytes encoded)
{
    struct bytes *const lists[] = {
        [SWITCH_TIMES] = &bundle->switches.deltas, [SWITCH_STATES] = &bundle->switch_states,
        [SWITCH_TIDS] = &bundle->switches.tids,    [SWITCH_NAMES] = &bundle->switch_names,
        [WAKING_TIMES] = &bundle->wakings.deltas,  [WAKING_TIDS] = &bundle->wakings.tids,
    };
    struct wire_field field;

    while (wire_next(&encoded, &field)) {
        if (field.number == NAME_TABLE && bundle->name_count < BUNDLE_NAMES_MAX)
            bundle->names[bundle->name_count++] = field.bytes;
        else if (field.number < ARRAY_LENGTH(lists) && lists[field.number])
            *lists[field.number] = field.bytes;
    }
    bundle->malformed |= encoded.size > 0;
}

static void skip_events(struct bytes *encoded)
{
    for (struct bytes event; wire_take_bytes(encoded, EVENT, &event);)
        continue;
}

void bundle_open(struct bundle *bundle, struct bytes encoded)
{
    struct wire_field field;

    memset(bundle, 0, offsetof(struct bundle, names));
    bundle->ftrace_sync_ns = bundle->boot_sync_ns = UNKNOWN;
    bundle->plain.rest = encoded;
    while (wire_next(&encoded, &field)) {
        if (field.number == EVENT)
            skip_events(&encoded);
        else if (field.number == LOST_EVENTS)
            bundle->follows_loss = field.value != 0;
        else if (field.number == COMPACT_SCHED)
            open_compact(bundle, field.bytes);
        else if (field.number == CLOCK)
            bundle->clock = field.value;
        else if (field.number == FTRACE_TIMESTAMP && field.value <= TIME_MAX_NS)
            bundle->ftrace_sync_ns = (int64_t)field.value;
        else if (field.number == BOOT_TIMESTAMP && field.value <= TIME_MAX_NS)
            bundle->boot_sync_ns = (int64_t)field.value;
    }
    bundle->malformed |= encoded.size > 0;
    advance_plain(bundle);
    advance_compact(bundle, &bundle->switches);
    advance_compact(bundle, &bundle->wakings);
    find_next(bundle);
}

static enum ftrace_result take_switch(struct bundle *bundle, struct event *event)
{
    uint64_t state = 0;
    uint64_t tid = 0;
    uint64_t name = UINT64_MAX;

    advance_compact(bundle, &bundle->switches);
    if (!wire_take_varint(&bundle->switch_states, &state) || !wire_take_long_varint(&bundle->switches.tids, &tid))
        return FTRACE_MALFORMED;
    wire_take_varint(&bundle->switch_names, &name);
    event->type = EVENT_SWITCH;
    event->sched_switch.left_as = ftrace_thread_state(state);
    event->sched_switch.next_tid = (int32_t)tid;
    event->sched_switch.next_name = name < bundle->name_count ? bundle->names[name] : bytes_of(NULL, 0);
    return FTRACE_DECODED;
}

static enum ftrace_result take_waking(struct bundle *bundle, struct event *event)
{
    uint64_t tid = 0;

    advance_compact(bundle, &bundle->wakings);
    if (!wire_take_long_varint(&bundle->wakings.tids, &tid))
        return FTRACE_MALFORMED;
    event->type = EVENT_WAKING;
    event->wake.tid = (int32_t)tid;
    event->wake.io_wait = false;
    return FTRACE_DECODED;
}

enum ftrace_result bundle_take(struct bundle *bundle, struct event *event)
{
    enum ftrace_result result = FTRACE_SKIPPED;

    if (bundle->next_ns == bundle->switches.time_ns) {
        result = take_switch(bundle, event);
    } else if (bundle->next_ns == bundle->wakings.time_ns) {
        result = take_waking(bundle, event);
    } else {
        event->tid = bundle->plain.tid;
        result = ftrace_event_decode(bundle->plain.tracepoint, bundle->plain.body, event);
        advance_plain(bundle);
    }
    find_next(bundle);
    return result;
}
