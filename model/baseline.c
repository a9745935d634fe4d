#include "model/baseline.h"

#include <math.h>
#include <stdlib.h>

#include "base/change_points.h"
#include "base/text.h"

/* That a run like the earlier ones fails. It is one-sided, so each is doubled for Student's t. */
static const double leading_risk = 0.008;
static const double guarding_risk = 0.0005;

static struct note why_unlike(const struct baseline *baseline, const struct run_result *earlier)
{
    static const char *const none[CONDITIONS_MAX];
    struct note why = run_result_why_unsound(earlier, baseline->min_frames);
    struct fact_list *shared = calloc(2, sizeof *shared);

    if (!shared)
        return (struct note){"out of memory"};
    run_conditions_to_share(earlier, none, NULL, &shared[0]);
    run_conditions_to_share(baseline->candidate, none, NULL, &shared[1]);
    const char *differing = fact_lists_difference(&shared[0], &shared[1], 0);
    if (strcmp(run_result_test(earlier), run_result_test(baseline->candidate)) != 0 ||
        strcmp(earlier->app, baseline->candidate->app) != 0)
        text_copy(why.text, NOTE_MAX, "it is of another test or app");
    else if (differing && !why.text[0])
        text_format(why.text, NOTE_MAX, "its %s is %s, not %s", differing, condition_value(&shared[0], differing),
                    condition_value(&shared[1], differing));
    free(shared);
    return why;
}

static bool is_part_of(const struct run_result *candidate, const char *id)
{
    for (size_t i = 0; i < candidate->repeats.count; i++) {
        if (strcmp(candidate->repeats.list[i].id, id) == 0)
            return true;
    }
    return strcmp(candidate->label.id, id) == 0;
}

bool baseline_offer(struct baseline *baseline, const struct run_result *earlier)
{
    if (baseline->count == BASELINE_RUNS_MAX || is_part_of(baseline->candidate, earlier->label.id))
        return baseline->count == BASELINE_RUNS_MAX;
    const struct note why = why_unlike(baseline, earlier);

    if (!why.text[0])
        memcpy(baseline->figures[baseline->count++], earlier->whole.metrics, sizeof earlier->whole.metrics);
    else if (!baseline->first_unlike.text[0])
        text_format(baseline->first_unlike.text, NOTE_MAX, "; run %s does not count: %s", earlier->label.id, why.text);
    return baseline->count == BASELINE_RUNS_MAX;
}

/* The far end of the prediction interval for one more run; NAN if too few tell the metric. */
static double limit_of(const struct baseline *baseline, enum metric metric, double risk)
{
    double values[BASELINE_RUNS_MAX];
    double resolution = 0;
    size_t count = 0;

    for (size_t i = 0; i < baseline->count; i++) {
        const struct figure figure = baseline->figures[i][metric];

        if (isfinite(figure.value))
            values[count++] = figure.value;
        resolution = fmax(resolution, figure_resolution(metric, figure));
    }
    if (count < BASELINE_RUNS_MIN)
        return NAN;
    const struct sample usual = sample_without_outliers(values, count, resolution / 2);
    const double spread = student_critical(2 * risk, (double)usual.count - 1) * sample_deviation(&usual) *
                          sqrt(1 + 1 / (double)usual.count);

    /* Where every run agreed, one frame more or less must not decide. */
    const double one_frame =
        metric_kinds[metric].unit == UNIT_PERCENT ? 150 / baseline->figures[0][METRIC_FRAMES].value : 0;
    const double margin =
        fmax(spread, fmax(one_frame, metric_kinds[metric].unit == UNIT_COUNT ? resolution : 2 * resolution));
    return metric_kinds[metric].sense == HIGHER_IS_BETTER ? fmax(usual.mean - margin, 0) : usual.mean + margin;
}

/* 1 if it was added. */
static int add_limit(const struct baseline *baseline, enum metric metric, double risk, struct budgets *budgets,
                     struct error *err)
{
    const double limit = limit_of(baseline, metric, risk);
    char text[RUN_NAME_MAX];

    if (!isfinite(limit))
        return 0;
    text_format(text, sizeof text, "%s%s%.2f", metric_kinds[metric].name,
                metric_kinds[metric].sense == HIGHER_IS_BETTER ? ">=" : "<=",
                metric_kinds[metric].unit == UNIT_PERCENT ? fmin(limit, 100) : limit);
    const int code = budgets_add(budgets, text, err);
    return code < 0 ? code : 1;
}

/* A figure that is only known to lie in a range would leave every run inconclusive. */
static bool can_guard(const struct run_result *candidate, enum metric metric)
{
    const struct figure *figure = &candidate->whole.metrics[metric];

    return isfinite(figure->high - figure->low) &&
           (metric_kinds[metric].unit == UNIT_MS || candidate->repeats.count > 0 || figure->high == figure->low);
}

int baseline_apply(const struct baseline *baseline, const char *tags, struct budgets *budgets,
                   struct run_result *candidate, struct error *err)
{
    enum metric lead = METRIC_COUNT;
    int code = 0;

    for (size_t i = 0; i < LEADING_METRIC_COUNT && code == 0; i++)
        code = add_limit(baseline, lead = leading_metrics[i], leading_risk, budgets, err);
    if (code == 0) {
        run_result_doubt(candidate, DOUBT_NO_BASELINE, "a baseline needs %d like runs with %s, and there are %zu%s",
                         BASELINE_RUNS_MIN, tags, baseline->count, baseline->first_unlike.text);
        return 0;
    }
    for (size_t i = 0; i < GUARDING_METRIC_COUNT && code >= 0; i++) {
        if (guarding_metrics[i] != lead && can_guard(candidate, guarding_metrics[i]))
            code = add_limit(baseline, guarding_metrics[i], guarding_risk, budgets, err);
    }
    return code < 0 ? code : 0;
}
