/* Measures a phone without capture, and then under a real worker in each profile. */
#pragma once
#include <signal.h>

#include "agent/commands/cpu_load.h"
#include "agent/supervisor/worker_process.h"
#include "agent/worker/link.h"
#include "capture/android/adb/adb_stream.h"

/* No wait is longer, so that a signal which came just before it is seen soon. */
#define SIGNAL_LOOK_NS (200 * NS_PER_MS)

struct probe {
    struct live live; /* First, so that a stream's pointer leads back here. */
    struct adb_phone adb;
    const volatile sig_atomic_t *is_interrupted;
};

/* For the phone of a worker's order. Each call gives -ECANCELED once `*is_interrupted`. `probe` must not move. */
MUST_CHECK int probe_init(struct probe *probe, const struct link_start *start,
                          const volatile sig_atomic_t *is_interrupted, struct error *err);

MUST_CHECK int probe_read_cpu(struct probe *probe, struct cpu_reading *reading, struct error *err);

/* Gives -EBUSY if traced has a session. A phone whose traced cannot be asked passes. */
MUST_CHECK int probe_check_untraced(struct probe *probe, struct error *err);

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
