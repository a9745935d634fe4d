/* Several runs as one result. */
#include "base/text.h"
#include "model/budget.h"
#include "model/repeats.h"
#include "unit/support/unit.h"

static struct run_result runs[RUN_REPEATS_MAX];
static struct run_result combined;

static void set_span(struct run_span *span, const char *name, uint64_t frames, double missed_percent)
{
    run_span_init(span);
    text_copy(span->name, sizeof span->name, name);
    span->frames = (struct frame_counts){.abilities = KNOWS_FRAMES | KNOWS_MISSED, .drawn = frames, .judged = frames};
    span->metrics[METRIC_MISSED_PERCENT] = figure_exactly(missed_percent);
}

static void make_runs(const double *percents, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        run_result_init(&runs[i]);
        set_span(&runs[i].whole, "", 1000, percents[i]);
        set_span(&runs[i].steps[runs[i].step_count++], "scroll", 100, 2 * percents[i]);
    }
}

static enum run_verdict verdict_of(size_t count, const char *budget)
{
    static struct budgets budgets;
    struct error err;

    budgets = (struct budgets){.min_frames = BUDGET_MIN_FRAMES};
    assert_int_equal(budgets_add(&budgets, budget, &err), 0);
    repeats_combine(runs, count, BUDGET_MIN_FRAMES, &combined);
    budgets_judge(&budgets, &combined);
    return combined.verdict;
}

/* For ten values the sign test takes the second and the ninth, with a confidence of 1 - 2 * 11 / 1024. */
static void a_budget_is_judged_by_the_interval_of_the_median(void **state)
{
    static const double percents[] = {5, 90, 3, 1, 7, 2, 9, 4, 8, 6};
    const struct figure *figure = &combined.whole.metrics[METRIC_MISSED_PERCENT];

    (void)state;
    make_runs(percents, 10);
    assert_int_equal(verdict_of(10, "missed_percent<10"), RUN_PASS);
    assert_true(figure->value == 5.5 && figure->low == 2 && figure->high == 9);
    assert_true(combined.repeats.confidence == 1 - 22.0 / 1024 && combined.repeats.shown == 9);
    assert_true(combined.repeats.list[1].values[METRIC_MISSED_PERCENT] == 90);
    assert_int_equal(verdict_of(10, "missed_percent<6"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_of(10, "missed_percent<2"), RUN_FAIL);
    assert_int_equal(verdict_of(10, "scroll:missed_percent<4"), RUN_FAIL);
    assert_int_equal(verdict_of(3, "missed_percent<10"), RUN_INCONCLUSIVE);
    assert_true(figure->value == 5 && figure->low == 3 && figure->high == 90 && combined.repeats.confidence == 0.75);
}

static void what_one_run_lacks_never_passes(void **state)
{
    static const double percents[] = {1, 2, 3};

    (void)state;
    make_runs(percents, 3);
    assert_int_equal(verdict_of(3, "*:missed_percent<50"), RUN_PASS);
    runs[0].steps[0].frames.drawn = runs[0].steps[0].frames.judged = 10;
    assert_int_equal(verdict_of(3, "*:missed_percent<50"), RUN_INCONCLUSIVE);
    make_runs(percents, 3);
    runs[0].step_count = 0;
    assert_int_equal(verdict_of(3, "*:missed_percent<50"), RUN_INCONCLUSIVE);
    make_runs(percents, 3);
    set_span(&runs[2].steps[runs[2].step_count++], "retry", 100, 99);
    assert_int_equal(verdict_of(3, "*:missed_percent<50"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_of(3, "missed_percent<50"), RUN_PASS);
    run_result_doubt(&runs[2], "gap", "a gap");
    assert_int_equal(verdict_of(3, "missed_percent<50"), RUN_INCONCLUSIVE);
    assert_string_equal(combined.reason, "in run 3, a gap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_judged_by_the_interval_of_the_median),
        cmocka_unit_test(what_one_run_lacks_never_passes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
