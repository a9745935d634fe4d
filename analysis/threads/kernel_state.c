#include "analysis/threads/kernel_state.h"

#include "base/text.h"

void cpus_forget_runs(struct cpus *cpus)
{
    for (size_t i = 0; i < CPUS_MAX; i++) {
        cpus->all[i].running_tid = TID_UNKNOWN;
        cpus->all[i].running_since_ns = UNKNOWN;
        cpus->all[i].run_count = 0;
    }
}

void cpus_switch(struct cpus *cpus, uint32_t cpu, int32_t leaving_tid, int32_t next_tid, int64_t time_ns)
{
    struct cpu_state *state = &cpus->all[cpu];

    if (leaving_tid > TID_IDLE && is_known(state->running_since_ns))
        state->runs[state->run_count++ % CPU_RUNS_KEPT] =
            (struct cpu_run){leaving_tid, state->running_since_ns, time_ns};
    state->running_tid = next_tid;
    state->running_since_ns = time_ns;
}

void cpus_take_frequency(struct cpus *cpus, const struct event *event)
{
    if (event->frequency.unit >= CPUS_MAX || event->frequency.khz <= 0 || event->frequency.khz > UINT32_MAX)
        return;
    struct cpu_state *state = &cpus->all[event->frequency.unit];
    *(event->type == EVENT_CPU_LIMIT ? &state->limit_khz : &state->khz) = event->frequency.khz;
    cpus->has_limits |= event->type == EVENT_CPU_LIMIT;
    state->highest_khz = max_i64(state->highest_khz, event->frequency.khz);
}

bool cpus_is_capped(const struct cpus *cpus, uint32_t cpu, struct cpu_cap *cap)
{
    const struct cpu_state *own = &cpus->all[cpu];
    const struct cpu_state *leader = own;

    if (!cpus->has_limits)
        return false;
    /* A limit is reported only for the first CPU of a cluster. Its other CPUs show by sharing its frequency. */
    while (leader > cpus->all && leader->limit_khz == 0)
        leader--;
    if (leader->limit_khz == 0 ||
        (leader != own && (own->khz == 0 || (own->khz != leader->khz && own->khz != leader->limit_khz))))
        return false;
    *cap = (struct cpu_cap){leader->limit_khz, max_i64(own->highest_khz, leader->highest_khz)};
    const bool is_at_limit = own->khz == 0 || own->khz * 10 >= cap->limit_khz * 9;
    return is_at_limit && cap->limit_khz * 10 < cap->highest_khz * 9;
}

static void drop_slices(struct tracker *tracker, struct thread *thread)
{
    for (; thread->depth > 0; thread->depth--) {
        struct open_slice *slice = table_find(tracker->slices, table_key(thread->tid, thread->depth));
        struct open_frame *frame = open_frame_at(tracker, thread->tid, thread->depth);

        if (!slice)
            break; /* It was evicted, and so were the older ones below it. */
        table_remove(tracker->slices, slice);
        if (frame)
            table_remove(tracker->open_frames, frame);
    }
    if (thread->watch)
        table_remove(tracker->watches, thread->watch);
    thread->depth = 0;
    thread->top = NULL;
    thread->watch = NULL;
}

static void reset_thread(const struct tracker *tracker, struct thread *thread)
{
    thread->era = tracker->era;
    thread->state = THREAD_UNKNOWN;
    thread->since_ns = tracker->now_ns;
    thread->sync_since_ns = UNKNOWN;
    thread->bare_group = 0;
    thread->depth = 0;
    thread->top = NULL;
    thread->watch = NULL;
}

void kernel_state_remove_thread(struct tracker *tracker, struct thread *thread)
{
    if (thread->era == tracker->era)
        drop_slices(tracker, thread);
    binder_abandon_calls(&tracker->binder, thread->tid, UNKNOWN);
    for (size_t cpu = 0; cpu < CPUS_MAX; cpu++) {
        if (tracker->last_on_cpu[cpu] == thread)
            tracker->last_on_cpu[cpu] = NULL;
    }
    table_remove(tracker->threads, thread);
}

struct thread *kernel_state_thread(struct tracker *tracker, int32_t tid)
{
    struct thread *thread = table_find(tracker->threads, table_key(0, tid));

    if (thread) {
        table_keep(tracker->threads, thread);
        if (thread->era != tracker->era)
            reset_thread(tracker, thread);
        return thread;
    }
    if (table_is_full(tracker->threads)) {
        thread = table_oldest(tracker->threads);
        tracker->threads_evicted += thread->era == tracker->era && thread->depth > 0; /* Else only its name goes. */
        kernel_state_remove_thread(tracker, thread);
    }
    thread = table_add(tracker->threads, table_key(0, tid));
    thread->tid = tid;
    reset_thread(tracker, thread);
    return thread;
}

void kernel_state_forget(struct tracker *tracker)
{
    tracker->era++;
    tracker->has_switches = false;
    tracker->waiter_count = 0;
    tracker->sampled_ns = 0;
    table_clear(tracker->slices);
    table_clear(tracker->open_frames);
    table_clear(tracker->watches);
    table_clear(tracker->requests.open);
    table_clear(tracker->bios.open);
    binder_forget(&tracker->binder);
    cpus_forget_runs(&tracker->cpus);
}

void kernel_state_describe_thread(const struct tracker *tracker, int32_t tid, char *out, size_t capacity)
{
    const struct thread *thread = table_find(tracker->threads, table_key(0, tid));
    char app[APP_NAME_MAX] = "";

    if (thread && processes_best_name(tracker->processes, thread->pid)[0])
        processes_describe(tracker->processes, thread->pid, app, sizeof app);

    if (thread && app[0] && (tid == thread->pid || !thread->name[0]))
        text_copy(out, capacity, app);
    else if (thread && app[0])
        text_format(out, capacity, "%s (%s)", thread->name, app);
    else if (thread && thread->name[0])
        text_copy(out, capacity, thread->name);
    else
        text_format(out, capacity, "thread %d", (int)tid);
}
