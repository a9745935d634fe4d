/* What the rules remember of one app, and which of its frames they see. */
#pragma once
#include "analysis/rules/watched_phone.h"
#include "analysis/rules/window.h"
#include "analysis/tally/fps_track.h"

enum { RECENT_FRAMES_MAX = 8, RECENT_SIGNATURES_MAX = 2 * ALERT_SIGNATURES_MAX };

struct watched_app {
    const struct watched_phone *phone;
    uint32_t number; /* Stands for it in moments. */
    int32_t pid;     /* The latest. An app with a name is the same app after it restarts. */
    int64_t seen_ns;
    uint64_t use_order;
    struct rule_settings rules;
    struct fps_track track;
    struct window frames;   /* Over `missed_frames_window`, as they arrive. */
    struct window pictures; /* Over `stutter_window`, in order of time. */

    /* Evidence for alerts to come. */
    size_t recent_count;
    struct late_frame recent[RECENT_FRAMES_MAX]; /* The longest first. */
    struct cause_example {
        int64_t time_ns;
        struct explanation explanation;
    } examples[CAUSE_COUNT]; /* The strongest of each cause. */
    size_t signature_count;
    struct recent_signature {
        struct signature signature;
        int64_t newest_step; /* They are those of `frames`. */
        uint32_t frames[WINDOW_STEPS];
        int64_t lost_ns[WINDOW_STEPS];
    } * signatures; /* NULL until it misses a frame. */

    uint32_t layer; /* Of the latest frame. */
    char layer_name[LAYER_NAME_MAX];
    char name[APP_NAME_MAX];
};

/* Every frame counts in the figures, but not all trip a rule. */
enum frame_standing {
    FRAME_COUNTS,
    FRAME_FORGIVEN, /* It was drawn, and counts as on time. */
    FRAME_EXEMPT,   /* The rules do not see it at all. */
};

enum frame_standing app_judge_frame(const struct watched_app *app, const struct frame *frame);

/* Forgets what is too old, and says whether a frame of this length would be kept. */
bool app_has_room_for(struct watched_app *app, int64_t time_ns, int64_t duration_ns);
void app_keep_frame(struct watched_app *app, const struct late_frame *frame);
void app_keep_signatures(struct watched_app *app, const struct frame *missed);
void app_forget_frames(struct watched_app *app);

/* Adds what was kept since `from_ns` to a list of ALERT_SIGNATURES_MAX, and returns as signatures_add() does. */
uint64_t app_list_signatures(const struct watched_app *app, int64_t from_ns, struct signature_cost *list,
                             size_t *count);

/* Gives an alert with a stretch its app, blame, cause and worst frames. */
void app_describe(const struct watched_app *app, struct alert *alert);

enum blame blame_of_counts(uint64_t app_frames, uint64_t compositor_frames);
