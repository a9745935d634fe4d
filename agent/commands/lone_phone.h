/* For commands that run workers of their own on one phone, which a running jankd must have let go of. */
#pragma once
#include <signal.h>

#include "agent/supervisor/worker_process.h"

struct subject {
    char id[DEVICE_ID_MAX];
    size_t platform; /* An index of `platforms`. */
    struct found_phone found;
};

/* `name` is a serial, or SERIAL@PORT. Gives -EBUSY if a running jankd is using the phone. */
MUST_CHECK int subject_find(const struct config *config, const char *name, struct subject *subject, struct error *err);

/* All but the listener. `program` must last as long as the plan. */
MUST_CHECK int subject_plan(const struct config *config, const struct subject *subject, struct process_plan *plan,
                            char program[PATH_MAX], struct error *err);

/* From now on a signal only sets the flag, so that a worker can end its tracing before the command ends. */
const volatile sig_atomic_t *take_interruptions(void);
