/* Measures a phone without capture, and then under a real worker in each profile. */
#pragma once
#include "agent/cost/probe.h"
#include "agent/supervisor/process.h"

enum trial_profile { TRIAL_NONE, TRIAL_LIGHT, TRIAL_DEEP, TRIAL_COUNT };

extern const char *const TRIAL_NAMES[TRIAL_COUNT];

/* Numbers are NAN where unknown. */
struct trial {
    char problem[PHONE_SENTENCE_MAX]; /* Why it has no figures at all, else empty. */
    char rung[PHONE_WORD_MAX];
    double seconds; /* On the phone's clock. */
    struct cpu_load cpu[CPU_USER_COUNT];
    double link_bytes_per_second;
    double frames_per_second;
};

struct cost {
    char model[PHONE_TEXT_MAX];
    char os_version[PHONE_TEXT_MAX];
    struct trial trials[TRIAL_COUNT];
};

/* Spends `span_ns` on each trial. `worker` needs no listener. Whatever the result, the worker has ended by then. */
MUST_CHECK int cost_measure(struct probe *probe, struct process_plan worker, int64_t span_ns, struct cost *cost,
                            struct error *err);
