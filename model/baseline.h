/* Budgets that follow from earlier runs of the same test, for a gate without thresholds. */
#pragma once
#include "model/budget.h"
#include "model/comparable.h"

enum { BASELINE_RUNS_MIN = 5 };

/* Start one zeroed, and set the first two. */
struct baseline {
    const struct run_result *candidate;
    int64_t min_frames;
    size_t count;
    struct figure figures[BASELINE_RUNS_MAX][METRIC_COUNT];
    struct note first_unlike; /* Why the first that was offered in vain does not count. */
};

/* Offer the latest first, until this gives true for "enough". One counts if it is sound and like the candidate. */
bool baseline_offer(struct baseline *baseline, const struct run_result *earlier);

/* Adds the limits that a run like the earlier ones would keep, or to `candidate` a doubt if there are too few.
 * `tags` says which runs were asked for. */
MUST_CHECK int baseline_apply(const struct baseline *baseline, const char *tags, struct budgets *budgets,
                              struct run_result *candidate, struct error *err);
