#include "analysis/threads/wait_chains.h"

#include "base/text.h"

/* Threads that do not draw keep no account, so chains are sampled instead. A hop is good to about this much for each
 * change of state, and short calls cost next to nothing. */
#define SAMPLE_EVERY_NS (100 * NS_PER_US)

/* In the id of a wait in the kernel whose reason has yet to come, beside the thread's. */
#define AWAITS_REASON (UINT64_C(1) << 63)

static struct thread *find_thread(const struct tracker *tracker, int32_t tid)
{
    struct thread *thread = tid > TID_IDLE ? table_find(tracker->threads, table_key(0, tid)) : NULL;

    return thread && thread->era == tracker->era ? thread : NULL;
}

uint64_t chains_lock_owner(const struct tracker *tracker, const struct thread *thread, char *name, size_t capacity)
{
    const struct open_slice *slice = wait_root_of(thread->top);
    const struct thread *owner = name ? find_thread(tracker, slice->owner_tid) : NULL;
    struct bytes label = bytes_of(slice->label, slice->label_size);
    const uint64_t id = bytes_hash(label);
    struct bytes front;

    if (!name)
        return id;
    if (bytes_take_until(&label, '(', &front))
        label = bytes_trim(front);
    /* A monitor's slice has the owner's whole name. Those of ART's own locks name the lock. */
    if (bytes_take_prefix(&label, "owner "))
        text_clean(name, capacity, label);
    else
        text_format(name, capacity, "%s (%.*s)", owner && owner->name[0] ? owner->name : "another thread",
                    (int)label.size, (const char *)label.data);
    return id;
}

/* What a server or an owner is busy with as a whole, such as the method that was called. */
static struct bytes task_of(const struct thread *thread)
{
    struct bytes label = bytes_of(NULL, 0);

    for (const struct open_slice *slice = thread->top; slice; slice = slice->around) {
        if (slice->role == ROLE_NONE)
            label = bytes_of(slice->label, slice->label_size);
    }
    return label;
}

/* What the thread is doing at present. Returns the one that it waits for, if that is known. */
static const struct thread *look_at(const struct tracker *tracker, const struct thread *thread, struct trail_step *step)
{
    const enum cause in_slice = thread->top ? thread->top->waits_for : CAUSE_NONE;
    const bool is_waiting = thread->state == THREAD_SLEEPING || thread->state == THREAD_BLOCKED;
    const struct binder_call *call =
        is_waiting && thread->has_called ? binder_open_call(&tracker->binder, thread->tid) : NULL;

    if (call) {
        *step = (struct trail_step){CAUSE_BINDER, (uint32_t)call->server_pid};
        return is_known(call->replied_ns) ? NULL : find_thread(tracker, call->server_tid);
    }
    if (is_waiting && in_slice == CAUSE_LOCK) {
        *step = (struct trail_step){CAUSE_LOCK, chains_lock_owner(tracker, thread, NULL, 0)};
        return find_thread(tracker, wait_root_of(thread->top)->owner_tid);
    }
    *step = (struct trail_step){CAUSE_UNKNOWN, bytes_hash(task_of(thread)) & ~AWAITS_REASON};
    if (thread->state == THREAD_RUNNABLE)
        *step = (struct trail_step){CAUSE_CPU_WAIT, 0};
    else if (in_slice == CAUSE_GC || in_slice == CAUSE_SHADER_COMPILE || (is_waiting && in_slice != CAUSE_NONE))
        *step = (struct trail_step){in_slice, 0};
    else if (!is_waiting)
        step->cause = CAUSE_APP_WORK;
    else if (is_known(thread->sync_since_ns))
        step->cause = CAUSE_IO;
    else if (thread->state == THREAD_BLOCKED)
        step->id = AWAITS_REASON | (uint32_t)thread->tid;
    return NULL;
}

static void name_step(const struct tracker *tracker, const struct thread *thread, const struct trail_step *step,
                      char name[HOP_CULPRIT_MAX])
{
    if (step->cause == CAUSE_BINDER)
        processes_describe(tracker->processes, (int32_t)step->id, name, HOP_CULPRIT_MAX);
    else if (step->cause == CAUSE_LOCK)
        chains_lock_owner(tracker, thread, name, HOP_CULPRIT_MAX);
    else
        text_clean(name, HOP_CULPRIT_MAX, step->id != 0 ? task_of(thread) : bytes_of(NULL, 0));
}

/* False once the thread no longer waits for another. */
static bool follow(const struct tracker *tracker, struct thread *waiter)
{
    const int64_t elapsed_ns = tracker->now_ns - max_i64(waiter->since_ns, tracker->sampled_ns);
    struct trail_step steps[1 + CHAIN_HOPS] = {0};
    const struct thread *threads[2 + CHAIN_HOPS] = {waiter};
    size_t count = 0;

    for (; count <= CHAIN_HOPS && threads[count] && threads[count]->state != THREAD_UNKNOWN; count++)
        threads[count + 1] = look_at(tracker, threads[count], &steps[count]);
    if (steps[0].cause != CAUSE_BINDER && steps[0].cause != CAUSE_LOCK)
        return false;
    struct trail *fresh =
        count > 1 && elapsed_ns > 0 ? account_trail(&waiter->watch->account, steps, elapsed_ns) : NULL;

    for (size_t i = 1; fresh && i < count; i++)
        name_step(tracker, threads[i], &steps[i], fresh->names[i - 1]);
    return true;
}

void chains_note_wait(struct tracker *tracker, const struct thread *thread)
{
    if (!thread->watch->draws || !(thread->has_called || (thread->top && thread->top->waits_for == CAUSE_LOCK)))
        return;
    for (size_t i = 0; i < tracker->waiter_count; i++) {
        if (tracker->waiters[i] == thread->tid)
            return;
    }
    if (tracker->waiter_count < ARRAY_LENGTH(tracker->waiters))
        tracker->waiters[tracker->waiter_count++] = thread->tid;
}

void chains_sample(struct tracker *tracker)
{
    if (tracker->now_ns - tracker->sampled_ns < SAMPLE_EVERY_NS)
        return;
    for (size_t i = tracker->waiter_count; i > 0; i--) {
        struct thread *waiter = find_thread(tracker, tracker->waiters[i - 1]);

        if (!waiter || !waiter->watch || !follow(tracker, waiter))
            tracker->waiters[i - 1] = tracker->waiters[--tracker->waiter_count];
    }
    tracker->sampled_ns = tracker->now_ns;
}

void chains_take_blocked_reason(struct tracker *tracker, int32_t tid, bool io_wait)
{
    const struct trail_step awaited = {CAUSE_UNKNOWN, AWAITS_REASON | (uint32_t)tid};
    const struct trail_step told = {io_wait ? CAUSE_IO : CAUSE_UNKNOWN, (uint32_t)tid};

    for (size_t i = 0; i < tracker->waiter_count; i++) {
        const struct thread *waiter = find_thread(tracker, tracker->waiters[i]);

        if (waiter && waiter->watch)
            account_rename_step(&waiter->watch->account, awaited, told);
    }
}
