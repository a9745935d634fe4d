/* The command under test, the processes that run one for each phone, and the signals that concern them. */
#pragma once
#include <signal.h>
#include <sys/types.h>

#include "ctl/common_options.h"
#include "model/result.h"

/* What a command is given, so that `jankctl run mark NAME` works inside it. */
#define RUN_VARIABLE "JANKD_RUN"
#define DEVICE_VARIABLE "JANKD_DEVICE"
#define RACK_VARIABLE "JANKD_RACK"
#define ADB_SERIAL_VARIABLE "ANDROID_SERIAL"

/* The last of SIGINT, SIGTERM and SIGHUP; the children get them too. The caller may clear it. */
extern volatile sig_atomic_t child_interruption;
extern volatile sig_atomic_t child_has_ended;

void child_catch_signals(void);
void child_release_signals(void);

/* fork() for a child that gets those signals, and SIGTERM if this process dies. There may be RUN_PHONES_MAX at a time.
 */
pid_t child_fork(void);

/* The exit status of one, as a shell gives it. Takes -1 too. */
int child_await(pid_t pid);

struct child_plan {
    const struct options *options; /* With the command. */
    const char *run_id;            /* May be empty. */

    /* Unless it is UNKNOWN the command starts by itself then, so that nothing that blocks this process holds it up. */
    int64_t start_by_mono_ns;
    int (*stand_in)(const struct options *options); /* Runs if there is no command. */
};

struct child {
    pid_t pid;
    int gate_fd;
    int marks_fd;
    char lost_mark[RUN_NAME_MAX]; /* Once it has ended: the first that was reported, if any. */
};

enum child_order { CHILD_STAYS, CHILD_RUNS, CHILD_RUNS_UNMEASURED };

/* The command waits for child_release(). */
MUST_CHECK int child_prepare(struct child *child, const struct child_plan *plan, struct error *err);
void child_release(struct child *child, enum child_order order);

/* Its exit status; UNKNOWN if it is still running and `waits` is false. */
int64_t child_status(struct child *child, bool waits);

/* From within a command: tells the process that runs it. False if there is none on this host. */
bool child_report_lost_mark(const char *run_id, const char *name);
