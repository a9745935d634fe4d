/* Runs on constructed records, whose truth is known. */
#include <math.h>
#include <stdlib.h>

#include "analysis/runs/live_run.h"
#include "base/text.h"
#include "model/budget.h"
#include "model/readings.h"
#include "unit/metrics/rig.h"

#define MS NS_PER_MS
#define APP "com.example.shop"
#define BOOT_NS (500 * NS_PER_S) /* The phone's clock when the host's reads 0. */

struct bench {
    struct run_result *result;
    struct live_run *run;
    int64_t clock_ns; /* The phone's, at host time 0. */
    int64_t host_ms;
    int32_t pid;
    enum frame_source source;
};

static void take(struct bench *bench, const struct record *record)
{
    live_run_take(bench->run, record, (struct host_time){bench->host_ms * MS, bench->host_ms * MS, true});
}

static void show(struct bench *bench, const char *app, int64_t at_ms, int64_t late_ms)
{
    struct record record = {.type = RECORD_FRAME, .time_ns = bench->clock_ns + at_ms * MS};
    struct frame *frame = &record.frame;

    frame_init(frame, FRAME_SURFACE, bench->source);
    frame->drawn = true;
    frame->pid = bench->pid;
    frame->token = at_ms;
    frame->present_ns = record.time_ns;
    if (bench->source == SOURCE_FRAMETIMELINE) {
        frame->verdict = late_ms > 0 ? VERDICT_MISSED : VERDICT_ON_TIME;
        frame->jank_type = late_ms > 0 ? JANK_APP_DEADLINE : JANK_NONE;
        frame->cause.cause = late_ms > 0 ? CAUSE_BINDER : CAUSE_NONE;
        frame->end_ns = record.time_ns;
        frame->deadline_ns = record.time_ns - late_ms * MS;
        frame->start_ns = frame->deadline_ns - 10 * MS;
    }
    text_copy(frame->app, sizeof frame->app, app);
    take(bench, &record);
}

static void tick(struct bench *bench, int64_t at_ms, int64_t complete_ms)
{
    bench->host_ms = at_ms;
    take(bench, &(struct record){.type = RECORD_TICK,
                                 .time_ns = bench->clock_ns + at_ms * MS,
                                 .tick = {bench->clock_ns + complete_ms * MS, at_ms * MS}});
}

/* 100 frames a second, which reach the host a second after they are shown, and a tick every 0.5 s. */
static void play_until(struct bench *bench, int64_t until_ms)
{
    while (bench->host_ms < until_ms) {
        for (int64_t at_ms = bench->host_ms - 1000;
             at_ms < bench->host_ms - 500 && source_can(bench->source, KNOWS_FRAMES); at_ms += 10)
            show(bench, APP, at_ms, 0);
        tick(bench, bench->host_ms + 500, bench->host_ms - 500);
    }
}

static void fact(struct bench *bench, const char *name, const char *value)
{
    struct record record = {.type = RECORD_FACT, .time_ns = bench->clock_ns + bench->host_ms * MS};

    text_copy(record.fact.name, sizeof record.fact.name, name);
    text_copy(record.fact.value, sizeof record.fact.value, value);
    take(bench, &record);
}

/* A run that has not begun by 2 s. */
static struct bench await_with(enum frame_source source)
{
    struct bench bench = {.result = run_result_new(), .clock_ns = BOOT_NS, .pid = 10, .source = source};

    text_copy(bench.result->app, sizeof bench.result->app, APP);
    bench.run = live_run_new(bench.result);
    take(&bench, &(struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = source});
    fact(&bench, FACT_PROFILE, "light");
    play_until(&bench, 500);
    assert_false(live_run_is_flowing(bench.run));
    play_until(&bench, 2000);
    assert_true(live_run_is_flowing(bench.run));
    return bench;
}

/* A run that begins at 2.105 s. */
static struct bench begin_with(enum frame_source source)
{
    struct bench bench = await_with(source);

    live_run_begin(bench.run, 2105 * MS);
    return bench;
}

static void end(struct bench *bench)
{
    live_run_end(bench->run, (bench->host_ms + 105) * MS);
    play_until(bench, bench->host_ms + 2000);
    assert_true(live_run_is_settled(bench->run));
    live_run_finish(bench->run);
}

static enum run_verdict verdict_on(struct bench *bench, const char *budget)
{
    struct budgets budgets = {.min_frames = BUDGET_MIN_FRAMES};
    struct error err;

    assert_int_equal(budgets_add(&budgets, budget, &err), 0);
    budgets_judge(&budgets, bench->result);
    return bench->result->verdict;
}

static void done(struct bench *bench)
{
    live_run_free(bench->run);
    free(bench->result);
}

static void assert_doubt(struct bench *bench, const char *kind)
{
    assert_string_equal(bench->result->doubts[0].kind, kind);
    assert_int_equal(verdict_on(bench, "missed_percent<50"), RUN_INCONCLUSIVE);
    done(bench);
}

static void covers_exactly_the_frames_between_its_marks(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);
    const struct run_result *result = bench.result;

    (void)state;
    play_until(&bench, 4000);
    assert_true(live_run_mark(bench.run, "scroll", 4205 * MS));
    show(&bench, APP, 4301, 30); /* After the mark, but before the tick that places it. */
    show(&bench, "com.example.other", 4302, 30);
    play_until(&bench, 7000);
    live_run_end(bench.run, 7105 * MS);
    play_until(&bench, 8000);
    assert_false(live_run_is_settled(bench.run)); /* Two ticks have passed, but the watermark is behind. */
    show(&bench, APP, 2104, 90);
    show(&bench, APP ":remote", 2105, 20);
    show(&bench, APP, 7105, 90);
    play_until(&bench, 8500);
    assert_true(live_run_is_settled(bench.run));
    live_run_finish(bench.run);

    assert_int_equal(result->whole.start_ns, BOOT_NS + 2105 * MS);
    assert_int_equal(result->whole.duration_ns, 5 * NS_PER_S);
    assert_int_equal(result->whole.frames.total, 502);
    assert_int_equal(result->whole.fps_seconds, 5);
    assert_int_equal(result->step_count, 2);
    assert_int_equal(result->steps[0].frames.total, 211);
    assert_int_equal(result->steps[1].frames.total, 291);
    assert_int_equal(result->steps[1].frames.missed, 1);
    assert_int_equal(result->steps[1].offset_ns, 2100 * MS);
    assert_int_equal(result->steps[1].fps_seconds, 2);
    assert_int_equal(result->worst_count, 2);
    assert_int_equal(result->worst[0].token, 4301);
    assert_int_equal(result->causes[0].frames, 2);
    assert_int_equal(verdict_on(&bench, "missed<=2"), RUN_PASS);
    assert_int_equal(verdict_on(&bench, "missed<2"), RUN_FAIL);
    done(&bench);
}

static void an_hour_keeps_its_one_spike_and_its_steps(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);
    const struct run_series *series = &bench.result->frame_times;
    size_t spikes = 0;

    (void)state;
    play_until(&bench, 1800000);
    assert_true(live_run_mark(bench.run, "second half", 1800105 * MS));
    for (int64_t at_ms = 1799000; at_ms < 1799500; at_ms += 10) {
        if (at_ms <= 1799100 || at_ms >= 1799400)
            show(&bench, APP, at_ms, at_ms == 1799400 ? 290 : 0);
    }
    tick(&bench, 1800500, 1799500);
    play_until(&bench, 3602000);
    end(&bench);

    for (const struct run_slot *slot = series->slots; slot < series->slots + series->count; slot++)
        spikes += slot->missed == 1 && slot->most == 300 && slot->tag == TAG_SELF_JANK;
    assert_int_equal(spikes, 1);
    assert_in_range(series->count, RUN_SLOTS_MAX / 2, RUN_SLOTS_MAX);
    assert_int_equal(bench.result->whole.frames.total, 360000 - 29);
    assert_int_equal(bench.result->steps[0].fps_seconds, 1798);
    assert_true(bench.result->steps[0].metrics[METRIC_FRAME_TIME_MAX].value == 300);
    assert_true(bench.result->steps[1].metrics[METRIC_FRAME_TIME_MAX].value == 10);
    assert_true(bench.result->steps[1].metrics[METRIC_FPS_AVERAGE].value == 100);
    assert_int_equal(bench.result->doubt_count, 0);
    done(&bench);
}

static void a_reboot_is_a_gap_and_time_goes_on(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

    (void)state;
    play_until(&bench, 5000);
    live_run_break(bench.run, LOSS_RECONNECT);
    bench.clock_ns = 0;
    tick(&bench, 20000, 19000);
    play_until(&bench, 23000);
    end(&bench);
    assert_int_equal(bench.result->whole.duration_ns, 21 * NS_PER_S);
    assert_int_equal(bench.result->gap_count, 1);
    assert_int_equal(bench.result->gaps[0].offset_ns, 1895 * MS);
    assert_int_equal(bench.result->gaps[0].duration_ns, 16 * NS_PER_S);
    assert_int_equal(bench.result->fps.slots[10].count, 0);
    assert_true(bench.result->whole.metrics[METRIC_FPS_AVERAGE].value == 100);
    assert_doubt(&bench, "phone_lost");
}

static void a_run_that_waited_through_a_reboot_is_on_the_new_clock(void **state)
{
    struct bench bench = await_with(SOURCE_FRAMETIMELINE);

    (void)state;
    live_run_break(bench.run, LOSS_RECONNECT);
    bench.clock_ns = 0;
    tick(&bench, 20000, 19000);
    assert_false(live_run_is_flowing(bench.run));
    play_until(&bench, 22000);
    assert_true(live_run_is_flowing(bench.run));
    live_run_begin(bench.run, 22105 * MS);
    play_until(&bench, 25000);
    end(&bench);
    assert_int_equal(bench.result->whole.start_ns, 22105 * MS);
    assert_int_equal(bench.result->whole.end_ns, 25105 * MS);
    assert_int_equal(bench.result->whole.frames.total, 300);
    assert_int_equal(verdict_on(&bench, "missed<1"), RUN_PASS);
    done(&bench);
}

static void what_may_hide_frames_never_passes(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

    (void)state;
    play_until(&bench, 5000);
    take(&bench,
         &(struct record){.type = RECORD_GAP, .time_ns = BOOT_NS + 4000 * MS, .gap = {UNKNOWN, LOSS_POLL_GAPS}});
    show(&bench, APP, 4001, 30);
    end(&bench);
    assert_int_equal(verdict_on(&bench, "missed<1"), RUN_FAIL); /* No missing frame could mend that. */
    assert_doubt(&bench, "gap");

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 5000);
    take(&bench, &(struct record){.type = RECORD_LOSS, .loss = {1, loss_named("a_future_loss"), ""}});
    end(&bench);
    assert_doubt(&bench, "lost_data");

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 5000);
    fact(&bench, FACT_PROFILE, "deep");
    end(&bench);
    assert_doubt(&bench, "profile_changed");

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 5000);
    tick(&bench, 14000, 4000);
    end(&bench);
    assert_string_equal(bench.result->gaps[0].reason, "capture_stalled");
    assert_doubt(&bench, "gap");

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 5000);
    live_run_end(bench.run, 5105 * MS);
    live_run_finish(bench.run);
    assert_doubt(&bench, "incomplete");
}

static void trouble_outside_the_run_is_no_doubt(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

    (void)state;
    take(&bench,
         &(struct record){.type = RECORD_GAP, .time_ns = BOOT_NS + 2000 * MS, .gap = {BOOT_NS, LOSS_POLL_GAPS}});
    play_until(&bench, 5000);
    take(&bench, &(struct record){.type = RECORD_LOSS, .loss = {1, LOSS_KERNEL_BUFFER_OVERRUNS, ""}});
    live_run_end(bench.run, 5105 * MS);
    play_until(&bench, 6500);
    live_run_break(bench.run, LOSS_RECONNECT);
    live_run_finish(bench.run);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_PASS);
    done(&bench);
}

static void follows_its_app_through_deaths(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);
    const struct run_result *result = bench.result;

    (void)state;
    fact(&bench, FACT_FOREGROUND_APP, APP);
    fact(&bench, "app_version", "1.2");
    play_until(&bench, 5000);
    bench.pid = 11;
    play_until(&bench, 7000);
    fact(&bench, FACT_FOREGROUND_APP, "launcher");
    fact(&bench, "app_version", "9");
    fact(&bench, FACT_APP_DIED, "10 " APP);
    fact(&bench, FACT_APP_DIED, "11 " APP);
    fact(&bench, FACT_APP_DIED, "12 com.example.other");
    end(&bench);
    assert_int_equal(result->whole.frames.total, 500);
    assert_int_equal(result->incident_count, 2);
    assert_int_equal(result->incidents[0].pid, 10);
    assert_int_equal(result->incidents[0].restarted_offset_ns, 1895 * MS);
    assert_int_equal(result->incidents[1].restarted_offset_ns, UNKNOWN);
    assert_string_equal(fact_list_find(&result->conditions, "app_version")->value, "1.2");
    done(&bench);
}

static void report_incident(struct bench *bench, enum incident_kind kind, int64_t since_ms, int64_t at_ms)
{
    const struct record record =
        incident_record(kind, 10, is_known(since_ms) ? BOOT_NS + since_ms * MS : UNKNOWN, BOOT_NS + at_ms * MS, "why");

    take(bench, &record);
}

static void a_crash_between_two_looks_counts_if_the_run_lay_between_them(void **state)
{
    static const struct {
        int64_t alive_ms, gone_ms;
        enum run_verdict verdict;
    } cases[] = {{1000, 2000, RUN_PASS}, {2000, 3000, RUN_FAIL}, {5000, 6000, RUN_FAIL}, {5200, 6000, RUN_PASS}};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

        play_until(&bench, 5000);
        live_run_end(bench.run, 5105 * MS);
        play_until(&bench, 6000);
        report_incident(&bench, INCIDENT_CRASH, cases[i].alive_ms, cases[i].gone_ms);
        play_until(&bench, 7000);
        live_run_finish(bench.run);
        assert_int_equal(verdict_on(&bench, "missed<1"), cases[i].verdict);
        done(&bench);
    }
}

static void a_crash_or_hang_fails_without_budgets_and_an_asked_end_does_not(void **state)
{
    static const enum run_verdict verdicts[INCIDENT_KIND_COUNT] = {
        [INCIDENT_DIED] = RUN_INCONCLUSIVE, [INCIDENT_CRASH] = RUN_FAIL,         [INCIDENT_NATIVE_CRASH] = RUN_FAIL,
        [INCIDENT_LOW_MEMORY] = RUN_FAIL,   [INCIDENT_WATCHDOG] = RUN_FAIL,      [INCIDENT_ANR] = RUN_FAIL,
        [INCIDENT_HANG] = RUN_FAIL,         [INCIDENT_FREEZE] = RUN_INCONCLUSIVE};

    (void)state;
    for (enum incident_kind kind = INCIDENT_DIED; kind < INCIDENT_KIND_COUNT; kind++) {
        struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

        report_incident(&bench, INCIDENT_CRASH, UNKNOWN, 2000); /* Before the run. */
        play_until(&bench, 5000);
        if (incident_is(kind, IS_DEATH)) {
            report_incident(&bench, INCIDENT_DIED, UNKNOWN, 4500);
            bench.pid = 11;
        }
        report_incident(&bench, kind, incident_is(kind, LASTS) ? 3500 : UNKNOWN, 4500);
        end(&bench);
        budgets_judge(&(struct budgets){0}, bench.result);
        assert_int_equal(bench.result->verdict, verdicts[kind]);
        assert_int_equal(bench.result->incident_count, 1);
        assert_int_equal(verdict_on(&bench, "frozen_frames<1"), kind == INCIDENT_FREEZE ? RUN_FAIL
                                                                : verdicts[kind]        ? verdicts[kind]
                                                                                        : RUN_PASS);
        done(&bench);
    }
}

static void a_run_that_ends_inside_a_hang_never_passes(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

    (void)state;
    play_until(&bench, 5000);
    report_incident(&bench, INCIDENT_NONE, UNKNOWN, 4800);
    live_run_end(bench.run, 5105 * MS);
    play_until(&bench, 8000);
    assert_false(live_run_is_settled(bench.run)); /* All frames are there, but not the all-clear. */
    report_incident(&bench, INCIDENT_HANG, 5000, 7000);
    report_incident(&bench, INCIDENT_NONE, UNKNOWN, 7000);
    assert_false(live_run_is_settled(bench.run)); /* Its session would end before the all-clear. */
    play_until(&bench, 8500);
    assert_true(live_run_is_settled(bench.run));
    live_run_finish(bench.run);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_FAIL);
    done(&bench);

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 5000);
    live_run_end(bench.run, 5105 * MS);
    tick(&bench, 5500, 4000);
    show(&bench, APP, 5900, 900);
    play_until(&bench, 8000);
    live_run_finish(bench.run);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_FAIL);
    done(&bench);
}

/* The worker stands still from 4 s to 10 s, and then stamps the phone's old ticks with the host's time of reading. */
static void a_still_end_is_a_range_that_decides_only_a_close_budget(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);
    const struct figure *frames = &bench.result->whole.metrics[METRIC_FRAMES];

    (void)state;
    play_until(&bench, 8000);
    live_run_end(bench.run, 8105 * MS);
    for (int64_t at_ms = 8500; at_ms <= 10000; at_ms += 500)
        tick(&bench, at_ms, at_ms - 1000);
    live_run_finish(bench.run);
    assert_true(frames->low == 489 && frames->high == 491);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_PASS);
    assert_contains(bench.result->reason, "up to 2 last frames are not counted");
    assert_int_equal(verdict_on(&bench, "frozen_frames<1"), RUN_PASS);
    assert_int_equal(verdict_on(&bench, "missed_percent<0.3"), RUN_INCONCLUSIVE);
    done(&bench);

    bench = begin_with(SOURCE_FRAMETIMELINE);
    play_until(&bench, 8000);
    end(&bench);
    assert_int_equal(verdict_on(&bench, "missed<1"), RUN_PASS);
    assert_string_equal(bench.result->reason, "every budget is met");
    done(&bench);
}

static void a_backlog_moves_no_mark(void **state)
{
    struct bench bench = begin_with(SOURCE_SIGNPOSTS);

    (void)state;
    play_until(&bench, 4000);
    assert_true(live_run_mark(bench.run, "second", 5105 * MS));
    live_run_end(bench.run, 7105 * MS);
    for (int64_t at_ms = 4500; at_ms <= 10000; at_ms += 500) {
        bench.host_ms = 10000 + at_ms / 500;
        take(&bench, &(struct record){.type = RECORD_TICK,
                                      .time_ns = BOOT_NS + at_ms * MS,
                                      .tick = {BOOT_NS + at_ms * MS, UNKNOWN}});
    }
    live_run_finish(bench.run);
    assert_in_range(bench.result->steps[1].offset_ns, 2700 * MS, 3000 * MS);
    assert_in_range(bench.result->whole.duration_ns, 4700 * MS, 5000 * MS);
    done(&bench);
}

static void a_gauge_that_falls_silent_is_a_doubt_and_heat_a_condition(void **state)
{
    struct bench bench = begin_with(SOURCE_GRAPHICS_GAUGE);
    const struct record hot = gauge_record(BOOT_NS + 2500 * MS, GAUGE_THERMAL_STATUS, 4);

    (void)state;
    fact(&bench, FACT_FOREGROUND_APP, APP);
    take(&bench, &hot);
    for (int64_t at_ms = 2500; at_ms < 16000; at_ms += 500) {
        const struct record reading = gauge_record(BOOT_NS + at_ms * MS, GAUGE_FPS, 60);

        if (at_ms < 10000)
            take(&bench, &reading);
        tick(&bench, at_ms, at_ms);
        if (at_ms == 14000)
            live_run_end(bench.run, 14105 * MS);
    }
    live_run_finish(bench.run);
    assert_string_equal(fact_list_find(&bench.result->conditions, FACT_HEAT)->value, "thermal status 4 (critical)");
    assert_doubt(&bench, "incomplete");
}

static void present_times_cannot_tell_a_pause_from_a_freeze(void **state)
{
    struct bench bench = begin_with(SOURCE_LATENCY);

    (void)state;
    play_until(&bench, 5000);
    tick(&bench, 7000, 6000);
    play_until(&bench, 9000);
    end(&bench);
    assert_int_equal(verdict_on(&bench, "frame_time_p95<11ms"), RUN_PASS);
    assert_int_equal(verdict_on(&bench, "frame_time_max<1s"), RUN_INCONCLUSIVE);
    assert_contains(bench.result->reason, "between 10.00 ms and 2010.00 ms");
    assert_int_equal(verdict_on(&bench, "jank<1"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_INCONCLUSIVE);
    assert_contains(bench.result->reason, "the source (latency) cannot tell");
    done(&bench);
}

static void a_few_judged_frames_do_not_vouch_for_a_game(void **state)
{
    struct bench bench = begin_with(SOURCE_FRAMETIMELINE);

    (void)state;
    play_until(&bench, 5000);
    bench.source = SOURCE_BUFFER_EVENTS;
    play_until(&bench, 9000);
    end(&bench);
    assert_int_equal(verdict_on(&bench, "missed_percent<1"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(&bench, "overrun_p99<5ms"), RUN_INCONCLUSIVE);
    assert_int_equal(verdict_on(&bench, "fps_average>99"), RUN_PASS);
    done(&bench);
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void assert_brackets(struct figure figure, double truth)
{
    assert_true(figure.low <= truth * (1 + 1e-12) && truth <= figure.high * (1 + 1e-12));
    assert_true(figure.low <= figure.value && figure.value <= figure.high);
}

static void every_range_holds_the_exact_figure(void **state)
{
    enum { COUNT = 400 };
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 30; round++) {
        struct run_result *result = run_result_new();
        struct run_meter *meter = run_meter_new(result, &(struct run_scope){.is_file = true});
        const size_t spread_ns = 1000 + random_below(&seed, 20 * MS);
        struct record record = {.type = RECORD_FRAME, .time_ns = BOOT_NS};
        int64_t lengths_ns[COUNT + 1];

        frame_init(&record.frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
        record.frame.drawn = true;
        record.frame.verdict = VERDICT_MISSED;
        for (size_t i = 0; i <= COUNT; i++) {
            lengths_ns[i] = 16 * MS + (int64_t)random_below(&seed, spread_ns);
            record.frame.start_ns = record.time_ns;
            record.frame.deadline_ns = i > 0 ? record.time_ns : UNKNOWN;
            record.frame.present_ns = record.frame.end_ns = record.time_ns += lengths_ns[i];
            run_meter_take(meter, &record);
        }
        run_meter_finish(meter);
        qsort(lengths_ns + 1, COUNT, sizeof lengths_ns[0], by_value);
        assert_brackets(result->whole.metrics[METRIC_FRAME_TIME_P50], (double)lengths_ns[200] / 1e6);
        assert_brackets(result->whole.metrics[METRIC_FRAME_TIME_P99], (double)lengths_ns[396] / 1e6);
        assert_brackets(result->whole.metrics[METRIC_OVERRUN_P90], (double)lengths_ns[360] / 1e6);
        assert_brackets(result->whole.metrics[METRIC_ONE_PERCENT_LOW],
                        4e9 / (double)(lengths_ns[397] + lengths_ns[398] + lengths_ns[399] + lengths_ns[400]));
        run_meter_free(meter);
        free(result);
    }
}

/* Ten frames 10 ms apart from `at_ms` on, of which the first `late` are late, in a window that has just opened. */
static void draw_window(struct run_meter *meter, const char *app, const char *layer, int64_t at_ms, int64_t late)
{
    for (int64_t i = 0; i < 10; i++) {
        struct frame frame = rig_frame((struct spell){.app = app, .hz = 100}, (at_ms + 10 * i) * MS);

        text_copy(frame.layer, sizeof frame.layer, layer);
        frame.layer_id = bytes_hash(bytes_of_text(layer));
        frame.opens_window = true;
        frame.verdict = i < late ? VERDICT_MISSED : VERDICT_ON_TIME;
        frame.jank_type = i < late ? JANK_APP_DEADLINE : JANK_NONE;
        const struct record record = frame_record(frame);
        run_meter_take(meter, &record);
    }
}

static void place_mark(struct run_meter *meter, enum mark_role role, int64_t at_ms)
{
    run_meter_take(meter, &(struct record){.type = RECORD_MARK, .time_ns = at_ms * MS, .mark.role = role});
    run_meter_take(meter, &(struct record){.type = RECORD_TICK, .time_ns = at_ms * MS, .tick = {at_ms * MS, 0}});
}

static void without_an_app_it_follows_the_front_and_gives_each_screen_its_frames(void **state)
{
    struct run_result *result = run_result_new();
    struct record crash = incident_record(INCIDENT_CRASH, 7, UNKNOWN, 1900 * MS, "in the background");

    (void)state;
    text_copy(result->app, sizeof result->app, APPS_IN_FRONT);
    text_copy(crash.incident.app, sizeof crash.incident.app, "com.mail");
    struct run_meter *meter = run_meter_new(result, &(struct run_scope){.is_file = false});
    run_meter_take_fact(meter, FACT_FOREGROUND_APP, "com.mail");
    run_meter_take_fact(meter, FACT_FOREGROUND_APP, APP);
    draw_window(meter, "com.video", "com.video/com.video.Floating#1", 500, 9);
    place_mark(meter, MARK_BEGINS, 1000);
    draw_window(meter, APP, APP "/" APP ".MainActivity#2", 1000, 1);
    draw_window(meter, "com.video", "com.video/com.video.Floating#1", 1100, 9);
    draw_window(meter, "com.android.systemui", "StatusBar#3", 1200, 9);
    draw_window(meter, "com.keyboard", "InputMethod#4", 1300, 9);
    draw_window(meter, "com.android.launcher3", "com.android.launcher3/com.android.launcher3.Home#5", 1400, 9);
    draw_window(meter, APP ":pay", APP "/" APP ".CartActivity#6", 1500, 2);
    draw_window(meter, "com.news", "com.news/com.news.MainActivity#7", 1600, 3);
    draw_window(meter, APP, APP "/" APP ".MainActivity#8", 1700, 4);
    run_meter_take(meter, &crash);
    place_mark(meter, MARK_ENDS, 2000);
    run_meter_finish(meter);

    assert_string_equal(result->app, APP ",com.news");
    assert_true(result->whole.frames.total == 40 && result->whole.frames.missed == 10 && result->incident_count == 0);
    assert_int_equal(result->screen_count, 3);
    assert_string_equal(result->screens[0].name, "MainActivity");
    assert_string_equal(result->screens[2].name, "com.news/MainActivity");
    assert_true(result->screens[0].metrics[METRIC_MISSED_PERCENT].value == 25);
    assert_true(result->screens[1].metrics[METRIC_MISSED_PERCENT].value == 20);
    assert_true(result->screens[2].metrics[METRIC_MISSED_PERCENT].value == 30);
    assert_brackets(result->screens[2].metrics[METRIC_FRAME_TIME_P50], 10);
    assert_true(isnan(result->screens[2].metrics[METRIC_FPS_AVERAGE].value));
    run_meter_free(meter);
    free(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(covers_exactly_the_frames_between_its_marks),
        cmocka_unit_test(an_hour_keeps_its_one_spike_and_its_steps),
        cmocka_unit_test(a_reboot_is_a_gap_and_time_goes_on),
        cmocka_unit_test(a_run_that_waited_through_a_reboot_is_on_the_new_clock),
        cmocka_unit_test(what_may_hide_frames_never_passes),
        cmocka_unit_test(trouble_outside_the_run_is_no_doubt),
        cmocka_unit_test(follows_its_app_through_deaths),
        cmocka_unit_test(a_crash_between_two_looks_counts_if_the_run_lay_between_them),
        cmocka_unit_test(a_crash_or_hang_fails_without_budgets_and_an_asked_end_does_not),
        cmocka_unit_test(a_run_that_ends_inside_a_hang_never_passes),
        cmocka_unit_test(a_still_end_is_a_range_that_decides_only_a_close_budget),
        cmocka_unit_test(a_backlog_moves_no_mark),
        cmocka_unit_test(a_gauge_that_falls_silent_is_a_doubt_and_heat_a_condition),
        cmocka_unit_test(present_times_cannot_tell_a_pause_from_a_freeze),
        cmocka_unit_test(a_few_judged_frames_do_not_vouch_for_a_game),
        cmocka_unit_test(without_an_app_it_follows_the_front_and_gives_each_screen_its_frames),
        cmocka_unit_test(every_range_holds_the_exact_figure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
