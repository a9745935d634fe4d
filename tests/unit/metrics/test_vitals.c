/* Launches, touches, CPU time, memory and heat. Times are milliseconds from the run's start. */
#include <math.h>
#include <stdlib.h>

#include "analysis/frames/touches.h"
#include "analysis/runs/run_meter.h"
#include "base/text.h"
#include "model/budget.h"
#include "unit/metrics/rig.h"

static int64_t at(int64_t time_ms)
{
    return RIG_START_NS + time_ms * NS_PER_MS;
}

/* SHOP for 4 s, with a mark half-way. */
static struct run_meter *begin(struct run_result *result)
{
    struct run_meter *meter = run_meter_new(result, &(struct run_scope){.is_file = false});

    run_meter_take(meter, &(struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = SOURCE_FRAMETIMELINE});
    run_meter_take(meter, &(struct record){.type = RECORD_TICK, .time_ns = at(-1), .tick = {at(-1), 0}});
    run_meter_take(meter, &(struct record){.type = RECORD_MARK, .time_ns = at(0), .mark = {MARK_BEGINS, SHOP}});
    run_meter_take(meter, &(struct record){.type = RECORD_MARK, .time_ns = at(2000), .mark = {MARK_STEPS, "pay"}});
    run_meter_take(meter, &(struct record){.type = RECORD_MARK, .time_ns = at(4000), .mark = {MARK_ENDS, ""}});
    return meter;
}

static void end(struct run_meter *meter)
{
    run_meter_take(meter, &(struct record){.type = RECORD_TICK, .time_ns = at(5000), .tick = {at(4500), 0}});
    run_meter_finish(meter);
    run_meter_free(meter);
}

static void send(struct run_meter *meter, const char *app, enum vital_kind kind, int64_t from_ms, int64_t to_ms,
                 int64_t amount)
{
    struct record record = {
        .type = RECORD_VITAL, .time_ns = at(to_ms), .vital = {kind, LAUNCH_COLD, 7, at(from_ms), amount, "", "x"}};

    text_copy(record.vital.app, sizeof record.vital.app, app);
    run_meter_take(meter, &record);
}

static enum run_verdict verdict_of(struct run_result *result, const char *budget)
{
    struct budgets budgets = {.min_frames = 100};
    struct error err;

    assert_int_equal(budgets_add(&budgets, budget, &err), 0);
    budgets_judge(&budgets, result);
    return result->verdict;
}

static void cpu_time_is_shared_among_the_spans_that_it_reaches_into(void **state)
{
    struct run_result *result = run_result_new();
    struct run_meter *meter = begin(result);

    (void)state;
    send(meter, SHOP, VITAL_CPU, -1000, 1000, 1000 * NS_PER_MS);
    send(meter, SHOP, VITAL_CPU, 1000, 3000, 4000 * NS_PER_MS);
    send(meter, SHOP, VITAL_CPU, 1000, 3000, 200 * NS_PER_MS);
    send(meter, GAME, VITAL_CPU, 1000, 3000, 9000 * NS_PER_MS);
    send(meter, SHOP, VITAL_THREAD, 3000, 5000, 600 * NS_PER_MS);
    send(meter, SHOP, VITAL_CPU, 3000, 5000, 600 * NS_PER_MS);
    end(meter);
    assert_float_equal(result->whole.metrics[METRIC_CPU_TIME].high, 5000, 0);
    assert_float_equal(result->whole.metrics[METRIC_CPU_PERCENT].value, 125, 0);
    assert_float_equal(result->steps[0].metrics[METRIC_CPU_TIME].value, 2600, 0);
    assert_float_equal(result->steps[1].metrics[METRIC_CPU_TIME].value, 2400, 0);
    assert_true(result->thread_count == 1 && result->threads[0].cpu_ns == 300 * NS_PER_MS);
    assert_int_equal(verdict_of(result, "cpu_time<5.1s"), RUN_PASS);
    free(result);
}

static void time_without_readings_is_no_idle_time(void **state)
{
    struct run_result *result = run_result_new();
    struct run_meter *meter = begin(result);

    (void)state;
    send(meter, SHOP, VITAL_CPU, 0, 2500, 2500 * NS_PER_MS);
    end(meter);
    assert_int_equal(verdict_of(result, "cpu_time<3s"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_of(result, "cpu_time<2s"), RUN_FAIL);
    assert_true(isnan(result->steps[1].metrics[METRIC_CPU_PERCENT].value));
    for (enum metric metric = METRIC_LAUNCH_TIME; metric <= METRIC_THERMAL_STATUS_MAX; metric++) {
        char budget[RUN_NAME_MAX];

        text_format(budget, sizeof budget, "%s<99999", metric_kinds[metric].name);
        assert_int_equal(verdict_of(result, budget),
                         metric == METRIC_CPU_TIME || metric == METRIC_CPU_PERCENT ? RUN_PASS : RUN_INCONCLUSIVE);
    }
    free(result);
}

static void a_launch_belongs_where_it_began_and_memory_where_it_was_read(void **state)
{
    struct run_result *result = run_result_new();
    struct run_meter *meter = begin(result);
    const struct record heat = gauge_record(at(2500), GAUGE_BATTERY_CELSIUS, 36.5);

    (void)state;
    send(meter, SHOP, VITAL_LAUNCH, -2000, 100, 2100 * NS_PER_MS);
    send(meter, SHOP, VITAL_MEMORY, 0, 500, 100 * (int64_t)MIB);
    send(meter, SHOP, VITAL_MEMORY, 0, 1500, 300 * (int64_t)MIB);
    send(meter, SHOP, VITAL_LAUNCH, 1800, 2200, 400 * NS_PER_MS);
    send(meter, GAME, VITAL_LAUNCH, 2000, 3000, 1000 * NS_PER_MS);
    send(meter, SHOP, VITAL_MEMORY, 0, 3500, 130 * (int64_t)MIB);
    send(meter, SHOP, VITAL_FULLY_DRAWN, 1800, 4000, 2200 * NS_PER_MS);
    send(meter, SHOP, VITAL_MEMORY, 0, 4500, 900 * (int64_t)MIB);
    run_meter_take(meter, &heat);
    end(meter);
    assert_true(result->launch_count == 1 && result->launches[0].fully_drawn_ns == 2200 * NS_PER_MS);
    assert_float_equal(result->steps[0].metrics[METRIC_LAUNCH_TIME].value, 400, 0);
    assert_true(isnan(result->steps[1].metrics[METRIC_LAUNCH_TIME].value));
    assert_float_equal(result->whole.metrics[METRIC_MEMORY_GROWTH].value, 30, 0);
    assert_true(isnan(result->steps[1].metrics[METRIC_MEMORY_GROWTH].value));
    assert_int_equal(verdict_of(result, "launch_time<500ms"), RUN_PASS);
    assert_int_equal(verdict_of(result, "memory_max<=300MiB"), RUN_PASS);
    assert_int_equal(verdict_of(result, "memory_max<=300MB"), RUN_FAIL);
    assert_int_equal(verdict_of(result, "temperature_max<36C"), RUN_FAIL);
    free(result);
}

static void a_launch_that_seems_to_begin_just_before_a_mark_follows_it(void **state)
{
    struct run_result *result = run_result_new();
    struct run_meter *meter = begin(result);

    (void)state;
    send(meter, SHOP, VITAL_LAUNCH, -20, 680, 700 * NS_PER_MS);
    send(meter, SHOP, VITAL_LAUNCH, 1980, 2280, 300 * NS_PER_MS);
    end(meter);
    assert_float_equal(result->steps[0].metrics[METRIC_LAUNCH_TIME].value, 700, 0);
    assert_float_equal(result->steps[1].metrics[METRIC_LAUNCH_TIME].value, 300, 0);
    free(result);
}

static void touch(struct touches *touches, int64_t touched_ms, int64_t delivered_ms)
{
    touches_take(
        touches,
        &(struct event){.type = EVENT_TOUCH, .tid = 7, .time_ns = at(delivered_ms), .touched_ns = at(touched_ms)});
}

static int64_t answer(struct touches *touches, int64_t start_ms, bool drew)
{
    return touches_answer(touches, &(struct thread_frame){.tid = 7, .start_ns = at(start_ms)}, drew);
}

static void a_touch_is_answered_by_the_next_frame_that_draws(void **state)
{
    struct touches touches = {0};

    (void)state;
    touch(&touches, 0, 300); /* It waited for a busy thread, and a move follows at once. */
    touch(&touches, 305, 311);
    assert_int_equal(answer(&touches, 310, true), at(0));
    assert_int_equal(answer(&touches, 326, true), UNKNOWN);

    touch(&touches, 330, 332); /* The lift, and much later a scroll bar's fade. */
    assert_int_equal(answer(&touches, 750, true), UNKNOWN);

    touch(&touches, 2000, 2002); /* A tap, which a script thread takes its time over. */
    touch(&touches, 2080, 2082);
    assert_int_equal(answer(&touches, 2090, false), UNKNOWN);
    assert_int_equal(answer(&touches, 2600, true), at(2080));

    touch(&touches, 4000, 4002); /* Moves that are too small to scroll. */
    touch(&touches, 4010, 4017);
    assert_int_equal(answer(&touches, 4016, false), UNKNOWN);
    touch(&touches, 4026, 4033);
    assert_int_equal(answer(&touches, 4032, true), at(4026));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_time_is_shared_among_the_spans_that_it_reaches_into),
        cmocka_unit_test(time_without_readings_is_no_idle_time),
        cmocka_unit_test(a_launch_belongs_where_it_began_and_memory_where_it_was_read),
        cmocka_unit_test(a_launch_that_seems_to_begin_just_before_a_mark_follows_it),
        cmocka_unit_test(a_touch_is_answered_by_the_next_frame_that_draws),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
