/* Deaths, hangs, freezes and the all-clear of an iPhone. Shop (pid 10) starts in front. */
#include "unit/ios/fake_instruments.h"
#include "unit/support/unit.h"

#define HANG_FORMAT                                                                                                    \
    "%{public, signpost.description:begin_time}llu, %{public, signpost.description:end_time}llu, "                     \
    "BundleIdOverride=%{public, signpost.description:attribute}@ type=%{public, signpost.telemetry:string2}@ "
#define TEXT_PAIR(text) ARRAY_VALUE(TEXT_VALUE("string"), TEXT_VALUE(text))
#define BLOCKED(type) " its main thread was blocked (" type " Runloop Hang)\n"

#define assert_incidents(phone, lines) assert_string_equal(fake_take_incidents(phone), lines)

static void look(struct fake_phone *phone, enum look_outcome outcome)
{
    struct buffer content = {.limit = KIB};

    buffer_append_le(&content, outcome, 4);
    fake_chunk(phone, CHUNK_LOOK, &content);
}

static void report(struct fake_phone *phone, enum incident_kind kind, int32_t pid, bool was_in_front, int64_t waited_ns)
{
    struct buffer content = {.limit = KIB};

    health_write_report(&content, &(struct finding){kind, pid, was_in_front, UNKNOWN, waited_ns, "Shop", "why"});
    fake_chunk(phone, CHUNK_REPORT, &content);
}

static void describe(struct fake_phone *phone, bool is_game)
{
    struct buffer content = {.limit = KIB};

    health_write_app(&content, 10, is_game, "com.example.shop", "4.2 (7)");
    fake_chunk(phone, CHUNK_APP, &content);
}

static void draw(struct fake_phone *phone, int64_t previous_ms, int64_t from_ms, int64_t until_ms)
{
    for (int64_t ms = from_ms; ms <= until_ms; previous_ms = ms, ms += 50)
        fake_frame(phone, previous_ms, ms);
}

static void pass_until(struct fake_phone *phone, int64_t ms)
{
    fake_system_sample(phone, ms);
    fake_heartbeat(phone, ms - 1);
    fake_heartbeat(phone, ms);
}

static void shop_dies(struct fake_phone *phone, int64_t ms)
{
    phone->is_shop_dead = true;
    fake_app_state(phone, ms, 10, "Terminated");
    fake_process_list(phone, 0);
}

static int start(void **state)
{
    const int status = fake_phone_start(state);

    look(*state, LOOK_DONE);
    return status;
}

static void a_death_is_told_at_once_and_explained_once(void **state)
{
    struct fake_phone *phone = *state;

    draw(phone, 0, 50, 2000);
    pass_until(phone, 2050);
    shop_dies(phone, 2100);
    assert_incidents(phone, "unknown Shop 10 at 2100 \n");
    pass_until(phone, 4000);
    assert_int_equal(phone->clear_ms, 1450);
    report(phone, INCIDENT_CRASH, 11, true, UNKNOWN);
    assert_incidents(phone, "");
    report(phone, INCIDENT_CRASH, 10, true, UNKNOWN);
    report(phone, INCIDENT_CRASH, 10, true, UNKNOWN);
    pass_until(phone, 9000);
    look(phone, LOOK_DONE);
    assert_incidents(phone, "crash Shop 10 at 2100 why\n");
    assert_int_equal(phone->clear_ms, 8400);
}

static void a_list_that_a_cue_overtook_does_not_bring_a_dead_app_back(void **state)
{
    struct fake_phone *phone = *state;

    pass_until(phone, 1000);
    phone->is_shop_dead = true;
    pass_until(phone, 2100);
    fake_list_asked(phone);
    fake_app_state(phone, 2050, 10, "Terminated");
    fake_list_comes(phone, 0, NULL);
    pass_until(phone, 5000);
    fake_process_list(phone, 0);
    report(phone, INCIDENT_CRASH, 10, true, UNKNOWN);
    assert_incidents(phone, "unknown Shop 10 from 1000 at 2100 \ncrash Shop 10 from 1000 at 2100 why\n");
}

/* As at the start of a raw session, whose capture will not describe it again. */
static void an_app_that_was_described_before_it_is_seen_is_no_stranger(void **state)
{
    struct fake_phone *phone = *state;
    struct buffer content = {.limit = KIB};

    health_write_app(&content, 20, true, "com.example.news", "2.0");
    fake_chunk(phone, CHUNK_APP, &content);
    fake_app_state(phone, 100, 20, "Foreground Running");
    fake_process_list(phone, 20);
    assert_null(ios_decoder_progress(phone->decoder).health.stranger);
    pass_until(phone, 2000);
    assert_contains(fake_take_events(phone), "foreground_app=News\nasked_fps=none\napp_version=2.0\n");
}

static void a_death_without_a_report_was_asked_for_until_one_comes(void **state)
{
    shop_dies(*state, 100);
    pass_until(*state, 5000);
    look(*state, LOOK_DONE);
    assert_incidents(*state, "unknown Shop 10 at 100 \n");
    pass_until(*state, 5100);
    look(*state, LOOK_DONE);
    assert_incidents(*state, "asked Shop 10 at 100 the phone wrote no report\n");
    report(*state, INCIDENT_LOW_MEMORY, 10, true, UNKNOWN);
    assert_incidents(*state, "low_memory Shop 10 at 100 why\n");
}

static void a_death_stays_unknown_if_the_reports_cannot_be_seen(void **state)
{
    struct fake_phone *phone = *state;

    shop_dies(phone, 100);
    pass_until(phone, 6000);
    look(phone, LOOK_FAILED);
    pass_until(phone, 7000);
    look(phone, LOOK_DONE);
    assert_incidents(phone, "unknown Shop 10 at 100 \n");
    assert_true(phone->clear_ms > 6000);
}

static void a_death_stays_unknown_beside_an_unreadable_report(void **state)
{
    shop_dies(*state, 100);
    report(*state, INCIDENT_DIED, 0, false, UNKNOWN);
    pass_until(*state, 6000);
    look(*state, LOOK_DONE);
    assert_incidents(*state, "unknown Shop 10 at 100 \n");
}

static void a_kill_for_memory_behind_the_front_is_routine(void **state)
{
    shop_dies(*state, 100);
    report(*state, INCIDENT_LOW_MEMORY, 10, false, UNKNOWN);
    assert_incidents(*state, "unknown Shop 10 at 100 \nasked Shop 10 at 100 why\n");
}

static void an_unlisted_process_counts_only_if_it_crashed_in_front(void **state)
{
    for (int32_t pid = 30; pid <= 32; pid++)
        fake_app_state(*state, 100, pid, "Terminated");
    fake_process_list(*state, 10);
    report(*state, INCIDENT_CRASH, 30, false, UNKNOWN);
    report(*state, INCIDENT_CRASH, 31, true, UNKNOWN);
    pass_until(*state, 6000);
    look(*state, LOOK_DONE);
    assert_incidents(*state, "crash Shop 31 at 100 why\n");
}

static void a_sample_tells_a_death_by_name_and_not_by_silence(void **state)
{
    struct fake_phone *phone = *state;

    draw(phone, 0, 50, 4000);
    fake_system_sample(phone, 1000);
    phone->is_shop_unchanged = true;
    fake_system_sample(phone, 2000);
    assert_false(ios_decoder_progress(phone->decoder).needs_process_list);
    phone->is_shop_dead = true;
    pass_until(phone, 5000);
    assert_true(ios_decoder_progress(phone->decoder).needs_process_list);
    assert_in_range(phone->clear_ms, 0, 2000);
    assert_incidents(phone, "unknown Shop 10 from 2000 at 5000 \n");
}

static void an_app_that_dies_while_it_is_listed_dies_once(void **state)
{
    fake_app_state(*state, 100, 20, "Running");
    fake_list_asked(*state);
    fake_app_state(*state, 900, 20, "Terminated");
    fake_list_comes(*state, 20, NULL);
    report(*state, INCIDENT_CRASH, 20, false, UNKNOWN);
    fake_process_list(*state, 0);
    assert_incidents(*state, "unknown News 20 at 900 \ncrash News 20 at 900 why\n");
}

static void the_all_clear_waits_for_late_samples_but_not_for_ever(void **state)
{
    struct fake_phone *phone = *state;

    fake_system_sample(phone, 1000);
    draw(phone, 0, 50, 16000);
    fake_process_list(phone, 10);
    draw(phone, 16000, 16050, 17000);
    assert_int_equal(phone->clear_ms, 1000);
    draw(phone, 17000, 17050, 20000);
    assert_int_equal(phone->clear_ms, 16000);
}

static void a_still_screen_is_clear_only_once_a_hang_would_have_shown(void **state)
{
    struct fake_phone *phone = *state;

    draw(phone, 0, 50, 2000);
    pass_until(phone, 11900);
    assert_int_equal(phone->clear_ms, 2000);
    shop_dies(phone, 12000);
    pass_until(phone, 15000);
    assert_int_equal(phone->clear_ms, 2000);
    report(phone, INCIDENT_WATCHDOG, 10, true, 10 * NS_PER_S);
    assert_incidents(
        phone, "unknown Shop 10 at 12000 \nhang Shop 10 from 2000 over at 12000 why\nwatchdog Shop 10 at 12000 why\n");
}

static void log_hang(struct fake_phone *phone, const char *bundle_id, const char *type, int64_t begin_ms,
                     int64_t end_ms)
{
    const struct value message =
        ARRAY_VALUE(NUMBER_PAIR(continuous_ticks(begin_ms)), NUMBER_PAIR(continuous_ticks(end_ms)),
                    TEXT_PAIR(bundle_id), TEXT_PAIR(type));

    fake_signpost(phone,
                  &(struct test_signpost){"HangInterval", "always_on_hang", "Event", HANG_FORMAT, 1, 1, message});
}

static void the_hang_tracer_is_believed_about_long_hangs_of_followed_apps(void **state)
{
    const struct value message = ARRAY_VALUE(TEXT_PAIR("com.example.shop"), TEXT_PAIR("Timed Out Runloop Hang"));

    describe(*state, false);
    log_hang(*state, "com.example.shop", "Completed Runloop Hang", 100, 800);
    log_hang(*state, "com.example.shop", "Extended Launch Runloop Hang", 100, 3000);
    log_hang(*state, "com.apple.springboard", "Completed Runloop Hang", 100, 3000);
    log_hang(*state, "com.example.shop", "Completed Runloop Hang", -3000, -1000);
    assert_incidents(*state, "");
    log_hang(*state, "com.example.shop", "Completed Runloop Hang", 1000, 1701);
    report(*state, INCIDENT_ANR, 10, false, 701 * NS_PER_MS);
    assert_incidents(*state, "hang Shop 10 from 1000 over at 1701" BLOCKED("Completed"));
    fake_signpost(*state, &(struct test_signpost){"HangInterval", "always_on_hang", "Begin", HANG_FORMAT,
                                                  continuous_ticks(2000), 1, message});
    fake_signpost(*state, &(struct test_signpost){
                              "HangInterval", "always_on_hang", "End", HANG_FORMAT, continuous_ticks(11000), 1, {0}});
    assert_incidents(*state, "anr Shop 10 from 2000 at 11000" BLOCKED("Timed Out"));
    fake_take_events(*state);
    fake_signpost(*state,
                  &(struct test_signpost){"HangInterval", "always_on_hang", "Event", HANG_FORMAT, 1, 1, message});
    assert_string_equal(fake_take_events(*state), "hang_signposts_unreadable 1\n");
}

static void a_steady_game_freezes_also_when_it_never_resumes(void **state)
{
    describe(*state, true);
    assert_string_equal(fake_take_events(*state), "asked_fps=none\napp_version=4.2 (7)\n");
    draw(*state, 0, 50, 4000);
    fake_heartbeat(*state, 4100);
    fake_heartbeat(*state, 5000);
    fake_system_sample(*state, 5600);
    assert_incidents(*state, "freeze Shop 10 from 4000 at 5000 display\n");
    draw(*state, 4000, 6000, 7000);
    assert_contains(fake_take_incidents(*state), "freeze Shop 10 from 4000 over at 6000 display\n");
    pass_until(*state, 9000);
    pass_until(*state, 10000);
    assert_incidents(*state, "");
}

static void a_game_is_described_before_the_frames_that_waited_for_it_go_out(void **state)
{
    struct buffer content = {.limit = KIB};

    fake_app_state(*state, 10, 20, "Running");
    draw(*state, 0, 50, 4000);
    draw(*state, 4000, 6000, 7000);
    fake_process_list(*state, 20);
    health_write_app(&content, 20, true, "com.example.news", "");
    fake_chunk(*state, CHUNK_APP, &content);
    pass_until(*state, 7100);
    assert_contains(fake_take_incidents(*state), "freeze News 20 from 4000 over at 6000 display\n");
}

static void a_gap_or_a_game_that_left_is_no_freeze(void **state)
{
    describe(*state, true);
    draw(*state, 0, 50, 4000);
    draw(*state, 5950, 6000, 10000);
    fake_app_state(*state, 10100, 10, "Suspended");
    fake_process_list(*state, 20);
    pass_until(*state, 12000);
    pass_until(*state, 13000);
    assert_incidents(*state, "");
    assert_contains(fake_take_events(*state), "foreground_app=News\nasked_fps=unavailable\n");
}

static void an_ordinary_app_may_stand_still(void **state)
{
    describe(*state, false);
    draw(*state, 0, 50, 4000);
    draw(*state, 4000, 6000, 8000);
    assert_incidents(*state, "");
}

#define PHONE_TEST(name) cmocka_unit_test_setup_teardown(name, start, fake_phone_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PHONE_TEST(a_death_is_told_at_once_and_explained_once),
        PHONE_TEST(a_list_that_a_cue_overtook_does_not_bring_a_dead_app_back),
        PHONE_TEST(an_app_that_was_described_before_it_is_seen_is_no_stranger),
        PHONE_TEST(a_death_without_a_report_was_asked_for_until_one_comes),
        PHONE_TEST(a_death_stays_unknown_if_the_reports_cannot_be_seen),
        PHONE_TEST(a_death_stays_unknown_beside_an_unreadable_report),
        PHONE_TEST(a_kill_for_memory_behind_the_front_is_routine),
        PHONE_TEST(an_unlisted_process_counts_only_if_it_crashed_in_front),
        PHONE_TEST(a_sample_tells_a_death_by_name_and_not_by_silence),
        PHONE_TEST(an_app_that_dies_while_it_is_listed_dies_once),
        PHONE_TEST(the_all_clear_waits_for_late_samples_but_not_for_ever),
        PHONE_TEST(a_still_screen_is_clear_only_once_a_hang_would_have_shown),
        PHONE_TEST(the_hang_tracer_is_believed_about_long_hangs_of_followed_apps),
        PHONE_TEST(a_steady_game_freezes_also_when_it_never_resumes),
        PHONE_TEST(a_game_is_described_before_the_frames_that_waited_for_it_go_out),
        PHONE_TEST(a_gap_or_a_game_that_left_is_no_freeze),
        PHONE_TEST(an_ordinary_app_may_stand_still),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
