#include "unit/support/unit.h"

#include <math.h>
#include <stdlib.h>

#include "base/csv.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/losses.h"

static void cleaning_disarms_escapes_and_cuts_between_characters(void **state)
{
    char out[16];

    (void)state;
    assert_true(text_clean(out, sizeof out, bytes_of("a\x1b[2J\0\xff\xc2\x9b\xc3\xa9", 11)));
    assert_string_equal(out, "a?[2J???\xc3\xa9");
    assert_false(text_copy(out, 4, "ab\xc3\xa9"));
    assert_string_equal(out, "ab");
    assert_true(text_copy(out, sizeof out, "\xc0\xaf\xed\xa0\x80"));
    assert_string_equal(out, "?????");
}

static void cleaning_twice_changes_nothing(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        uint8_t raw[] = "\xe2\x82\xac plain \xf0\x9f\x98\x80 \xc3\xa9";
        char once[32];
        char twice[32];

        random_damage(&seed, raw, sizeof raw);
        text_clean(once, 1 + random_below(&seed, sizeof once), bytes_of(raw, sizeof raw));
        assert_true(text_copy(twice, sizeof twice, once));
        assert_string_equal(once, twice);
    }
}

static void lists_match_patterns(void **state)
{
    (void)state;
    assert_true(text_in_list("a, com.example.* b", "com.example.shop"));
    assert_false(text_in_list("a, com.example.* b", "com.example"));
    assert_false(text_in_list("", ""));
}

static void json_writes_unknown_as_null_and_escapes_text(void **state)
{
    char *written = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&written, &size)};

    (void)state;
    json_open_array(&json, NULL);
    json_integer(&json, NULL, UNKNOWN);
    json_number(&json, NULL, NAN);
    json_number(&json, NULL, 1.23456);
    json_name(&json, NULL, "");
    json_text(&json, NULL, "\"\\\n\xff");
    json_close_array(&json);
    fclose(json.out);
    assert_string_equal(written, "[null,null,1.235,null,\"\\\"\\\\\\u000a\\ufffd\"]");
    free(written);
}

static void csv_keeps_text_as_text(void **state)
{
    char *written = NULL;
    size_t size = 0;
    struct csv csv = {.out = open_memstream(&written, &size)};

    (void)state;
    csv_integer(&csv, UNKNOWN);
    csv_integer(&csv, -5);
    csv_text(&csv, "=1+1");
    csv_text(&csv, "a,\"b\"");
    csv_end_row(&csv);
    fclose(csv.out);
    assert_string_equal(written, ",-5,'=1+1,\"a,\"\"b\"\"\"\n");
    free(written);
}

static void durations_and_sizes_need_a_unit(void **state)
{
    static const char *const wrong[] = {"10", "banana", "-1s", "1e3s", "1.2.3s", "", "99999999d", "0x10s"};
    struct error err;
    int64_t value = 0;

    (void)state;
    assert_int_equal(units_parse_duration("1.5 s", &value, &err), 0);
    assert_int_equal(value, 1500 * NS_PER_MS);
    assert_int_equal(units_parse_size("64MiB", &value, &err), 0);
    assert_int_equal(value, 64 * MIB);
    for (size_t i = 0; i < ARRAY_LENGTH(wrong); i++) {
        assert_true(units_parse_duration(wrong[i], &value, &err) < 0);
        assert_contains(err.message, "is not a duration");
    }
}

static void errors_gather_context_and_show_a_cut(void **state)
{
    struct error err;

    (void)state;
    error_set(&err, -1, "cut short");
    assert_int_equal(error_wrap(&err, -2, "phone %d", 7), -2);
    assert_string_equal(err.message, "phone 7: cut short");
    error_set(&err, -1, "%600d", 1);
    assert_true(bytes_ends_with(bytes_of_text(err.message), "..."));
}

static void losses_without_room_count_as_other(void **state)
{
    struct losses losses = {0};
    char name[LOSS_NAME_MAX];

    (void)state;
    for (int i = 0; i < LOSS_KINDS_MAX + 4; i++) {
        text_format(name, sizeof name, "kind_%d", i);
        losses_add_named(&losses, name, 2);
    }
    assert_int_equal(losses.count, LOSS_KINDS_MAX);
    assert_int_equal(losses_get_named(&losses, "kind_0"), 2);
    assert_int_equal(losses_get(&losses, LOSS_OTHER), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleaning_disarms_escapes_and_cuts_between_characters),
        cmocka_unit_test(cleaning_twice_changes_nothing),
        cmocka_unit_test(lists_match_patterns),
        cmocka_unit_test(json_writes_unknown_as_null_and_escapes_text),
        cmocka_unit_test(csv_keeps_text_as_text),
        cmocka_unit_test(durations_and_sizes_need_a_unit),
        cmocka_unit_test(errors_gather_context_and_show_a_cut),
        cmocka_unit_test(losses_without_room_count_as_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
