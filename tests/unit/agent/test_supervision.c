#include "unit/support/unit.h"

#include "agent/supervisor/phone_condition.h"
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/phone_stream.h"

static enum live_profile profile_at(struct profile_chooser *chooser, int64_t seconds)
{
    profile_note_time(chooser, seconds * NS_PER_S);
    return profile_wanted(chooser);
}

static void auto_goes_deep_for_a_time_then_cools_down(void **state)
{
    struct profile_chooser chooser = {{CHOICE_AUTO, 60 * NS_PER_S, 300 * NS_PER_S}, .clock_ns = UNKNOWN};

    (void)state;
    assert_int_equal(profile_at(&chooser, 1000), LIVE_PROFILE_LIGHT);
    profile_note_alert(&chooser);
    assert_int_equal(profile_at(&chooser, 1059), LIVE_PROFILE_DEEP);
    profile_note_alert(&chooser);
    assert_int_equal(profile_at(&chooser, 1060), LIVE_PROFILE_LIGHT);
    profile_at(&chooser, 1359);
    profile_note_alert(&chooser);
    assert_int_equal(profile_at(&chooser, 1360), LIVE_PROFILE_LIGHT);
    profile_note_alert(&chooser);
    assert_int_equal(profile_at(&chooser, 1390), LIVE_PROFILE_DEEP);

    profile_note_time(&chooser, UNKNOWN); /* A reboot: the clock starts anew, and the other 30 s are still owed. */
    assert_int_equal(profile_at(&chooser, 5), LIVE_PROFILE_DEEP);
    assert_int_equal(profile_at(&chooser, 34), LIVE_PROFILE_DEEP);
    assert_int_equal(profile_at(&chooser, 35), LIVE_PROFILE_LIGHT);
}

static void a_fixed_profile_ignores_alerts(void **state)
{
    struct profile_chooser chooser = {{CHOICE_LIGHT, NS_PER_S, 0}, .clock_ns = UNKNOWN};

    (void)state;
    profile_note_alert(&chooser);
    assert_int_equal(profile_at(&chooser, 0), LIVE_PROFILE_LIGHT);
    chooser.settings.choice = CHOICE_DEEP;
    assert_int_equal(profile_at(&chooser, 100), LIVE_PROFILE_DEEP);
}

static void only_another_port_makes_a_twin(void **state)
{
    static const struct found_phone phones[] = {
        {.serial = "T", .port = "1-1"},
        {.serial = "T", .port = "1-2"},
        {.serial = "S", .port = "1-3", .handle = 9, .problem.name = "offline"},
        {.serial = "S", .port = "1-3", .handle = 8},
        {.port = "1-4"},
    };
    const struct phone_list list = {.phones = phones, .count = ARRAY_LENGTH(phones)};
    char id[DEVICE_ID_MAX];

    (void)state;
    for (size_t i = 0; i < list.count; i++) {
        assert_int_equal(identity_needs_port(&list, &phones[i]), phones[i].serial[0] != 'S');
        assert_int_equal(identity_is_shadowed(&list, &phones[i]), i == 2);
    }
    identity_with_port(&phones[1], id);
    assert_string_equal(id, "T@1-2");
    identity_with_port(&phones[4], id);
    assert_string_equal(id, "unknown@1-4");
}

static void a_state_from_a_newer_agent_is_a_problem(void **state)
{
    (void)state;
    assert_true(device_state_is("overheated", STATE_PROBLEM));
    assert_false(device_state_is("overheated", STATE_LEFT_ALONE));
    assert_true(device_state_is(DEVICE_HELD, STATE_LEFT_ALONE));
    assert_false(device_state_is(DEVICE_CAPTURING, STATE_PROBLEM));
}

static struct phone_link assert_judged(const struct condition *condition, const char *word,
                                       enum phone_presence presence)
{
    static struct device_state state;

    condition_describe(condition, &state);
    const struct phone_link link = condition_link(condition, &state);
    assert_string_equal(state.state, word);
    assert_int_equal(link.presence, presence);
    return link;
}

static void a_phone_is_expected_once_it_has_worked(void **state)
{
    struct condition condition = {.found = {.port = "1-4", .problem.name = "unauthorized"}, .is_listed = true};

    (void)state;
    assert_judged(&condition, "unauthorized", PHONE_EXCUSED);
    condition.has_captured = true;
    assert_judged(&condition, "unauthorized", PHONE_EXPECTED);
    phone_problem_set(&condition.found.problem, "offline", "", "");
    assert_judged(&condition, "offline", PHONE_ABSENT);
    condition = (struct condition){.has_captured = true};
    assert_string_equal(assert_judged(&condition, "lost", PHONE_ABSENT).usb_port, "1-4");
    condition.has_captured = false;
    assert_judged(&condition, "lost", PHONE_EXCUSED);
}

static void a_rank_counts_only_while_capturing_freely(void **state)
{
    struct condition condition = {.is_listed = true, .has_captured = true, .status = {.rank = 2}};

    (void)state;
    assert_int_equal(assert_judged(&condition, "starting", PHONE_EXPECTED).rank, 0);
    condition.status.state = LIVE_CAPTURING;
    assert_true(live_status_note(&condition.status, "consumer_socket", "refused"));
    const struct phone_link link = assert_judged(&condition, "capturing", PHONE_EXPECTED);
    assert_int_equal(link.rank, 2);
    assert_string_equal(link.reason, "refused");
    condition.status.yields = true;
    assert_int_equal(assert_judged(&condition, "capturing", PHONE_EXPECTED).rank, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_goes_deep_for_a_time_then_cools_down),
        cmocka_unit_test(a_fixed_profile_ignores_alerts),
        cmocka_unit_test(only_another_port_makes_a_twin),
        cmocka_unit_test(a_state_from_a_newer_agent_is_a_problem),
        cmocka_unit_test(a_phone_is_expected_once_it_has_worked),
        cmocka_unit_test(a_rank_counts_only_while_capturing_freely),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
