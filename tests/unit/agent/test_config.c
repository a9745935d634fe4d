#include "unit/support/unit.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "agent/config/rack_config.h"
#include "base/ini.h"
#include "base/text.h"
#include "model/rule_settings.h"

static const char sample[] = "# A rack\n"
                             "[agent]\n"
                             "rack = lab-1   ; upstairs\n"
                             "state_dir = \"/srv/jank # \xc3\xa9\xf0\x9f\x93\xb1\"\n"
                             "deny = emulator-*, B2\n"
                             "\n"
                             "[summary]\n"
                             "period = 2s\n"
                             "[android]\n"
                             "profile = auto\n"
                             "[rules]\n"
                             "missed_frames_count = 20\n"
                             "missed_frames_percent = 12.5\n"
                             "[app:com.example.shop]\n"
                             "missed_frames_count = 31\n"
                             "[app:com.example.*]\n"
                             "missed_frames_count = 30\n"
                             "frozen_frame = off\n"
                             "[device:A1]\n"
                             "missed_frames_count = 40\n"
                             "profile = deep\n"
                             "[device:A1@1-2]\n"
                             "profile = light";

static struct config *parsed(struct bytes content)
{
    struct config *config = NULL;
    struct error err;

    if (config_parse(content, &config, &err) < 0)
        fail_msg("%s", err.message);
    return config;
}

static struct rule_settings rules_for(const struct config *config, const char *app, const char *serial)
{
    struct rule_settings rules;

    config_resolve(config, &rule_setting_table, (struct config_subject){app, serial, serial}, &rules);
    return rules;
}

static enum profile_choice profile_for(const struct config *config, const char *serial, const char *id)
{
    struct profile_settings profile;

    config_resolve(config, &profile_keys, (struct config_subject){NULL, serial, id}, &profile);
    return profile.choice;
}

static void assert_reads_as_sample(struct bytes content)
{
    struct config *config = parsed(content);

    assert_string_equal(config->agent.rack, "lab-1");
    assert_string_equal(config->agent.state_dir, "/srv/jank # \xc3\xa9\xf0\x9f\x93\xb1");
    assert_int_equal(config->summary.period_ns, 2 * NS_PER_S);
    assert_true(rules_for(config, NULL, NULL).missed_frames_percent == 12.5);
    assert_int_equal(profile_for(config, "A1", "A1@1-2"), CHOICE_LIGHT);
    config_free(config);
}

static void narrower_sections_win(void **state)
{
    struct config *config = parsed(bytes_of_text(sample));

    (void)state;
    assert_int_equal(rules_for(config, "org.other", "C3").missed_frames_count, 20);
    assert_int_equal(rules_for(config, "com.example.news", "C3").missed_frames_count, 30);
    assert_int_equal(rules_for(config, "com.example.shop", "C3").missed_frames_count, 31);
    assert_int_equal(rules_for(config, "com.example.shop", "A1").missed_frames_count, 40);
    assert_false(rules_for(config, "com.example.shop", "A1").frozen_frame);
    assert_true(rules_for(config, NULL, "A1").frozen_frame);
    assert_true(isnan(rules_for(config, NULL, "A1").low_fps_target));
    assert_int_equal(profile_for(config, "C3", "C3"), CHOICE_AUTO);
    assert_int_equal(profile_for(config, "A1", "A1@1-3"), CHOICE_DEEP);
    assert_int_equal(profile_for(config, "A1", "A1@1-2"), CHOICE_LIGHT);
    config_free(config);
}

static void deny_wins_over_allow(void **state)
{
    struct config *open = parsed(bytes_of_text(sample));
    struct config *closed = parsed(bytes_of_text("[agent]\nallow = R58*, T1@1-4\ndeny = R58X"));

    (void)state;
    assert_true(config_allows(open, "A1", "A1"));
    assert_false(config_allows(open, "emulator-5554", "emulator-5554"));
    assert_false(config_allows(open, "B2", "B2@1-1"));
    assert_true(config_allows(closed, "R58M", "R58M"));
    assert_true(config_allows(closed, "T1", "T1@1-4"));
    assert_false(config_allows(closed, "T1", "T1@1-5"));
    assert_false(config_allows(closed, "R58X", "R58X"));
    config_free(open);
    config_free(closed);
}

static void expect_refusal(const char *before, const char *list, const char *after)
{
    struct config *config = NULL;
    struct error err;
    char text[256];

    snprintf(text, sizeof text, "%s%s%s", before, list, after);
    if (config_parse(bytes_of_text(text), &config, &err) == 0)
        fail_msg("accepted: %s", text);
}

static void a_list_is_honoured_or_refused(void **state)
{
    static const char *const honoured[] = {"S1, S2",   "S1 S2",           "S1,S2,",  "\"S1, S2\"",        "S[12]",
                                           "[RS][12]", "S1, S2 ; broken", "S? # S3", "S* ; see ticket 12"};
    static const char *const refused[] = {
        "\"S1\", \"S2\"", "[\"S1\", \"S2\"]", "[S1, S2]", "[S1]",    "S1; S2",  "S1;S2", "S1 ; S2", "\"S1\"; \"S2\"",
        "S1 ;S2; S3",     "'S1' 'S2'",        "S1|S2",    "{S1,S2}", "(S1 S2)", "!S1",   ",",       "S1\u00a0S2",
        "S1\uff0cS2",     "\u201cS1\u201d"};
    struct config *config = NULL;
    struct error err;
    char text[256];

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(honoured); i++) {
        snprintf(text, sizeof text, "[agent]\ndeny = %s", honoured[i]);
        config = parsed(bytes_of_text(text));
        assert_false(config_allows(config, "S1", "S1") || config_allows(config, "S2", "S2"));
        assert_true(config_allows(config, "T3", "T3"));
        config_free(config);
    }
    config = parsed(bytes_of_text("[agent]\ndeny = [::1]:5555"));
    assert_false(config_allows(config, "[::1]:5555", "[::1]:5555"));
    for (size_t i = 0; i < ARRAY_LENGTH(refused); i++) {
        expect_refusal("[agent]\ndeny = ", refused[i], "");
        expect_refusal("[agent]\nallow = ", refused[i], "");
        expect_refusal("[device:", refused[i], "]");
        expect_refusal("[app:", refused[i], "]");
        assert_true(config_add_remote(config, ORIGIN_RACK,
                                      &(struct ini_entry){1, "agent", "", "deny", .value = refused[i]}, &err) < 0);
    }
    config_free(config);
    expect_refusal("[android]\natrace_apps = ", "com.example.a ; com.example.b", "");
    expect_refusal("[rules]\nfps_app = ", "com.example.a, com.example.b", "");
    expect_refusal("[agent]\nlabels = ", "site=berlin; row=3", "");
    expect_refusal("[agent]\nlabels = ", "site=berlin ; row=3", "");
    expect_refusal("[agent]\nlabels = ", "site=berlin row=3", "");
}

static void expect_no_secret_in_refusal(const char *text)
{
    struct config *config = NULL;
    struct error err = {""};

    if (config_parse(bytes_of_text(text), &config, &err) == 0)
        config_free(config);
    else if (strcasestr(err.message, "S3cR3t"))
        fail_msg("%s", err.message);
}

static void no_error_quotes_what_may_be_a_secret(void **state)
{
    static const char *const values[] = {"S3cR3t!",
                                         "https://host/S3cR3t?a=b",
                                         "mqtt://user:S3cR3t@host",
                                         "mqtt://user:S3cR3t",
                                         "mqtt://host/?S3cR3t",
                                         "mqtt://%S3cR3t",
                                         "a=b,S3cR3t",
                                         "S3cR3t\x01"};
    static const char *const lines[] = {"url https://host/S3cR3t",
                                        "url: https://host/S3cR3t?a=b",
                                        "token Basic S3cR3t=",
                                        "aS3cR3t=",
                                        "as3cr3t==",
                                        "S3cR3t",
                                        "= S3cR3t",
                                        "token = S3cR3t",
                                        "[https://host/S3cR3t]",
                                        "[url S3cR3t]",
                                        "[agent] S3cR3t"};
    char text[256];

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        snprintf(text, sizeof text, "[broker]\n%s", lines[i]);
        expect_no_secret_in_refusal(text);
    }
    for (size_t group = 0; key_group(group).table; group++) {
        const struct setting_table *table = key_group(group).table;

        for (size_t i = 0; i < table->count * ARRAY_LENGTH(values); i++) {
            snprintf(text, sizeof text, "[%s]\n%s = %s", key_group(group).section, table->rows[i % table->count].key,
                     values[i / table->count]);
            expect_no_secret_in_refusal(text);
        }
    }
}

static void mistakes_name_the_line_and_the_cure(void **state)
{
    static const char *const cases[][2] = {
        {"[summary]\nperoid = 2s", "line 2: unknown key \"peroid\" in [summary]; did you mean \"period\"?"},
        {"[app:x]\nmissed-frames.count = 2",
         "line 2: unknown key \"missed-frames.count\" in [app:x]; did you mean \"missed_frames_count\"?"},
        {"[agent]\ncolour = red", "line 2: unknown key \"colour\" in [agent]"},
        {"[agent]\n\nperiod = 2s", "line 3: period belongs in [summary], not in [agent]"},
        {"[device:A]\nadb = off", "line 2: adb belongs in [android], not in [device:A]"},
        {"[app:x]\nphone_lost = off", "line 2: phone_lost belongs in [rules], not in [app:x]"},
        {"[andriod]", "line 1: unknown section [andriod]; did you mean [android]?"},
        {"[devices]", "line 1: unknown section [devices]; did you mean [device:NAME]?"},
        {"[mqtt]", "line 1: unknown section [mqtt]; there are [agent], [broker], [android], [ios], [summary], [rules], "
                   "[recording], [app:NAME] and [device:SERIAL]"},
        {"[device]", "line 1: [device] needs a name, as in [device:SERIAL]"},
        {"[rules:x]", "line 1: [rules] takes no name after a colon"},
        {"[agent", "line 1: a section's header must end in ]"},
        {"[]", "line 1: the section has no name"},
        {"rack = a", "line 1: \"rack\" stands before any [section]"},
        {"[agent]\r\r\nrack: a", "line 2: expected \"key = value\" or \"[section]\""},
        {"[agent]\nrack = a\n[broker]\n[Agent]\nRack = b", "line 5: rack is already set on line 2"},
        {"[summary]\nperiod = 10", "line 2: period: the value is not a duration such as 700ms, 10s, 5m or 1h"},
        {"[summary]\nperiod = 0", "line 2: period: the value is too small; the least is 1s"},
        {"[summary]\nperiod = 1h", "line 2: period: the value is too large; the most is 5m"},
        {"[android]\nprofile = full", "line 2: profile: the value is not one of light, deep, auto"},
        {"[rules]\nstutter = maybe", "line 2: stutter: the value is neither on nor off"},
        {"[rules]\nstutter_count = 2.5", "line 2: stutter_count: the value is not a whole number"},
        {"[rules]\nstutter_percent = 2,5",
         "line 2: stutter_percent: the value is not a plain number such as 10 or 2.5"},
        {"[rules]\nlow_fps_target = nan",
         "line 2: low_fps_target: the value is not a plain number such as 10 or 2.5, nor \"auto\""},
        {"[agent]\ndeny = caf\xe9", "line 2: deny: holds a control character or is not UTF-8"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct config *config = NULL;
        struct error err;

        assert_int_equal(config_parse(bytes_of_text(cases[i][0]), &config, &err), -EINVAL);
        assert_string_equal(err.message, cases[i][1]);
        assert_null(config);
    }
}

static void bounds_are_errors_and_never_cut_a_value(void **state)
{
    struct buffer text = {.limit = 2 * (size_t)INI_FILE_MAX};
    struct config *config = NULL;
    struct error err;

    (void)state;
    buffer_printf(&text, "[agent]\nstate_dir = /%03000d", 0);
    assert_true(config_parse(buffer_bytes(&text), &config, &err) < 0);
    assert_string_equal(err.message, "line 2: state_dir: the value is longer than 2047 bytes");
    buffer_printf(&text, "%03000d", 0);
    assert_true(config_parse(buffer_bytes(&text), &config, &err) < 0);
    assert_string_equal(err.message, "line 2: state_dir: longer than 4095 bytes");

    buffer_clear(&text);
    for (int i = 0; i <= CONFIG_ENTRIES_MAX; i++)
        buffer_printf(&text, "[app:%d]\nstutter = off\n", i);
    assert_true(config_parse(buffer_bytes(&text), &config, &err) < 0);
    assert_string_equal(err.message, "line 8194: more than 4096 keys are set");
    buffer_done(&text);
}

/* The sample as some editor might save it. */
static struct buffer resaved(uint64_t *seed)
{
    static const char *const endings[] = {"\n", "\r\n", "\r\r\n", "\r", " \t\r\n", "\n\n\t", "\n; caf\xc3\xa9\n"};
    const char *ending = endings[random_below(seed, ARRAY_LENGTH(endings))];
    const size_t encoding = random_below(seed, 3);
    bool (*const append_unit)(struct buffer *, uint64_t, size_t) = encoding == 1 ? buffer_append_le : buffer_append_be;
    struct buffer utf8 = {.limit = MIB};
    struct buffer utf16 = {.limit = MIB};

    buffer_printf(&utf8, "%s", random_below(seed, 2) ? "\xef\xbb\xbf" : "");
    for (const char *letter = sample; *letter; letter++)
        buffer_append(&utf8, *letter == '\n' ? ending : letter, *letter == '\n' ? strlen(ending) : 1);
    if (encoding == 0)
        return utf8;
    for (struct bytes rest = buffer_bytes(&utf8); rest.size > 0;) {
        uint32_t point = 0;

        bytes_skip(&rest, text_character(rest, &point));
        if (point > 0xffff)
            append_unit(&utf16, 0xd800 + ((point - 0x10000) >> 10), 2);
        append_unit(&utf16, point > 0xffff ? 0xdc00 + (point & 0x3ff) : point, 2);
    }
    buffer_done(&utf8);
    return utf16;
}

static void any_editor_gives_the_same_config_and_damage_names_a_line(void **state)
{
    uint64_t seed = 20;
    size_t refused = 0;

    (void)state;
    for (int round = 0; round < 500; round++) {
        struct buffer content = resaved(&seed);
        struct config *config = NULL;
        struct error err;

        assert_reads_as_sample(buffer_bytes(&content));
        random_damage(&seed, content.data, content.size);
        if (config_parse(buffer_bytes(&content), &config, &err) < 0) {
            assert_true(bytes_starts_with(bytes_of_text(err.message), "line ") || strstr(err.message, "UTF-16"));
            refused++;
        } else {
            assert_true(rules_for(config, "com.example.shop", "A1").missed_frames_count > 0);
        }
        config_free(config);
        buffer_done(&content);
    }
    assert_in_range(refused, 250, 499);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrower_sections_win),
        cmocka_unit_test(deny_wins_over_allow),
        cmocka_unit_test(a_list_is_honoured_or_refused),
        cmocka_unit_test(no_error_quotes_what_may_be_a_secret),
        cmocka_unit_test(mistakes_name_the_line_and_the_cure),
        cmocka_unit_test(bounds_are_errors_and_never_cut_a_value),
        cmocka_unit_test(any_editor_gives_the_same_config_and_damage_names_a_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
