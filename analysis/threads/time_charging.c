#include "analysis/threads/time_charging.h"

#include "analysis/threads/wait_chains.h"
#include "base/text.h"

static enum cause work_cause(const struct watch *watch)
{
    return watch->is_render_thread ? CAUSE_RENDER_THREAD : CAUSE_APP_WORK;
}

static void spend(struct watch *watch, enum cause cause, int64_t elapsed_ns)
{
    watch->account.spent_ns[cause] = min_i64(watch->account.spent_ns[cause] + elapsed_ns, TIME_MAX_NS);
}

static void suspect_slice(struct watch *watch, enum cause cause, const struct open_slice *slice, int64_t elapsed_ns)
{
    const struct bytes label = bytes_of(slice->label, slice->label_size);
    char *name = label.size > 0 ? account_suspect(&watch->account, cause, bytes_hash(label), elapsed_ns) : NULL;

    if (name) { /* Cleaned only if it ends up in an explanation. */
        memcpy(name, label.data, label.size);
        name[label.size] = '\0';
    }
}

static void charge_running(const struct tracker *tracker, const struct thread *thread, int64_t elapsed_ns)
{
    struct watch *watch = thread->watch;
    struct cpu_cap cap;

    if (thread->state == THREAD_RUNNING && cpus_is_capped(&tracker->cpus, thread->cpu, &cap)) {
        const int64_t lost_ns =
            elapsed_ns - (int64_t)((double)elapsed_ns * (double)cap.limit_khz / (double)cap.highest_khz);
        char *name = account_suspect(&watch->account, CAUSE_CPU_CAPPED, (uint64_t)cap.limit_khz, lost_ns);

        if (name)
            text_format(name, CULPRIT_MAX, "%d of %d MHz", (int)(cap.limit_khz / 1000), (int)(cap.highest_khz / 1000));
        spend(watch, CAUSE_CPU_CAPPED, lost_ns);
        elapsed_ns -= lost_ns;
    }
    spend(watch, work_cause(watch), elapsed_ns);
    watch->work_ns += elapsed_ns;
}

/* Without scheduler events a long slice may be work or any kind of wait, so only what proves a wait counts. */
static enum cause cause_of(const struct thread *thread, const struct binder_call *call)
{
    const struct watch *watch = thread->watch;
    const enum cause in_slice = thread->top ? thread->top->waits_for : CAUSE_NONE;

    if (thread->state == THREAD_RUNNABLE)
        return CAUSE_CPU_WAIT;
    if (thread->state == THREAD_RUNNING)
        return in_slice == CAUSE_GC || in_slice == CAUSE_SHADER_COMPILE ? in_slice : work_cause(watch);
    if (watch->waits_for_draw)
        return CAUSE_NONE;
    if (call && in_slice != CAUSE_BUFFER_WAIT)
        return CAUSE_BINDER;
    if (is_known(thread->sync_since_ns) ||
        (thread->state == THREAD_BLOCKED && (watch->blocked_on_io || watch->issued_io)))
        return CAUSE_IO;
    if (in_slice != CAUSE_NONE && (thread->state != THREAD_UNKNOWN || in_slice == CAUSE_LOCK || in_slice == CAUSE_GC ||
                                   in_slice == CAUSE_SHADER_COMPILE))
        return in_slice;
    return thread->depth == 0 && thread->state != THREAD_BLOCKED ? CAUSE_NONE : CAUSE_UNKNOWN;
}

/* The slice that gives a wait its name: the outermost that explains it, else the innermost. */
static const struct open_slice *naming_slice(const struct thread *thread)
{
    if (!thread->top || thread->top->waits_for == CAUSE_NONE)
        return thread->top && thread->top->role == ROLE_NONE ? thread->top : NULL;
    return wait_root_of(thread->top);
}

static void report_stretch(const struct tracker *tracker, const struct thread *thread, enum cause cause,
                           const struct binder_call *call)
{
    char server[CULPRIT_MAX] = "";

    if (cause == CAUSE_BINDER && call)
        processes_describe(tracker->processes, call->server_pid, server, sizeof server);
    if (thread->state != THREAD_UNKNOWN)
        tracker->activity.take(tracker->activity.context, &(struct thread_activity){.tid = thread->tid,
                                                                                    .start_ns = thread->since_ns,
                                                                                    .end_ns = tracker->now_ns,
                                                                                    .depth = thread->depth,
                                                                                    .state = thread->state,
                                                                                    .cause = cause,
                                                                                    .name = server});
}

static void charge_cause(struct tracker *tracker, struct thread *thread, int64_t elapsed_ns)
{
    struct watch *watch = thread->watch;
    const bool is_waiting = thread->state != THREAD_RUNNING && thread->state != THREAD_RUNNABLE;
    const struct binder_call *call =
        is_waiting && thread->has_called ? binder_open_call(&tracker->binder, thread->tid) : NULL;
    const enum cause cause = cause_of(thread, call);

    if (tracker->activity.take)
        report_stretch(tracker, thread, cause, call);
    watch->last_blocked_ns = thread->state == THREAD_BLOCKED && cause == CAUSE_UNKNOWN ? elapsed_ns : 0;
    if (cause == CAUSE_NONE) {
        if (!watch->waits_for_draw && (thread->state != THREAD_UNKNOWN || elapsed_ns > BACK_TO_BACK_NS))
            account_clear(&watch->account); /* It had nothing to do, so nothing before this delays the next frame. */
        return;
    }
    if (cause == work_cause(watch)) {
        charge_running(tracker, thread, elapsed_ns);
        return;
    }
    spend(watch, cause, elapsed_ns);
    if (cause == CAUSE_BINDER && call) {
        char *name = account_suspect(&watch->account, cause, (uint32_t)call->server_pid, elapsed_ns);

        if (name)
            processes_describe(tracker->processes, call->server_pid, name, CULPRIT_MAX);
    } else if (cause == CAUSE_LOCK) {
        char *name = account_suspect(&watch->account, cause, chains_lock_owner(tracker, thread, NULL, 0), elapsed_ns);

        if (name)
            chains_lock_owner(tracker, thread, name, CULPRIT_MAX);
    } else if (cause != CAUSE_CPU_WAIT && cause != CAUSE_SHADER_COMPILE) {
        const struct open_slice *slice = naming_slice(thread);

        if (slice)
            suspect_slice(watch, cause, slice, elapsed_ns);
    }
}

void charge_thread(struct tracker *tracker, struct thread *thread)
{
    const int64_t elapsed_ns = tracker->now_ns - thread->since_ns;

    if (elapsed_ns > 0 && thread->watch) {
        thread->state_ns[thread->state] += elapsed_ns;
        if (thread->top)
            thread->watch->stage_ns[thread->top->stage] += elapsed_ns;
        charge_cause(tracker, thread, elapsed_ns);
    }
    thread->since_ns = tracker->now_ns;
}

void charge_rivals(struct tracker *tracker, struct thread *thread, uint32_t cpu, int64_t since_ns)
{
    const struct cpu_state *state = &tracker->cpus.all[cpu];

    for (uint32_t back = 1; back <= CPU_RUNS_KEPT && back <= state->run_count; back++) {
        const struct cpu_run *run = &state->runs[(state->run_count - back) % CPU_RUNS_KEPT];
        const int64_t held_ns = run->end_ns - max_i64(run->start_ns, since_ns);

        if (run->end_ns <= since_ns)
            break;
        char *name = account_suspect(&thread->watch->account, CAUSE_CPU_WAIT, (uint32_t)run->tid, held_ns);
        if (name)
            kernel_state_describe_thread(tracker, run->tid, name, CULPRIT_MAX);
    }
}

/* Kernels tell the reason while they wake the thread: some just before sched_waking, most just after. */
void charge_blocked_reason(struct thread *thread, bool io_wait)
{
    struct watch *watch = thread->watch;

    if (thread->state == THREAD_BLOCKED) {
        watch->blocked_on_io = io_wait;
        return;
    }
    const int64_t moved_ns = io_wait ? min_i64(watch->last_blocked_ns, watch->account.spent_ns[CAUSE_UNKNOWN]) : 0;
    watch->last_blocked_ns = 0;
    watch->account.spent_ns[CAUSE_UNKNOWN] -= moved_ns;
    spend(watch, CAUSE_IO, moved_ns);
    if (moved_ns > 0 && thread->top && thread->top->role == ROLE_NONE)
        suspect_slice(watch, CAUSE_IO, thread->top, moved_ns);
}

void charge_slice_work(struct thread *thread, const struct open_slice *slice)
{
    struct watch *watch = thread->watch;
    const int64_t work_ns = watch->work_ns - slice->work_before_ns;

    if (work_ns > 0)
        suspect_slice(watch, work_cause(watch), slice, work_ns);
}
