#include "unit/support/unit.h"

#include <inttypes.h>
#include <math.h>

#include "base/buffer.h"
#include "capture/android/dumpsys/app_reports.h"
#include "capture/android/dumpsys/app_usage.h"
#include "capture/android/marker.h"

/* Times are in the kernel's ticks of 10 ms. */
#define STAT(id, name, user, system, started)                                                                          \
#id " (" name ") S 1 1 0 0 -1 4 5 0 6 0 " #user " " #system " 0 0 10 -10 4 0 " #started " 1\n"

static void log_vital(void *log, const struct event *event)
{
    const struct vital *vital = event->vital;

    if (vital->kind == VITAL_MEMORY)
        buffer_printf(log, "%" PRId64 " %s;", vital->amount / (int64_t)KIB, vital->name);
    else
        buffer_printf(log, "%s %" PRId64 " since %" PRId64 ";", vital->kind == VITAL_CPU ? "cpu" : vital->name,
                      vital->amount / NS_PER_MS, vital->since_ns / NS_PER_MS);
}

static struct app_usage expect(struct usage_meter *meter, int second, const char *processes, const char *threads,
                               const char *told)
{
    const struct usage_text text = {
        "a.shop", 7, second * NS_PER_S, bytes_of_text(processes), {0}, bytes_of_text(threads)};
    struct buffer log = {.limit = KIB};
    const struct app_usage usage = usage_meter_read(meter, &text, (struct event_sink){log_vital, &log});

    assert_true(buffer_append(&log, "", 1));
    assert_string_equal((const char *)log.data, told);
    buffer_done(&log);
    return usage;
}

static void an_old_process_needs_two_readings(void **state)
{
    struct usage_meter meter = {0};

    (void)state;
    assert_true(isnan(expect(&meter, 100, STAT(7, "main", 10, 0, 5) STAT(20, "sync", 50, 0, 6),
                             STAT(7, "main", 10, 0, 5) STAT(8, "a) S (b", 0, 0, 5) STAT(9, "idle", 3, 0, 5), "")
                          .percent));
    const struct app_usage usage = expect(&meter, 102, STAT(7, "main", 200, 60, 5) STAT(20, "sync", 70, 0, 6),
                                          STAT(7, "a.shop", 30, 0, 5) STAT(8, "a) S (b", 90, 10, 5)
                                              STAT(9, "idle", 3, 0, 5) STAT(11, "new", 4, 0, 10100),
                                          "cpu 2500 since 100000;cpu 200 since 100000;a) S (b 1000 since 100000;main "
                                          "200 since 100000;new 40 since 101000;");
    assert_float_equal(usage.percent, 135, 0.001);
    assert_float_equal(usage.busiest[0].percent, 50, 0.001);
    expect(&meter, 103, STAT(7, "another", 900, 0, 9000), "", "");
    assert_false(expect(&meter, 104, "", "", "").is_readable);
}

static void a_cold_launch_counts_from_its_start_and_only_once(void **state)
{
    struct usage_meter meter = {0};

    (void)state;
    expect(&meter, 101, STAT(7, "main", 150, 0, 10000), "", "cpu 1500 since 100000;");
    expect(&meter, 102, STAT(30, "launcher", 5, 0, 5), "", "");
    expect(&meter, 103, STAT(7, "main", 160, 0, 10000), "", "cpu 100 since 101000;");
    expect(&meter, 110, "", "", "");
    expect(&meter, 900, STAT(7, "main", 990, 0, 10000), "", "");
}

static void memory_is_that_of_all_its_processes(void **state)
{
    struct app_pids pids = {1, {7}};

    (void)state;
    assert_int_equal(
        app_pids_take(&pids, "a.shop",
                      bytes_of_text("    7 a.shop  \n   20 a.shop:sync\r\n   21 a.shopping\n 22 b.a.shop\n")),
        0);
    assert_true(pids.count == 2 && pids.list[1] == 20);
    assert_true(parse_rss_bytes(bytes_of_text("VmRSS:\t   2048 kB\nVmRSS:\t1024 kB\n")) == 3 * MIB);
    assert_true(isnan(parse_rss_bytes(bytes_of_text("VmRSS:\t   2048 kB\nVmRSS:\t10"))));
}

static void launches_are_read_as_the_platform_logs_them(void **state)
{
#define HEAD "1700000000.250  1140  1221 I "
    static const struct {
        const char *line;
        enum vital_kind kind;
        enum launch_type type;
        int64_t length_ms;
    } cases[] = {
        {HEAD "sysui_multi_action: "
              "[319,322,321,50,322,190,325,670,757,761,758,7,759,1,806,a.shop,871,a.shop.Main,904,a.home,905,0]",
         VITAL_LAUNCH, LAUNCH_COLD, 190},
        {HEAD "sysui_multi_action: [319,209,322,0,757,761,758,9,759,5,806,a.shop,871,a.shop.Main]", VITAL_LAUNCH,
         LAUNCH_HOT, 0},
        {HEAD "sysui_multi_action: [324,0,757,1090,758,13,806,a.shop,871,a.shop.Main,1091,1650]", VITAL_FULLY_DRAWN,
         LAUNCH_UNTOLD, 1650},
        {HEAD "wm_activity_launch_time: [0,119544371,a.shop/.Main,304]", VITAL_LAUNCH, LAUNCH_UNTOLD, 304},
    };
    static const char *const others[] = {
        HEAD "sysui_multi_action: [757,1,758,1,833,0]",
        HEAD "sysui_multi_action: [322,-1,757,761,758,7,806,a.shop]",
        HEAD "sysui_multi_action: [757,761,758,7,806,a.shop,322,19",
        HEAD "am_activity_launch_time: [0,236342753,a.shop/.Main,439,439]",
    };
    struct vital launch;
    int64_t wall_ms = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        assert_true(parse_launch_entry(bytes_of_text(cases[i].line), &wall_ms, &launch));
        assert_true(launch.kind == cases[i].kind && launch.launch == cases[i].type && wall_ms == 1700000000250);
        assert_int_equal(launch.amount, cases[i].length_ms * NS_PER_MS);
        assert_string_equal(launch.app, "a.shop");
        assert_string_equal(launch.name, "a.shop.Main");
    }
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        assert_false(parse_launch_entry(bytes_of_text(others[i]), &wall_ms, &launch));
}

static void only_a_touch_screen_gives_touches(void **state)
{
    (void)state;
    assert_int_equal(marker_touch_ns(bytes_of_text("deliverInputEvent src=0x1002 eventTimeNano=77 id=0x3f")), 77);
    assert_false(is_known(marker_touch_ns(bytes_of_text("deliverInputEvent src=0x101 eventTimeNano=77 id=0x3f"))));
    assert_false(is_known(marker_touch_ns(bytes_of_text("deliverInputEvent src=0x100208 eventTimeNano=77 id=0x3f"))));
    assert_false(is_known(marker_touch_ns(bytes_of_text("deliverInputEvent"))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_process_needs_two_readings),
        cmocka_unit_test(a_cold_launch_counts_from_its_start_and_only_once),
        cmocka_unit_test(memory_is_that_of_all_its_processes),
        cmocka_unit_test(launches_are_read_as_the_platform_logs_them),
        cmocka_unit_test(only_a_touch_screen_gives_touches),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
