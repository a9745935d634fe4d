/* Repeated runs of two builds, and whether they differ. Results are folded in one at a time. */
#pragma once
#include "base/student.h"
#include "model/comparable.h"

enum { CONDITION_VALUE_MAX = RUN_TEXT_MAX };

/* Whether the runs were made under the same conditions. */
struct conditions {
    const char *ignored[CONDITIONS_MAX]; /* Names, up to the first NULL. */
    const char *first_run;
    bool overflowed;
    size_t count;
    struct condition {
        char name[READING_NAME_MAX];
        char first[CONDITION_VALUE_MAX]; /* Its value in `first_run`. */
        char other[CONDITION_VALUE_MAX];
        const char *other_run; /* The first run in which it differs, or NULL. */
    } list[CONDITIONS_MAX];
};

enum side { BASELINE, CANDIDATE, SIDE_COUNT };
enum { SIDE_RUNS_MIN = 3, REASONS_MAX = CONDITIONS_MAX + METRIC_COUNT + 4 };

/* Of one figure, or of the whole comparison. */
enum finding { FINDING_INCONCLUSIVE, FINDING_NO_CHANGE, FINDING_IMPROVEMENT, FINDING_REGRESSION, FINDING_CHANGE };

struct change {
    struct sample sides[SIDE_COUNT];
    double resolution; /* A change of no more than this is none. */
    double risk;       /* That `interval` misses the truth. */
    struct interval interval;
    bool decides;
    enum finding finding;
};

/* `change` is in percent of the judged frames. */
struct cause_change {
    enum cause cause;
    struct change change;
    double lost_ns[2];        /* By side: for each judged frame, added up over the runs. */
    struct explanation worst; /* In the candidate. */
};

/* What a side's runs say of their build: each "app_version=1.2" and each tag, once. */
enum { BUILD_NAMES_MAX = 16 };

struct build {
    size_t count;
    bool has_more;
    char names[BUILD_NAMES_MAX][RUN_TAG_NAME_MAX + RUN_TAG_VALUE_MAX];
};

/* A result that was added, so that its copies can be told. */
struct added_run {
    uint64_t digest;
    enum side side;
    const char *name;
};

/* Large. Start one zeroed; then set `min_frames`, `conditions.ignored`, and `decides` of the figures that were chosen.
 */
struct comparison {
    int64_t min_frames;
    struct conditions conditions;
    struct change figures[METRIC_COUNT];
    struct cause_change causes[CAUSE_COUNT]; /* Once judged, the first `grown_count` are those that grew, most first. */
    size_t runs[SIDE_COUNT];                 /* Those that count. */
    struct build builds[SIDE_COUNT];
    size_t added_count;
    struct added_run added[SIDE_COUNT * SIDE_RUNS_MAX];
    struct note on_both_sides;     /* The first such run; else empty. */
    size_t fatal_runs[SIDE_COUNT]; /* In which the app crashed or hung. */
    struct note first_fatal;       /* Of the candidate. */

    enum finding finding;
    size_t grown_count;
    size_t reason_count;
    size_t left_out_count;
    struct note reasons[REASONS_MAX];
    struct note left_out[SIDE_COUNT * SIDE_RUNS_MAX];
};

/* `name` outlives the comparison. A side takes up to SIDE_RUNS_MAX calls of these two together. */
void comparison_add(struct comparison *comparison, enum side side, const char *name, const struct run_result *result);
void comparison_leave_out(struct comparison *comparison, const char *name, const char *why);

void comparison_judge(struct comparison *comparison);

/* The candidate's mean minus the baseline's; NAN if either is unknown. */
double change_of_mean(const struct change *change);

const char *side_name(enum side side);
const char *finding_name(enum finding finding);
