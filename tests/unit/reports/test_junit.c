#include <stdlib.h>

#include "base/text.h"
#include "model/budget.h"
#include "output/result_forms.h"
#include "unit/support/unit.h"

enum { STEP_S = 100 };

/* Steps of 100 s and 1000 frames, of which each misses one more than the step before. */
static struct run_result *run_of(const char *const *names, size_t count)
{
    struct run_result *result = run_result_new();

    text_copy(result->app, sizeof result->app, "a.shop");
    text_copy(result->device, sizeof result->device, "R58M");
    result->whole.start_ns = 0;
    result->whole.frames =
        (struct frame_counts){.abilities = KNOWS_FRAMES | KNOWS_MISSED, .drawn = 1000, .judged = 1000};
    result->whole.metrics[METRIC_MISSED_PERCENT] = figure_exactly(2);
    for (size_t i = 0; i < count; i++) {
        struct run_span *step = &result->steps[result->step_count++];

        *step = result->whole;
        text_copy(step->name, sizeof step->name, names[i]);
        step->start_ns = step->offset_ns = (int64_t)i * STEP_S * NS_PER_S;
        step->duration_ns = STEP_S * NS_PER_S;
        step->frames.missed = step->frames.causes[CAUSE_IO] = i;
        step->frames.lost_ns[CAUSE_IO] = (int64_t)i * NS_PER_S;
        step->metrics[METRIC_TIME_LOST] = figure_exactly(1000 * (double)i);
        step->metrics[METRIC_MISSED] = figure_exactly((double)i);
    }
    return result;
}

static void add_frame(struct run_result *result, int64_t time_ms, int64_t late_ms)
{
    struct late_frame frame = late_frame_of_wait(time_ms * NS_PER_MS, late_ms * NS_PER_MS);

    frame.token = time_ms;
    frame.cause = (struct explanation){
        .cause = CAUSE_IO, .thread = CAUSE_THREAD_UI, .evidence_ns = frame.duration_ns, .culprit = "layout"};
    run_result_add_late_frame(result, &frame);
}

static char *junit_of(struct run_result *result, const char *budget)
{
    struct budgets budgets = {.min_frames = 1};
    struct error err;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    assert_int_equal(budgets_add(&budgets, budget, &err), 0);
    budgets_judge(&budgets, result);
    run_result_write_junit(result, out);
    fclose(out);
    free(result);
    return text;
}

static const char *const NAMES[] = {RUN_FIRST_STEP, "scroll", "pay", "scroll"};

static void a_failure_names_its_step_cause_and_worst_frame(void **state)
{
    struct run_result *result = run_of(NAMES, 4);

    (void)state;
    add_frame(result, 250000, 900);
    add_frame(result, 350000, 80);
    char *text = junit_of(result, "missed_percent<1");
    assert_contains(text, "tests=\"6\" failures=\"1\" errors=\"0\"");
    assert_contains(text, "missed_percent&#60;1; worst in step &#34;scroll&#34;: 3.00 s lost in 3 of 1000 frames, "
                          "chiefly to io; worst frame 350000 at ");
    assert_contains(text, "took 80.0 ms: main thread waited 80.0 ms for storage in layout");
    assert_contains(text, "classname=\"a.shop\" name=\"step pay\" time=\"100.000\"");
    free(text);
}

static void each_step_answers_to_its_own_budgets(void **state)
{
    char *text = junit_of(run_of(NAMES, 4), "scroll:missed<2");

    (void)state;
    assert_contains(text, "tests=\"6\" failures=\"2\"");
    assert_contains(text, "name=\"step scroll\" time=\"100.000\">\n      <system-out>");
    assert_contains(text, "name=\"step scroll #2\" time=\"100.000\">\n      <failure");
    free(text);
}

static void a_screen_is_not_blamed_for_its_namesake_in_another_app(void **state)
{
    struct run_result *result = run_of(NAMES, 4);
    struct late_frame frames[] = {{.token = 1, .badness_ns = 9, .app = "a.news", .layer = "a.news/a.news.Main#1"},
                                  {.token = 2, .badness_ns = 5, .app = "a.shop", .layer = "a.shop/a.shop.Main#2"}};

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        result->screens[result->screen_count++] = result->steps[3];
        text_copy(result->screens[i].name, RUN_NAME_MAX, i == 0 ? "Main" : "a.news/Main");
        run_result_add_late_frame(result, &frames[i]);
    }
    char *text = junit_of(result, "screen:Main:missed<1");
    assert_contains(text, "worst frame 2 ");
    free(text);
}

static void no_step_passes_in_a_run_with_a_doubt(void **state)
{
    struct run_result *result = run_of(NAMES, 4);

    (void)state;
    run_result_doubt(result, "gap", "frames may be missing");
    char *text = junit_of(result, "missed_percent<9");
    assert_null(strstr(text, "system-out"));
    free(text);
}

static void too_many_late_frames_leave_the_worst_of_each_stretch_and_step(void **state)
{
    uint64_t seed = 3;
    struct run_result *result = run_of(NAMES, 4);

    (void)state;
    for (int64_t time_ms = 0; time_ms < 400000; time_ms += 50)
        add_frame(result, time_ms,
                  time_ms == 199950   ? 60
                  : time_ms >= 200000 ? 500
                                      : 20 + (int64_t)random_below(&seed, 30));
    assert_in_range(result->late.count, RUN_LATE_MAX / 3, RUN_LATE_MAX);
    for (size_t i = 1; i < result->late.count; i++)
        assert_in_range(result->late.list[i].time_ns - result->late.list[i - 1].time_ns, 1, 2 * result->late.cell_ns);
    char *text = junit_of(result, "scroll:missed<1");
    assert_contains(text, "worst frame 199950 ");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_names_its_step_cause_and_worst_frame),
        cmocka_unit_test(each_step_answers_to_its_own_budgets),
        cmocka_unit_test(a_screen_is_not_blamed_for_its_namesake_in_another_app),
        cmocka_unit_test(no_step_passes_in_a_run_with_a_doubt),
        cmocka_unit_test(too_many_late_frames_leave_the_worst_of_each_stretch_and_step),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
