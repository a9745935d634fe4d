#include "unit/support/unit.h"

#include <stdlib.h>

#include "base/histogram.h"
#include "base/wire.h"

static void percentiles_stay_within_the_stated_error(void **state)
{
    uint64_t seed = 3;

    (void)state;
    for (int round = 0; round < 3000; round++) {
        const int64_t magnitude = (int64_t)(random_next(&seed) % (60 * NS_PER_S)) >> random_below(&seed, 20);
        const int64_t value = round % 2 ? magnitude : -magnitude;
        struct histogram histogram = {0};

        histogram_add(&histogram, value);
        assert_true(llabs(histogram_percentile_ns(&histogram, 50) - value) <= max_i64(125 * NS_PER_US, magnitude / 31));
    }
}

static void buckets_are_where_the_contract_says(void **state)
{
    struct histogram histogram = {0};

    (void)state;
    assert_int_equal(histogram_percentile_ns(&histogram, 50), UNKNOWN);
    assert_int_equal(histogram_bucket_start_ns(32), 8 * NS_PER_MS);
    assert_int_equal(histogram_bucket_start_ns(HISTOGRAM_BUCKET_MAX), 63488 * NS_PER_MS);
    histogram_add(&histogram, -1);
    histogram_add(&histogram, INT64_MAX);
    assert_int_equal(histogram_bucket_count(&histogram, -1), 1);
    assert_int_equal(histogram_bucket_count(&histogram, HISTOGRAM_BUCKET_MAX), 1);
    assert_int_equal(histogram.count, 2);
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

static void integers_refuse_overflow_and_buffers_their_limit(void **state)
{
    struct buffer buffer = {.limit = 4};
    int64_t value = 0;

    (void)state;
    assert_true(bytes_to_integer(bytes_of_text("-9223372036854775807"), &value));
    assert_false(bytes_to_integer(bytes_of_text("9223372036854775808"), &value));
    assert_true(buffer_append_be(&buffer, 0x010203, 3));
    assert_false(buffer_append(&buffer, "ab", 2));
    assert_true(buffer.overflowed && bytes_is(buffer_bytes(&buffer), "\x01\x02\x03"));
    buffer_done(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_stay_within_the_stated_error),
        cmocka_unit_test(buckets_are_where_the_contract_says),
        cmocka_unit_test(wire_fields_read_back_as_written),
        cmocka_unit_test(a_length_past_the_end_is_malformed_even_if_it_wraps),
        cmocka_unit_test(integers_refuse_overflow_and_buffers_their_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
