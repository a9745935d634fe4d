/* An alert, firing or resolved. Plain data; start it with alert_init(). */
#pragma once
#include "model/late_frames.h"
#include "model/rule_settings.h"
#include "model/run_label.h"
#include "model/summary.h"

/* The numbers of these enums are part of the fleet contract. */
enum alert_state { ALERT_FIRING = 1, ALERT_RESOLVED = 2 };
enum blame { BLAME_UNKNOWN, BLAME_APP, BLAME_COMPOSITOR, BLAME_BOTH, BLAME_COUNT };

enum {
    ALERT_ID_MAX = 24,
    ALERT_MESSAGE_MAX = 1024,
    ALERT_PORT_MAX = 64,
    ALERT_WORST_MAX = 3,
    ALERT_FIGURES_MAX = 4,
    ALERT_FIGURE_NAME_MAX = 32,
};

struct alert_figure {
    char name[ALERT_FIGURE_NAME_MAX]; /* With its unit: "missed_percent", "duration_ms". */
    double value;
    double threshold; /* NAN if the figure only informs. */
    double peak;      /* The worst that it has been in the episode; NAN for a figure that is not followed. */
};

/* From the first bad frame or reading to the last so far. Any number may be UNKNOWN. */
struct alert_episode {
    int64_t duration_ns; /* On the phone's clock; see alert_duration_ns(). */
    int64_t frames;
    int64_t missed;
    int64_t lost_ns;
    bool is_partial; /* A part of it went unseen, or was forgotten in a restart. */
};

/* The phone's latest facts, and those gauges that are still fresh. */
struct alert_context {
    struct fact_list facts;
    size_t gauge_count;
    struct alert_gauge {
        char name[READING_NAME_MAX];
        double value;
    } gauges[ALERT_GAUGES_MAX];
};

struct alert {
    char id[ALERT_ID_MAX]; /* 16 hex digits; the same when it resolves. */
    enum alert_rule rule;
    enum alert_state state;
    char message[ALERT_MESSAGE_MAX]; /* One line for people. It names neither rack nor phone. */
    int64_t wall_ns;                 /* The host's clock at this change of state. */
    int64_t fired_wall_ns;
    bool clock_synchronised;

    /* The stretch of recording to pull, on the phone's clock; UNKNOWN if there is none. */
    uint64_t epoch;
    int64_t start_ns;
    int64_t end_ns;
    enum frame_source source;
    enum trace_profile profile;
    char usb_port[ALERT_PORT_MAX]; /* Empty if unknown. */

    /* Only for rules about an app. */
    char app[APP_NAME_MAX]; /* Empty if unknown. */
    int32_t pid;
    enum blame blame;
    struct explanation cause; /* The one that lost most time, with its worst case; or CAUSE_NONE. */
    size_t worst_count;
    struct late_frame worst[ALERT_WORST_MAX]; /* Longest first. */
    size_t signature_count;
    struct signature_cost signatures[ALERT_SIGNATURES_MAX];

    struct alert_episode episode;
    size_t figure_count;
    struct alert_figure figures[ALERT_FIGURES_MAX]; /* As they were when it fired. */
    struct alert_context context;
    struct run_label run; /* The one that was open on the phone when it fired. */
};

/* Zeroes it, with every time unknown. */
void alert_init(struct alert *alert, enum alert_rule rule);

/* Ignored past ALERT_FIGURES_MAX. */
void alert_add_figure(struct alert *alert, const char *name, double value, double threshold);

/* Keeps `value` as the figure's peak if it is the worst so far. */
void alert_note_peak(struct alert *alert, const char *name, double value);

/* The episode's; where the phone's clock does not tell, the time since it fired. */
int64_t alert_duration_ns(const struct alert *alert);

/* "it lasted 8.10 s, missed 144 of 400 frames (36%) and lost 2.31 s, at worst 30% of a whole window" */
struct episode_text {
    char text[256];
};

struct episode_text alert_episode_text(const struct alert *alert);

/* NAN if the alert has no such figure. */
struct alert_figure alert_find_figure(const struct alert *alert, const char *name);

/* A value out of range gets the name "unknown". */
const char *alert_state_name(unsigned state);
const char *blame_name(unsigned blame);
