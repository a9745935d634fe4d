/* The CPU time of a phone and of the daemons that capture keeps busy, and the load between two readings. Pure. */
#pragma once
#include "capture/android/dumpsys/context_text.h"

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
