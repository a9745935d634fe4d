/* Limits on a run's metrics, and the verdict that follows from them. */
#pragma once
#include "model/result.h"

enum { BUDGET_MIN_FRAMES = 50, BUDGET_MIN_GAUGE_SECONDS = 5 };

/* Start one as `{.min_frames = BUDGET_MIN_FRAMES}`. */
struct budgets {
    int64_t min_frames;
    size_t count;
    struct budget list[RUN_BUDGETS_MAX];
};

/* "missed_percent<1", "frame_time_p99 <= 33ms". An error about an unknown metric names the nearest. */
MUST_CHECK int budget_parse(const char *text, struct budget *budget, struct error *err);

MUST_CHECK int budgets_add(struct budgets *budgets, const char *text, struct error *err);

/* Sets the result's budgets, verdict and reason. A crash or a hang fails it; without one, budgets or doubts it stays
 * unjudged. */
void budgets_judge(const struct budgets *budgets, struct run_result *result);

enum exit_status run_verdict_exit_status(enum run_verdict verdict);
