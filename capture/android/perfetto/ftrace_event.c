#include "capture/android/perfetto/ftrace_event.h"

#include "capture/android/marker.h"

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

bool ftrace_event_is_used(uint32_t number)
{
    return number < ARRAY_LENGTH(event_types) && event_types[number] != EVENT_SOURCE;
}

/* The high bits differ between kernels, but all of them mean "pre-empted" where no low bit is set. */
enum thread_state ftrace_thread_state(uint64_t prev_state)
{
    enum { UNINTERRUPTIBLE = 0x2, EXITED = 0x30, LOW_BITS = 0xff, NO_LOAD = 0x400 };

    if ((prev_state & LOW_BITS) == 0)
        return THREAD_RUNNABLE;
    if ((prev_state & UNINTERRUPTIBLE) && !(prev_state & NO_LOAD))
        return THREAD_BLOCKED;
    return prev_state & EXITED ? THREAD_DEAD : THREAD_SLEEPING;
}

static enum ftrace_result decode_print(struct bytes body, struct event *event)
{
    struct wire_field field = {.number = PRINT_TEXT};

    if (!wire_take_bytes(&body, PRINT_TEXT, &field.bytes)) {
        do {
            if (!wire_next(&body, &field))
                return body.size > 0 ? FTRACE_MALFORMED : FTRACE_SKIPPED;
        } while (field.number != PRINT_TEXT);
    }
    const enum marker_result result = marker_decode(field.bytes, event);
    return result == MARKER_DECODED ? FTRACE_DECODED : result == MARKER_MALFORMED ? FTRACE_MALFORMED : FTRACE_SKIPPED;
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

enum ftrace_result ftrace_event_decode(uint32_t tracepoint, struct bytes body, struct event *event)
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
        return FTRACE_MALFORMED;
    event->type = (enum event_type)event_types[tracepoint];
    set_member((enum tracepoint)tracepoint, &fields, event);
    return FTRACE_DECODED;
}
