#include "unit/metrics/rig.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"
#include "output/message_json.h"

static void play_heat(struct rig *rig, int seconds, const char *gauge, double value)
{
    for (int i = 0; i < seconds; i++) {
        rig_send_gauge(rig, gauge, value);
        rig_play(rig, (struct spell){1, .fps = 0});
    }
}

static void play_rank(struct rig *rig, int seconds, int32_t rank)
{
    const struct phone_link link = {.presence = PHONE_EXPECTED,
                                    .rank = rank,
                                    .rung = rank == 4 ? "consumer_socket" : "framestats",
                                    .reason = rank == 4 ? NULL : "traced is not running"};

    monitor_set_link(rig->monitor, &link, rig->host);
    rig_play(rig, (struct spell){seconds, .fps = 0});
}

static void thermal_needs_lasting_heat(void **state)
{
    struct rig *rig = *state;

    play_heat(rig, 30, GAUGE_THERMAL_STATUS, 2);
    play_heat(rig, 5, GAUGE_THERMAL_STATUS, 4);
    play_heat(rig, 5, GAUGE_THERMAL_STATUS, 2);
    assert_string_equal(rig_story(rig), "");
    play_heat(rig, 12, GAUGE_THERMAL_STATUS, 3);
    play_heat(rig, 5, GAUGE_THERMAL_STATUS, 2);
    play_heat(rig, 12, GAUGE_THERMAL_STATUS, 4);
    assert_string_equal(rig_story(rig), "+thermal");
    assert_string_equal(rig->alerts[0].message, "the phone is hot; thermal status 3 (severe)");
    play_heat(rig, 12, GAUGE_THERMAL_STATUS, 1);
    assert_string_equal(rig_story(rig), "+thermal -thermal");
}

static void a_hot_battery_must_cool_by_two_degrees(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < ALERT_GAUGES_MAX; i++) {
        char name[READING_NAME_MAX];

        text_format(name, sizeof name, "sensor_%d", i);
        rig_send_gauge(rig, name, 0);
    }
    play_heat(rig, 12, GAUGE_BATTERY_CELSIUS, 45);
    play_heat(rig, 30, GAUGE_BATTERY_CELSIUS, 44);
    assert_string_equal(rig_story(rig), "+thermal");
    play_heat(rig, 12, GAUGE_BATTERY_CELSIUS, 43);
    assert_string_equal(rig_story(rig), "+thermal -thermal");
}

static void thermal_resolves_when_readings_end(void **state)
{
    struct rig *rig = *state;

    play_heat(rig, 12, GAUGE_THERMAL_STATUS, 5);
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){60, .fps = 0});
    assert_string_equal(rig_story(rig), "+thermal");
    rig_play(rig, (struct spell){250, .fps = 0});
    assert_string_equal(rig->alerts[1].message,
                        "the phone no longer reports its temperature; it lasted 12.00 s, at worst thermal status 5");
}

static void phone_lost_waits_out_a_reboot_and_names_the_port(void **state)
{
    struct rig *rig = *state;

    rig_set_presence(rig, PHONE_ABSENT);
    rig_wait(rig, 170);
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){1, .fps = 0});
    assert_string_equal(rig_story(rig), "");
    rig_set_presence(rig, PHONE_ABSENT);
    rig_wait(rig, 1000);
    rig_set_presence(rig, PHONE_EXCUSED);
    assert_string_equal(rig_story(rig), "+phone_lost -phone_lost");
    assert_string_equal(rig->alerts[0].message, "the phone on USB port 1-4.2 has been gone for 3.0 min");
    assert_string_equal(rig->alerts[0].usb_port, "1-4.2");
}

static void capture_stalled_is_silence_from_a_phone_that_should_send(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){100, .fps = 0});
    rig_set_presence(rig, PHONE_EXCUSED);
    rig_wait(rig, 100);
    rig_set_presence(rig, PHONE_EXPECTED);
    rig_wait(rig, 29);
    assert_string_equal(rig_story(rig), "");
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_send_gauge(rig, GAUGE_BATTERY_PERCENT, 80);
    rig_wait(rig, 100);
    assert_string_equal(rig_story(rig), "+capture_stalled");
    assert_string_equal(rig->alerts[0].message, "the phone on USB port 1-4.2 has sent nothing for 30.00 s");
    rig_play(rig, (struct spell){1, .fps = 0});
    assert_string_equal(rig_story(rig), "+capture_stalled -capture_stalled");
}

static void a_phone_is_not_stalled_because_the_agent_was(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){2, .fps = 60});
    rig->host.mono_ns += 45 * NS_PER_S;
    rig_wait(rig, 1);
    rig_play(rig, (struct spell){2, .fps = 60});
    assert_string_equal(rig_story(rig), "");
}

static void frames_held_back_from_before_a_stall_do_not_end_it(void **state)
{
    struct rig *rig = *state;

    for (int stall = 0; stall < 2; stall++) {
        rig_play(rig, (struct spell){2, .fps = 60});
        rig_wait(rig, 40);
        rig_send_frame(rig, rig_frame((struct spell){0}, rig->phone_ns));
        rig_send_tick(rig);
        monitor_end_epoch(rig->monitor, rig->host);
        rig_wait(rig, 40);
        rig_begin_epoch(rig, 2 + (uint64_t)stall, SOURCE_FRAMETIMELINE);
    }
    assert_string_equal(rig_story(rig), "+capture_stalled -capture_stalled +capture_stalled");
}

static void frames_that_a_worker_hands_over_as_it_gives_up_do_not_put_a_stall_off(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, (struct spell){2, .fps = 60});
    rig_wait(rig, 29);
    rig_send_frame(rig, rig_frame((struct spell){0}, rig->phone_ns));
    rig_wait(rig, 2);
    assert_string_equal(rig_story(rig), "+capture_stalled");
}

static void a_phone_that_flaps_without_data_is_stalled(void **state)
{
    for (int i = 0; i < 20; i++) {
        rig_set_presence(*state, i % 2 ? PHONE_ABSENT : PHONE_EXPECTED);
        rig_wait(*state, 5);
    }
    assert_string_equal(rig_story(*state), "+capture_stalled");
    rig_wait(*state, 180);
    assert_string_equal(rig_story(*state), "+capture_stalled +phone_lost -capture_stalled");
}

static void a_stall_is_not_put_down_to_a_step_down(void **state)
{
    struct rig *rig = *state;

    play_rank(rig, 1, 2);
    rig_wait(rig, 31);
    assert_string_equal(rig_story(rig), "+capture_stalled");
    assert_null(strstr(rig->alerts[0].message, "traced"));
}

static void capture_degraded_is_a_lasting_step_down(void **state)
{
    struct rig *rig = *state;

    play_rank(rig, 60, 2);
    play_rank(rig, 5, 4);
    play_rank(rig, 20, 2);
    play_rank(rig, 60, 0);
    assert_string_equal(rig_story(rig), "");
    play_rank(rig, 40, 2);
    assert_string_equal(rig->alerts[0].message, "the phone on USB port 1-4.2 gives less than before, and is captured "
                                                "by framestats: traced is not running");
    rig_restart_agent(rig);
    monitor_restore(rig->monitor, &rig->alerts[0], rig->host);
    rig_begin_epoch(rig, 2, SOURCE_FRAMESTATS);
    play_rank(rig, 40, 2);
    assert_string_equal(rig_story(rig), "+capture_degraded");
    play_rank(rig, 1, 4);
    assert_string_equal(rig_story(rig), "+capture_degraded -capture_degraded");
}

static void a_step_down_becomes_normal_in_the_end(void **state)
{
    struct rig *rig = *state;

    rig->rules.capture_degraded_accept_after_ns = 100 * NS_PER_S;
    rig_configure(rig);
    play_rank(rig, 1, 4);
    play_rank(rig, 300, 2);
    assert_string_equal(rig_story(rig), "+capture_degraded -capture_degraded");
    assert_string_equal(rig->alerts[1].message, "capture by framestats now counts as normal");
}

static void restored_alerts_of_a_phone_that_stays_away_resolve_once(void **state)
{
    struct rig *rig = *state;

    rig_send_gauge(rig, GAUGE_THERMAL_STATUS, 4);
    rig_play(rig, (struct spell){12, .fps = 60, .miss_every = 2, .late_ms = 17});
    rig_restart_agent(rig);
    monitor_restore(rig->monitor, &rig->alerts[0], rig->host);
    monitor_restore(rig->monitor, &rig->alerts[1], rig->host);
    rig_wait(rig, 600);
    assert_string_equal(rig_story(rig), "+missed_frames +thermal +phone_lost -missed_frames -thermal");
    assert_string_equal(rig->alerts[2].usb_port, "1-4.2");
    assert_contains(rig->alerts[3].message, SHOP ": the phone is gone; it lasted at least 495.0 ms, missed 10 of 20");

    rig_restart_agent(rig);
    monitor_restore(rig->monitor, &rig->alerts[2], rig->host);
    rig_wait(rig, 600);
    assert_int_equal(rig->alert_count, 5);
    monitor_resolve_all(rig->monitor, "the phone was retired", rig->host);
    assert_string_equal(rig->alerts[5].id, rig->alerts[2].id);
}

static void a_restored_alert_of_an_unknown_rule_resolves(void **state)
{
    struct rig *rig = *state;
    struct alert alert;

    alert_init(&alert, RULE_UNKNOWN);
    monitor_restore(rig->monitor, &alert, rig->host);
    assert_string_equal(rig_story(rig), "-unknown");
}

static void every_rule_can_be_switched_off(void **state)
{
    struct rig *rig = *state;
    struct spell game = {20, .fps = 60, .app = GAME, .source = SOURCE_LATENCY};
    struct error err;

    for (int pass = 0; pass < 2; pass++) {
        rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
        monitor_set_version_change(rig->monitor, &(struct version_change){.worsening = WORSENING_CLEAR, .app = GAME});
        play_rank(rig, 1, 4);
        play_rank(rig, 40, 2);
        play_heat(rig, 12, GAUGE_THERMAL_STATUS, 4);
        rig_play(rig, (struct spell){12, .fps = 60, .miss_every = 2, .late_ms = 750});
        for (int i = 0; i < 4; i++) {
            game.fps = i == 1 ? 35 : 60;
            game.miss_every = i == 3 ? 50 : 0;
            game.late_ms = 200;
            rig_play(rig, game);
        }
        rig_send(rig, incident_record(INCIDENT_CRASH, 7, UNKNOWN, rig->phone_ns, ""));
        rig_send(rig, incident_record(INCIDENT_ANR, 8, UNKNOWN, rig->phone_ns, ""));
        rig_wait(rig, 40);
        rig_set_presence(rig, PHONE_ABSENT);
        rig_wait(rig, 200);
        for (enum alert_rule rule = RULE_UNKNOWN + 1; rule < RULE_COUNT; rule++) {
            const struct setting *row = settings_find(&rule_setting_table, alert_rule_name(rule));

            assert_contains(rig_story(rig), alert_rule_name(rule));
            assert_int_equal(setting_parse(row, "off", &rig->rules, &err), 0);
        }
        rig->game_rules = rig->rules;
        rig_configure(rig);
        assert_int_equal(rig->alert_count, 2 * (RULE_COUNT - 1));
    }
}

static void an_alert_is_written_as_members(void **state)
{
    struct rig *rig = *state;
    char *text = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&text, &size)};

    rig_send_fact(rig, FACT_SCREEN, "on");
    rig_play(rig, (struct spell){2, .fps = 60, .miss_every = 2, .late_ms = 20});
    alert_write_members(&rig->alerts[0], &json);
    fclose(json.out);
    assert_contains(text, "\"rule\":\"missed_frames\",\"state\":\"firing\",");
    assert_contains(text, "\"blame\":\"app\",\"cause\":{\"name\":\"binder\",");
    assert_contains(text, "\"overrun_ms\":11.667,\"jank_type\":\"App Deadline Missed\",");
    assert_contains(text, "\"missed_percent\":{\"value\":50,\"threshold\":10,\"peak\":50},");
    assert_contains(text, "\"context\":{\"facts\":{\"screen\":\"on\"},\"gauges\":{}}");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(thermal_needs_lasting_heat),
        RIG_TEST(a_hot_battery_must_cool_by_two_degrees),
        RIG_TEST(thermal_resolves_when_readings_end),
        RIG_TEST(phone_lost_waits_out_a_reboot_and_names_the_port),
        RIG_TEST(capture_stalled_is_silence_from_a_phone_that_should_send),
        RIG_TEST(a_phone_is_not_stalled_because_the_agent_was),
        RIG_TEST(frames_held_back_from_before_a_stall_do_not_end_it),
        RIG_TEST(frames_that_a_worker_hands_over_as_it_gives_up_do_not_put_a_stall_off),
        RIG_TEST(a_phone_that_flaps_without_data_is_stalled),
        RIG_TEST(a_stall_is_not_put_down_to_a_step_down),
        RIG_TEST(capture_degraded_is_a_lasting_step_down),
        RIG_TEST(a_step_down_becomes_normal_in_the_end),
        RIG_TEST(restored_alerts_of_a_phone_that_stays_away_resolve_once),
        RIG_TEST(a_restored_alert_of_an_unknown_rule_resolves),
        RIG_TEST(every_rule_can_be_switched_off),
        RIG_TEST(an_alert_is_written_as_members),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
