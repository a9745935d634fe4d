/* Looks for the worst that the app in front can do: it dies, hangs or freezes. Each look is one script for the phone's
 * shell, which asks little unless something is amiss, and ends in an all-clear. Pure. */
#pragma once
#include "capture/android/live/surface_watch.h"

/* A hang that is told until it is over. */
struct hang {
    struct incident incident; /* Its `kind` is INCIDENT_NONE while there is none. */
    int64_t seen_ns;
};

struct app_watch {
    struct app_log log;
    struct surface_watch surfaces;
    int64_t clear_ns;
    bool has_looked; /* Since the last tick. */

    struct hang input_hang;
    int64_t input_clear_ns;
    size_t input_part; /* Of the running script's output. */
    bool is_input_unreadable;
    bool wants_windows;
    bool asked_for_windows;

    /* The main thread's frame, where the trace has slices. */
    struct hang frame_hang;
    int32_t frame_pid;
    int64_t frame_began_ns;
    int64_t frame_depth; /* 0 while none is open. */
    bool frames_close;   /* The last one did: an app can leave slices of its own open, and then none seems to. */
};

/* Tells nothing from before `now_ns`. `watch` must not move afterwards. */
void app_watch_init(struct app_watch *watch, struct event_sink sink, bool is_android_11_or_later, int64_t now_ns);

/* For the capture's events up to EVENT_SLICE_END. */
struct event_sink app_watch_sink(struct app_watch *watch);

void app_watch_ask(struct app_watch *watch, struct script *script, int64_t now_ns, const struct app_scene *scene);

/* Gives how soon the next look should come if the usual period is too long, else UNKNOWN. */
int64_t app_watch_take(struct app_watch *watch, const struct script_output *output, const struct app_scene *scene);

/* Why no all-clear can be given, or NULL. */
const char *app_watch_problem(const struct app_watch *watch);
