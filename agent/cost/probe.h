/* Questions to an Android phone over a connection of our own, beside its worker's. */
#pragma once
#include <signal.h>

#include "agent/cost/cpu.h"
#include "agent/worker/link.h"
#include "capture/android/adb/stream.h"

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
