#include <errno.h>

#include "agent/config/config_layers.h"
#include "base/wire.h"
#include "transport/codec/fields.h"
#include "unit/support/unit.h"

static struct config_layers layers;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    layers = (struct config_layers){0};
    return config_parse(bytes_of_text("[summary]\nperiod = 3s\n[device:A]\nprofile = deep\n"), &layers.file, &err);
}

static int tear_down(void **state)
{
    (void)state;
    config_layers_done(&layers);
    return 0;
}

static void put_setting(struct buffer *config, const char *section, const char *name, const char *key,
                        const char *value)
{
    const char *const texts[] = {section, name, key, value};
    const size_t opened = wire_open(config, 3);

    for (uint32_t i = 0; i < ARRAY_LENGTH(texts); i++)
        wire_put_text(config, i + 1, texts[i]);
    wire_close(config, opened);
}

static struct buffer config_of(uint64_t version, const char *section, const char *name, const char *key,
                               const char *value)
{
    struct buffer config = {.limit = MESSAGE_MAX};

    wire_put_number(&config, 1, version);
    put_setting(&config, section, name, key, value);
    return config;
}

static int take(enum config_origin origin, struct buffer config)
{
    const int result = config_layers_take(&layers, origin, buffer_bytes(&config), &err);

    buffer_done(&config);
    return result;
}

/* A new text key must be flagged as local, or be added here by someone who has seen that it names nothing to run,
 * open or connect to. */
static void remote_config_sets_no_text_but_names_and_labels(void **state)
{
    (void)state;
    for (size_t i = 0; key_group(i).table; i++) {
        const struct key_group group = key_group(i);

        for (const struct setting *row = group.table->rows; row < group.table->rows + group.table->count; row++) {
            if (group.table != &broker_keys &&
                (row->type != SETTING_TEXT || text_in_list("allow deny labels atrace_apps fps_app", row->key)))
                continue;
            assert_true(take(ORIGIN_FLEET, config_of(1, group.section, "", row->key, "off")) < 0);
            assert_contains(err.message, CONFIG_ONLY_LOCAL);
            assert_true(take(ORIGIN_RACK, config_of(1, "device", "*", row->key, "off")) < 0);
        }
    }
}

static void narrower_section_wins_whatever_its_origin(void **state)
{
    struct profile_settings profile;
    struct config *config = NULL;

    (void)state;
    assert_int_equal(take(ORIGIN_RACK, config_of(1, "android", "", "profile", "auto")), 1);
    assert_int_equal(take(ORIGIN_RACK, config_of(1, "android", "", "profile", "auto")), 0);
    assert_int_equal(config_layers_build(&layers, &config, &err), 0);
    config_resolve(config, &profile_keys, (struct config_subject){.serial = "A"}, &profile);
    assert_int_equal(profile.choice, CHOICE_DEEP);
    config_resolve(config, &profile_keys, (struct config_subject){.serial = "B"}, &profile);
    assert_int_equal(profile.choice, CHOICE_AUTO);
    config_free(config);
}

static void mistakes_are_named(void **state)
{
    struct buffer twice = config_of(1, "summary", "", "period", "2s");
    struct buffer large = config_of(1, "summary", "", "period", "2s");

    (void)state;
    put_setting(&twice, "summary", "", "period", "4s");
    take(ORIGIN_RACK, twice);
    assert_string_equal(layers.rack.error.message, "summary.period is already set by setting 1");
    while (large.size <= CONFIG_BYTES_MAX)
        put_setting(&large, "device", "A", "paused", "on");
    assert_int_equal(take(ORIGIN_RACK, large), -E2BIG);
    take(ORIGIN_RACK, config_of(0, "summary", "", "period", "2s"));
    assert_contains(err.message, "its version must be");
    take(ORIGIN_RACK, config_of(1, "agent", "", "deny", "a\n[broker]"));
    assert_contains(err.message, "control character");
    take(ORIGIN_RACK, config_of(1, "agent", "", "labels", "site=a, 2nd=b"));
    assert_contains(err.message, "entry 2 is not a label");
    take(ORIGIN_RACK, config_of(1, "device", "", "paused", "on"));
    assert_contains(err.message, "needs a name");
    assert_int_equal(layers.rack.version, 0);
}

static void damaged_config_is_taken_whole_or_not_at_all(void **state)
{
    uint64_t seed = 3;

    (void)state;
    for (uint64_t round = 0; round < 500; round++) {
        struct buffer damaged = config_of(layers.rack.version + 1, "summary", "", "period", "25s");
        const uint64_t before = bytes_hash(buffer_bytes(&layers.rack.in_force));
        struct config *config = NULL;

        put_setting(&damaged, "device", "A", "labels", "site=berlin");
        random_damage(&seed, damaged.data, damaged.size);
        const bool is_refused = take(ORIGIN_RACK, damaged) < 0;
        assert_int_equal(is_refused, layers.rack.error.message[0] != '\0');
        assert_true(!is_refused || before == bytes_hash(buffer_bytes(&layers.rack.in_force)));
        assert_int_equal(config_layers_build(&layers, &config, &err), 0);
        config_free(config);
    }
}

static void report_counts_what_finds_no_room(void **state)
{
    struct buffer file = {.limit = INI_FILE_MAX};
    struct buffer report = {.limit = MESSAGE_MAX};
    struct arena arena = {0};
    struct config *config = NULL;

    (void)state;
    for (int i = 0; i < 1000; i++)
        buffer_printf(&file, "[device:%0200d]\ncontext = off\n", i);
    assert_int_equal(config_parse(buffer_bytes(&file), &config, &err), 0);
    assert_int_equal(config_layers_take_file(&layers, config, &err), 1);
    config_layers_report(&layers, config, &report);
    const Jankd__V1__ConfigReport *message =
        message_unpack(&arena, &jankd__v1__config_report__descriptor, buffer_bytes(&report), &err);
    assert_non_null(message);
    uint64_t accounted_for = message->left_out;
    for (size_t i = 0; i < message->n_settings; i++)
        accounted_for += message->settings[i]->name != NULL;
    assert_true(message->left_out > 0 && accounted_for == 1000);
    arena_done(&arena);
    buffer_done(&report);
    buffer_done(&file);
}

#define layers_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        layers_test(remote_config_sets_no_text_but_names_and_labels),
        layers_test(narrower_section_wins_whatever_its_origin),
        layers_test(mistakes_are_named),
        layers_test(damaged_config_is_taken_whole_or_not_at_all),
        layers_test(report_counts_what_finds_no_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
