#include "analysis/threads/tracker.h"

#include <stdlib.h>

#include "analysis/threads/slice_stack.h"
#include "analysis/threads/time_charging.h"
#include "analysis/threads/wait_chains.h"
#include "base/text.h"

/* Converting clocks can step time back by microseconds. A larger step is another recording. */
#define STEP_BACK_MAX_NS NS_PER_S

struct tracker *tracker_new(struct processes *processes, struct tracker_listener listener)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);

    if (!tracker)
        return NULL;
    tracker->processes = processes;
    tracker->listener = listener;
    tracker->threads = table_new(TRACKED_THREADS_MAX, sizeof(struct thread));
    tracker->slices = table_new(OPEN_SLICES_MAX, sizeof(struct open_slice));
    tracker->open_frames = table_new(OPEN_FRAMES_MAX, sizeof(struct open_frame));
    tracker->watches = table_new(WATCHES_MAX, sizeof(struct watch));
    tracker->totals.binder = &tracker->binder.totals;
    tracker->totals.requests = &tracker->requests.totals;
    tracker->totals.bios = &tracker->bios.totals;
    cpus_forget_runs(&tracker->cpus);
    if (tracker->threads && tracker->slices && tracker->open_frames && tracker->watches &&
        binder_init(&tracker->binder) && block_init(&tracker->requests, false) && block_init(&tracker->bios, true))
        return tracker;
    tracker_free(tracker);
    return NULL;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    table_free(tracker->threads);
    table_free(tracker->slices);
    table_free(tracker->open_frames);
    table_free(tracker->watches);
    binder_done(&tracker->binder);
    block_done(&tracker->requests);
    block_done(&tracker->bios);
    free(tracker);
}

void tracker_listen_to_activity(struct tracker *tracker, struct activity_listener listener)
{
    tracker->activity = listener;
}

/* kernel_state_thread() for the thread that is running on `cpu`. */
ALWAYS_INLINE struct thread *thread_on(struct tracker *tracker, uint32_t cpu, int32_t tid)
{
    struct thread *thread = tracker->last_on_cpu[cpu];

    if (!thread || thread->tid != tid || thread->era != tracker->era)
        return tracker->last_on_cpu[cpu] = kernel_state_thread(tracker, tid);
    table_keep(tracker->threads, thread);
    return thread;
}

static void name_thread(struct tracker *tracker, struct thread *thread, struct bytes name)
{
    if (name.size == 0)
        return;
    text_clean(thread->name, sizeof thread->name, name);
    if (thread->tid == thread->pid)
        processes_name(tracker->processes, thread->pid, name, NAME_OF_MAIN_THREAD, false);
}

static void take_thread_name(struct tracker *tracker, const struct event *event)
{
    if (event->task.tid <= TID_IDLE)
        return;
    struct thread *thread = kernel_state_thread(tracker, event->task.tid);
    if (event->task.pid > 0 && !(event->task.is_hint && thread->pid))
        thread->pid = event->task.pid;
    if (!(event->task.is_hint && thread->name[0]))
        name_thread(tracker, thread, event->task.name);
}

static void set_state(struct tracker *tracker, struct thread *thread, enum thread_state state)
{
    charge_thread(tracker, thread);
    thread->state = state == THREAD_DEAD ? THREAD_SLEEPING : state;
    if (thread->watch && (state == THREAD_RUNNING || state == THREAD_RUNNABLE))
        thread->watch->waits_for_draw = thread->watch->blocked_on_io = false;
    else if (thread->watch)
        chains_note_wait(tracker, thread);
}

static void take_switch(struct tracker *tracker, const struct event *event)
{
    const int32_t leaving_tid = event->tid != TID_UNKNOWN ? event->tid : tracker->cpus.all[event->cpu].running_tid;
    const int32_t next_tid = event->sched_switch.next_tid;

    tracker->has_switches = true;
    cpus_switch(&tracker->cpus, event->cpu, leaving_tid, next_tid, tracker->now_ns);
    if (leaving_tid > TID_IDLE)
        set_state(tracker, thread_on(tracker, event->cpu, leaving_tid), event->sched_switch.left_as);
    if (next_tid <= TID_IDLE)
        return;

    struct thread *next = tracker->last_on_cpu[event->cpu] = kernel_state_thread(tracker, next_tid);
    if (next->watch && next->state == THREAD_RUNNABLE)
        charge_rivals(tracker, next, event->cpu, next->since_ns);
    else if (next->watch)
        next->watch->issued_io &= next->state == THREAD_BLOCKED;
    set_state(tracker, next, THREAD_RUNNING);
    next->cpu = event->cpu;
    if (!next->name[0])
        name_thread(tracker, next, event->sched_switch.next_name);
}

static void take_wake(struct tracker *tracker, const struct event *event)
{
    *(event->type == EVENT_WAKING ? &tracker->has_wakings : &tracker->has_wakeups) = true;
    if (event->wake.tid <= TID_IDLE || !tracker->has_switches || (event->type == EVENT_WAKEUP && tracker->has_wakings))
        return;
    struct thread *thread = kernel_state_thread(tracker, event->wake.tid);
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
        return;
    set_state(tracker, thread, THREAD_RUNNABLE);
    if (thread->watch)
        thread->watch->issued_io = false;
}

/* The thread that wrote the event, charged up to now. It is evidently running, whatever was missed. */
static struct thread *writer_of(struct tracker *tracker, const struct event *event)
{
    struct thread *thread = thread_on(tracker, event->cpu, event->tid);

    charge_thread(tracker, thread);
    if (tracker->has_switches && thread->state != THREAD_RUNNING) {
        set_state(tracker, thread, THREAD_RUNNING);
        thread->cpu = event->cpu;
        tracker->cpus.all[event->cpu].running_tid = event->tid;
    }
    return thread;
}

static void take_sync(struct tracker *tracker, const struct event *event)
{
    struct thread *thread = writer_of(tracker, event);

    if (event->type == EVENT_SYNC_END && is_known(thread->sync_since_ns))
        latency_add(&tracker->totals.syncs, tracker->now_ns - thread->sync_since_ns);
    thread->sync_since_ns = event->type == EVENT_SYNC_BEGIN ? tracker->now_ns : UNKNOWN;
}

static struct thread *watched_thread(const struct tracker *tracker, int32_t tid)
{
    struct thread *thread = table_find(tracker->threads, table_key(0, tid));

    return thread && thread->era == tracker->era && thread->watch ? thread : NULL;
}

static void take_issue(struct tracker *tracker, const struct event *event)
{
    struct thread *thread = watched_thread(tracker, event->tid);

    block_issue(event->type == EVENT_BLOCK_ISSUE ? &tracker->requests : &tracker->bios, event);
    if (thread)
        thread->watch->issued_io = true;
}

static void take_kernel_event(struct tracker *tracker, const struct event *event)
{
    struct thread *thread = NULL;

    switch (event->type) {
    case EVENT_SLICE_BEGIN:
        slices_begin(tracker, writer_of(tracker, event), event);
        break;
    case EVENT_SLICE_END:
        slices_end(tracker, writer_of(tracker, event));
        break;
    case EVENT_SWITCH:
        take_switch(tracker, event);
        break;
    case EVENT_WAKING:
    case EVENT_WAKEUP:
        take_wake(tracker, event);
        break;
    case EVENT_BLOCKED_REASON:
        if ((thread = watched_thread(tracker, event->wake.tid)))
            charge_blocked_reason(thread, event->wake.io_wait);
        chains_take_blocked_reason(tracker, event->wake.tid, event->wake.io_wait);
        break;
    case EVENT_THREAD_EXIT:
        if ((thread = table_find(tracker->threads, table_key(0, event->task.tid))))
            kernel_state_remove_thread(tracker, thread);
        break;
    case EVENT_CPU_FREQUENCY:
    case EVENT_CPU_LIMIT:
        cpus_take_frequency(&tracker->cpus, event);
        break;
    case EVENT_BINDER_SEND:
    case EVENT_BINDER_RECEIVED:
        writer_of(tracker, event)->has_called |= event->type == EVENT_BINDER_SEND;
        binder_take(&tracker->binder, event);
        break;
    case EVENT_BLOCK_ISSUE:
    case EVENT_BIO_QUEUE:
        take_issue(tracker, event);
        break;
    case EVENT_BLOCK_COMPLETE:
    case EVENT_BIO_COMPLETE:
        block_complete(event->type == EVENT_BLOCK_COMPLETE ? &tracker->requests : &tracker->bios, event);
        break;
    case EVENT_SYNC_BEGIN:
    case EVENT_SYNC_END:
        take_sync(tracker, event);
        break;
    default:
        break;
    }
}

void tracker_take(struct tracker *tracker, const struct event *event)
{
    if (event->type == EVENT_THREAD) {
        take_thread_name(tracker, event);
        return;
    }
    if (event->type == EVENT_KERNEL_GAP || event->type == EVENT_TRACE_END) {
        kernel_state_forget(tracker);
        return;
    }
    if (event->time_ns + STEP_BACK_MAX_NS < tracker->now_ns) {
        kernel_state_forget(tracker);
        tracker->now_ns = event->time_ns;
    }
    tracker->now_ns = max_i64(tracker->now_ns, event->time_ns);
    if (tracker->waiter_count > 0)
        chains_sample(tracker);
    take_kernel_event(tracker, event);
}

void tracker_take_losses(struct tracker *tracker, struct losses *losses)
{
    losses_move(losses, LOSS_THREADS_EVICTED, &tracker->threads_evicted);
    losses_move(losses, LOSS_OPEN_SLICES_EVICTED, &tracker->slices_evicted);
    losses_move(losses, LOSS_BINDER_CALLS_EVICTED, &tracker->binder.evicted);
    losses_move(losses, LOSS_BLOCK_REQUESTS_EVICTED, &tracker->requests.evicted);
    losses_move(losses, LOSS_PROCESSES_EVICTED, &tracker->processes->evicted);
    losses_move(losses, LOSS_NAMES_CUT, &tracker->processes->names_cut);
}

const struct tracker_totals *tracker_totals(const struct tracker *tracker)
{
    return &tracker->totals;
}

void tracker_describe_thread(const struct tracker *tracker, int32_t tid, char *out, size_t capacity)
{
    kernel_state_describe_thread(tracker, tid, out, capacity);
}
