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

/* "missed_percent<1", "frame_time_p99 <= 33ms", "scroll*:jank<1" for steps, "screen:*Cart*:jank<1" for screens.
 * An error about an unknown metric names the nearest. */
MUST_CHECK int budget_parse(const char *text, struct budget *budget, struct error *err);

MUST_CHECK int budgets_add(struct budgets *budgets, const char *text, struct error *err);

/* Sets the result's budgets, verdict and reason. A crash or a hang fails it; without one, budgets or doubts it stays
 * unjudged. */
void budgets_judge(const struct budgets *budgets, struct run_result *result);

/* Whether the budget limits the step, or the screen, of this name. No pattern takes the first step. */
bool budget_covers(const struct budget *budget, enum budget_scope scope, const char *name);

/* The budget with its verdict, reason and value for one span of a judged result. */
struct budget budget_in_span(const struct budget *budget, const struct run_result *result, const struct run_span *span);

/* A failure is worse than an open question, and that is worse than a pass. */
enum run_verdict run_verdict_worse(enum run_verdict one, enum run_verdict other);
enum exit_status run_verdict_exit_status(enum run_verdict verdict);
