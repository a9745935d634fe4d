#include "analysis/threads/cpus.h"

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
