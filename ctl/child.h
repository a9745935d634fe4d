/* The command under test, and the signals that concern it. There is one in a process. */
#pragma once
#include <signal.h>
#include <sys/types.h>

#include "ctl/common_options.h"

/* What a command is given, so that `jankctl run mark NAME` works inside it. */
#define RUN_VARIABLE "JANKD_RUN"
#define DEVICE_VARIABLE "JANKD_DEVICE"

/* The last of SIGINT, SIGTERM and SIGHUP; the command gets them too. The caller may clear it. */
extern volatile sig_atomic_t child_interruption;
extern volatile sig_atomic_t child_has_ended;

struct child {
    pid_t pid;
    int gate_fd;
};

void child_catch_signals(void);
void child_release_signals(void);

/* Forks, so call it before connecting. The command of `options` waits for child_release(). Unless `start_by_mono_ns` is
 * UNKNOWN it starts by itself then, so that nothing that blocks this process can hold it up. `run_id` may be empty. */
MUST_CHECK int child_prepare(struct child *child, const struct options *options, const char *run_id,
                             int64_t start_by_mono_ns, struct error *err);
void child_release(struct child *child, bool should_run);

/* Its exit status as a shell gives it; UNKNOWN if it is still running and `waits` is false. */
int64_t child_status(struct child *child, bool waits);
