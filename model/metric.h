/* The named figures of a run: what budgets limit and comparisons compare. The names are part of the contract. */
#pragma once
#include "base/basics.h"

enum metric {
#define METRIC(constant, name, label, unit, flags, help) constant,
#include "model/metric_table.h"
#undef METRIC
    METRIC_COUNT,
};

enum metric_unit { UNIT_COUNT, UNIT_PERCENT, UNIT_MS, UNIT_FPS, UNIT_MS_PER_S, UNIT_MIB, UNIT_CELSIUS };
enum metric_sense { LOWER_IS_BETTER, HIGHER_IS_BETTER, NEITHER_IS_BETTER };

enum metric_flag {
    IS_BETTER_HIGH = 1, /* Without this or the next, lower is better. */
    HAS_NO_BETTER = 2,
    ONLY_GROWS = 4,     /* No further frame can lower it. */
    NEEDS_VERDICTS = 8, /* Only judged frames are evidence for it. */
    NEEDS_TOUCHES = 16,
    NEEDS_NO_FRAMES = 32,
};

struct metric_kind {
    const char *name;  /* "frame_time_p99" */
    const char *label; /* "Frame time, 99th percentile" */
    enum metric_unit unit;
    enum metric_sense sense;
    unsigned flags;
    const char *help;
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

/* Why a span has no value for a metric that needs touches or no frames; NULL for any other. */
const char *metric_why_untold(enum metric metric);

/* "1.25%", "33.40 ms", "59.8 fps", "17"; "-" for NAN. Returned by value, to stand in a printf. */
struct metric_text {
    char text[40];
};

struct metric_text metric_format(enum metric metric, double value);
