/* An app's CPU time and memory, from the /proc files of all its processes. Pure. */
#pragma once
#include "capture/android/dumpsys/context_text.h"
#include "model/event.h"

/* An app's further processes are named "PACKAGE:NAME". The package follows, as the pattern. */
#define PROCESSES_COMMAND "ps -A -w -o PID,NAME | grep -e "

/* The main process comes first. */
struct app_pids {
    size_t count;
    int32_t list[LOAD_PROCESSES_MAX];
};

/* Replaces all but the first with those that PROCESSES_COMMAND shows. Returns how many found no room. */
uint64_t app_pids_take(struct app_pids *pids, const char *package, struct bytes listing);

enum { LOAD_BUSIEST_MAX = 8, LOAD_NAME_MAX = 32, LOAD_TASKS_MAX = LOAD_PROCESSES_MAX + LOAD_THREADS_MAX };

/* The latest readings of processes and threads, of whichever app. Zeroed has none. */
struct usage_meter {
    size_t count;
    struct task_reading {
        int64_t key; /* A thread's id, or a process's negated. */
        int64_t started_ns;
        int64_t time_ns;
        int64_t cpu_ns;
    } tasks[LOAD_TASKS_MAX];
};

/* What was read at one time: /proc/PID/stat and the VmRSS lines of each process, and the stat of each thread. */
struct usage_text {
    const char *app;
    int32_t pid;
    int64_t time_ns;
    struct bytes processes;
    struct bytes memory;
    struct bytes threads;
};

/* Percentages are of one core. */
struct app_usage {
    bool is_readable;
    double percent; /* NAN until a process has been read twice, unless it has just started. */
    double memory_bytes;
    size_t busiest_count;
    struct busy_thread {
        char name[LOAD_NAME_MAX];
        int64_t since_ns;
        int64_t cpu_ns;
        double percent;
    } busiest[LOAD_BUSIEST_MAX];
    uint64_t left_out; /* Threads beyond LOAD_THREADS_MAX. */
};

/* Sends the vitals. Call it at every poll, with empty text if no app is in front, so that old readings go. */
struct app_usage usage_meter_read(struct usage_meter *meter, const struct usage_text *text, struct event_sink sink);
