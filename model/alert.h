/* An alert, firing or resolved. Plain data; start it with alert_init(). */
#pragma once
#include "model/run_label.h"
#include "model/summary.h"

/* The numbers of these enums are part of the fleet contract. */
enum alert_rule {
    RULE_UNKNOWN, /* From a newer agent. */
    RULE_MISSED_FRAMES,
    RULE_FROZEN_FRAME,
    RULE_LOW_FPS,
    RULE_STUTTER,
    RULE_THERMAL,
    RULE_PHONE_LOST,
    RULE_CAPTURE_STALLED,
    RULE_CAPTURE_DEGRADED,
    RULE_COUNT,
};

enum alert_state { ALERT_FIRING = 1, ALERT_RESOLVED = 2 };
enum blame { BLAME_UNKNOWN, BLAME_APP, BLAME_COMPOSITOR, BLAME_BOTH, BLAME_COUNT };

enum {
    ALERT_ID_MAX = 24,
    ALERT_MESSAGE_MAX = 512,
    ALERT_PORT_MAX = 64,
    ALERT_WORST_MAX = 3,
    ALERT_FIGURES_MAX = 4,
    ALERT_FIGURE_NAME_MAX = 32,
    ALERT_FACTS_MAX = 24,
    ALERT_GAUGES_MAX = 24,
};

/* Any int64_t may be UNKNOWN. */
struct alert_frame {
    int64_t token;
    int64_t time_ns;
    int64_t duration_ns; /* Of the frame; where the source has only present times, since the picture before. */
    int64_t overrun_ns;
    uint32_t jank_type; /* 0 without FrameTimeline. */
    struct explanation cause;
    char layer[LAYER_NAME_MAX]; /* May be empty. */
};

struct alert_figure {
    char name[ALERT_FIGURE_NAME_MAX]; /* With its unit: "missed_percent", "duration_ms". */
    double value;
    double threshold; /* NAN if the figure only informs. */
};

/* The phone's latest facts, and those gauges that are still fresh. */
struct alert_context {
    size_t fact_count;
    size_t gauge_count;
    struct alert_fact {
        char name[READING_NAME_MAX];
        char value[FACT_VALUE_MAX];
    } facts[ALERT_FACTS_MAX];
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

    /* Only for rules about frames. */
    char app[APP_NAME_MAX]; /* Empty if unknown. */
    int32_t pid;
    enum blame blame;
    struct explanation cause; /* The most frequent one, with the evidence of its worst frame; or CAUSE_NONE. */
    size_t worst_count;
    struct alert_frame worst[ALERT_WORST_MAX]; /* Longest first. */

    size_t figure_count;
    struct alert_figure figures[ALERT_FIGURES_MAX]; /* As they were when it fired. */
    struct alert_context context;
    struct run_label run; /* The one that was open on the phone when it fired. */
};

/* Zeroes it, with every time unknown. */
void alert_init(struct alert *alert, enum alert_rule rule);

/* Ignored past ALERT_FIGURES_MAX. */
void alert_add_figure(struct alert *alert, const char *name, double value, double threshold);

/* A value out of range gets the name "unknown". */
const char *alert_rule_name(unsigned rule);
const char *alert_state_name(unsigned state);
const char *blame_name(unsigned blame);

/* True for the rules that judge an app's frames, false for those about the phone and its capture. */
bool alert_rule_is_about_frames(enum alert_rule rule);

/* Members of an object that the caller opens. */
void alert_write_members(const struct alert *alert, struct json *json);
