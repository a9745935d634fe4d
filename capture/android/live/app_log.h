/* Follows the phone's event log for the apps that are or lately were in front: tells each launch, crash, ANR and
 * death once, and remembers when the app in front was interrupted. Pure. */
#pragma once
#include "capture/android/adb/adb_shell.h"
#include "model/event.h"

enum { FRONT_APPS_MAX = 16, APP_PROCESSES_MAX = 32, INTERRUPTIONS_MAX = 32 }; /* In each, the oldest makes room. */

struct app_log {
    struct event_sink sink;
    bool has_exit_info;

    int64_t read_ns;    /* Entries up to here have been taken. */
    int64_t tried_ns;   /* The same, had the log always answered. */
    int64_t read_ms;    /* `read_ns` on the wall clock; UNKNOWN until that has been read. */
    int64_t offset_ns;  /* The wall clock minus the boot clock. */
    bool is_unreadable; /* At the last try. */

    struct front_app {
        char name[APP_NAME_MAX];
        int64_t came_ns;
        int64_t seen_ns;
    } apps[FRONT_APPS_MAX];

    size_t process_count;
    struct app_process {
        struct incident death; /* Its `kind` is INCIDENT_NONE while the process lives, and its `pid` may be 0. */
        int64_t died_ns;       /* At the latest, if the death has a `since_ns`. */
        bool was_visible;
        bool is_told;
    } processes[APP_PROCESSES_MAX];

    size_t interruption_count;
    int64_t interruptions[INTERRUPTIONS_MAX];

    struct vital last_launch;

    /* Where the answers stand in the running script's output; 0 if not asked. */
    size_t clock_part;
    size_t log_part;
    size_t exits_part;
    struct app_process *asked_about;
};

/* Nothing from before `now_ns` is told. */
void app_log_init(struct app_log *log, struct event_sink sink, bool has_exit_info, int64_t now_ns);

/* What other polls find. `pid` is 0 if unknown. */
void app_log_saw_in_front(struct app_log *log, struct bytes app, int32_t pid, int64_t now_ns);
void app_log_found_dead(struct app_log *log, const char *app, int32_t pid, int64_t last_seen_ns, int64_t now_ns);

/* These add what is due to a script, the first straight after its reading of the boot clock, since the two clocks are
 * set side by side. The last takes that reading and the output. */
void app_log_ask_clock(struct app_log *log, struct script *script, int64_t now_ns);
void app_log_ask(struct app_log *log, struct script *script);
void app_log_take(struct app_log *log, const struct script_output *output, int64_t now_ns);

/* Every death and ANR before this has been told. */
int64_t app_log_clear_ns(const struct app_log *log);

/* Of the living process of that name; 0 if unknown. */
int32_t app_log_pid(struct app_log *log, const char *app);

/* When the app last came to the front; UNKNOWN if it has not lately. */
int64_t app_log_came_ns(const struct app_log *log, const char *app);

/* The first time from `from_ns` on at which the app in front was paused, lost the focus or died; INT64_MAX for none. */
int64_t app_log_interrupted_ns(const struct app_log *log, int64_t from_ns);
