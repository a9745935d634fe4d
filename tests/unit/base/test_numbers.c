#include "unit/support/unit.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/histogram.h"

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

static void buffers_keep_to_their_limit(void **state)
{
    struct buffer buffer = {.limit = 4};

    (void)state;
    assert_true(buffer_append_be(&buffer, 0x010203, 3));
    assert_false(buffer_append(&buffer, "ab", 2));
    assert_true(buffer.overflowed && bytes_is(buffer_bytes(&buffer), "\x01\x02\x03"));
    buffer_done(&buffer);
}

static void integers_end_at_the_largest(void **state)
{
    int64_t value = 0;

    (void)state;
    assert_true(bytes_to_integer(bytes_of_text("9223372036854775807"), &value) && value == INT64_MAX);
    assert_true(bytes_to_integer(bytes_of_text("-0009223372036854775807"), &value) && value == -INT64_MAX);
    assert_false(bytes_to_integer(bytes_of_text("9223372036854775808"), &value));
    assert_false(bytes_to_integer(bytes_of_text("-9223372036854775808"), &value)); /* It would read as UNKNOWN. */
    assert_false(bytes_to_integer(bytes_of_text("18446744073709551617"), &value));
}

/* Folders on disk are named by it. */
static void the_hash_never_changes(void **state)
{
    (void)state;
    assert_int_equal(bytes_hash(bytes_of_text("abc")), 0xe091d58c3eac2653U);
    assert_int_equal(bytes_hash(bytes_of_text("emulator")), 0x027af08668f341c2U);
    assert_int_equal(bytes_hash(bytes_of_text("emulator-5554")), 0xcc4d16abbbe5e794U);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_end_at_the_largest),
        cmocka_unit_test(the_hash_never_changes),
        cmocka_unit_test(percentiles_stay_within_the_stated_error),
        cmocka_unit_test(buckets_are_where_the_contract_says),
        cmocka_unit_test(buffers_keep_to_their_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
