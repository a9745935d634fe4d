/* Who has lately run on each CPU, and whether its frequency is held down. */
#pragma once
#include "model/event.h"

enum { CPU_RUNS_KEPT = 16 };

/* Zeroed, then cpus_forget_runs(). */
struct cpus {
    bool has_limits;
    struct cpu_state {
        int32_t running_tid;
        uint32_t run_count; /* Ever; the last CPU_RUNS_KEPT are in `runs`. */
        int64_t running_since_ns;
        struct cpu_run {
            int32_t tid;
            int64_t start_ns;
            int64_t end_ns;
        } runs[CPU_RUNS_KEPT];
        int64_t khz; /* These three are 0 until reported. */
        int64_t limit_khz;
        int64_t highest_khz;
    } all[CPUS_MAX];
};

void cpus_forget_runs(struct cpus *cpus);
void cpus_switch(struct cpus *cpus, uint32_t cpu, int32_t leaving_tid, int32_t next_tid, int64_t time_ns);

/* EVENT_CPU_FREQUENCY or EVENT_CPU_LIMIT. */
void cpus_take_frequency(struct cpus *cpus, const struct event *event);

struct cpu_cap {
    int64_t limit_khz;
    int64_t highest_khz;
};

/* Whether the CPU runs at a limit well under the highest frequency that it has been seen to allow. */
bool cpus_is_capped(const struct cpus *cpus, uint32_t cpu, struct cpu_cap *cap);
