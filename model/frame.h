/* One frame, with all that is known of it. Plain data without pointers, so that it can cross a socket. */
#pragma once
#include "model/cause.h"
#include "model/event.h"
#include "model/jank.h"

enum { LAYER_NAME_MAX = 320, FROZEN_OVER_MS = 700 };
#define FROZEN_OVER_NS (FROZEN_OVER_MS * NS_PER_MS)

enum frame_kind {
    FRAME_SURFACE, /* An app's frame, from any source. */
    FRAME_DISPLAY, /* The compositor's own frame. */
};

/* Any int64_t may be UNKNOWN, but one of `start_ns`, `end_ns` and `present_ns` is known. Names are clean text. */
struct frame {
    enum frame_kind kind;
    enum frame_source source;
    enum verdict verdict;
    int32_t pid; /* These three are 0 if unknown. */
    int32_t ui_tid;
    int32_t render_tid;

    bool drawn;        /* It carried a new picture. Others count in `total`, but not in FPS or rules. */
    bool unfinished;   /* The stream ended, or broke, before the frame did. */
    bool opens_window; /* Among a new window's first frames, which are slow by nature. */
    bool follows_gap;  /* The time since this layer's last frame is no frame time. */

    /* FrameTimeline only. */
    bool on_time_finish;
    bool gpu_composition;
    uint8_t present_type;
    uint8_t prediction_type;
    uint8_t severity;
    uint32_t jank_type;
    int64_t display_token;

    int64_t token;
    int64_t start_ns;
    int64_t end_ns; /* When the app, its GPU work included, was done. */
    int64_t expected_start_ns;
    int64_t deadline_ns;
    int64_t present_ns; /* When it reached the screen. UNKNOWN if it was dropped, or the source cannot tell. */
    int64_t refresh_ns;
    int64_t
        input_latency_ns; /* From the touch that it answers until it was shown; 0 if it is not known to answer one. */

    /* Of a missed frame; 0 if unknown. */
    int64_t shown_late_ns; /* How late the compositor showed it, where the platform blames that. */
    int64_t shared_ns;     /* The part of its lateness in which its app was waiting for an earlier frame anyway. */

    uint64_t layer_id;        /* The same for every frame of one layer of one process, even if the name was cut. */
    struct grown_stage stage; /* What the source itself tells of a late frame, which `cause` is made from. */
    struct explanation cause;
    struct explanation second_cause; /* CAUSE_NONE unless a second one mattered too. */
    char app[APP_NAME_MAX];          /* Empty if unknown. */
    char layer[LAYER_NAME_MAX];
};

/* A frame of which nothing is known yet. */
void frame_init(struct frame *frame, enum frame_kind kind, enum frame_source source);

/* Where it stands in time: when it was presented, else when it ended, else when it began. */
int64_t frame_time_ns(const struct frame *frame);

/* Actual end minus deadline. */
int64_t frame_overrun_ns(const struct frame *frame);

/* From the earlier of its actual and expected start to its end. */
int64_t frame_duration_ns(const struct frame *frame);

/* The same, or where the source tells no end, from its start until it was shown. */
int64_t frame_length_ns(const struct frame *frame);

/* How late a missed frame was, and until when; 0 for any other. Frames are ranked by this. */
struct lateness {
    int64_t length_ns;
    int64_t until_ns;
};

struct lateness frame_lateness(const struct frame *frame);

/* The time that it cost the user: its lateness, less what an earlier frame has counted. Sums are of this. */
int64_t frame_lost_ns(const struct frame *frame);

/* The part of that which goes to its second cause. The rest goes to the first, under which the frame itself counts. */
int64_t frame_lost_to_second_ns(const struct frame *frame);

/* Of a missed frame; never CAUSE_NONE. */
enum cause frame_cause(const struct frame *missed);

bool frame_was_dropped(const struct frame *frame);
bool frame_is_late_by_app(const struct frame *frame);

/* The one definition, for rules, budgets and reports. */
bool frame_is_frozen(const struct frame *frame, int64_t over_ns);

/* When the app set out to draw it: the earlier of its actual and expected start. */
int64_t frame_begin_ns(const struct frame *frame);

enum jank_tag frame_jank_tag(const struct frame *frame);

bool frame_is_of_system_ui(const struct frame *frame);

/* "PACKAGE:worker" is a process of PACKAGE. */
static inline struct bytes process_package(const char *process)
{
    return bytes_of(process, strcspn(process, ":"));
}

/* A process may be named unlike its package, but an activity's layer is always "PACKAGE/CLASS". */
bool frame_layer_is_of(const struct frame *frame, const char *package);

/* A filter that takes any app but the system's UI. A run narrows it to those that come to the front. */
#define APPS_IN_FRONT "the apps in front"

/* The one filter, for --app. `filter` holds names, shell patterns and pids, parted by commas; empty takes every app.
 * "com.example" takes its process "com.example:remote" too. */
bool app_filter_takes(const char *filter, int32_t pid, const char *name);

/* "com.example.shop", "process 4100" or "the screen". Returned by value, to stand in a printf. */
struct app_label {
    char text[APP_NAME_MAX];
};

struct app_label app_label_of(int32_t pid, const char *name);
