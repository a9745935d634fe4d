#include "unit/support/unit.h"

#include <math.h>
#include <stdlib.h>

#include "base/csv.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/ini.h"
#include "base/json.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/units.h"
#include "model/bounds.h"
#include "model/losses.h"

/* base/ cannot use the table of bounds, so these rows repeat its constants. */
_Static_assert((int)TEXT_LINE_BYTES_MAX == LINE_SIZE_MAX && (int)CONFIG_FILE_BYTES_MAX == INI_FILE_MAX &&
                   (int)RESULT_VALUES_MAX == JSON_VALUES_MAX,
               "the manual's bounds are the real ones");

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
    json_int64(&json, NULL, UNKNOWN);
    json_number(&json, NULL, NAN);
    json_number(&json, NULL, 1.23456);
    json_name(&json, NULL, "");
    json_text(&json, NULL, "\"\\\n\xff");
    json_close_array(&json);
    fclose(json.out);
    assert_string_equal(written, "[null,null,1.235,null,\"\\\"\\\\\\n\\uFFFD\"]");
    free(written);
}

static void json_numbers_survive_and_controls_are_escaped(void **state)
{
    char *written = NULL;
    size_t size = 0;
    struct json json = {.out = open_memstream(&written, &size)};
    json_t *top = NULL;
    struct error err;

    (void)state;
    json_open_object(&json, NULL);
    json_int64(&json, "a", INT64_MAX - 1);
    json_exact_number(&json, "b", 0.1 + 0.2);
    json_number(&json, "é", 59.9999);
    json_text(&json, "\x1b", "\xc2\x9b");
    json_close_object(&json);
    fclose(json.out);
    assert_string_equal(written,
                        "{\"a\":9223372036854775806,\"b\":0.30000000000000004,\"é\":60,\"\\u001B\":\"\\u009B\"}");
    assert_int_equal(json_parse(bytes_of(written, size), &top, &err), 0);
    assert_int_equal(json_to_integer(json_object_get(top, "a")), INT64_MAX - 1);
    assert_true(json_to_number(json_object_get(top, "b")) == 0.1 + 0.2);
    json_decref(top);
    free(written);
}

static void json_is_read_as_other_tools_write_it(void **state)
{
    static const char *const bad[] = {"", "{", "[1,]", "{\"a\" 1}", "[1 2]", "\"\\x\"", "1.", "{} {}", "[}", "nul"};
    static char brackets[JSON_VALUES_MAX + 1];
    const char *document = "{\r\n \"a\" : [ {} , 1e+18 ] ,\"\\u0062\": \"\\ud83d\\ude00\\/\\u001b\" }\n";
    json_t *top = NULL;
    struct error err;
    char text[16];

    (void)state;
    assert_int_equal(json_parse(bytes_of_text(document), &top, &err), 0);
    assert_int_equal(json_to_integer(json_array_get(json_object_get(top, "a"), 1)), 1000000000000000000);
    assert_true(isnan(json_to_number(json_object_get(top, "c"))));
    json_to_text(json_object_get(top, "b"), text, sizeof text);
    assert_string_equal(text, "😀/?");
    json_decref(top);
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_true(json_parse(bytes_of_text(bad[i]), &top, &err) < 0);
    memset(brackets, '[', sizeof brackets);
    assert_true(json_parse(bytes_of(brackets, 5000), &top, &err) < 0);
    assert_contains(err.message, "nested too deep");
    assert_true(json_parse(bytes_of(brackets, sizeof brackets), &top, &err) < 0);
    assert_contains(err.message, "over 262144 values");
}

static void text_in_any_encoding_becomes_the_same_utf8(void **state)
{
#define LITERAL(text)                                                                                                  \
    {                                                                                                                  \
        (const uint8_t *)(text), sizeof(text) - 1                                                                      \
    }
    static const struct bytes forms[] = {
        LITERAL("#é😀\n"),
        LITERAL("\xef\xbb\xbf#é\xef\xbb\xbf😀\n"),
        LITERAL("\xff\xfe#\0\xe9\0\xff\xfe\x3d\xd8\x00\xde\n\0"),
        LITERAL("#\0\xe9\0\x00\xdc\x3d\xd8\x00\xde\n\0"),
        LITERAL("\xfe\xff\0#\0\xe9\xd8\x3d\xde\x00\0\n"),
        LITERAL("\0#\0\xe9\xd8\x3d\xde\x00\0\n"),
    };
    struct buffer text;
    struct error err;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        assert_int_equal(encoding_convert_all(forms[i], &text, &err), 0);
        assert_true(bytes_is(buffer_bytes(&text), "#é😀\n"));
        buffer_done(&text);
        for (size_t capacity = 4; capacity < 12; capacity++) {
            uint8_t out[32];
            size_t size = 0;

            for (struct bytes rest = forms[i]; rest.size > 0;)
                size += encoding_convert(encoding_of(forms[i]), &rest, out + size, capacity);
            assert_true(bytes_is(bytes_of(out, size), "#é😀\n"));
        }
    }
    assert_true(encoding_convert_all(bytes_of("\xff\xfe#", 3), &text, &err) < 0);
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
        cmocka_unit_test(json_numbers_survive_and_controls_are_escaped),
        cmocka_unit_test(json_is_read_as_other_tools_write_it),
        cmocka_unit_test(text_in_any_encoding_becomes_the_same_utf8),
        cmocka_unit_test(csv_keeps_text_as_text),
        cmocka_unit_test(durations_and_sizes_need_a_unit),
        cmocka_unit_test(errors_gather_context_and_show_a_cut),
        cmocka_unit_test(losses_without_room_count_as_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
