#include "unit/support/unit.h"

#include <math.h>

#include "agent/commands/cost_trial.h"
#include "base/text.h"

#define TEXT(text) bytes_of_text(text)
#define STAT(id, name, user, children, start)                                                                          \
#id " (" name ") S 1 1 0 0 -1 4 5 0 6 0 " #user " 7 " #children " 3 20 0 1 0 " #start " 9000\n"

static struct cpu_load load_of(enum cpu_user user, const char *before, const char *after)
{
    struct cpu_reading from = cpu_reading_parse(TEXT(before));
    struct cpu_reading to = cpu_reading_parse(TEXT(after));

    from.time_ns = 100 * NS_PER_S;
    to.time_ns = 110 * NS_PER_S;
    return cpu_load_between(&from, &to, user);
}

static void the_oldest_process_of_a_name_is_the_daemon(void **state)
{
    static const char before[] = STAT(9, "adbd", 100, 40, 5) STAT(77, "adbd", 0, 0, 900) STAT(3, "adbd2", 0, 0, 1);
    static const char after[] = STAT(80, "adbd", 1, 0, 990) STAT(9, "adbd", 150, 240, 5);

    (void)state;
    assert_float_equal(load_of(CPU_ADBD, before, after).percent, 5, 1e-6);
    assert_float_equal(load_of(CPU_ADBD_COMMANDS, before, after).percent, 20, 1e-6);
    assert_contains(load_of(CPU_TRACED, before, after).unknown, "not running");
}

static void a_restart_is_noticed_by_pid_or_by_start_time(void **state)
{
    static const char before[] = STAT(9, "traced", 10, 0, 5);

    (void)state;
    assert_null(load_of(CPU_TRACED, before, before).unknown);
    assert_contains(load_of(CPU_TRACED, before, STAT(10, "traced", 20, 0, 5)).unknown, "restarted");
    assert_contains(load_of(CPU_TRACED, before, STAT(9, "traced", 20, 0, 6)).unknown, "restarted");
    assert_contains(load_of(CPU_TRACED, before, STAT(9, "traced", 9, 0, 5)).unknown, "went back");
}

static void the_whole_phone_is_all_but_idle_time(void **state)
{
    (void)state;
    assert_float_equal(
        load_of(CPU_WHOLE_PHONE, "cpu  0 0 0 0 0 0 0 0\n", "cpu0 9 9 9 9 9 9 9 9\ncpu  1000 200 30 7777 888 4 5 0\n")
            .percent,
        123.9, 1e-4);
    assert_true(isnan(load_of(CPU_WHOLE_PHONE, "cpu  0 0 0 0 0 0 0 0\n", "cat: Permission denied\n").percent));
}

static void any_times_are_read_exactly_and_a_cut_line_gives_them_or_nothing(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 300; round++) {
        const size_t user = random_below(&seed, INT32_MAX);
        const size_t start = random_below(&seed, INT32_MAX);
        char stat[256];
        char total[256];

        text_format(stat, sizeof stat, "9 (adbd) S 1 1 0 0 -1 4 5 0 6 0 %zu 7 %zu 3 20 0 1 0 %zu 9", user, start,
                    start);
        text_format(total, sizeof total, "cpu  %zu 1 2 %zu 9 3 %zu 0", user, start, start);
        for (size_t cut = 0; cut < strlen(stat); cut++) {
            const struct bytes cut_total = bytes_of(total, strlen(total) - min_size(cut, strlen(total)));
            const struct cpu_reading reading = cpu_reading_parse(bytes_of(stat, strlen(stat) - cut));
            const int64_t busy_ns = parse_busy_ns(cut_total);

            if (cut == 0 || is_known(busy_ns))
                assert_int_equal(busy_ns, ((int64_t)user + (int64_t)start + 6) * 10 * NS_PER_MS);
            if (cut > 0 && !is_known(reading.of[CPU_ADBD].cpu_ns))
                continue;
            assert_int_equal(reading.of[CPU_ADBD].cpu_ns, ((int64_t)user + 7) * 10 * NS_PER_MS);
            assert_int_equal(reading.of[CPU_ADBD].started_ns, (int64_t)start * 10 * NS_PER_MS);
            assert_int_equal(reading.of[CPU_ADBD_COMMANDS].cpu_ns, ((int64_t)start + 3) * 10 * NS_PER_MS);
        }
    }
}

static void damaged_text_gives_a_load_or_a_reason(void **state)
{
    static const char sound[] = "cpu  1 2 3 4 5 6 7 8\n" STAT(9, "adbd", 100, 40, 5) STAT(8, "traced", 1, 0, 4);
    uint64_t seed = 2;

    (void)state;
    for (int round = 0; round < 5000; round++) {
        char damaged[sizeof sound];

        memcpy(damaged, sound, sizeof sound);
        random_damage(&seed, (uint8_t *)damaged, sizeof damaged - 1);
        for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++) {
            const struct cpu_load load = load_of(user, sound, damaged);

            assert_true(load.unknown ? isnan(load.percent) : load.percent >= 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_process_of_a_name_is_the_daemon),
        cmocka_unit_test(a_restart_is_noticed_by_pid_or_by_start_time),
        cmocka_unit_test(the_whole_phone_is_all_but_idle_time),
        cmocka_unit_test(any_times_are_read_exactly_and_a_cut_line_gives_them_or_nothing),
        cmocka_unit_test(damaged_text_gives_a_load_or_a_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
