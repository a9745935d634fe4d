/* A summary's `gaps`: every frame of an epoch is counted, or lies in one. */
#include "unit/metrics/rig.h"

#include <inttypes.h>

#include "analysis/monitor/coverage.h"
#include "base/text.h"

static struct summary summary;
static struct coverage coverage;

static const char *told(const struct capture_gap *gap)
{
    static char text[128];

    text_format(text, sizeof text, "%s %" PRIu64 ": %" PRId64 "..%" PRId64 " has %" PRIu64, gap->reason, gap->epoch,
                max_i64(gap->start_ns, -1), max_i64(gap->end_ns, -1), gap->frames_counted);
    return text;
}

/* A frame every 10 ns, and at every 100 ns a tick whose watermark is 100 ns behind. */
static void play(int64_t after_ns, int64_t until_ns)
{
    for (int64_t time_ns = after_ns + 10; time_ns <= until_ns; time_ns += 10) {
        coverage_take_frame(&coverage, time_ns);
        if (time_ns % 100 == 0)
            coverage_take_tick(&coverage, time_ns, time_ns - 100, &summary);
    }
}

static int begin(void **state)
{
    (void)state;
    summary_clear(&summary);
    coverage_begin(&coverage, 7, LOSS_RECONNECT);
    return 0;
}

static void an_epoch_begins_and_ends_in_a_gap(void **state)
{
    (void)state;
    play(1050, 1550);
    coverage_end(&coverage, LOSS_WORKER_CRASHED, &summary);
    assert_int_equal(summary.gap_count, 2);
    assert_string_equal(told(&summary.gaps[0]), "reconnect 7: -1..1100 has 5");
    assert_string_equal(told(&summary.gaps[1]), "worker_crashed 7: 1399..-1 has 16");
}

static void the_first_gap_reaches_to_the_first_frame(void **state)
{
    (void)state;
    coverage_take_tick(&coverage, 100, 0, &summary);
    play(1050, 1300);
    assert_string_equal(told(&summary.gaps[0]), "reconnect 7: -1..1100 has 5");
}

static void an_epoch_without_a_watermark_is_one_gap(void **state)
{
    (void)state;
    coverage_take_frame(&coverage, 10);
    coverage_take_tick(&coverage, 100, UNKNOWN, &summary);
    coverage_take_tick(&coverage, 200, UNKNOWN, &summary);
    coverage_end(&coverage, LOSS_HELD, &summary);
    assert_int_equal(summary.gap_count, 1);
    assert_string_equal(told(&summary.gaps[0]), "reconnect 7: -1..-1 has 1");
}

static void a_gap_waits_for_frames_that_come_out_of_order(void **state)
{
    (void)state;
    play(1000, 1500);
    coverage_break(&coverage, LOSS_FRAME_PACKETS_DROPPED, 1750);
    coverage_take_tick(&coverage, 1700, 1600, &summary);
    play(1750, 1800);
    coverage_break(&coverage, LOSS_SLICE_GAPS, UNKNOWN);
    play(1800, 1900);
    coverage_take_frame(&coverage, 1855);
    assert_int_equal(summary.gap_count, 1);
    play(1900, 2100);
    assert_string_equal(told(&summary.gaps[1]), "frame_packets_dropped 7: 1399..1900 has 27");
}

static void a_still_screen_vouches_for_no_frame_that_is_yet_to_be_reported(void **state)
{
    (void)state;
    play(1000, 1530);
    for (int64_t time_ns = 1600; time_ns < 9000; time_ns += 100)
        coverage_take_tick(&coverage, time_ns, time_ns - 100, &summary);
    coverage_end(&coverage, LOSS_RECONNECT, &summary);
    assert_string_equal(told(&summary.gaps[1]), "reconnect 7: 1529..-1 has 1");
}

static void a_gap_on_a_still_screen_waits_for_its_last_frame(void **state)
{
    (void)state;
    coverage_take_frame(&coverage, 1010);
    for (int64_t time_ns = 1100; time_ns < 9000; time_ns += 100)
        coverage_take_tick(&coverage, time_ns, time_ns - 100, &summary);
    coverage_take_frame(&coverage, 1020);
    play(9000, 9100);
    assert_string_equal(told(&summary.gaps[0]), "reconnect 7: -1..1100 has 2");
}

static void a_gap_holds_a_layer_that_may_yet_report_the_latest_frames_time(void **state)
{
    (void)state;
    play(1000, 1500);
    coverage_take_frame(&coverage, 1500);
    coverage_take_tick(&coverage, 1600, 1500, &summary);
    coverage_take_tick(&coverage, 1700, 1500, &summary);
    coverage_end(&coverage, LOSS_AGENT_RESTART, &summary);
    assert_string_equal(told(&summary.gaps[1]), "agent_restart 7: 1499..-1 has 2");
}

static void gaps_without_room_are_joined(void **state)
{
    (void)state;
    for (int64_t time_ns = 0; time_ns < 20000; time_ns += 1000) {
        play(time_ns, time_ns + 500);
        coverage_break(&coverage, LOSS_POLL_GAPS, time_ns + 1000);
    }
    coverage_end(&coverage, LOSS_RECONNECT, &summary);
    assert_int_equal(summary.gap_count, SUMMARY_GAPS_MAX);
    assert_string_equal(told(&summary.gaps[SUMMARY_GAPS_MAX - 1]), "poll_gaps 7: 6399..-1 has 661");
}

static int64_t frames_until(int64_t time_ns)
{
    return rig_frames_until((struct spell){.fps = 50}, time_ns);
}

static void the_next_run_publishes_what_a_killed_one_left(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){15, .fps = 50});
    const struct capture_gap left = rig->last.gap_if_last;

    assert_string_equal(rig->last.gaps[0].reason, "first_capture");
    assert_in_range(left.start_ns, RIG_START_NS + 9 * NS_PER_S, RIG_START_NS + 10 * NS_PER_S);
    assert_int_equal((uint64_t)frames_until(left.start_ns) + left.frames_counted, rig->last.tally.frames.total);

    rig_restart_agent(rig);
    monitor_restore_gap(rig->monitor, &left);
    monitor_name_break(rig->monitor, LOSS_AGENT_RESTART);
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){3, .fps = 50});
    monitor_name_break(rig->monitor, LOSS_PAUSED);
    monitor_end_epoch(rig->monitor, rig->host);
    assert_int_equal(rig->last.gap_count, 3);
    assert_int_equal(rig->last.gaps[0].start_ns, left.start_ns);
    assert_string_equal(rig->last.gaps[1].reason, "agent_restart");
    assert_string_equal(rig->last.gaps[2].reason, "paused");
    assert_int_equal(rig->last.gap_if_last.epoch, 0);
}

static void a_summary_says_while_frames_may_be_held_back(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){15, .fps = 50});
    assert_int_equal(rig->last.tally.held_back, 0);
    rig_play(rig, (struct spell){10, .fps = 0});
    assert_int_equal(rig->last.tally.held_back, 2);
    rig_play(rig, (struct spell){10, .fps = 50});
    assert_int_equal(rig->last.tally.held_back, 0);
    rig_begin_epoch(rig, 2, SOURCE_SIGNPOSTS);
    rig_play(rig, (struct spell){5, .fps = 50, .source = SOURCE_SIGNPOSTS});
    rig_play(rig, (struct spell){10, .fps = 0});
    assert_int_equal(rig->last.tally.held_back, 0);
}

static void play_unpublished(struct rig *rig, double seconds)
{
    rig->drops_summaries = true;
    rig_play(rig, (struct spell){seconds, .fps = 50});
    rig->drops_summaries = false;
}

static void dropped_summaries_leave_a_gap(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){15, .fps = 50});
    play_unpublished(rig, 20);
    rig_play(rig, (struct spell){10, .fps = 50});
    const struct capture_gap gap = rig->last.gaps[0];
    const uint64_t missing = (uint64_t)(frames_until(gap.end_ns) - frames_until(gap.start_ns)) - gap.frames_counted;

    assert_int_equal(rig->last.gap_count, 1);
    assert_string_equal(gap.reason, "summaries_dropped");
    assert_int_equal(missing, 20 * 50);
    assert_int_equal(losses_get(&rig->last.losses, LOSS_SUMMARIES_DROPPED), 2);
    assert_int_equal(losses_get(&rig->last.losses, LOSS_FRAMES_IN_DROPPED_SUMMARIES), missing);
}

static void an_epoch_whose_end_is_dropped_still_ends_in_a_gap(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){15, .fps = 50});
    const struct capture_gap left = rig->last.gap_if_last;
    rig->drops_summaries = true;
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    play_unpublished(rig, 15);
    rig_play(rig, (struct spell){10, .fps = 50});

    assert_int_equal(rig->last.gap_count, 2);
    assert_int_equal(rig->last.gaps[0].epoch, 1);
    assert_int_equal(rig->last.gaps[0].start_ns, left.start_ns);
    assert_int_equal(rig->last.gaps[0].frames_counted, left.frames_counted);
    assert_int_equal(rig->last.gaps[1].start_ns, UNKNOWN);
    assert_true(rig->last.gaps[1].end_ns >= rig->last.start_ns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(an_epoch_begins_and_ends_in_a_gap, begin),
        cmocka_unit_test_setup(the_first_gap_reaches_to_the_first_frame, begin),
        cmocka_unit_test_setup(an_epoch_without_a_watermark_is_one_gap, begin),
        cmocka_unit_test_setup(a_gap_waits_for_frames_that_come_out_of_order, begin),
        cmocka_unit_test_setup(a_still_screen_vouches_for_no_frame_that_is_yet_to_be_reported, begin),
        cmocka_unit_test_setup(a_gap_on_a_still_screen_waits_for_its_last_frame, begin),
        cmocka_unit_test_setup(a_gap_holds_a_layer_that_may_yet_report_the_latest_frames_time, begin),
        cmocka_unit_test_setup(gaps_without_room_are_joined, begin),
        RIG_TEST(the_next_run_publishes_what_a_killed_one_left),
        RIG_TEST(a_summary_says_while_frames_may_be_held_back),
        RIG_TEST(dropped_summaries_leave_a_gap),
        RIG_TEST(an_epoch_whose_end_is_dropped_still_ends_in_a_gap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
