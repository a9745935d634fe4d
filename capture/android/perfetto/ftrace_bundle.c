#include "capture/android/perfetto/ftrace_bundle.h"

enum tracepoint {
    PRINT = 3,
    SCHED_SWITCH = 4,
    CPU_FREQUENCY = 11,
    CPU_FREQUENCY_LIMITS = 12,
    SCHED_WAKEUP = 17,
    SCHED_BLOCKED_REASON = 18,
    SCHED_WAKING = 20,
    EXT4_SYNC_FILE_ENTER = 43,
    EXT4_SYNC_FILE_EXIT = 44,
    BLOCK_RQ_ISSUE = 45,
    BINDER_TRANSACTION = 50,
    BINDER_TRANSACTION_RECEIVED = 51,
    BLOCK_BIO_COMPLETE = 117,
    BLOCK_BIO_QUEUE = 119,
    BLOCK_RQ_COMPLETE = 125,
    TASK_NEWTASK = 235,
    TASK_RENAME = 236,
    SCHED_PROCESS_FREE = 240,
    F2FS_SYNC_FILE_ENTER = 255,
    F2FS_SYNC_FILE_EXIT = 256,
    GPU_FREQUENCY = 332,
    KGSL_GPU_FREQUENCY = 509,
};

enum { PRINT_TEXT = 2, FIELDS_USED = 8, CLONE_THREAD_FLAG = 0x10000, BINDER_ONE_WAY_FLAG = 1 };

/* EVENT_SOURCE, which is 0, marks the tracepoints that we pass over. */
static const uint8_t event_types[] = {
    [PRINT] = EVENT_SLICE_BEGIN,
    [SCHED_SWITCH] = EVENT_SWITCH,
    [CPU_FREQUENCY] = EVENT_CPU_FREQUENCY,
    [CPU_FREQUENCY_LIMITS] = EVENT_CPU_LIMIT,
    [SCHED_WAKEUP] = EVENT_WAKEUP,
    [SCHED_BLOCKED_REASON] = EVENT_BLOCKED_REASON,
    [SCHED_WAKING] = EVENT_WAKING,
    [EXT4_SYNC_FILE_ENTER] = EVENT_SYNC_BEGIN,
    [EXT4_SYNC_FILE_EXIT] = EVENT_SYNC_END,
    [BLOCK_RQ_ISSUE] = EVENT_BLOCK_ISSUE,
    [BINDER_TRANSACTION] = EVENT_BINDER_SEND,
    [BINDER_TRANSACTION_RECEIVED] = EVENT_BINDER_RECEIVED,
    [BLOCK_BIO_COMPLETE] = EVENT_BIO_COMPLETE,
    [BLOCK_BIO_QUEUE] = EVENT_BIO_QUEUE,
    [BLOCK_RQ_COMPLETE] = EVENT_BLOCK_COMPLETE,
    [TASK_NEWTASK] = EVENT_THREAD,
    [TASK_RENAME] = EVENT_THREAD,
    [SCHED_PROCESS_FREE] = EVENT_THREAD_EXIT,
    [F2FS_SYNC_FILE_ENTER] = EVENT_SYNC_BEGIN,
    [F2FS_SYNC_FILE_EXIT] = EVENT_SYNC_END,
    [GPU_FREQUENCY] = EVENT_GPU_FREQUENCY,
    [KGSL_GPU_FREQUENCY] = EVENT_GPU_FREQUENCY,
};

/* A tracepoint's fields, by number. */
struct fields {
    uint64_t values[FIELDS_USED];
    struct bytes body;
};

static struct bytes text_of(const struct fields *fields, uint32_t number)
{
    return wire_field_of(fields->body, number).bytes;
}

/* Whether field `number` of FtraceEvent is a tracepoint that we use. */
static bool ftrace_event_is_used(uint32_t number)
{
    return number < ARRAY_LENGTH(event_types) && event_types[number] != EVENT_SOURCE;
}

/* The high bits differ between kernels, but all of them mean "pre-empted" where no low bit is set. */
/* The meaning of sched_switch's prev_state. */
static enum thread_state ftrace_thread_state(uint64_t prev_state)
{
    enum { UNINTERRUPTIBLE = 0x2, EXITED = 0x30, LOW_BITS = 0xff, NO_LOAD = 0x400 };

    if ((prev_state & LOW_BITS) == 0)
        return THREAD_RUNNABLE;
    if ((prev_state & UNINTERRUPTIBLE) && !(prev_state & NO_LOAD))
        return THREAD_BLOCKED;
    return prev_state & EXITED ? THREAD_DEAD : THREAD_SLEEPING;
}

static enum decoding decode_print(struct bytes body, struct event *event)
{
    struct wire_field field = {.number = PRINT_TEXT};

    if (!wire_take_bytes(&body, PRINT_TEXT, &field.bytes)) {
        do {
            if (!wire_next(&body, &field))
                return body.size > 0 ? DECODING_MALFORMED : DECODING_UNUSED;
        } while (field.number != PRINT_TEXT);
    }
    return marker_decode(field.bytes, event);
}

static void set_task(struct event *event, uint64_t pid, uint64_t tid, struct bytes name)
{
    event->task.pid = (int32_t)pid;
    event->task.tid = (int32_t)tid;
    event->task.is_hint = false;
    event->task.name = name;
}

static void set_frequency(struct event *event, uint64_t unit, uint64_t khz)
{
    event->frequency.unit = (uint32_t)unit;
    event->frequency.khz = (uint32_t)khz;
}

static void set_member(enum tracepoint tracepoint, const struct fields *fields, struct event *event)
{
    const uint64_t *values = fields->values;

    switch (tracepoint) {
    case SCHED_SWITCH:
        event->tid = (int32_t)values[2];
        event->sched_switch.left_as = ftrace_thread_state(values[4]);
        event->sched_switch.next_name = text_of(fields, 5);
        event->sched_switch.next_tid = (int32_t)values[6];
        break;
    case SCHED_WAKING:
    case SCHED_WAKEUP:
    case SCHED_BLOCKED_REASON:
        event->wake.tid = (int32_t)values[tracepoint == SCHED_BLOCKED_REASON ? 1 : 2];
        event->wake.io_wait = tracepoint == SCHED_BLOCKED_REASON && values[3] != 0;
        break;
    case CPU_FREQUENCY:
    case KGSL_GPU_FREQUENCY:
        set_frequency(event, values[2], values[1]);
        break;
    case CPU_FREQUENCY_LIMITS:
        set_frequency(event, values[3], values[2]);
        break;
    case GPU_FREQUENCY:
        set_frequency(event, values[1], values[2]);
        break;
    case BINDER_TRANSACTION:
    case BINDER_TRANSACTION_RECEIVED:
        event->binder.id = (int32_t)values[1];
        event->binder.to_pid = (int32_t)values[3];
        event->binder.to_tid = (int32_t)values[4];
        event->binder.is_reply = values[5] != 0;
        event->binder.one_way = values[7] & BINDER_ONE_WAY_FLAG;
        break;
    case BLOCK_RQ_ISSUE:
    case BLOCK_RQ_COMPLETE:
    case BLOCK_BIO_QUEUE:
    case BLOCK_BIO_COMPLETE:
        event->block.device = values[1];
        event->block.sector = values[2];
        event->block.sectors = (uint32_t)values[3];
        event->block.rwbs = text_of(fields, tracepoint == BLOCK_BIO_QUEUE ? 4 : 5);
        break;
    case TASK_NEWTASK:
        set_task(event, values[3] & CLONE_THREAD_FLAG ? 0 : values[1], values[1], text_of(fields, 2));
        break;
    case TASK_RENAME:
        set_task(event, 0, values[1] ? values[1] : (uint64_t)event->tid, text_of(fields, 3));
        break;
    case SCHED_PROCESS_FREE:
        set_task(event, 0, values[2], text_of(fields, 1));
        break;
    default:
        break;
    }
}

/* Sets `event->type` and its member, which may point into the tracepoint's bytes. */
static enum decoding ftrace_event_decode(uint32_t tracepoint, struct bytes body, struct event *event)
{
    struct wire_field field;

    if (tracepoint == PRINT)
        return decode_print(body, event);

    struct fields fields = {.body = body};
    while (wire_next(&body, &field)) {
        if (field.number < FIELDS_USED)
            fields.values[field.number] = field.value;
    }
    if (body.size > 0)
        return DECODING_MALFORMED;
    event->type = (enum event_type)event_types[tracepoint];
    set_member((enum tracepoint)tracepoint, &fields, event);
    return DECODING_DONE;
}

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

static enum decoding take_switch(struct bundle *bundle, struct event *event)
{
    uint64_t state = 0;
    uint64_t tid = 0;
    uint64_t name = UINT64_MAX;

    advance_compact(bundle, &bundle->switches);
    if (!wire_take_varint(&bundle->switch_states, &state) || !wire_take_long_varint(&bundle->switches.tids, &tid))
        return DECODING_MALFORMED;
    wire_take_varint(&bundle->switch_names, &name);
    event->type = EVENT_SWITCH;
    event->sched_switch.left_as = ftrace_thread_state(state);
    event->sched_switch.next_tid = (int32_t)tid;
    event->sched_switch.next_name = name < bundle->name_count ? bundle->names[name] : bytes_of(NULL, 0);
    return DECODING_DONE;
}

static enum decoding take_waking(struct bundle *bundle, struct event *event)
{
    uint64_t tid = 0;

    advance_compact(bundle, &bundle->wakings);
    if (!wire_take_long_varint(&bundle->wakings.tids, &tid))
        return DECODING_MALFORMED;
    event->type = EVENT_WAKING;
    event->wake.tid = (int32_t)tid;
    event->wake.io_wait = false;
    return DECODING_DONE;
}

enum decoding bundle_take(struct bundle *bundle, struct event *event)
{
    enum decoding result = DECODING_UNUSED;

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
