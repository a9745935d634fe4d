/* The FPS engine: turns moments, in order of time, into seconds and into intervals between pictures. One track follows
 * one app, or the whole screen. The same for every source, live or from a file. */
#pragma once
#include "analysis/tally/pacing.h"

/* A longer time without a moment becomes one missing second, so that a wrong timestamp cannot fill a disk. */
#define TRACK_EMPTY_MAX_NS (3600 * NS_PER_S)

/* A rate over less says too little. */
#define WARMUP_MIN_NS (250 * NS_PER_MS)

struct fps_second {
    struct fps_point point;
    int64_t length_ns;  /* The time that its pictures cover: a second, unless a span ends in it. */
    bool is_partial;    /* Its value is then a count, and no rate. */
    struct tally tally; /* Of its pictures, even where the point has no value, and the intervals that end in it. */

    /* For the rules. */
    uint32_t judged;
    uint32_t missed;
    uint32_t exempt;
    uint32_t layer;     /* The one that drew most pictures, if one drew over half. */
    int32_t refresh_ns; /* The longest period seen; 0 if unknown. */
};

/* Any callback may be NULL. `interval` is NULL for the first picture of a chain. */
struct fps_sink {
    void (*second)(void *context, const struct fps_second *second);
    void (*picture)(void *context, const struct moment *picture, const struct frame_interval *interval);
    void *context;
};

/* What shows that no picture is missing from a second. */
struct fps_proof {
    int64_t complete_ns;        /* The watermark. */
    int64_t doubted_until_ns;   /* No second that begins before this is proven empty. */
    enum fps_quality otherwise; /* Of a second without proof. */
};

#define FPS_PROOF_OF_FILE ((struct fps_proof){.complete_ns = INT64_MAX, .doubted_until_ns = UNKNOWN})

struct fps_track {
    struct fps_sink sink;
    bool is_live;    /* Live, a window restarts and warms up; in a report, a broken second is left out. */
    uint32_t target; /* The package that must be in front, or PACKAGE_UNKNOWN. */

    uint64_t late_pictures; /* They came after their second was closed. The caller may reset both counts. */
    uint64_t skipped_seconds;

    enum frame_source source;
    enum fps_algorithm algorithm;
    uint32_t front;
    bool frames_flowed;

    struct moment last; /* Its time is UNKNOWN before the first picture. */
    bool chain_holds;
    struct pacing pacing;
    int64_t listed_lead_ns;  /* How long the first picture took, where the source lists that. */
    int64_t covered_from_ns; /* The end of the last gap, or the last restart. */

    struct open_second {
        struct fps_second counts; /* Its start is UNKNOWN before the first picture or reading. */
        bool is_broken;
        bool only_restarted; /* It is broken, but no picture can be missing from it. */
        bool lost_front;
        uint32_t covered_pictures; /* Since `covered_from_ns`. */
        uint32_t layer_lead;
        uint32_t readings;
        double readings_sum;
    } open;
};

void fps_track_init(struct fps_track *track, struct fps_sink sink, bool is_live, uint32_t target);

/* Seconds are cut from the first picture, unless this is called before. */
void fps_track_begin(struct fps_track *track, int64_t origin_ns);

/* First closes the seconds before the moment. */
void fps_track_take(struct fps_track *track, const struct moment *moment, struct fps_proof proof);

/* Closes the seconds that end by `until_ns`. */
void fps_track_close(struct fps_track *track, int64_t until_ns, struct fps_proof proof);

/* Drops the open second, and cuts seconds from `origin_ns` on. The chain of pictures holds. */
void fps_track_cut_from(struct fps_track *track, int64_t origin_ns);

/* Closes the open second too, so that the counts add up; live, only for a reading. If `end_ns` is UNKNOWN, the last
 * picture ends the track. */
void fps_track_finish(struct fps_track *track, int64_t end_ns, struct fps_proof proof);
