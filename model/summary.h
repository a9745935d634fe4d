/* One phone over one period. Plain data, but large: keep it off the stack, and start it with summary_clear(). */
#pragma once
#include "model/record.h"
#include "model/signature.h"
#include "model/tally.h"
#include "model/version_change.h"

enum {
    SUMMARY_POINTS_MAX = 320,   /* A summary that fills up with points or samples is closed early. */
    SUMMARY_SAMPLES_MAX = 1024, /* Of all gauges together. */
    SUMMARY_GAPS_MAX = 8,       /* Further ones are joined, and wait for the next summary. */
};

#define SUMMARY_OTHER_APPS "(other)"

struct screen_sum {
    char name[SCREEN_NAME_MAX];
    uint64_t judged;
    int64_t lost_ns;
};

struct app_summary {
    char name[APP_NAME_MAX]; /* Empty if unknown. */
    int32_t pid;             /* 0 if unknown. */
    struct tally tally;
    struct tally_spread spread;

    /* Since its version has been known. */
    char version[APP_VERSION_MAX];
    size_t screen_count;
    struct screen_sum screens[APP_SCREENS_MAX];
    size_t last_screen; /* That of `last_layer`, so that a layer is not named again for each frame. */
    char last_layer[LAYER_NAME_MAX];
};

/* Frames after `start_ns` and up to `end_ns` may be missing. Every other frame of the epoch is counted. */
struct capture_gap {
    uint64_t epoch;
    int64_t start_ns;        /* UNKNOWN for the gap in which the epoch begins. */
    int64_t end_ns;          /* UNKNOWN for the one in which it ends. */
    uint64_t frames_counted; /* Those of its frames that did arrive. */
    char reason[LOSS_NAME_MAX];
};

struct summary {
    uint64_t epoch;
    int64_t start_ns; /* On the phone's clock. Both are UNKNOWN if the stream never told a time. */
    int64_t end_ns;
    int64_t wall_ns; /* The host's clock when the summary was closed. */
    bool clock_synchronised;
    enum frame_source source; /* The last one in force. */
    enum trace_profile profile;

    /* Its frame counts are exactly the sums over `apps`. Its pacing is the whole screen's, and no sum. */
    struct tally tally;
    struct frame_counts display_frames;
    uint64_t late_pictures; /* They came after their second was published, and are in no point. */
    struct losses losses;

    /* Not published: the gap that is left if this summary turns out to be its epoch's last. Epoch 0 if it says so. */
    struct capture_gap gap_if_last;
    size_t gap_count;
    struct capture_gap gaps[SUMMARY_GAPS_MAX]; /* Those whose bounds became known in this period. */

    /* Consecutive seconds: the ones that became final in this period, so they may begin before `start_ns`. */
    size_t point_count;
    size_t app_count;
    size_t gauge_count;
    size_t sample_count;
    size_t signature_count;
    struct fps_point points[SUMMARY_POINTS_MAX];
    struct signature_cost signatures[SUMMARY_SIGNATURES_MAX];
    struct app_summary apps[SUMMARY_APPS_MAX];
    char gauges[SUMMARY_GAUGES_MAX][READING_NAME_MAX];
    struct gauge_sample {
        uint32_t gauge; /* An index into `gauges`. */
        double value;
    } samples[SUMMARY_SAMPLES_MAX]; /* In order of arrival. */
};

/* Empties it, leaving the unused parts of the arrays untouched. */
void summary_clear(struct summary *summary);

/* Finds or adds the app's entry. Never NULL: see SUMMARY_APPS_MAX. */
struct app_summary *summary_app(struct summary *summary, const char *name, int32_t pid);

/* Counts the frame for the phone and for its app. */
void summary_add_frame(struct summary *summary, const struct frame *frame);

/* Also counts it for its screen. `version` is its app's. */
void summary_add_to_screen(struct summary *summary, const struct frame *frame, const char *version);

/* Both are false if there is no room. */
bool summary_add_gap(struct summary *summary, const struct capture_gap *gap);
bool summary_add_sample(struct summary *summary, const char *gauge, double value);

/* The last point with a value, else the last one; NULL if there are none. */
const struct fps_point *summary_leading_point(const struct summary *summary);

/* Of the valid points that share the last one's algorithm; NAN if there are none. */
double summary_average_fps(const struct summary *summary);
