#include "unit/support/unit.h"

#include "capture/android/live/overload.h"

#define PERIOD_NS (500 * NS_PER_MS)
#define LAG_NS (5 * NS_PER_S)
#define WAIT_NS (60 * NS_PER_S)

struct host {
    struct overload overload;
    int64_t now_ns;
};

static struct host new_host(void)
{
    struct host host = {.overload = {.lag_max_ns = LAG_NS, .first_wait_ns = WAIT_NS}, .now_ns = NS_PER_S};

    overload_begin(&host.overload, host.now_ns);
    return host;
}

/* A read whose parts come evenly, after a silence. */
static void do_read(struct host *host, int64_t silence_ns, int64_t transfer_ns, size_t size)
{
    enum { PARTS = 100 };

    host->now_ns += silence_ns;
    for (int i = 0; i < PARTS; i++) {
        host->now_ns += transfer_ns / PARTS;
        overload_take_part(&host->overload, size / PARTS, host->now_ns);
    }
    overload_end_read(&host->overload, host->now_ns);
}

static void keep_up(struct host *host, int64_t span_ns)
{
    for (const int64_t until_ns = host->now_ns + span_ns; host->now_ns < until_ns;)
        do_read(host, PERIOD_NS, 0, MIB);
}

static int64_t overload_and_time_recovery(struct host *host)
{
    keep_up(host, PERIOD_NS);
    do_read(host, 0, 6 * NS_PER_S, MIB);
    assert_true(host->overload.is_on);
    const int64_t since_ns = host->now_ns;
    while (host->overload.is_on)
        keep_up(host, PERIOD_NS);
    return (host->now_ns - since_ns) / NS_PER_S * NS_PER_S;
}

static void single_stalls_of_any_length_are_no_overload(void **state)
{
    struct host host = new_host();
    uint64_t seed = 1;

    (void)state;
    for (int i = 0; i < 1000; i++) {
        do_read(&host, (int64_t)random_below(&seed, 600000) * NS_PER_MS, 2 * NS_PER_S, 40 * MIB);
        do_read(&host, 0, NS_PER_S, 4 * MIB);
        assert_false(host.overload.is_on);
    }
}

static void slow_reads_that_do_not_fall_behind_are_no_overload(void **state)
{
    struct host host = new_host();

    (void)state;
    for (int i = 0; i < 1000; i++)
        do_read(&host, 0, OVERLOAD_LATE_NS, 4 * MIB);
    assert_false(host.overload.is_on);
}

/* Each read carries what was traced during the one before. */
static void any_link_that_is_too_slow_is_noticed_within_seconds_of_lag(void **state)
{
    (void)state;
    for (int64_t percent = 110; percent < 100000; percent += percent / 10) {
        struct host host = new_host();
        int64_t covered_ns = PERIOD_NS;

        while (!host.overload.is_on) {
            assert_true(covered_ns < LAG_NS + PERIOD_NS);
            covered_ns = covered_ns * percent / 100;
            do_read(&host, 0, covered_ns, MIB);
        }
    }
}

static void a_read_that_never_ends_is_noticed(void **state)
{
    struct host host = new_host();
    const int64_t since_ns = host.now_ns;

    (void)state;
    while (!host.overload.is_on && host.now_ns < 100 * NS_PER_S)
        overload_take_part(&host.overload, KIB, host.now_ns += PERIOD_NS);
    assert_int_equal(host.now_ns - since_ns, LAG_NS + PERIOD_NS);
}

static void stall_upon_stall_and_reads_that_fill_the_buffers_are_overloads(void **state)
{
    struct host stalling = new_host();
    struct host flooded = new_host();

    (void)state;
    do_read(&stalling, 6 * NS_PER_S, 0, MIB);
    do_read(&stalling, 6 * NS_PER_S, 0, MIB);
    assert_true(stalling.overload.is_on);
    for (int i = 0; i < 3; i++)
        do_read(&flooded, 0, 2 * NS_PER_S, 9 * MIB);
    assert_true(flooded.overload.is_on);
}

static void the_wait_doubles_with_each_relapse_until_deep_has_lasted(void **state)
{
    struct host host = new_host();

    (void)state;
    for (int i = 0; i < 9; i++)
        assert_int_equal(overload_and_time_recovery(&host), WAIT_NS << min_i64(i, OVERLOAD_DOUBLINGS_MAX));
    keep_up(&host, OVERLOAD_STEADY_WAITS * WAIT_NS);
    assert_int_equal(overload_and_time_recovery(&host), WAIT_NS);
}

static void more_lag_starts_the_wait_anew_and_one_stall_does_not(void **state)
{
    struct host host = new_host();

    (void)state;
    for (int i = 0; i < 3; i++) {
        do_read(&host, PERIOD_NS, 6 * NS_PER_S, MIB);
        keep_up(&host, WAIT_NS - NS_PER_S);
        assert_true(host.overload.is_on);
    }
    do_read(&host, 10 * NS_PER_S, 0, MIB);
    assert_true(host.overload.is_on);
    keep_up(&host, PERIOD_NS);
    assert_false(host.overload.is_on);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_stalls_of_any_length_are_no_overload),
        cmocka_unit_test(slow_reads_that_do_not_fall_behind_are_no_overload),
        cmocka_unit_test(any_link_that_is_too_slow_is_noticed_within_seconds_of_lag),
        cmocka_unit_test(a_read_that_never_ends_is_noticed),
        cmocka_unit_test(stall_upon_stall_and_reads_that_fill_the_buffers_are_overloads),
        cmocka_unit_test(the_wait_doubles_with_each_relapse_until_deep_has_lasted),
        cmocka_unit_test(more_lag_starts_the_wait_anew_and_one_stall_does_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
