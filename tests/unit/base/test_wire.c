#include "unit/support/unit.h"

#include <stdlib.h>

#include "base/wire.h"

/* The format's definition, a byte at a time. Returns the size, or 0. */
static size_t plain_varint(struct bytes bytes, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < bytes.size && i < WIRE_VARINT_MAX; i++) {
        *value |= (uint64_t)(bytes.data[i] & 0x7f) << (7 * i);
        if (bytes.data[i] < 0x80)
            return i + 1;
    }
    return 0;
}

/* Mostly the bytes that keys and padded lengths are made of. Its own allocation, so that a read past it is caught. */
static uint8_t *random_message(uint64_t *seed, size_t size)
{
    static const uint8_t likely[] = {0x00, 0x01, 0x04, 0x08, 0x12, 0x80, 0x80, 0x80, 0x81, 0xe2, 0xff};
    uint8_t *data = malloc(size);

    for (size_t i = 0; i < size; i++)
        data[i] = random_below(seed, 4) ? likely[random_below(seed, sizeof likely)] : (uint8_t)random_below(seed, 256);
    return data;
}

static void check_varint(struct bytes bytes)
{
    struct bytes cursors[] = {bytes, bytes};
    uint64_t values[2] = {0};
    uint64_t expected = 0;
    const size_t size = plain_varint(bytes, &expected);

    assert_int_equal(wire_take_varint(&cursors[0], &values[0]), size > 0);
    assert_int_equal(wire_take_long_varint(&cursors[1], &values[1]), size > 0);
    for (size_t i = 0; i < ARRAY_LENGTH(cursors); i++) {
        assert_int_equal(cursors[i].size, bytes.size - size);
        assert_int_equal(values[i], size > 0 ? expected : 0);
    }

    struct bytes content = {0};
    const bool fits = size > 0 && expected <= bytes.size - size;
    const uint8_t *start = bytes.data + size;
    assert_int_equal(wire_take_content(&bytes, &content), fits);
    assert_true(!fits || (content.data == start && content.size == expected));
}

static void varints_agree_with_their_definition(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 200000; round++) {
        const size_t size = 1 + (size_t)random_below(&seed, 14);
        uint8_t *data = random_message(&seed, size);

        check_varint(bytes_of(data, size));
        free(data);
    }
}

static void named_fields_are_taken_as_any_field_is(void **state)
{
    uint64_t seed = 2;
    int taken = 0;

    (void)state;
    for (int round = 0; round < 200000; round++) {
        const size_t size = 1 + (size_t)random_below(&seed, 14);
        uint8_t *data = random_message(&seed, size);
        struct bytes any = bytes_of(data, size);
        struct bytes named = any;
        struct wire_field field = {0};
        struct wire_field expected;

        if (wire_take_number(&named, 1, &field.value))
            field.number = 1;
        else if (wire_take_bytes(&named, 2, &field.bytes))
            field.number = 2;
        else if (wire_take_bytes(&named, 76, &field.bytes))
            field.number = 76;
        if (field.number) {
            taken++;
            assert_true(wire_next(&any, &expected));
            assert_true(field.number == expected.number && field.value == expected.value);
            assert_true(field.bytes.data == expected.bytes.data && field.bytes.size == expected.bytes.size);
        }
        assert_true(named.data == any.data && named.size == any.size);
        free(data);
    }
    assert_true(taken > 10000);
}

static void wire_fields_read_back_as_written(void **state)
{
    struct buffer out = {.limit = KIB};
    struct wire_field field;

    (void)state;
    const size_t opened = wire_open(&out, 76);
    wire_put_number(&out, 1, (uint64_t)-3);
    wire_put_text(&out, 5, "layer");
    wire_close(&out, opened);
    assert_true(wire_find(buffer_bytes(&out), 76, &field));
    struct bytes inner = field.bytes;
    assert_true(wire_next(&inner, &field) && (int64_t)field.value == -3);
    assert_true(wire_next(&inner, &field) && bytes_is(field.bytes, "layer"));
    assert_false(wire_next(&inner, &field));
    assert_int_equal(inner.size, 0);
    buffer_done(&out);
}

static void a_length_past_the_end_is_malformed_even_if_it_wraps(void **state)
{
    struct bytes message = bytes_of("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01xy", 13);
    struct wire_field field;

    (void)state;
    assert_false(wire_next(&message, &field));
    assert_int_equal(message.size, 13);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(varints_agree_with_their_definition),
        cmocka_unit_test(named_fields_are_taken_as_any_field_is),
        cmocka_unit_test(wire_fields_read_back_as_written),
        cmocka_unit_test(a_length_past_the_end_is_malformed_even_if_it_wraps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
