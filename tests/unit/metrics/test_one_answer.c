/* One tally over different spans cannot disagree with itself: seeded runs from every source. */
#include <math.h>
#include <stdlib.h>

#include "analysis/report/file_report.h"
#include "analysis/runs/live_run.h"
#include "base/buffer.h"
#include "base/text.h"
#include "model/budget.h"
#include "output/result_forms.h"
#include "unit/metrics/rig.h"

#define TICK_NS (250 * NS_PER_MS)

enum { ROUNDS = 6, TICKS = 60, BEGIN_TICK = 10, END_TICK = 44 };

/* A run as the rack measured it, and the records of its session, which begins before it and ends after it. */
struct trial {
    uint64_t seed;
    enum frame_source source;
    struct run_result *result;
    struct live_run *run;
    struct buffer session;
    int64_t present_ns;
};

static void send(struct trial *trial, struct record record, int64_t now_ns)
{
    if (!live_run_is_settled(trial->run))
        live_run_take(trial->run, &record, (struct host_time){now_ns, now_ns, true});
    assert_true(buffer_append(&trial->session, &record, sizeof record));
}

/* Late, frozen and dropped frames, pauses, a second process and another app. */
static void send_frame(struct trial *trial, int64_t now_ns)
{
    const size_t dice = random_below(&trial->seed, 400);
    const char *app = dice % 7 == 0 ? GAME : dice % 11 == 0 ? SHOP ":remote" : SHOP;
    const int64_t before_ns = trial->present_ns;
    struct frame frame = rig_frame((struct spell){.app = app, .source = trial->source},
                                   before_ns + (dice == 1 ? 600 * NS_PER_MS : NS_PER_S / 60));

    if (dice % 13 == 2)
        rig_make_late(&frame, (dice == 2 ? 900 : 20 + (int64_t)dice / 3) * NS_PER_MS);
    trial->present_ns = frame.present_ns;
    frame.token = frame.present_ns;
    frame.input_latency_ns = (int64_t)(dice % 5 * 20) * NS_PER_MS;
    if (source_can(frame.source, LISTS_INTERVALS))
        frame.start_ns = before_ns;
    if (source_can(frame.source, SEES_ONLY_APP))
        frame.present_ns = UNKNOWN;
    if (source_can(frame.source, KNOWS_JANK_TYPES) && dice % 31 == 3)
        frame.present_type = PRESENT_DROPPED;
    send(trial, frame_record(frame), now_ns);
}

static void send_vitals(struct trial *trial, int64_t now_ns)
{
    for (enum vital_kind kind = 0; kind < VITAL_KIND_COUNT; kind++) {
        const int64_t amount = (int64_t)random_below(&trial->seed, (size_t)NS_PER_S);

        send(trial,
             (struct record){.type = RECORD_VITAL,
                             .time_ns = now_ns,
                             .vital = {kind, LAUNCH_WARM, 7, now_ns - 4 * TICK_NS, amount, SHOP, "x"}},
             now_ns);
    }
    send(trial, gauge_record(now_ns, GAUGE_BATTERY_CELSIUS, (double)random_below(&trial->seed, 40)), now_ns);
}

static void play_tick(struct trial *trial, int tick)
{
    const int64_t now_ns = RIG_START_NS + tick * TICK_NS;
    const int64_t mark_ns = now_ns - (int64_t)random_below(&trial->seed, (size_t)TICK_NS);

    if (tick == BEGIN_TICK)
        live_run_begin(trial->run, mark_ns);
    else if (tick == END_TICK)
        live_run_end(trial->run, mark_ns);
    else if (tick > BEGIN_TICK && tick < END_TICK && tick % 9 == 0)
        assert_true(live_run_mark(trial->run, tick % 2 ? "scroll" : "open", mark_ns));
    while (source_can(trial->source, KNOWS_FRAMES) && trial->present_ns < now_ns - NS_PER_S)
        send_frame(trial, now_ns);
    if (tick % 4 == 0) {
        send_vitals(trial, now_ns);
        send(trial, gauge_record(now_ns, GAUGE_GPU_DEVICE, tick), now_ns);
        send(trial, gauge_record(now_ns, GAUGE_FPS, (double)random_below(&trial->seed, 61)), now_ns);
    }
    if (tick == 3 || tick == TICKS - 2) /* Trouble outside the run. */
        send(trial, (struct record){.type = RECORD_LOSS, .time_ns = now_ns, .loss = {1, LOSS_MALFORMED_PACKETS, ""}},
             now_ns);
    send(trial, (struct record){.type = RECORD_TICK, .time_ns = now_ns, .tick = {now_ns - 1100 * NS_PER_MS, now_ns}},
         now_ns);
}

static struct trial run_trial(enum frame_source source, uint64_t seed)
{
    struct trial trial = {seed, source, run_result_new(), .session.limit = 64 * MIB,
                          .present_ns = RIG_START_NS - NS_PER_S};

    text_copy(trial.result->app, sizeof trial.result->app, SHOP);
    trial.run = live_run_new(trial.result);
    send(&trial, (struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = source}, RIG_START_NS);
    send(&trial, fact_record(UNKNOWN, FACT_FOREGROUND_APP, SHOP), RIG_START_NS);
    for (int tick = 0; tick < TICKS; tick++)
        play_tick(&trial, tick);
    assert_true(live_run_is_settled(trial.run));
    live_run_finish(trial.run);
    live_run_free(trial.run);
    return trial;
}

static void take_mark(struct report *report, enum mark_role role, const char *name, int64_t time_ns)
{
    struct record record = {.type = RECORD_MARK, .time_ns = time_ns, .mark.role = role};

    text_copy(record.mark.name, sizeof record.mark.name, name);
    report_take_record(report, &record);
}

static struct report *analyze(const struct trial *trial, struct run_scope span)
{
    const struct run_result *run = trial->result;
    struct report *report = report_new(&(struct report_options){.span = span});
    struct record record;
    struct error err;

    take_mark(report, MARK_BEGINS, run->app, run->whole.start_ns);
    for (size_t i = 1; i < run->step_count; i++)
        take_mark(report, MARK_STEPS, run->steps[i].name, run->steps[i].start_ns);
    take_mark(report, MARK_ENDS, "", run->whole.end_ns);
    for (size_t at = 0; at < trial->session.size; at += sizeof record)
        report_take_record(report, memcpy(&record, trial->session.data + at, sizeof record));
    assert_int_equal(report_finish(report, &err), 0);
    return report;
}

static struct report *analyze_between(const struct trial *trial, int64_t from_ns, int64_t to_ns)
{
    return analyze(
        trial, (struct run_scope){
                   .is_chosen = true, .history_ns = trial->result->whole.start_ns, .from_ns = from_ns, .to_ns = to_ns});
}

static char *json_of(const struct run_result *result)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    run_result_write_json(result, out);
    fclose(out);
    return text;
}

static void for_every_trial(void (*check)(struct trial *trial))
{
    for (enum frame_source source = SOURCE_NONE + 1; source < SOURCE_COUNT; source++) {
        for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
            struct trial trial = run_trial(source, seed);

            assert_true(trial.result->whole.metrics[METRIC_FPS_AVERAGE].value > 0);
            check(&trial);
            buffer_done(&trial.session);
            free(trial.result);
        }
    }
}

static void check_session(struct trial *trial)
{
    struct report *report = analyze(trial, (struct run_scope){.is_chosen = false});
    char *live = json_of(trial->result);
    char *replayed = json_of(report->result);

    assert_string_equal(replayed, live);
    assert_int_equal(losses_get(&report->result->losses, LOSS_MALFORMED_PACKETS), 0);
    free(live);
    free(replayed);
    report_free(report);
}

static void a_session_gives_its_runs_whole_result(void **state)
{
    (void)state;
    for_every_trial(check_session);
}

static void check_steps(struct trial *trial)
{
    assert_int_equal(trial->result->step_count, 4);
    for (const struct run_span *step = trial->result->steps; step < trial->result->steps + 4; step++) {
        struct report *report = analyze_between(trial, step->start_ns, step->end_ns);

        assert_memory_equal(&report->result->whole.frames.total, &step->frames.total,
                            sizeof step->frames - offsetof(struct frame_counts, total));
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            assert_string_equal(metric_format(metric, report->result->whole.metrics[metric].value).text,
                                metric_format(metric, step->metrics[metric].value).text);
        report_free(report);
    }
}

static void a_chosen_step_gives_the_runs_step(void **state)
{
    (void)state;
    for_every_trial(check_steps);
}

static void check_split(struct trial *trial)
{
    const struct run_span *whole = &trial->result->whole;
    struct report *all = analyze_between(trial, whole->start_ns, whole->end_ns);
    const struct span_meter *expected = run_meter_whole(all->meter);
    struct tally sum = {0};
    uint64_t frame_times = 0;

    for (int64_t from_ns = whole->start_ns, to_ns = 0; from_ns < whole->end_ns; from_ns = to_ns) {
        to_ns = min_i64(whole->end_ns, from_ns + 1 + (int64_t)random_below(&trial->seed, 4000) * NS_PER_MS);
        struct report *part = analyze_between(trial, from_ns, to_ns);

        tally_merge(&sum, &run_meter_whole(part->meter)->tally);
        frame_times += run_meter_whole(part->meter)->spread.frame_time.count;
        report_free(part);
    }
    assert_memory_equal(&sum.frames.total, &expected->tally.frames.total,
                        sizeof sum - offsetof(struct tally, frames.total));
    assert_int_equal(frame_times, expected->spread.frame_time.count);
    report_free(all);
}

static void any_split_of_a_span_adds_up(void **state)
{
    (void)state;
    for_every_trial(check_split);
}

static struct report *report_of(const char *app, const struct frame *frames, size_t count)
{
    struct report *report = report_new(&(struct report_options){.app = app});
    struct error err;

    for (size_t i = 0; i < count; i++) {
        const struct record record = frame_record(frames[i]);

        report_take_record(report, &record);
    }
    assert_int_equal(report_finish(report, &err), 0);
    return report;
}

static void a_dropped_frame_is_not_frozen_and_an_iphones_late_one_is(void **state)
{
    struct frame frames[] = {rig_frame((struct spell){0}, 10 * NS_PER_S),
                             rig_frame((struct spell){.source = SOURCE_SIGNPOSTS}, 10 * NS_PER_S)};

    (void)state;
    rig_make_late(&frames[0], 2 * NS_PER_S);
    frames[0].present_type = PRESENT_DROPPED;
    rig_make_late(&frames[1], NS_PER_S);
    frames[1].end_ns = frames[1].deadline_ns = UNKNOWN;
    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        struct report *report = report_of(NULL, &frames[i], 1);
        const struct figure frozen = report->result->whole.metrics[METRIC_FROZEN_FRAMES];

        assert_true(frozen.low == (double)i && frozen.high == (double)i);
        assert_true(report->result->worst[0].duration_ns > NS_PER_S);
        report_free(report);
    }
}

static void an_app_has_its_processes_and_two_and_a_half_seconds_their_rate(void **state)
{
    static struct frame frames[150];

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++)
        frames[i] =
            rig_frame((struct spell){.app = i % 2 ? SHOP : SHOP ":game"}, NS_PER_S + (int64_t)i * NS_PER_S / 60);
    struct report *report = report_of(SHOP, frames, ARRAY_LENGTH(frames));
    const struct run_span *whole = &report->result->whole;

    assert_int_equal(whole->frames.total, 150);
    assert_true(fabs(whole->metrics[METRIC_FPS_AVERAGE].value - 60) < 1e-4);
    assert_true(rates_at_rank(&run_meter_whole(report->meter)->statistics.rates, 1) == 60);
    report_free(report);
    assert_false(app_filter_takes(SHOP, 7, SHOP "ping"));
    assert_true(app_filter_takes("other, 7", 7, SHOP));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_gives_its_runs_whole_result),
        cmocka_unit_test(a_chosen_step_gives_the_runs_step),
        cmocka_unit_test(any_split_of_a_span_adds_up),
        cmocka_unit_test(a_dropped_frame_is_not_frozen_and_an_iphones_late_one_is),
        cmocka_unit_test(an_app_has_its_processes_and_two_and_a_half_seconds_their_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
