/* Reads the phone's answers to context commands. Vendors change these texts, so whatever is not recognised gives
 * UNKNOWN, NAN, NULL or an empty run, never a guess. Pure; results borrow from the text. */
#pragma once
#include "base/bytes.h"
#include "model/bounds.h"

#define UPTIME_COMMAND "cat /proc/uptime"
int64_t parse_uptime_ns(struct bytes uptime);

/* BOOTTIME minus MONOTONIC, from the head of any `dumpsys gfxinfo`. */
#define SLEEP_COMMAND "dumpsys gfxinfo system | grep -e Uptime:"
int64_t parse_slept_ns(struct bytes gfxinfo);

#define REFRESH_COMMAND "dumpsys SurfaceFlinger --latency"
int64_t parse_refresh_ns(struct bytes latency);

#define WINDOW_COMMAND                                                                                                 \
    "dumpsys window | grep -e POLICY.STATE -e mCurrentFocus= -e mFocusedApp= -e Lockscreen= -e isKeyguardShowing="
#define POWER_COMMAND "dumpsys power | grep -e mWakefulness= -e getWakefulnessLocked"

struct focus {
    const char *screen; /* A value of FACT_SCREEN. */
    bool knows_app;
    struct bytes app; /* Empty for none. Holds only what a package name may. */
};

struct focus parse_focus(struct bytes window, struct bytes power);

/* Each is the hottest sensor of its kind, in degrees Celsius. */
struct thermal {
    double status;
    double cpu;
    double gpu;
    double skin;
};

struct thermal parse_thermal(struct bytes thermalservice);

struct battery {
    double percent;
    double celsius;
};

struct battery parse_battery(struct bytes battery);

/* Adreno's "BUSY TOTAL". `*is_offered` is true also for a GPU that is powered down, which gives no figure. */
double parse_gpu_ratio_percent(struct bytes gpubusy, bool *is_offered);

/* A leading percentage. */
double parse_gpu_percent(struct bytes text, bool *is_offered);

/* One line of /proc/PID/stat. */
struct task_time {
    int64_t id;
    int64_t cpu_ns;
    struct bytes name;

    /* Both UNKNOWN if the line ends early. */
    int64_t children_cpu_ns; /* Of those that it has waited for. */
    int64_t started_ns;
};

bool parse_task_time(struct bytes line, struct task_time *task);

/* The time that all CPUs together have spent on work, from /proc/stat. */
int64_t parse_busy_ns(struct bytes stat);

int64_t parse_pid(struct bytes pidof);

/* False also for an answer that is no list of pids, which says nothing. */
bool parse_pid_is_gone(struct bytes pidof, int64_t pid);
double parse_rss_bytes(struct bytes status);

/* These give "yes" or "no". */
const char *parse_debuggable(struct bytes package);
const char *parse_mirroring(struct bytes display);
const char *parse_power_saving(struct bytes setting);

struct bytes parse_version(struct bytes package);
struct bytes parse_animation_scale(struct bytes setting);

enum { LOAD_BUSIEST_MAX = 3, LOAD_NAME_MAX = 32 };

/* An app's CPU load, from two readings of its /proc files. Zeroed has no earlier reading. */
struct load_meter {
    int64_t pid;
    int64_t time_ns;
    int64_t cpu_ns;
    size_t thread_count;
    struct thread_time {
        int64_t tid;
        int64_t cpu_ns;
    } threads[LOAD_THREADS_MAX];
};

/* Percentages are of one core, since the last reading. */
struct app_load {
    double percent; /* NAN without an earlier reading of the same process. */
    size_t busiest_count;
    struct busy_thread {
        char name[LOAD_NAME_MAX];
        double percent;
    } busiest[LOAD_BUSIEST_MAX];
    uint64_t left_out; /* Threads beyond LOAD_THREADS_MAX. */
};

/* Takes /proc/PID/stat, and the same of each task. False, and the meter starts afresh, if the first is unreadable. */
bool load_meter_read(struct load_meter *meter, int64_t time_ns, struct bytes process, struct bytes tasks,
                     struct app_load *load);
