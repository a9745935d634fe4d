#include <stdlib.h>
#include <string.h>

#include "model/comparison.h"
#include "output/page/chart.h"
#include "output/result_forms.h"
#include "unit/support/unit.h"

static void only_the_markup_is_markup(void **state)
{
    char text[128] = "";
    FILE *out = fmemopen(text, sizeof text, "w");

    (void)state;
    html(out, "<b title=\"%s\">%s 5%%</b>", "\"'", "<&>%s");
    fclose(out);
    assert_string_equal(text, "<b title=\"&#34;&#39;\">&#60;&#38;&#62;%s 5%</b>");
}

static void labels_read_as_people_write(void **state)
{
    (void)state;
    assert_string_equal(label_count(1234567).text, "1,234,567");
    assert_string_equal(label_count(999).text, "999");
    assert_string_equal(label_number(16.666, " ms").text, "16.7 ms");
    assert_string_equal(label_offset(2500 * NS_PER_MS, 500 * NS_PER_MS, 5 * NS_PER_S).text, "2.5 s");
    assert_string_equal(label_offset(3725 * NS_PER_S, NS_PER_S, 9000 * NS_PER_S).text, "1:02:05");
}

static void scales_end_on_round_values(void **state)
{
    const struct scale rates = scale_linear(0, 59, 7);
    const struct scale times = scale_logarithmic(8.3, 120);

    (void)state;
    assert_true(rates.low == 0 && rates.high == 60 && rates.step == 10);
    assert_true(times.low == 3 && times.high == 300);
    assert_true(scale_share(&times, 0) == 0 && scale_share(&times, 30) > 0.499 && scale_share(&times, 30) < 0.501);
}

/* The ends of what a saved result can hold, as often as ordinary values. */
static int64_t any_time(uint64_t *seed)
{
    static const int64_t times[] = {UNKNOWN, -TIME_MAX_NS, -1, 0, 1, NS_PER_S, 50 * NS_PER_S, TIME_MAX_NS};

    return times[random_below(seed, ARRAY_LENGTH(times))];
}

static double any_value(uint64_t *seed)
{
    static const double values[] = {-1e300, -1, 0, 1e-300, 16.7, 1e9, 1e300};

    return values[random_below(seed, ARRAY_LENGTH(values))];
}

static void fill_series(uint64_t *seed, struct run_series *series)
{
    series->slot_ns = random_below(seed, 2) ? 1 : 2 * (TIME_MAX_NS / RUN_SLOTS_MAX);
    series->count = random_below(seed, RUN_SLOTS_MAX + 1);
    for (size_t i = random_below(seed, 4); i > 0 && series->count > 0; i--)
        series->slots[random_below(seed, series->count)] = run_slot_of(any_value(seed));
}

static struct run_result *any_result(uint64_t *seed)
{
    struct run_result *result = run_result_new();

    result->whole.duration_ns = any_time(seed);
    result->start_wall_ns = any_time(seed);
    result->whole.fps_seconds = 100;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        result->whole.metrics[metric] = figure_exactly(any_value(seed));
    result->gap_count = result->step_count = result->worst_count = result->cause_count = 1;
    result->gaps[0] = (struct run_gap){any_time(seed), any_time(seed), "gap"};
    run_span_init(&result->steps[0]);
    result->steps[0].offset_ns = any_time(seed);
    result->worst[0] = (struct late_frame){.time_ns = any_time(seed), .duration_ns = any_time(seed)};
    run_result_add_late_frame(result, &(struct late_frame){.time_ns = any_time(seed), .duration_ns = any_time(seed)});
    result->steps[0].duration_ns = any_time(seed);
    result->budgets[result->budget_count++] = (struct budget){.scope = (enum budget_scope)random_below(seed, 2),
                                                              .pattern = "*",
                                                              .metric = (enum metric)random_below(seed, METRIC_COUNT),
                                                              .limit = any_value(seed)};
    histogram_add(&result->distribution, max_i64(0, any_time(seed)));
    fill_series(seed, &result->fps);
    fill_series(seed, &result->frame_times);
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
        fill_series(seed, &result->gauges[gauge]);
    return result;
}

static void absurd_results_still_give_a_page(void **state)
{
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 300; round++) {
        struct run_result *result = any_result(&seed);
        char *page = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&page, &size);

        run_page_write(result, out);
        fclose(out);
        assert_contains(page, "</html>");
        assert_true(size < 64 * KIB && !strstr(page, "nan") && !strstr(page, "inf"));
        free(page);
        free(result);
    }
}

static void absurd_results_still_give_a_reason(void **state)
{
    uint64_t seed = 8;

    (void)state;
    for (int round = 0; round < 20; round++) {
        struct comparison *comparison = calloc(1, sizeof *comparison);

        for (unsigned run = 0; run < SIDE_COUNT * SIDE_RUNS_MIN; run++) {
            struct run_result *result = any_result(&seed);

            comparison_add(comparison, run % SIDE_COUNT, "run", result);
            free(result);
        }
        comparison_judge(comparison);
        assert_true(comparison->reason_count > 0 && !strstr(comparison->reasons[0].text, "nan"));
        free(comparison);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_markup_is_markup),          cmocka_unit_test(labels_read_as_people_write),
        cmocka_unit_test(scales_end_on_round_values),         cmocka_unit_test(absurd_results_still_give_a_page),
        cmocka_unit_test(absurd_results_still_give_a_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
