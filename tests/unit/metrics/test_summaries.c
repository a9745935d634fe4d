#include "unit/metrics/rig.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"
#include "output/message_json.h"

static void end_epoch(struct rig *rig)
{
    monitor_end_epoch(rig->monitor, rig->host);
}

/* `value` is -1 for none. */
#define assert_point(rig, second, expected_quality, expected_value)                                                    \
    do {                                                                                                               \
        const struct fps_point point = rig_point(rig, second);                                                         \
        assert_string_equal(fps_quality_name(point.quality), expected_quality);                                        \
        assert_int_equal(isnan(point.value) ? -1 : (int)point.value, expected_value);                                  \
    } while (0)

static void assert_json_contains(const struct summary *summary, const char *part)
{
    char *text = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&text, &size)};

    summary_write_members(summary, &json);
    fclose(json.out);
    assert_contains(text, part);
    free(text);
}

static void a_period_has_its_frames_seconds_and_frame_times(void **state)
{
    struct rig *rig = *state;

    rig_send_fact(rig, FACT_PROFILE, "light");
    rig_play(rig, (struct spell){20.1, .fps = 60});
    assert_int_equal(rig->summary_count, 2);
    assert_int_equal(rig->last.start_ns, RIG_START_NS + 10 * NS_PER_S);
    assert_int_equal(rig->last.end_ns, RIG_START_NS + 20 * NS_PER_S);
    assert_json_contains(&rig->last, "\"source\":\"frametimeline\",\"profile\":\"light\",\"frames\":{\"total\":600,");
    assert_json_contains(&rig->last, "\"average\":60,\"per_second\":[60,60,60,60,60,60,60,60,60,60],");
    assert_json_contains(&rig->last, "\"frame_time_ms\":{\"p50\":16.5,");
    assert_int_equal(rig->last.apps[0].spread.overrun.count, 600);
    assert_point(rig, 0, "warmup", 60);

    end_epoch(rig);
    assert_int_equal(rig->last.tally.frames.total, 6);
    end_epoch(rig);
    assert_int_equal(rig->summary_count, 3);
    assert_int_equal(rig->losses.count, 0);
}

static void counts_add_up_whatever_the_times(void **state)
{
    struct rig *rig = *state;
    struct frame_counts sent = {0};
    uint64_t seed = 11;

    rig->rules.jank_alerts = false;
    rig_configure(rig);
    for (int i = 0; i < 20000; i++) {
        const size_t dice = random_below(&seed, 1000);
        const int64_t wild_ns = NS_PER_S + (int64_t)(random_next(&seed) % (uint64_t)(TIME_MAX_NS / 2));
        const int64_t near_ns = rig->phone_ns + (int64_t)random_below(&seed, 4000) * NS_PER_MS - 3 * NS_PER_S;
        char app[APP_NAME_MAX];

        text_format(app, sizeof app, "app%zu", random_below(&seed, 50));
        struct frame frame = rig_frame((struct spell){.app = app}, dice < 5 ? wild_ns : near_ns);
        frame.follows_gap = dice % 97 == 0;
        if (dice % 3 == 0)
            rig_make_late(&frame, (int64_t)dice * NS_PER_MS);
        frame_counts_add(&sent, &frame);
        rig_send_frame(rig, frame);
        rig->phone_ns = dice == 5 ? wild_ns + 9 * NS_PER_S : rig->phone_ns + 20 * NS_PER_MS;
        if (dice == 6)
            rig_begin_epoch(rig, (uint64_t)i, SOURCE_FRAMETIMELINE);
        if (dice == 7)
            rig_send(rig, (struct record){.type = RECORD_GAP, .time_ns = wild_ns, .gap = {near_ns, LOSS_POLL_GAPS}});
        if (dice == 8)
            rig_send(rig, fact_record(wild_ns, FACT_FOREGROUND_APP, app));
        if (dice % 10 == 5)
            rig_send_tick(rig);
    }
    end_epoch(rig);
    assert_memory_equal(&rig->frames.total, &sent.total, sizeof sent - offsetof(struct frame_counts, total));
    assert_true(losses_get(&rig->losses, LOSS_FRAMES_OF_OTHER_APPS) > 0);
    assert_true(losses_get(&rig->losses, LOSS_APPS_OVER_LIMIT) > 0);
    assert_true(losses_get(&rig->losses, LOSS_FRAMES_OFF_CLOCK) > 0);
    assert_true(rig->summary_count < 200);
}

static void a_late_frame_counts_in_the_open_summary(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){15, .fps = 0});
    rig_send_frame(rig, rig_frame((struct spell){0}, RIG_START_NS + NS_PER_S));
    rig_play(rig, (struct spell){5, .fps = 0});
    assert_int_equal(rig->summary_count, 2);
    assert_int_equal(rig->last.tally.frames.total, 1);
    assert_int_equal(rig->last.late_pictures, 1);
}

static void a_jump_of_the_clock_is_one_loss(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){3, .fps = 60});
    rig->phone_ns += 86400 * NS_PER_S;
    rig_send_tick(rig);
    rig_play(rig, (struct spell){3, .fps = 60});
    rig->phone_ns = 50 * NS_PER_S;
    rig_send_tick(rig);
    rig_play(rig, (struct spell){10, .fps = 60});
    assert_int_equal(rig->summary_count, 3);
    assert_int_equal(rig->last.start_ns, 50 * NS_PER_S);
    assert_int_equal(rig->frames.total, 960);
    assert_int_equal(losses_get(&rig->losses, LOSS_CLOCK_JUMPS), 2);
}

static void a_summary_inside_a_gap_has_no_counts(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){5, .fps = 60});
    const int64_t start_ns = rig->phone_ns;
    rig->phone_ns += 18 * NS_PER_S;
    rig_send(rig, (struct record){.type = RECORD_GAP,
                                  .time_ns = rig->phone_ns,
                                  .gap = {.reason = LOSS_POLL_GAPS, .start_ns = start_ns}});
    rig_send_tick(rig);
    assert_int_equal(rig->summary_count, 2);
    assert_int_equal(rig->last.tally.frames.abilities, 0);
    rig_play(rig, (struct spell){8, .fps = 0});
    assert_true(rig->last.tally.frames.abilities & KNOWS_FRAMES);
    assert_int_equal(rig->last.tally.frames.total, 0);
}

static void without_a_source_counts_are_unknown(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){10, .fps = 0});
    assert_json_contains(&rig->last, "\"frames\":{\"total\":0,");
    assert_point(rig, 5, "valid", 0);
    rig_begin_epoch(rig, 2, SOURCE_NONE);
    rig_play(rig, (struct spell){10, .fps = 0});
    assert_json_contains(&rig->last, "\"frames\":null,");
    assert_point(rig, 15, "missing", -1);
}

static void play_still_and_animate(struct rig *rig)
{
    rig_begin_epoch(rig, 2, SOURCE_SIGNPOSTS);
    for (int i = 0; i < 5; i++)
        rig_play(rig, (struct spell){i % 2 ? 15 : 10, .fps = i % 2 ? 30 : 0, .source = SOURCE_SIGNPOSTS});
    end_epoch(rig);
    assert_point(rig, 17, "valid", 30);
    assert_point(rig, 42, "valid", 30);
    assert_string_equal(rig_story(rig), "");
}

static void a_still_screen_is_zero_by_the_watermark(void **state)
{
    play_still_and_animate(*state);
    assert_point(*state, 5, "valid", 0);
    assert_point(*state, 25, "valid", 0);
    assert_point(*state, 34, "valid", 0);
    assert_point(*state, 55, "valid", 0);
}

static void without_a_watermark_a_still_screen_has_no_value(void **state)
{
    struct rig *rig = *state;

    rig->watermark_stopped = true;
    play_still_and_animate(rig);
    assert_point(rig, 1, "missing", -1);
    for (int second = 25; second < 35; second++)
        assert_point(rig, second, "stale-source", -1);
    assert_point(rig, 55, "stale-source", -1);
}

static void a_watermark_that_moves_only_with_frames_proves_no_still_screen(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 4; i++) {
        rig->watermark_stopped = i % 2 == 0;
        rig_play(rig, (struct spell){10, .fps = i % 2 ? 30 : 0});
        rig->stopped_watermark_ns = rig->phone_ns;
    }
    for (int second = 0; second < 10; second++) {
        assert_true(isnan(rig_point(rig, second).value));
        assert_point(rig, 20 + second, "stale-source", -1);
    }
    assert_point(rig, 30, "valid", 30);
}

static void delay_by_12_s(struct frame *frame)
{
    frame->present_ns -= 12 * NS_PER_S;
}

static void frames_far_behind_the_clock_are_stale(void **state)
{
    struct rig *rig = *state;

    rig->watermark_stopped = true;
    rig_play(rig, (struct spell){5, .fps = 60, .source = SOURCE_LATENCY});
    assert_int_equal(monitor_live_fps(rig->monitor, rig->host).value, 60);
    rig_play(rig, (struct spell){3, .fps = 0});
    assert_int_equal(monitor_live_fps(rig->monitor, rig->host).quality, FPS_STALE_SOURCE);
    rig_play(rig, (struct spell){22, .fps = 60, .source = SOURCE_LATENCY, .change = delay_by_12_s});
    assert_int_equal(monitor_live_fps(rig->monitor, rig->host).quality, FPS_STALE_DEVICE_SOURCE);
    assert_point(rig, 15, "stale-device-source", -1);
}

static void host_time_expires_the_live_value_but_proves_nothing(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){3, .fps = 60});
    rig_play(rig, (struct spell){5, .fps = 0});
    assert_int_equal(monitor_live_fps(rig->monitor, rig->host).quality, FPS_VALID);
    rig_wait(rig, 20);
    assert_int_equal(monitor_live_fps(rig->monitor, rig->host).quality, FPS_STALE_SOURCE);
    assert_int_equal(rig->summary_count, 0);
}

static struct fps_point live_fps(const struct rig *rig)
{
    return monitor_live_fps(rig->monitor, rig->host);
}

static void the_live_value_slides_between_ticks_and_seconds(void **state)
{
    struct rig *rig = *state;
    const int64_t stopped_ns = RIG_START_NS + 3 * NS_PER_S;
    int64_t last_ns = UNKNOWN;

    rig_play(rig, (struct spell){3, .fps = 60});
    for (int step = 0; step < 20; step++) {
        rig_play(rig, (struct spell){0.1, .fps = 0});
        const struct fps_point point = live_fps(rig);
        const int64_t drawing_ns = min_i64(max_i64(stopped_ns - point.start_ns, 0), NS_PER_S);

        assert_int_equal(point.quality, FPS_VALID);
        assert_int_equal(point.value, drawing_ns * 60 / NS_PER_S);
        assert_true(point.start_ns > last_ns);
        last_ns = point.start_ns;
    }
    assert_int_equal(live_fps(rig).value, 0);

    rig->watermark_stopped = true;
    rig_play(rig, (struct spell){3, .fps = 0});
    assert_int_equal(live_fps(rig).quality, FPS_STALE_SOURCE);
    assert_true(isnan(live_fps(rig).value));
}

static void the_live_value_follows_the_app_in_front(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(live_fps(rig).quality, FPS_MISSING);
    text_copy(rig->rules.fps_app, sizeof rig->rules.fps_app, SHOP);
    rig_configure(rig);
    rig_send_fact(rig, FACT_FOREGROUND_APP, GAME);
    rig_play(rig, (struct spell){3, .fps = 60, .app = GAME});
    assert_int_equal(live_fps(rig).quality, FPS_NOT_FOREGROUND);
    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_play(rig, (struct spell){1, .fps = 30});
    assert_int_equal(live_fps(rig).quality, FPS_WARMUP);
    assert_in_range(live_fps(rig).value, 29, 31);
    rig_play(rig, (struct spell){1, .fps = 30});
    assert_int_equal(live_fps(rig).quality, FPS_VALID);
    assert_int_equal(live_fps(rig).value, 30);
}

static void the_live_value_of_a_gauge_is_its_latest_reading(void **state)
{
    struct rig *rig = *state;

    rig->watermark_stopped = true;
    rig_begin_epoch(rig, 2, SOURCE_GRAPHICS_GAUGE);
    rig_play(rig, (struct spell){1, .fps = 0});
    assert_int_equal(live_fps(rig).quality, FPS_MISSING);
    rig_send_gauge(rig, GAUGE_FPS, 42);
    assert_int_equal(live_fps(rig).value, 42);
    assert_int_equal(live_fps(rig).algorithm, FPS_BY_GAUGE);
    rig_play(rig, (struct spell){3, .fps = 0});
    assert_int_equal(live_fps(rig).quality, FPS_STALE_SOURCE);
}

static void a_gap_is_missing_and_then_warms_up(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){3, .fps = 60});
    rig->phone_ns += 2500 * NS_PER_MS;
    rig_send(rig, (struct record){.type = RECORD_GAP, .time_ns = rig->phone_ns, .gap = {UNKNOWN, LOSS_SLICE_GAPS}});
    rig_play(rig, (struct spell){5, .fps = 60});
    assert_point(rig, 2, "valid", 60);
    assert_point(rig, 4, "missing", -1);
    assert_point(rig, 5, "warmup", 60);
    assert_point(rig, 6, "valid", 60);
    assert_int_equal(rig->last.tally.pacing.jank, 0);
    assert_int_equal(losses_get(&rig->last.losses, LOSS_SLICE_GAPS), 1);
}

static void switch_apps(struct rig *rig, enum frame_source source)
{
    rig_begin_epoch(rig, 2, source);
    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_play(rig, (struct spell){3.5, .fps = 60, .source = source});
    rig_send_fact(rig, FACT_FOREGROUND_APP, GAME);
    rig_play(rig, (struct spell){3, .fps = 30, .source = source, .app = GAME});
    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_play(rig, (struct spell){4, .fps = 60, .source = source});
    assert_point(rig, 2, "valid", 60);
    assert_point(rig, 7, "valid", 60);
}

static void another_app_in_front_restarts_the_window(void **state)
{
    switch_apps(*state, SOURCE_FRAMETIMELINE);
    assert_point(*state, 3, "warmup", 30);
    assert_point(*state, 4, "valid", 30);
}

static void locking_a_still_screen_stays_zero_to_the_end(void **state)
{
    struct rig *rig = *state;

    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_play(rig, (struct spell){3.5, .fps = 0});
    rig_send_fact(rig, FACT_FOREGROUND_APP, FOREGROUND_NONE);
    rig_play(rig, (struct spell){3.5, .fps = 0});
    end_epoch(rig);
    assert_point(rig, 3, "valid", 0);
    assert_int_equal(rig->points[rig->point_count - 1].quality, FPS_VALID);
}

static void on_an_iphone_the_second_of_a_switch_is_no_apps(void **state)
{
    switch_apps(*state, SOURCE_SIGNPOSTS);
    assert_point(*state, 3, "not-foreground", -1);
    assert_point(*state, 4, "valid", 30);
}

static void the_chosen_app_counts_only_in_front(void **state)
{
    struct rig *rig = *state;

    text_copy(rig->rules.fps_app, sizeof rig->rules.fps_app, SHOP);
    rig_configure(rig);
    switch_apps(rig, SOURCE_SIGNPOSTS);
    assert_point(rig, 3, "not-foreground", -1);
    assert_point(rig, 5, "not-foreground", -1);
    assert_point(rig, 6, "warmup", 60);
}

static void the_gauge_is_labelled_and_never_fills_holes(void **state)
{
    struct rig *rig = *state;

    rig->watermark_stopped = true;
    rig_begin_epoch(rig, 2, SOURCE_GRAPHICS_GAUGE);
    for (int second = 0; second < 30; second++) {
        rig_play(rig, (struct spell){0.5, .fps = second == 15 ? 60 : 0, .source = SOURCE_SIGNPOSTS});
        if (second != 3)
            rig_send_gauge(rig, GAUGE_FPS, 30 + second);
        rig_play(rig, (struct spell){0.5, .fps = 0});
        if (second == 9)
            assert_json_contains(&rig->last, "\"gauges\":{\"fps\":[30,31,32,34,35,36,37,38,39]}");
    }
    end_epoch(rig);
    assert_point(rig, 2, "valid", 32);
    assert_int_equal(rig_point(rig, 2).algorithm, FPS_BY_GAUGE);
    assert_point(rig, 3, "missing", -1);
    assert_point(rig, 20, "stale-source", -1);
}

static void each_summary_has_one_profile(void **state)
{
    struct rig *rig = *state;

    rig_send_fact(rig, FACT_PROFILE, "light");
    rig_play(rig, (struct spell){4, .fps = 60});
    rig_send_fact(rig, FACT_PROFILE, "deep");
    assert_int_equal(rig->last.profile, TRACE_PROFILE_LIGHT);
    rig_play(rig, (struct spell){6, .fps = 60, .miss_every = 100, .late_ms = 20});
    assert_int_equal(rig->last.profile, TRACE_PROFILE_DEEP);
    assert_int_equal(rig->last.start_ns, RIG_START_NS + 4 * NS_PER_S);
    assert_json_contains(&rig->last, "\"causes\":{\"binder\":3}");
}

static void a_full_summary_closes_early_and_a_new_period_holds(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i <= SUMMARY_SAMPLES_MAX; i++)
        rig_send_gauge(rig, GAUGE_GPU_DEVICE, i);
    assert_int_equal(rig->last.sample_count, SUMMARY_SAMPLES_MAX);
    rig_play(rig, (struct spell){5, .fps = 60});
    rig->period_ns = 2 * NS_PER_S;
    rig_configure(rig);
    rig_play(rig, (struct spell){5, .fps = 60});
    assert_int_equal(rig->summary_count, 4);
    assert_int_equal(rig->last.end_ns - rig->last.start_ns, 2 * NS_PER_S);
    assert_int_equal(rig->losses.count, 0);
}

static void losses_between_epochs_wait_for_the_next_summary(void **state)
{
    struct rig *rig = *state;

    end_epoch(rig);
    monitor_add_loss(rig->monitor, LOSS_WORKER_CRASHED, 1);
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){10, .fps = 0});
    assert_int_equal(rig->summary_count, 1);
    assert_json_contains(&rig->last, "\"losses\":{\"worker_crashed\":1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_period_has_its_frames_seconds_and_frame_times),
        RIG_TEST(counts_add_up_whatever_the_times),
        RIG_TEST(a_late_frame_counts_in_the_open_summary),
        RIG_TEST(a_jump_of_the_clock_is_one_loss),
        RIG_TEST(a_summary_inside_a_gap_has_no_counts),
        RIG_TEST(without_a_source_counts_are_unknown),
        RIG_TEST(a_still_screen_is_zero_by_the_watermark),
        RIG_TEST(without_a_watermark_a_still_screen_has_no_value),
        RIG_TEST(a_watermark_that_moves_only_with_frames_proves_no_still_screen),
        RIG_TEST(frames_far_behind_the_clock_are_stale),
        RIG_TEST(host_time_expires_the_live_value_but_proves_nothing),
        RIG_TEST(the_live_value_slides_between_ticks_and_seconds),
        RIG_TEST(the_live_value_follows_the_app_in_front),
        RIG_TEST(the_live_value_of_a_gauge_is_its_latest_reading),
        RIG_TEST(a_gap_is_missing_and_then_warms_up),
        RIG_TEST(another_app_in_front_restarts_the_window),
        RIG_TEST(locking_a_still_screen_stays_zero_to_the_end),
        RIG_TEST(on_an_iphone_the_second_of_a_switch_is_no_apps),
        RIG_TEST(the_chosen_app_counts_only_in_front),
        RIG_TEST(the_gauge_is_labelled_and_never_fills_holes),
        RIG_TEST(each_summary_has_one_profile),
        RIG_TEST(a_full_summary_closes_early_and_a_new_period_holds),
        RIG_TEST(losses_between_epochs_wait_for_the_next_summary),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
