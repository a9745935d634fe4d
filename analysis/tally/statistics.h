/* What a run or a report says of a span beyond its tally: figures that need every second or frame time in order. It is
 * gathered in one pass and in fixed memory. Large; zeroed is empty. */
#pragma once
#include "analysis/tally/distribution.h"
#include "analysis/tally/fps_track.h"

enum { RATE_MAX = 4095 }; /* A higher FPS counts as this. */

/* Over the FPS of each whole, valid second. */
struct rates {
    uint64_t seconds;
    uint64_t drops;
    unsigned previous; /* 0 after a second without a value, since no drop starts from either. */
    uint32_t seconds_at[RATE_MAX + 1];
};

/* Like PerfDog, these count a still screen as jank. */
struct perfdog {
    uint64_t small_jank; /* Each of the three includes the next. */
    uint64_t jank;
    uint64_t big_jank;
    uint64_t at_least_100ms;
    uint64_t rises;
    double jank_ns;

    struct frame_history history;
    int64_t previous_ns;
};

struct statistics {
    uint64_t points;
    int64_t start_ns; /* Of the first point. */
    uint64_t pictures_from[SOURCE_COUNT];
    uint64_t pictures_at_render_end;
    struct perfdog perfdog;

    struct jitter {
        double mean_ns;
        double squares; /* Of the distances from the mean. */
        double steps_ns;
        uint64_t steps;
        int64_t previous_ns; /* 0 after a break or a still spell. */
    } jitter;

    struct vitals {
        uint64_t rendered;
        uint64_t slow;
        uint64_t session_frames; /* After the first minute. */
        uint64_t under_20_fps;
        uint64_t under_30_fps;
    } vitals;

    struct rates rates;
    struct distribution intervals;   /* All of them. */
    struct distribution frame_times; /* While drawing. */
};

void statistics_add_second(struct statistics *statistics, const struct fps_second *second);
void statistics_add_picture(struct statistics *statistics, const struct moment *picture,
                            const struct frame_interval *interval);

/* For each drawn frame, shown or not. */
void statistics_add_render_time(struct statistics *statistics, int64_t render_ns);

/* Each is NAN without seconds. Ranks count from 1. */
double rates_at_rank(const struct rates *rates, uint64_t rank);
double rates_median(const struct rates *rates);
double rates_variance(const struct rates *rates);
double rates_percent_within(const struct rates *rates, double least, double most);

/* NAN without intervals. */
double statistics_perfdog_stutter_percent(const struct statistics *statistics);
