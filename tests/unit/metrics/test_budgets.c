/* Budgets, and a result's way through JSON. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "model/budget.h"
#include "output/result_files.h"
#include "unit/support/unit.h"

static void reads_budgets_as_people_write_them(void **state)
{
    static const struct {
        const char *text;
        enum budget_relation relation;
        double limit;
    } good[] = {
        {"missed_percent<1", BUDGET_BELOW, 1},      {" missed_percent <= 1.5 % ", BUDGET_AT_MOST, 1.5},
        {"frame_time_p99<33ms", BUDGET_BELOW, 33},  {"frame_time_max<0.25s", BUDGET_BELOW, 250},
        {"overrun_p50<-500us", BUDGET_BELOW, -0.5}, {"fps_average>=58fps", BUDGET_AT_LEAST, 58},
        {"frames>100", BUDGET_ABOVE, 100},
    };
    static const char *const bad[][2] = {
        {"mised_percent<1", "the nearest is missed_percent"},
        {"p99<33ms", "the nearest is frame_time_p99"},
        {"average_fps>58", "the nearest is fps_average"},
        {"missed_percent", "in quotes"},
        {"missed_percent=1", "followed by <"},
        {"missed_percent<", "takes a percentage"},
        {"missed_percent<1ms", "takes a percentage"},
        {"missed_percent<1,5", "takes a percentage"},
        {"missed_percent<nan", "takes a percentage"},
        {"missed<0x10", "takes a number"},
        {"frame_time_p99<33fps", "takes a time"},
        {"missed<1 && jank<1", "takes a number"},
        {"", "no metric"},
        {" :jank<1", "before the colon"},
        {"screen::jank<1", "before the colon"},
        {"scroll:jnak<1", "the nearest is jank"},
    };
    struct budget budget;
    struct error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        assert_int_equal(budget_parse(good[i].text, &budget, &err), 0);
        assert_true(budget.relation == good[i].relation && budget.limit == good[i].limit);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        assert_true(budget_parse(bad[i][0], &budget, &err) < 0);
        assert_contains(err.message, bad[i][1]);
    }
}

static struct run_result *sample(void)
{
    struct run_result *result = run_result_new();
    struct error err;

    result->whole.frames = (struct frame_counts){
        .abilities = KNOWS_FRAMES | KNOWS_MISSED, .total = 10001, .drawn = 10001, .judged = 10001, .missed = 100};
    result->whole.frames.causes[CAUSE_GC] = 100;
    result->whole.metrics[METRIC_MISSED_PERCENT] = figure_exactly(100.0 * 100 / 10001);
    result->whole.metrics[METRIC_FRAME_TIME_P99] = (struct figure){32.95, 32.9, 33.1};
    result->steps[result->step_count++] = result->whole;
    result->worst[result->worst_count++] =
        (struct late_frame){.token = 7,
                            .tag = TAG_SELF_JANK,
                            .cause = {CAUSE_GC, CAUSE_THREAD_UI, 5 * NS_PER_MS, .culprit = "a\"b\\"},
                            .layer = "層"};
    result->causes[result->cause_count++] =
        (struct cause_evidence){100, 7 * NS_PER_MS, result->worst[0].cause, 5 * NS_PER_MS};
    result->incidents[result->incident_count++] =
        (struct run_incident){INCIDENT_ENDED, 44, 1, UNKNOWN, 2, "app", "why"};
    result->incidents[result->incident_count++] = (struct run_incident){INCIDENT_FREEZE, 44, 3, 4, UNKNOWN, "app", ""};
    result->gaps[result->gap_count++] = (struct run_gap){1, 2, "poll_gaps"};
    run_result_set_condition(result, "source", "slices")->changed = true;
    assert_int_equal(run_label_add_tag(&result->label, "build", "😀", &err), 0);
    losses_add(&result->losses, LOSS_NAMES_CUT, 3);
    histogram_add(&result->distribution, 17 * NS_PER_MS);
    run_series_add(&result->frame_times, 60 * NS_PER_S, run_slot_of(16.5));
    run_series_add(&result->gauges[gauge_index(GAUGE_SKIN_CELSIUS)], 0, run_slot_of(31));
    return result;
}

static enum run_verdict verdict_on(struct run_result *result, const char *first, const char *second)
{
    struct budgets budgets = {.min_frames = BUDGET_MIN_FRAMES};
    struct error err;

    assert_int_equal(budgets_add(&budgets, first, &err), 0);
    assert_int_equal(budgets_add(&budgets, second, &err), 0);
    budgets_judge(&budgets, result);
    return result->verdict;
}

static void only_what_is_certain_passes_or_fails(void **state)
{
    struct run_result *result = sample();

    (void)state;
    assert_int_equal(verdict_on(result, "missed_percent<1", "frame_time_p99<33.2ms"), RUN_PASS);
    assert_int_equal(verdict_on(result, "missed_percent<1", "frame_time_p99<33ms"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(result, "missed_percent<1", "frame_time_p99<32.92ms"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(result, "missed_percent<1", "frame_time_p99<32.9ms"), RUN_FAIL);
    assert_int_equal(verdict_on(result, "jank<1", "missed_percent<0.5"), RUN_FAIL);
    assert_int_equal(verdict_on(result, "jank<1", "missed_percent<1"), RUN_INCONCLUSIVE);
    result->whole.frames.drawn = BUDGET_MIN_FRAMES - 1;
    assert_int_equal(verdict_on(result, "missed_percent<1", "missed_percent<2"), RUN_INCONCLUSIVE);
    free(result);
}

static void add_span(struct run_span *spans, size_t *count, const char *name, uint64_t drawn, double missed_percent)
{
    struct run_span *span = &spans[(*count)++];

    run_span_init(span);
    text_copy(span->name, sizeof span->name, name);
    span->frames = (struct frame_counts){.abilities = KNOWS_FRAMES | KNOWS_MISSED, .drawn = drawn, .judged = drawn};
    span->metrics[METRIC_MISSED_PERCENT] = figure_exactly(missed_percent);
}

static void each_step_that_matches_must_keep_its_budget(void **state)
{
    static const struct {
        const char *budget;
        enum run_verdict verdict;
        const char *reason;
    } cases[] = {
        {"scroll up:missed_percent<1", RUN_PASS, "step \"scroll up\", missed_percent is 0.50%"},
        {"scroll*:missed_percent<1", RUN_FAIL, "step \"scroll down\", missed_percent is 4.00%"},
        {"scroll*:missed_percent<5", RUN_PASS, "scroll down"},
        {"scroll*:missed_percent>1", RUN_FAIL, "scroll up"},
        {"scrol up:missed_percent<1", RUN_INCONCLUSIVE, "no step \"scrol up\" ran; the nearest is scroll up"},
        {"*:missed_percent<5", RUN_INCONCLUSIVE, "step \"a: [b<c]\", too few frames"},
        {"*:missed_percent<3", RUN_FAIL, "scroll down"},
        {"a: [b<c] : missed_percent<1", RUN_INCONCLUSIVE, "too few frames"},
        {"(start):missed_percent<5", RUN_FAIL, "is 50.00%"},
        {"screen:*Cart*:missed_percent<1", RUN_FAIL, "screen \"CartActivity\""},
        {"CartActivity:missed_percent<5", RUN_INCONCLUSIVE, "no step"},
        {"screen:scroll*:missed_percent<5", RUN_INCONCLUSIVE, "no screen"},
    };
    struct run_result *result = sample();

    (void)state;
    result->step_count = 0;
    add_span(result->steps, &result->step_count, RUN_FIRST_STEP, 100, 50);
    add_span(result->steps, &result->step_count, "scroll up", 200, 0.5);
    add_span(result->steps, &result->step_count, "scroll down", 100, 4);
    add_span(result->steps, &result->step_count, "a: [b<c]", 10, 0);
    add_span(result->steps, &result->step_count, "scroll down", 100, 2);
    add_span(result->screens, &result->screen_count, "CartActivity", 100, 2);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_int_equal(verdict_on(result, cases[i].budget, "missed_percent<1"), cases[i].verdict);
        assert_contains(result->budgets[0].reason, cases[i].reason);
    }
    losses_add(&result->losses, LOSS_SCREENS_NOT_LISTED, 1);
    assert_int_equal(verdict_on(result, "screen:*:missed_percent<5", "missed_percent<1"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(result, "screen:CartActivity:missed_percent<5", "missed_percent<1"), RUN_PASS);
    free(result);
}

static int read_list(struct bytes content, struct budgets *budgets, struct error *err)
{
    const int fd = memfd_create("budgets", 0);
    char path[64];

    assert_int_equal(write(fd, content.data, content.size), content.size);
    text_format(path, sizeof path, "/proc/self/fd/%d", fd);
    budgets->count = 0;
    const int code = take_budgets_option(budgets, path, err);
    close(fd);
    return code;
}

static void reads_a_list_as_people_save_it(void **state)
{
    static const char list[] =
        "\xef\xbb\xbf# Ours\r\n\r\n  jank < 1  # so far\r\n'[ab]*:frames>1'\r\n\"item #2:jank<2\"";
    static struct budgets budgets;
    uint8_t damaged[sizeof list];
    uint64_t seed = 5;
    struct error err;

    (void)state;
    assert_int_equal(read_list(bytes_of_text(list), &budgets, &err), 0);
    assert_int_equal(budgets.count, 3);
    assert_string_equal(budgets.list[0].text, "jank < 1");
    assert_string_equal(budgets.list[1].pattern, "[ab]*");
    assert_string_equal(budgets.list[2].pattern, "item #2");
    assert_true(read_list(bytes_of_text("# None yet\n"), &budgets, &err) < 0);
    assert_contains(err.message, "holds no budget");
    assert_true(read_list(bytes_of_text("jank<1\n\njank=1\n"), &budgets, &err) < 0);
    assert_contains(err.message, "line 3");
    for (int round = 0; round < 300; round++) {
        memcpy(damaged, list, sizeof list);
        random_damage(&seed, damaged, sizeof list - 1);
        assert_true(read_list(bytes_of(damaged, sizeof list - 1), &budgets, &err) < 0 || budgets.count > 0);
    }
}

static char *written(void (*write)(const struct run_result *, FILE *), const struct run_result *result)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    write(result, out);
    fclose(out);
    return text;
}

static void a_result_comes_back_whole_and_survives_damage(void **state)
{
    struct run_result *result = sample();
    struct run_result *copy = run_result_new();
    struct error err;
    uint64_t seed = 3;

    (void)state;
    run_result_doubt(result, "gap", "a gap");
    add_span(result->screens, &result->screen_count, "CartActivity", 100, 2);
    result->repeats = (struct run_repeats){2, 1, 0.5, {{"a", {1, NAN}}, {"b", {2.5}}}};
    verdict_on(result, "screen:*:missed_percent<1", "frame_time_p99<33ms");
    char *json = written(run_result_write_json, result);
    const size_t size = strlen(json);
    assert_int_equal(run_result_read_json(copy, bytes_of_text(json), &err), 0);
    char *again = written(run_result_write_json, copy);
    assert_string_equal(again, json);
    assert_true(copy->whole.metrics[METRIC_MISSED_PERCENT].high < 1); /* 0.9999, which three decimals would make 1. */

    for (int round = 0; round < 300; round++) {
        free(copy);
        copy = run_result_new();
        assert_true(run_result_read_json(copy, bytes_of(json, random_below(&seed, size - 1)), &err) < 0);
        memcpy(again, json, size + 1);
        random_damage(&seed, (uint8_t *)again, size);
        if (run_result_read_json(copy, bytes_of(again, size), &err) == 0)
            free(written(run_result_write_markdown, copy));
    }
    assert_true(run_result_read_json(copy, bytes_of_text("{\"format\":\"jankd-run\",\"format_version\":2}"), &err) < 0);
    assert_contains(err.message, "format version 2");
    free(json);
    free(again);
    free(copy);
    free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_budgets_as_people_write_them),
        cmocka_unit_test(only_what_is_certain_passes_or_fails),
        cmocka_unit_test(each_step_that_matches_must_keep_its_budget),
        cmocka_unit_test(reads_a_list_as_people_save_it),
        cmocka_unit_test(a_result_comes_back_whole_and_survives_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
