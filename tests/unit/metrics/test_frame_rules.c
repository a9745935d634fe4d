#include "unit/metrics/rig.h"

#include "base/text.h"
#include "model/readings.h"

static const struct spell smooth = {.seconds = 20, .fps = 60};
static const struct spell still = {.seconds = 20};
static const struct spell janky = {.seconds = 8, .fps = 60, .miss_every = 3, .late_ms = 33};

static struct spell game(double seconds, double fps)
{
    return (struct spell){.seconds = seconds, .fps = fps, .app = GAME, .source = SOURCE_LATENCY};
}

static struct spell changed(struct spell spell, void (*change)(struct frame *frame))
{
    spell.change = change;
    return spell;
}

static void send_late(struct rig *rig, int64_t late_ms, void (*change)(struct frame *frame))
{
    struct frame frame = rig_frame(smooth, rig->phone_ns - late_ms * NS_PER_MS);

    rig_make_late(&frame, late_ms * NS_PER_MS);
    if (change)
        change(&frame);
    rig_send_frame(rig, frame);
}

static void missed_frames_fires_once_with_its_evidence_and_resolves(void **state)
{
    struct rig *rig = *state;
    const struct alert *alert = &rig->alerts[0];

    rig_send_fact(rig, "os_build", "TQ3A");
    rig_send_gauge(rig, GAUGE_GPU_DEVICE, 40);
    rig_play(rig, smooth);
    rig_send_gauge(rig, GAUGE_BATTERY_CELSIUS, 31);
    rig_play(rig, janky);
    rig_play(rig, smooth);
    assert_string_equal(rig_story(rig), "+missed_frames -missed_frames");
    assert_contains(alert->message, SHOP " missed 5");
    assert_contains(alert->message,
                    "within 10 s, and 35% in the last 1 s: main thread waited 33.0 ms on a binder call");
    assert_int_equal(alert->blame, BLAME_APP);
    assert_int_equal(alert->worst_count, ALERT_WORST_MAX);
    assert_string_equal(alert->worst[0].layer, SHOP "/Main");
    assert_in_range(alert->start_ns - RIG_START_NS, 19 * NS_PER_S, 20 * NS_PER_S);
    assert_int_equal(alert->end_ns, rig->alert_times_ns[0]);
    assert_string_equal(alert->context.facts.list[0].value, "TQ3A");
    assert_int_equal(alert->context.gauge_count, 1); /* The GPU's reading is over 10 s old. */
    assert_string_equal(alert->context.gauges[0].name, GAUGE_BATTERY_CELSIUS);

    assert_int_equal(strlen(alert->id), 16);
    assert_string_equal(rig->alerts[1].id, alert->id);
    assert_contains(rig->alerts[1].message, SHOP ": under 5% of frames are missed again; it lasted 7.9");
    assert_in_range(rig->alerts[1].end_ns - RIG_START_NS, 27 * NS_PER_S, 28 * NS_PER_S);
    rig_play(rig, janky);
    assert_string_not_equal(rig->alerts[2].id, alert->id);
}

static void missed_frames_needs_both_the_count_and_the_share(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, smooth);
    rig_play(rig, (struct spell){30, .fps = 60, .miss_every = 11, .late_ms = 17});
    rig_play(rig, still);
    for (int i = 0; i < 9; i++)
        send_late(rig, 17, NULL);
    assert_string_equal(rig_story(rig), "");
    send_late(rig, 17, NULL);
    assert_string_equal(rig_story(rig), "+missed_frames");
}

static void missed_frames_holds_between_its_two_shares(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, janky);
    rig_play(rig, (struct spell){30, .fps = 60, .miss_every = 15, .late_ms = 17});
    assert_string_equal(rig_story(rig), "+missed_frames");
    rig_play(rig, still);
    assert_string_equal(rig_story(rig), "+missed_frames -missed_frames");
    assert_contains(rig->alerts[1].message, SHOP ": stopped drawing; ");
}

static void good_frames_leaving_the_window_fire_nothing(void **state)
{
    rig_play(*state, smooth);
    rig_play(*state, (struct spell){1, .fps = 60, .miss_every = 1, .late_ms = 17});
    rig_play(*state, still);
    assert_string_equal(rig_story(*state), "");
}

static void in_system_ui(struct frame *frame)
{
    text_copy(frame->app, sizeof frame->app, "com.android.systemui");
}

static void in_a_nameless_status_bar(struct frame *frame)
{
    frame->app[0] = '\0';
    text_copy(frame->layer, sizeof frame->layer, "TX - StatusBar#75");
}

static void in_a_new_window(struct frame *frame)
{
    frame->opens_window = true;
}

static void mispredicted(struct frame *frame)
{
    frame->jank_type = frame->verdict == VERDICT_MISSED ? JANK_PREDICTION_ERROR : JANK_NONE;
    frame->cause.cause = CAUSE_PREDICTION_ERROR;
}

static void while_the_rate_changes(struct frame *frame)
{
    frame->jank_type |= JANK_MODE_CHANGE;
}

static void not_drawn(struct frame *frame)
{
    frame->drawn = false;
}

static void far_later_than_mispredicted(struct frame *frame)
{
    mispredicted(frame);
    frame->cause.cause = CAUSE_UNKNOWN;
}

static void a_prediction_error_excuses_only_frames_that_it_explains(void **state)
{
    rig_play(*state, changed(janky, far_later_than_mispredicted));
    assert_string_equal(rig_story(*state), "+missed_frames");
}

static void without_a_cause(struct frame *frame)
{
    frame->cause = (struct explanation){.cause = CAUSE_UNKNOWN, .evidence_ns = UNKNOWN};
}

static void a_resolution_gives_the_whole_episode_and_the_causes_learned_in_it(void **state)
{
    struct rig *rig = *state;
    const struct alert *end = &rig->alerts[1];

    rig_play(rig, smooth);
    rig_play(rig, changed(janky, without_a_cause));
    rig_play(rig, (struct spell){.seconds = 4, .fps = 60, .miss_every = 3, .late_ms = 33});
    rig_play(rig, smooth);
    assert_string_equal(rig_story(rig), "+missed_frames -missed_frames");
    assert_int_equal(rig->alerts[0].cause.cause, CAUSE_UNKNOWN);
    assert_int_equal(end->cause.cause, CAUSE_BINDER);
    assert_in_range(end->episode.duration_ns, 11800 * NS_PER_MS, 12 * NS_PER_S);
    assert_int_equal(end->episode.missed, rig->frames.missed);
    assert_in_range(end->episode.frames, 3 * rig->frames.missed - 2, 3 * rig->frames.missed + 2);
    assert_int_equal(end->episode.lost_ns, frame_counts_lost_ns(&rig->frames));
    assert_false(end->episode.is_partial);
    assert_in_range(alert_find_figure(end, "missed_percent").peak, 33, 34);
    assert_int_equal(end->signature_count, 2);
    assert_int_equal(end->signatures[0].frames, rig->frames.causes[CAUSE_UNKNOWN]);
    assert_int_equal(end->signatures[1].lost_ns, rig->frames.lost_ns[CAUSE_BINDER]);
    assert_string_equal(signature_text(&end->signatures[1].signature).text, SHOP " / Main / binder / system_server");
    assert_contains(end->message, "% of a whole window: main thread waited 33.0 ms on a binder call to system_server");
}

static void exempt_frames_count_but_trip_no_rule(void **state)
{
    static void (*const changes[])(struct frame *) = {in_system_ui, in_a_nameless_status_bar, in_a_new_window,
                                                      mispredicted, while_the_rate_changes,   not_drawn};
    struct rig *rig = *state;

    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        rig_play(rig, changed(smooth, changes[i]));
        rig_play(rig, (struct spell){15, .fps = 60, .miss_every = 4, .late_ms = 150, .change = changes[i]});
        send_late(rig, 1100, changes[i]);
    }
    assert_string_equal(rig_story(rig), "");
    assert_true(rig->frames.missed > 300);

    rig->rules.exempt_system_ui = false;
    rig_configure(rig);
    rig_play(rig, changed(janky, in_system_ui));
    assert_string_equal(rig_story(rig), "+missed_frames");
}

static void only_the_app_in_front_of_a_lit_screen_is_judged(void **state)
{
    struct rig *rig = *state;
    struct spell remote = janky;

    rig_send_fact(rig, FACT_FOREGROUND_APP, GAME);
    rig_play(rig, janky);
    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_send_fact(rig, FACT_SCREEN, "locked");
    rig_play(rig, janky);
    assert_string_equal(rig_story(rig), "");
    rig_send_fact(rig, FACT_SCREEN, "on");
    remote.app = SHOP ":remote";
    rig_play(rig, remote);
    rig_send_fact(rig, FACT_FOREGROUND_APP, FACT_UNAVAILABLE);
    rig_play(rig, (struct spell){2, .fps = 60, .miss_every = 2, .late_ms = 17, .app = GAME});
    assert_string_equal(rig_story(rig), "+missed_frames +missed_frames");
}

static void in_a_process_of_another_name(struct frame *frame)
{
    text_copy(frame->app, sizeof frame->app, "com.example.shared_process");
    text_copy(frame->layer, sizeof frame->layer, "TX - " SHOP "/.Main#7");
}

static void an_activitys_layer_shows_that_its_process_is_in_front(void **state)
{
    rig_send_fact(*state, FACT_FOREGROUND_APP, "example.shop");
    rig_play(*state, changed(janky, in_a_process_of_another_name));
    assert_string_equal(rig_story(*state), "");
    rig_send_fact(*state, FACT_FOREGROUND_APP, SHOP);
    rig_play(*state, changed(janky, in_a_process_of_another_name));
    assert_string_equal(rig_story(*state), "+missed_frames");
}

static void by_the_compositor(struct frame *frame)
{
    if (frame->verdict == VERDICT_MISSED) {
        frame->jank_type = JANK_SF_GPU;
        frame->cause = (struct explanation){.cause = CAUSE_COMPOSITOR_GPU, .evidence_ns = UNKNOWN};
    }
}

static void the_compositor_is_blamed_for_its_own(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, changed(janky, by_the_compositor));
    assert_int_equal(rig->alerts[0].blame, BLAME_COMPOSITOR);
    assert_int_equal(rig->alerts[0].cause.cause, CAUSE_COMPOSITOR_GPU);
}

static void settings_hold_per_app_and_change_at_run_time(void **state)
{
    struct rig *rig = *state;
    struct spell janky_game = janky;

    janky_game.app = GAME;
    rig->game_rules.missed_frames_percent = 50;
    rig_configure(rig);
    rig_play(rig, janky_game);
    rig_play(rig, janky);
    assert_string_equal(rig->alerts[0].app, SHOP);
    rig->rules.missed_frames_window_ns = 5 * NS_PER_S;
    rig_configure(rig);
    rig_play(rig, janky);
    assert_string_equal(rig_story(rig), "+missed_frames");
    rig->rules.missed_frames = false;
    rig_configure(rig);
    rig_play(rig, janky);
    assert_string_equal(rig_story(rig), "+missed_frames -missed_frames");
}

static void dropped(struct frame *frame)
{
    frame->present_type = PRESENT_DROPPED;
}

static void frozen_frame_fires_over_its_limit_and_resolves_after_a_calm(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, still);
    send_late(rig, 690, NULL);
    send_late(rig, 5000, dropped);
    assert_string_equal(rig_story(rig), "");
    send_late(rig, 800, NULL);
    assert_contains(rig->alerts[0].message, SHOP " froze for 808.3 ms: main thread waited 800.0 ms");
    rig_play(rig, (struct spell){9, .fps = 0});
    send_late(rig, 2000, NULL);
    rig_play(rig, (struct spell){9.9, .fps = 60});
    assert_string_equal(rig_story(rig), "+frozen_frame");
    rig_play(rig, (struct spell){0.5, .fps = 0});
    assert_string_equal(rig_story(rig), "+frozen_frame -frozen_frame");
    assert_int_equal(rig->alerts[1].worst[0].duration_ns / NS_PER_MS, 2008);
}

static void a_game_that_slows_down_raises_exactly_one_alert(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, game(30, 60));
    rig_play(rig, game(40, 35));
    rig_play(rig, game(30, 60));
    assert_string_equal(rig_story(rig), "+low_fps -low_fps");
    assert_string_equal(rig->alerts[0].message,
                        GAME " drew 35 FPS in 8 of the last 10 s, against its steady rate of 60");
    assert_int_equal(rig->alerts[0].worst[0].duration_ns / NS_PER_MS, 33);
    assert_in_range(rig->alert_times_ns[1] - RIG_START_NS, 74 * NS_PER_S, 77 * NS_PER_S);
}

static void a_fall_to_60_waits_for_the_refresh_rate_to_be_read_again(void **state)
{
    struct rig *rig = *state;
    struct spell spell = {20, .fps = 120, .hz = 120, .app = GAME, .source = SOURCE_LATENCY};

    rig_send_gauge(rig, GAUGE_REFRESH_HZ, 120);
    rig_play(rig, spell);
    spell.fps = 60;
    rig_play(rig, spell);
    assert_string_equal(rig_story(rig), "");
    rig_send_gauge(rig, GAUGE_REFRESH_HZ, 120);
    rig_play(rig, spell);
    assert_string_equal(rig_story(rig), "+low_fps");
}

static void a_slowdown_with_verdicts_is_one_alert_too(void **state)
{
    rig_play(*state, smooth);
    rig_play(*state, (struct spell){40, .fps = 60, .miss_every = 2, .late_ms = 33});
    rig_play(*state, smooth);
    assert_string_equal(rig_story(*state), "+missed_frames -missed_frames");
}

static void a_slow_decline_is_noticed_and_in_the_end_accepted(void **state)
{
    struct rig *rig = *state;

    rig->game_rules.low_fps_accept_after_ns = 120 * NS_PER_S;
    for (int fps = 60; fps > 40; fps--)
        rig_play(rig, game(10, fps));
    assert_string_equal(rig_story(rig), "+low_fps");
    rig_play(rig, game(200, 40));
    assert_string_equal(rig_story(rig), "+low_fps -low_fps");
    assert_contains(rig->alerts[1].message, GAME ": 40 FPS now counts as its steady rate; ");
}

static void rates_that_an_app_chooses_are_not_low(void **state)
{
    struct rig *rig = *state;
    struct spell other_surface = game(30, 15);

    rig_play(rig, (struct spell){20, .fps = 120, .hz = 120});
    rig_play(rig, (struct spell){20, .fps = 20});
    rig_play(rig, (struct spell){20, .fps = 120, .hz = 120, .app = GAME, .source = SOURCE_LATENCY});
    rig_play(rig, (struct spell){20, .fps = 72, .hz = 72, .app = GAME, .source = SOURCE_LATENCY});
    rig_play(rig, game(30, 2));
    rig_send_fact(rig, FACT_ASKED_FPS, "30");
    rig_play(rig, game(30, 30));
    rig_send_fact(rig, FACT_ASKED_FPS, ASKED_FPS_NONE);
    rig_play(rig, game(30, 60));
    rig_send_fact(rig, FACT_ASKED_FPS, ASKED_FPS_VIDEO);
    rig_play(rig, game(30, 24));
    rig_send_fact(rig, FACT_ASKED_FPS, ASKED_FPS_NONE);
    other_surface.layer = 1;
    rig_play(rig, other_surface);
    for (int i = 0; i < 30; i++) {
        rig_play(rig, game(0.6, 60));
        rig_play(rig, game(0.5, 0));
    }
    assert_string_equal(rig_story(rig), "");

    rig->game_rules.low_fps_accept_caps = true;
    rig_configure(rig);
    rig_play(rig, game(30, 60));
    rig_play(rig, game(30, 30));
    assert_string_equal(rig_story(rig), "");
}

static void a_fall_to_an_even_rate_that_nobody_asked_for_is_low(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, game(4, 60));
    rig_send_gauge(rig, GAUGE_THERMAL_STATUS, 2);
    rig_play(rig, game(12, 30));
    assert_string_equal(rig_story(rig), "+low_fps");
    assert_contains(rig->alerts[0].message, "against its steady rate of 60; thermal status 2 (moderate)");
}

static void a_freeze_counts_by_what_was_in_front_when_it_began(void **state)
{
    struct rig *rig = *state;

    rig_send_fact(rig, FACT_FOREGROUND_APP, GAME);
    rig_play(rig, (struct spell){5, .fps = 0});
    rig_send_fact(rig, FACT_FOREGROUND_APP, SHOP);
    rig_play(rig, (struct spell){1, .fps = 0});
    send_late(rig, 3000, NULL);
    assert_string_equal(rig_story(rig), "");
    rig_play(rig, (struct spell){5, .fps = 0});
    rig_send_fact(rig, FACT_FOREGROUND_APP, "launcher");
    rig_play(rig, (struct spell){1, .fps = 0});
    send_late(rig, 3000, NULL);
    assert_string_equal(rig_story(rig), "+frozen_frame");
}

static void a_surface_that_stays_frozen_is_one_alert(void **state)
{
    struct rig *rig = *state;
    const int64_t since_ns = rig->phone_ns;

    for (int second = 0; second < 30; second++) {
        rig_play(rig, (struct spell){1, .fps = 0});
        rig_send(rig, incident_record(INCIDENT_FREEZE, 7, since_ns, rig->phone_ns, "SurfaceView"));
    }
    assert_string_equal(rig_story(rig), "+frozen_frame");
    assert_string_equal(rig->alerts[0].message, SHOP " has been frozen for 1.00 s");
    rig_play(rig, still);
    assert_int_equal(rig->alerts[1].worst_count, 1);
    assert_int_equal(rig->alerts[1].worst[0].duration_ns, 30 * NS_PER_S);
}

static void crashes_and_hangs_fire_with_their_reasons_and_asked_ends_do_not(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, smooth);
    rig_send(rig, incident_record(INCIDENT_ENDED, 7, UNKNOWN, rig->phone_ns, "force-stop"));
    rig_send(rig, incident_record(INCIDENT_DIED, 8, UNKNOWN, rig->phone_ns, ""));
    rig_send(rig,
             incident_record(INCIDENT_HANG, 9, rig->phone_ns - NS_PER_S, rig->phone_ns, "a touch was not answered"));
    rig_play(rig, (struct spell){5, .fps = 0});
    rig_send(rig, incident_record(INCIDENT_ANR, 9, UNKNOWN, rig->phone_ns, "Input dispatching timed out"));
    rig_play(rig, still);
    rig_send(rig, incident_record(INCIDENT_CRASH, 10, UNKNOWN, rig->phone_ns, "java.lang.Error"));
    rig_send(rig, incident_record(INCIDENT_NATIVE_CRASH, 11, UNKNOWN, rig->phone_ns, "SIGSEGV"));
    rig_play(rig, (struct spell){31, .fps = 0});
    assert_string_equal(rig_story(rig), "+app_hang -app_hang +app_crash -app_crash");
    assert_string_equal(rig->alerts[0].message, SHOP " hung for 1.00 s: a touch was not answered");
    assert_contains(rig->alerts[1].message, "is not responding: Input dispatching timed out");
    assert_string_equal(rig->alerts[2].message, SHOP " crashed: java.lang.Error");
    assert_true(rig->alerts[2].end_ns - rig->alerts[2].start_ns >= 10 * NS_PER_S);
    assert_contains(rig->alerts[3].message, "after 2; at last it crashed in native code: SIGSEGV");
}

static void a_target_replaces_the_steady_rate(void **state)
{
    struct rig *rig = *state;

    rig->game_rules.low_fps_target = 50;
    rig_play(rig, game(20, 0));
    rig_play(rig, game(20, 30));
    rig_play(rig, game(20, 0));
    assert_string_equal(rig_story(rig), "+low_fps -low_fps");
    assert_string_equal(rig->alerts[0].message, GAME " drew 30 FPS in 10 of the last 10 s, against a target of 50");
    assert_string_equal(rig->alerts[1].message,
                        GAME ": stopped drawing; it lasted 19.00 s and 564 frames, at worst 30 FPS");
}

static void stutter_needs_repeated_stalls(void **state)
{
    struct rig *rig = *state;
    struct spell stalling = game(30, 60);

    stalling.late_ms = 200;
    stalling.miss_every = 360;
    rig_play(rig, stalling);
    assert_string_equal(rig_story(rig), "");
    stalling.miss_every = 50;
    rig_play(rig, stalling);
    rig_play(rig, game(20, 60));
    assert_string_equal(rig_story(rig), "+stutter -stutter");
    assert_contains(rig->alerts[0].message, GAME " stalled 3 times within 10 s, for 7% of its drawing time");
    assert_int_equal(rig->alerts[0].worst[0].duration_ns / NS_PER_MS, 216);
    assert_int_equal(rig->alerts[0].source, SOURCE_LATENCY);
}

static void stutter_covers_what_missed_frames_does_not(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, smooth);
    rig_play(rig, (struct spell){12, .fps = 60, .miss_every = 50, .late_ms = 200});
    rig_play(rig, smooth);
    assert_string_equal(rig_story(rig), "+stutter -stutter");
    assert_int_equal(rig->alerts[0].cause.cause, CAUSE_BINDER);
    for (int second = 0; second < 8; second++) {
        rig_play(rig, (struct spell){0.8, .fps = 60, .miss_every = 3, .late_ms = 33});
        rig_play(rig, (struct spell){0.2, .fps = 60, .miss_every = 2, .late_ms = 165});
    }
    rig_play(rig, smooth);
    assert_string_equal(rig_story(rig), "+stutter -stutter +missed_frames -missed_frames");
}

static void frames_lost_between_polls_are_no_stalls(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 20; i++) {
        rig_play(rig, game(1, 60));
        rig->phone_ns += 200 * NS_PER_MS;
        rig_send(rig, (struct record){.type = RECORD_GAP, .time_ns = rig->phone_ns, .gap = {UNKNOWN, LOSS_POLL_GAPS}});
    }
    assert_string_equal(rig_story(rig), "");
}

static void an_alert_outlasts_a_new_epoch_and_a_restart(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, janky);
    rig->phone_ns = 40 * NS_PER_S;
    rig_begin_epoch(rig, 2, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){2, .fps = 60});
    rig_play(rig, janky);
    rig_restart_agent(rig);
    monitor_restore(rig->monitor, &rig->alerts[0], rig->host);
    rig_wait(rig, 20);
    rig_begin_epoch(rig, 3, SOURCE_FRAMETIMELINE);
    rig_play(rig, (struct spell){2, .fps = 0});
    rig_play(rig, janky);
    assert_string_equal(rig_story(rig), "+missed_frames");
    rig_play(rig, smooth);
    assert_string_equal(rig_story(rig), "+missed_frames -missed_frames");
    assert_string_equal(rig->alerts[1].id, rig->alerts[0].id);
    assert_int_equal(rig->alerts[1].end_ns, rig->alerts[0].end_ns);
}

static void a_restored_low_fps_remembers_the_steady_rate(void **state)
{
    struct rig *rig = *state;

    rig_play(rig, game(10, 60));
    rig_play(rig, game(15, 35));
    rig_restart_agent(rig);
    monitor_restore(rig->monitor, &rig->alerts[0], rig->host);
    rig_begin_epoch(rig, 2, SOURCE_LATENCY);
    rig_play(rig, game(30, 35));
    assert_string_equal(rig_story(rig), "+low_fps");
    rig_play(rig, game(10, 60));
    assert_string_equal(rig_story(rig), "+low_fps -low_fps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(missed_frames_fires_once_with_its_evidence_and_resolves),
        RIG_TEST(missed_frames_needs_both_the_count_and_the_share),
        RIG_TEST(missed_frames_holds_between_its_two_shares),
        RIG_TEST(good_frames_leaving_the_window_fire_nothing),
        RIG_TEST(a_prediction_error_excuses_only_frames_that_it_explains),
        RIG_TEST(a_resolution_gives_the_whole_episode_and_the_causes_learned_in_it),
        RIG_TEST(exempt_frames_count_but_trip_no_rule),
        RIG_TEST(only_the_app_in_front_of_a_lit_screen_is_judged),
        RIG_TEST(an_activitys_layer_shows_that_its_process_is_in_front),
        RIG_TEST(the_compositor_is_blamed_for_its_own),
        RIG_TEST(settings_hold_per_app_and_change_at_run_time),
        RIG_TEST(frozen_frame_fires_over_its_limit_and_resolves_after_a_calm),
        RIG_TEST(a_game_that_slows_down_raises_exactly_one_alert),
        RIG_TEST(a_fall_to_60_waits_for_the_refresh_rate_to_be_read_again),
        RIG_TEST(a_slowdown_with_verdicts_is_one_alert_too),
        RIG_TEST(a_slow_decline_is_noticed_and_in_the_end_accepted),
        RIG_TEST(rates_that_an_app_chooses_are_not_low),
        RIG_TEST(a_fall_to_an_even_rate_that_nobody_asked_for_is_low),
        RIG_TEST(a_freeze_counts_by_what_was_in_front_when_it_began),
        RIG_TEST(a_surface_that_stays_frozen_is_one_alert),
        RIG_TEST(crashes_and_hangs_fire_with_their_reasons_and_asked_ends_do_not),
        RIG_TEST(a_target_replaces_the_steady_rate),
        RIG_TEST(stutter_needs_repeated_stalls),
        RIG_TEST(stutter_covers_what_missed_frames_does_not),
        RIG_TEST(frames_lost_between_polls_are_no_stalls),
        RIG_TEST(an_alert_outlasts_a_new_epoch_and_a_restart),
        RIG_TEST(a_restored_low_fps_remembers_the_steady_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
