#include "unit/metrics/rig.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "output/report/report_output.h"

struct bench {
    struct report *report;
    int64_t time_ns;
    bool has_only_presents; /* Else the frame times are listed as such. */
    bool is_finished;
    char *text;
};

static int set_up(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);

    if (!bench)
        return -1;
    bench->report = report_new(&(struct report_options){0});
    return bench->report ? 0 : -1;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    report_free(bench->report);
    free(bench->text);
    free(bench);
    return 0;
}

static void start_again(struct bench *bench)
{
    report_free(bench->report);
    *bench = (struct bench){.report = report_new(&(struct report_options){0}), .text = bench->text};
    assert_non_null(bench->report);
}

static void take(struct bench *bench, struct record record)
{
    report_take_record(bench->report, &record);
}

static struct frame presented(int64_t present_ns)
{
    struct frame frame = rig_frame((struct spell){.source = SOURCE_TABLE}, present_ns);

    frame.refresh_ns = UNKNOWN;
    return frame;
}

static void take_frame_times(struct bench *bench, const double *times_ms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct frame frame = presented(bench->time_ns + llround(times_ms[i] * 1e6));

        frame.start_ns = bench->has_only_presents ? UNKNOWN : bench->time_ns;
        bench->time_ns = frame.present_ns;
        take(bench, frame_record(frame));
    }
}

#define TAKE_FRAME_TIMES(bench, ...)                                                                                   \
    take_frame_times(bench, (const double[]){__VA_ARGS__}, ARRAY_LENGTH(((const double[]){__VA_ARGS__})))

static void take_even(struct bench *bench, size_t count, double time_ms)
{
    for (size_t i = 0; i < count; i++)
        TAKE_FRAME_TIMES(bench, time_ms);
}

static void take_second(struct bench *bench, struct spell spell, int second, int count)
{
    for (int i = 0; i < count; i++)
        take(bench, frame_record(rig_frame(spell, (100 + second) * NS_PER_S + i * NS_PER_S / count)));
}

enum output { FPS, GAUGES, CSV };

static const char *written(struct bench *bench, enum output output, const char *name)
{
    const struct app_report *app = NULL;
    struct error err;
    size_t size = 0;

    if (!bench->is_finished)
        assert_int_equal(report_finish(bench->report, &err), 0);
    bench->is_finished = true;
    for (size_t i = 0; name && i < bench->report->apps.count; i++)
        app = strcmp(bench->report->apps.list[i]->name, name) == 0 ? bench->report->apps.list[i] : app;
    free(bench->text);
    struct json json = {.out = open_memstream(&bench->text, &size)};
    assert_int_equal(output == FPS      ? report_write_fps(bench->report, app, &json, NULL, &err)
                     : output == GAUGES ? report_write_gauges(bench->report, &json, NULL, &err)
                                        : report_write_seconds_csv(bench->report, json.out, &err),
                     0);
    fclose(json.out);
    return bench->text;
}

static const char *fps_json(struct bench *bench)
{
    return written(bench, FPS, NULL);
}

static void statistics_of_ten_seconds_match_the_worked_example(void **state)
{
    static const int counts[] = {60, 60, 51, 60, 52, 24, 17, 0, 0, 56};

    for (int second = 0; second < 10; second++)
        take_second(*state, (struct spell){.source = SOURCE_TABLE}, second, counts[second]);
    const char *json = fps_json(*state);
    assert_contains(json, "\"per_second\":[60,60,51,60,52,24,17,0,0,56],\"source\":\"table\"");
    assert_contains(json, "\"average\":38,\"idle_percent\":20,\"median\":51.5,\"min\":0,\"max\":60,\"variance\":566.6,"
                          "\"deviation\":23.803,\"at_least_18_percent\":70,\"at_least_25_percent\":60,"
                          "\"med_range_percent\":60,\"drops\":3,");
}

static void one_percent_low_rounds_its_count_up(void **state)
{
    take_even(*state, 197, 16);
    TAKE_FRAME_TIMES(*state, 40, 60, 100);
    assert_contains(fps_json(*state), "\"one_percent_low\":12.5,\"frame_time_ms\":{\"mean\":16.76,\"p50\":16,"
                                      "\"p90\":16,\"p95\":16,\"p99\":40,\"max\":100,");
}

static void perfdog_jank_matches_each_worked_example(void **state)
{
    static const struct {
        double times_ms[8];
        const char *expected;
    } examples[] = {
        {{16.66, 16.65, 16.71, 283.34, 383.32, 533.29}, "\"jank\":1,\"big_jank\":1,\"small_jank\":1,"},
        {{16.64, 16.69, 16.64, 83.35, 100.01}, "\"jank\":1,\"big_jank\":0,\"small_jank\":2,"},
        {{17, 17, 17, 125}, "\"jank\":1,\"big_jank\":0,\"small_jank\":1,"},
        {{17, 17, 17, 126}, "\"jank\":1,\"big_jank\":1,\"small_jank\":1,"},
        {{60, 60, 60, 120}, "\"jank\":0,\"big_jank\":0,\"small_jank\":0,"},
        {{8.33, 8.33, 8.33, 30}, "\"jank\":0,\"big_jank\":0,\"small_jank\":0,"},
        {{17, 17, 17, 90, 17, 17, 200}, "\"jank\":1,\"big_jank\":0,\"small_jank\":1,"},
        {{17, 17, 17, 90, 17, 17, 17, 200}, "\"jank\":2,\"big_jank\":1,\"small_jank\":2,"},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(examples); i++) {
        size_t count = 0;

        while (count < ARRAY_LENGTH(examples[i].times_ms) && examples[i].times_ms[count] > 0)
            count++;
        take_frame_times(*state, examples[i].times_ms, count);
        assert_contains(fps_json(*state), examples[i].expected);
        start_again(*state);
    }
}

/* The length and the two pauses of a published PerfDog report, with even frames in between. */
static void pauses_are_jank_to_perfdog_but_not_to_the_idle_aware_count(void **state)
{
    const double even_ms = (56158 - 2201.05 - 23512.03) / 1618;

    ((struct bench *)*state)->has_only_presents = true;
    take(*state, frame_record(presented(0)));
    take_even(*state, 600, even_ms);
    TAKE_FRAME_TIMES(*state, 2201.05);
    take_even(*state, 600, even_ms);
    TAKE_FRAME_TIMES(*state, 23512.03);
    take_even(*state, 418, even_ms);
    const char *json = fps_json(*state);
    assert_contains(json, "\"jank\":2,\"big_jank\":2,\"small_jank\":2,\"jank_per_10_min\":21.368,"
                          "\"big_jank_per_10_min\":21.368,\"stutter_percent\":45.787,");
    assert_contains(json, "\"delta\":2,\"delta_per_hour\":128.21}");
    assert_contains(json, "\"jank\":0,\"big_jank\":0,\"jank_ns\":0,\"stutter_percent\":0,"
                          "\"hitch_ms_per_s_estimate\":0,\"still_spells\":2,");
    assert_contains(json, "\"jitter\":{\"deviation_ms\":0,\"mean_step_ms\":0}");
}

static void a_long_row_of_a_frame_time_table_is_a_long_frame(void **state)
{
    for (int i = 0; i < 10; i++) {
        take_even(*state, 29, 16);
        TAKE_FRAME_TIMES(*state, 600);
    }
    assert_contains(fps_json(*state), "\"average\":28.195,\"idle_percent\"");
    assert_contains(fps_json(*state), "\"still_spells\":0,\"average\":28.195,");
    assert_true(((struct bench *)*state)->report->result->whole.metrics[METRIC_FRAME_TIME_MAX].low == 600);
}

static void jitter_matches_the_worked_example(void **state)
{
    TAKE_FRAME_TIMES(*state, 16, 16, 32, 16, 20);
    assert_contains(fps_json(*state), "\"jitter\":{\"deviation_ms\":6.197,\"mean_step_ms\":9}");
}

static void hitch_ratio_is_lateness_per_second_of_animation(void **state)
{
    int64_t time_ns = NS_PER_S;

    /* 24 intervals that take 0.5 s, one of them 100.02 ms late; then a still screen. */
    for (int i = 0; i <= 25; i++) {
        struct frame frame = rig_frame((struct spell){0}, time_ns + (i == 25 ? 9 * NS_PER_S : 399980000 / 24));

        frame.refresh_ns = 399980000 / 24;
        if (i == 10)
            rig_make_late(&frame, 100020000);
        time_ns = frame.present_ns;
        take(*state, frame_record(frame));
    }
    assert_contains(fps_json(*state), "\"hitch_ms_per_s_estimate\":200.04,\"still_spells\":1,");
}

static void video_on_a_faster_display_has_no_hitches(void **state)
{
    for (int i = 0; i < 100; i++)
        TAKE_FRAME_TIMES(*state, 33.333, 50);
    assert_contains(fps_json(*state), "\"hitch_ms_per_s_estimate\":0,");
}

static void deadlines_tell_a_freeze_from_a_short_pause(void **state)
{
    struct frame frozen = rig_frame((struct spell){0}, 102 * NS_PER_S + 200 * NS_PER_MS);

    take_second(*state, (struct spell){0}, 0, 60);
    for (int i = 0; i < 60; i++)
        take(*state, frame_record(rig_frame((struct spell){0}, 101200 * NS_PER_MS + i * NS_PER_S / 60)));
    rig_make_late(&frozen, 900 * NS_PER_MS);
    take(*state, frame_record(frozen));
    const char *json = fps_json(*state);
    assert_contains(json, "/1\",\"jank\":2,\"big_jank\":2,");
    assert_contains(json, "\"jank\":1,\"big_jank\":1,\"jank_ns\":916666667,");
    assert_contains(json, "\"slow_frames\":1,\"slow_percent\":0.826,\"frozen_frames\":1,");
}

static void slow_session_ignores_the_first_minute(void **state)
{
    take_even(*state, 590, 100);
    take_even(*state, 110, 10);
    take_even(*state, 70, 10);
    take_even(*state, 10, 34);
    take_even(*state, 20, 50);
    assert_contains(fps_json(*state), "\"session_20_fps\":{\"slow_percent\":20,\"slow\":false},"
                                      "\"session_30_fps\":{\"slow_percent\":30,\"slow\":true}");
}

static void layers_and_apps_in_one_refresh_are_one_picture(void **state)
{
    struct frame unseen = rig_frame((struct spell){0}, 100 * NS_PER_S + 5 * NS_PER_MS);

    take_second(*state, (struct spell){0}, 0, 60);
    take_second(*state, (struct spell){.layer = 1}, 0, 60);
    take_second(*state, (struct spell){.app = GAME}, 0, 30);
    unseen.drawn = false;
    take(*state, frame_record(unseen));
    unseen.drawn = true;
    unseen.present_type = PRESENT_DROPPED;
    take(*state, frame_record(unseen));
    assert_contains(fps_json(*state), "\"per_second\":[60],");
    assert_contains(written(*state, FPS, GAME), "\"per_second\":[30],");
}

static void windows_without_present_times_share_their_vsync(void **state)
{
    for (int i = 0; i < 120; i++) {
        const struct spell window = {.source = SOURCE_FRAMESTATS, .layer = (uint64_t)i / 60};
        struct frame frame = rig_frame(window, 100 * NS_PER_S + i % 60 * NS_PER_S / 60);

        frame.present_ns = UNKNOWN;
        frame.end_ns += i / 60 * 4 * NS_PER_MS;
        take(*state, frame_record(frame));
    }
    assert_contains(fps_json(*state), "[60],\"source\":\"framestats\",\"algorithm\":\"render-ends/1\"");
}

static void seconds_under_a_break_are_left_out(void **state)
{
    const struct spell spell = {.source = SOURCE_LATENCY};
    struct frame resumed = rig_frame(spell, 104500 * NS_PER_MS);

    take_second(*state, spell, 0, 60);
    take_second(*state, spell, 1, 60);
    resumed.follows_gap = true;
    take(*state, frame_record(resumed));
    take_second(*state, spell, 5, 20);
    take(*state,
         (struct record){.type = RECORD_GAP, .time_ns = 107500 * NS_PER_MS, .gap = {106 * NS_PER_S, LOSS_POLL_GAPS}});
    take_second(*state, spell, 8, 10);
    const char *json = fps_json(*state);
    assert_contains(json, "\"per_second\":[60,null,null,null,null,20,null,null,10],");
    assert_contains(json, "\"seconds\":3,\"average\":30,\"idle_percent\":0,");
    assert_contains(json, "\"drops\":0,");
    assert_contains(json, "\"max\":500,");
    assert_contains(written(*state, CSV, NULL), "second,start_ns,fps,quality,source,algorithm,pictures,jank,big_jank\n"
                                                "0,100000000000,60,valid,latency,presents/1,60,0,0\n"
                                                "1,101000000000,,missing,latency,presents/1,60,0,0\n"
                                                "2,102000000000,,missing,latency,presents/1,0,,\n");
}

static void a_long_shuffled_capture_adds_up(void **state)
{
    enum { SECONDS = 200, BATCH = 100 };
    uint64_t seed = 7;

    for (int batch = 0; batch < SECONDS * 50 / BATCH; batch++) {
        const size_t offset = random_below(&seed, BATCH);

        for (size_t i = 0; i < BATCH; i++) {
            const int64_t number = batch * BATCH + (int64_t)((i * 37 + offset) % BATCH);

            take(*state, frame_record(presented(number * 20 * NS_PER_MS)));
            take(*state, gauge_record(0, number % 2 ? "odd" : "even", batch));
        }
    }
    const char *json = fps_json(*state);
    assert_contains(json, "\"late_pictures\":0,\"skipped_seconds\":0,\"seconds\":200,\"average\":50,");
    assert_contains(json, "\"min\":50,\"max\":50,");
    json = written(*state, GAUGES, NULL);
    assert_contains(json, ",0,0,1,1,");
    assert_contains(json, ",99,99],\"");
}

static void a_wild_timestamp_costs_one_missing_second(void **state)
{
    take_second(*state, (struct spell){.source = SOURCE_TABLE}, 0, 60);
    take(*state, frame_record(presented(TIME_MAX_NS)));
    assert_contains(fps_json(*state), "\"per_second\":[60,null,1],");
    assert_contains(fps_json(*state), "\"skipped_seconds\":2305842907,");
}

static void the_gauge_stands_in_only_without_frames(void **state)
{
    take(*state, (struct record){.type = RECORD_SOURCE, .time_ns = UNKNOWN, .source = SOURCE_GRAPHICS_GAUGE});
    take(*state, gauge_record(10 * NS_PER_S, GAUGE_FPS, 51));
    take(*state, gauge_record(10990 * NS_PER_MS, GAUGE_FPS, 59));
    take(*state, gauge_record(13 * NS_PER_S, GAUGE_FPS, 60));
    const char *json = fps_json(*state);
    assert_contains(json, "[51,59,null,60],\"source\":\"graphics_gauge\",\"algorithm\":\"gauge/1\"");
    assert_contains(json, "\"frame_time_ms\":null,\"jitter\":null,\"perfdog\":null,\"idle_aware\":null,");
    assert_string_equal(written(*state, GAUGES, NULL), "{\"fps\":[51,59,60]}");

    start_again(*state);
    take_second(*state, (struct spell){.source = SOURCE_SIGNPOSTS}, 0, 30);
    take(*state, gauge_record(101500 * NS_PER_MS, GAUGE_FPS, 60));
    take_second(*state, (struct spell){.source = SOURCE_SIGNPOSTS}, 2, 30);
    assert_contains(fps_json(*state), "[30,0,30],\"source\":\"signposts\"");
}

static void no_source_is_null(void **state)
{
    struct bench *bench = *state;

    assert_string_equal(fps_json(bench), "null");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        assert_true(isnan(bench->report->result->whole.metrics[metric].value));
}

static void a_temporary_folder_that_fails_is_an_error(void **state)
{
    struct bench *bench = *state;
    struct error err;

    setenv("TMPDIR", PROJECT_ROOT "/no-such-folder", 1);
    take_even(bench, 5000, 16);
    unsetenv("TMPDIR");
    assert_true(report_finish(bench->report, &err) < 0);
    assert_contains(err.message, "cannot make a temporary file");
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(statistics_of_ten_seconds_match_the_worked_example),
        TEST(one_percent_low_rounds_its_count_up),
        TEST(perfdog_jank_matches_each_worked_example),
        TEST(pauses_are_jank_to_perfdog_but_not_to_the_idle_aware_count),
        TEST(a_long_row_of_a_frame_time_table_is_a_long_frame),
        TEST(jitter_matches_the_worked_example),
        TEST(hitch_ratio_is_lateness_per_second_of_animation),
        TEST(video_on_a_faster_display_has_no_hitches),
        TEST(deadlines_tell_a_freeze_from_a_short_pause),
        TEST(slow_session_ignores_the_first_minute),
        TEST(layers_and_apps_in_one_refresh_are_one_picture),
        TEST(windows_without_present_times_share_their_vsync),
        TEST(seconds_under_a_break_are_left_out),
        TEST(a_long_shuffled_capture_adds_up),
        TEST(a_wild_timestamp_costs_one_missing_second),
        TEST(the_gauge_stands_in_only_without_frames),
        TEST(no_source_is_null),
        TEST(a_temporary_folder_that_fails_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
