/* Results of many builds, and the builds at which their figures changed. Results are added one at a time. */
#pragma once
#include "base/buffer.h"
#include "base/change_points.h"
#include "model/comparison.h"

enum { TREND_LEFT_OUT_MAX = 20, TREND_GROWN_MAX = 3, TREND_CONDITIONS_MAX = 4 };

/* One test on one model, or one step of it. */
struct trend_series {
    char test[RUN_TEXT_MAX];
    char app[RUN_TEXT_MAX];
    char model[FACT_VALUE_MAX];
    char step[RUN_NAME_MAX]; /* Empty for the whole run. */
    size_t builds;           /* The most that share their conditions. */
    bool is_examined;        /* It has enough of them to show a change. */

    double resolutions[METRIC_COUNT];
    struct buffer points;
};

/* A build's value in one series and metric: the median of its runs. */
struct trend_sample {
    const char *build;
    size_t order; /* Of the build among all, by its first run. */
    int64_t start_wall_ns;
    size_t conditions; /* Equal for runs that can be compared. */
    struct observation observation;
};

struct grown_signature {
    struct signature signature;
    int64_t before_ns; /* Lost in a run, on average. */
    int64_t after_ns;
};

struct trend_change {
    const struct trend_series *series;
    enum metric metric;
    struct trend_sample last_before;
    struct trend_sample first_after;
    double before;
    double after;
    struct interval interval; /* For `after` minus `before`, at 95%. */
    bool is_worse;
    const char *repaired_in; /* The build that undid a change for the worse; else NULL. */
    size_t grown_count;
    struct grown_signature grown[TREND_GROWN_MAX];

    /* What else differs between the two sides. If anything does, it is no change of the build's. */
    size_t condition_count;
    struct condition_step {
        const char *name;
        const char *before;
        const char *after;
    } conditions[TREND_CONDITIONS_MAX];
};

/* Start one zeroed, and set the first four. */
struct trend {
    const char *by; /* A tag; NULL for `build`, else the app's version. */
    int64_t min_frames;
    bool chosen[METRIC_COUNT];           /* With none, each that has a better and a worse. */
    const char *ignored[CONDITIONS_MAX]; /* Names of conditions, up to the first NULL. */

    size_t run_count; /* Those that count. */
    size_t build_count;
    size_t left_out_count;
    struct note left_out[TREND_LEFT_OUT_MAX]; /* The first. */
    size_t series_count;
    struct trend_series *series[TREND_SERIES_MAX];
    size_t change_count;
    struct trend_change *changes; /* In the order of their builds. */

    bool is_out_of_memory;
    struct buffer runs;
    struct buffer condition_sets;
    struct buffer found;
};

/* `name` is for messages. At most LISTED_RUNS_MAX calls. */
void trend_add(struct trend *trend, const char *name, const struct run_result *result);
void trend_leave_out(struct trend *trend, const char *name, const char *why);

MUST_CHECK int trend_judge(struct trend *trend, struct error *err);
void trend_done(struct trend *trend);

/* The latest TREND_BUILDS_MAX of a judged trend, in order. Returns how many. */
size_t trend_samples(const struct trend *trend, const struct trend_series *series, enum metric metric,
                     struct trend_sample samples[TREND_BUILDS_MAX]);

/* For the worse, by the build's doing, and not undone since. */
bool trend_change_stands(const struct trend_change *change);

/* A regression if any stands; inconclusive if no series was long enough. */
enum finding trend_finding(const struct trend *trend);
