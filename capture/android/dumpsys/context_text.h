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

/* From Android 15 that period may be the render rate's, which falls with a slow game while the panel's stays. */
#define DISPLAYS_COMMAND "dumpsys display | grep -e DisplayDeviceInfo"
int64_t parse_panel_refresh_ns(struct bytes displays);

/* The whole dump describes every window, token and session under the window manager's one lock. From Android 10 the
 * part on displays has all that is needed. */
#define FOCUS_LINES " | grep -e POLICY.STATE -e mCurrentFocus= -e mFocusedApp= -e Lockscreen= -e isKeyguardShowing="
#define WINDOW_COMMAND "dumpsys window" FOCUS_LINES
#define WINDOW_DISPLAYS_COMMAND "dumpsys window displays" FOCUS_LINES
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

/* The sum over all processes whose status is there. */
double parse_rss_bytes(struct bytes status);

/* These give "yes" or "no". */
const char *parse_debuggable(struct bytes package);
const char *parse_mirroring(struct bytes display);
const char *parse_power_saving(struct bytes setting);

struct bytes parse_version(struct bytes package);
struct bytes parse_animation_scale(struct bytes setting);
