/* Watches the surfaces of games and videos, whose frames have no deadlines. When one falls silent or changes its rate,
 * it asks the phone why: it tells a freeze from a pause, and says what rate was asked for. Pure. */
#pragma once
#include "capture/android/live/app_log.h"
#include "model/frame.h"

enum { SURFACES_MAX = 8 }; /* The one silent for longest makes room. */

/* What the rest of the capture knows at a look. */
struct app_scene {
    const char *app;      /* In front; empty for none. */
    bool draws_on_demand; /* Its surface rests whenever its screen is still. */
    int64_t refresh_ns;   /* Of the display; each time may be UNKNOWN. */
    int64_t tick_ns;      /* Frames have been fetched up to here, */
    int64_t complete_ns;  /* and are sure to be complete up to here. */
    int64_t polled_ns;    /* Where a run needs it: when the app's processes were last looked for. */
};

struct surface {
    char layer[LAYER_NAME_MAX]; /* Empty while the place is free. */
    char app[APP_NAME_MAX];
    int64_t token;
    int64_t last_ns;
    int64_t run_from_ns; /* Since its last silence. */
    int64_t run_frames;
    bool is_steady;
    bool was_steady; /* Before that silence. */
    bool is_video;
    bool is_kind_known; /* The phone was asked whether it is a video while its app was in front. */
    bool rests;         /* Whenever its screen is still. */

    /* A silence that has ended and is not judged yet; both 0 if there is none. */
    int64_t silent_from_ns;
    int64_t silent_until_ns;
    bool was_asked_about; /* Since it ended. */

    int64_t told_since_ns; /* Of a freeze that has been told and is not over, else 0. */
    int64_t told_until_ns;

    /* The looks since its last frame: the first and the last that showed no pause, and the first that did; or 0. */
    int64_t first_unpaused_ns;
    int64_t last_unpaused_ns;
    int64_t paused_ns;

    int64_t second_from_ns;
    int64_t second_frames;
    int64_t last_fps;
    int64_t best_fps;
    int64_t even_fps;  /* The last rate that held for two seconds. */
    int64_t asked_fps; /* The one that the phone was last asked about. */
};

/* Start one from its first two fields. Incidents and facts go to that one's sink. */
struct surface_watch {
    struct app_log *log;
    bool has_votes;
    struct surface surfaces[SURFACES_MAX];
    char asked_app[APP_NAME_MAX]; /* Of whom FACT_ASKED_FPS was last told. */
    int64_t rate_asked_ns;

    /* Where the answers stand in the running script's output; 0 if not asked. */
    size_t list_part;
    size_t playback_part;
    size_t votes_part;
    int32_t asked_pid;
    struct surface *rate_of;
};

void surface_watch_see(struct surface_watch *watch, const struct source_frame *frame);

/* Frames may be missing, so no silence up to now proves anything. */
void surface_watch_forget(struct surface_watch *watch);

/* As in app_log.h, after those. */
void surface_watch_ask(struct surface_watch *watch, struct script *script, const struct app_scene *scene);
void surface_watch_take(struct surface_watch *watch, const struct script_output *output, int64_t now_ns,
                        const struct app_scene *scene);

/* Every freeze that began before this has been told. */
int64_t surface_watch_clear_ns(const struct surface_watch *watch);
