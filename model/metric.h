/* The named figures of a run: what budgets limit and comparisons compare. The names are part of the contract. */
#pragma once
#include "base/basics.h"

enum metric {
    METRIC_FRAMES,
    METRIC_MISSED,
    METRIC_MISSED_PERCENT,
    METRIC_APP_MISSED_PERCENT,
    METRIC_COMPOSITOR_MISSED_PERCENT,
    METRIC_DROPPED_PERCENT,
    METRIC_FROZEN_FRAMES,
    METRIC_FRAME_TIME_MEAN,
    METRIC_FRAME_TIME_P50,
    METRIC_FRAME_TIME_P90,
    METRIC_FRAME_TIME_P95,
    METRIC_FRAME_TIME_P99,
    METRIC_FRAME_TIME_MAX,
    METRIC_OVERRUN_P50,
    METRIC_OVERRUN_P90,
    METRIC_OVERRUN_P95,
    METRIC_OVERRUN_P99,
    METRIC_OVERRUN_MAX,
    METRIC_FPS_AVERAGE,
    METRIC_FPS_MEDIAN,
    METRIC_FPS_DRAWING,
    METRIC_ONE_PERCENT_LOW,
    METRIC_JANK,
    METRIC_BIG_JANK,
    METRIC_STUTTER_PERCENT,
    METRIC_HITCH_MS_PER_S,
    METRIC_COUNT,
};

enum metric_unit { UNIT_COUNT, UNIT_PERCENT, UNIT_MS, UNIT_FPS, UNIT_MS_PER_S };
enum metric_sense { LOWER_IS_BETTER, HIGHER_IS_BETTER, NEITHER_IS_BETTER };

struct metric_kind {
    const char *name;  /* "frame_time_p99" */
    const char *label; /* "Frame time, 99th percentile" */
    enum metric_unit unit;
    enum metric_sense sense;
};

extern const struct metric_kind metric_kinds[METRIC_COUNT];

/* In the metric's unit; all NAN if the source cannot tell. The exact figure lies from `low` to `high`, which differ
 * where it comes from a histogram, or where the source cannot tell about some of the frames. */
struct figure {
    double value;
    double low;
    double high;
};

struct figure figure_exactly(double value);

/* METRIC_COUNT if there is none of that name. */
enum metric metric_named(const char *name);

/* "1.25%", "33.40 ms", "59.8 fps", "17"; "-" for NAN. Returned by value, to stand in a printf. */
struct metric_text {
    char text[40];
};

struct metric_text metric_format(enum metric metric, double value);
