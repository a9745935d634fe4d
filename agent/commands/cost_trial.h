/* Measures a phone's CPU load without capture, and then under a real worker in each profile. */
#pragma once
#include <signal.h>

#include "agent/supervisor/worker_process.h"
#include "agent/worker/link.h"
#include "capture/android/adb/adb_stream.h"
#include "capture/android/dumpsys/context_text.h"

/* Those whose CPU time is read: the phone, and the daemons that capture keeps busy. */
enum cpu_user {
    CPU_TRACED,
    CPU_TRACED_PROBES,
    CPU_ADBD,
    CPU_SURFACEFLINGER,
    CPU_DAEMON_COUNT,
    CPU_ADBD_COMMANDS = CPU_DAEMON_COUNT, /* Those that have ended, such as dumpsys. */
    CPU_WHOLE_PHONE,
    CPU_USER_COUNT,
};

/* A daemon's is that of its process. */
extern const char *const CPU_USER_NAMES[CPU_USER_COUNT];

struct cpu_reading {
    int64_t time_ns;
    struct cpu_counter {
        int64_t cpu_ns; /* UNKNOWN if it could not be read. */
        int64_t pid;    /* With `started_ns`, it tells whose counter it is. */
        int64_t started_ns;
    } of[CPU_USER_COUNT];
};

/* One command reads all, so that the times are of one moment. Add /proc/PID/stat of each process that may be a daemon.
 */
#define CPU_COMMAND UPTIME_COMMAND " /proc/stat"
struct cpu_reading cpu_reading_parse(struct bytes text);

struct cpu_load {
    double percent;      /* Of one core. */
    const char *unknown; /* Why it is NAN, else NULL. */
};

struct cpu_load cpu_load_between(const struct cpu_reading *from, const struct cpu_reading *to, enum cpu_user user);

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

    /* One framestats dump of the app in front, as `light` asks for after a miss. NAN if the app gives none. */
    double dump_ms;
    double dump_bytes;
};

/* Spends `span_ns` on each trial, unless `*is_interrupted`. `worker` needs no listener. Whatever the result, the worker
 * has ended by then. Gives -EBUSY if someone else traces the phone. */
MUST_CHECK int cost_measure(struct process_plan *worker, int64_t span_ns, const volatile sig_atomic_t *is_interrupted,
                            struct cost *cost, struct error *err);
