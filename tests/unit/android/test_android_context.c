#include "unit/support/unit.h"

#include <math.h>

#include "capture/android/dumpsys/context_text.h"
#include "capture/android/live/phone_context.h"

#define TEXT(text) bytes_of_text(text)
#define STAT(id, name, user, system) #id " (" name ") S 1 1 0 0 -1 4 5 0 6 0 " #user " " #system " 0 0 10\n"

static const char WINDOW[] = "  mCurrentFocus=null\n"
                             "  mFocusedApp=null\n"
                             "  mCurrentFocus=Window{8c1e2a7 u0 PopupWindow:3fa/1}\r\n"
                             "  mFocusedApp=ActivityRecord{5d3f1c2 u10 com.example.shop/.Main t12}\r\n";
static const char THERMAL[] = "Thermal Status: 3\nCached temperatures:\n"
                              "\tTemperature{mValue=99.0, mType=1, mName=gpu, mStatus=0}\n"
                              "Current temperatures from HAL:\n"
                              "\tTemperature{mValue=61.25, mType=0, mName=big, mStatus=0}\n"
                              "\tTemperature{mValue=48.000004, mType=0, mName=little, mStatus=0}\n"
                              "\tTemperature{mValue=NaN, mType=1, mName=gpu, mStatus=0}\n"
                              "\tTemperature{mValue=-3.4028235E38, mType=1, mName=gpu, mStatus=0}\n"
                              "\tTemperature{mValue=0.0, mType=1, mName=gpu, mStatus=0}\n"
                              "\tTemperature{mValue=-2.5, mType=3, mName=skin, mStatus=0}\n"
                              "Current cooling devices from HAL:\n";
static const char BATTERY[] = "  present: true\n  Capacity level: 3\n  level: 40\n  scale: 200\n  temperature: 312\n";

static void the_foreground_is_the_focused_app_on_a_lit_unlocked_screen(void **state)
{
    const struct bytes awake = TEXT("  mWakefulness=Awake\n");
    struct focus focus = parse_focus(TEXT(WINDOW), awake);

    (void)state;
    assert_true(bytes_is(focus.app, "com.example.shop"));
    assert_string_equal(focus.screen, "on");
    focus = parse_focus(TEXT("mCurrentFocus=Window{1 u0 org.game/org.game.A}\n"), TEXT(""));
    assert_true(bytes_is(focus.app, "org.game"));
    assert_null(focus.screen);
    focus = parse_focus(TEXT(WINDOW), TEXT("mWakefulness=Dozing\n"));
    assert_true(focus.knows_app && focus.app.size == 0);
    assert_string_equal(focus.screen, "off");
    assert_string_equal(parse_focus(TEXT("  isKeyguardShowing=true\n"), awake).screen, "locked");
    assert_true(parse_focus(TEXT("mFocusedApp=null\n"), awake).knows_app);
}

#define FOCUS_ON(app) "mCurrentFocus=Window{1 u0 " app "/a.A}\nmFocusedApp=ActivityRecord{2 u0 " app "/a.A t3}\n"
#define POLICY "WINDOW MANAGER POLICY STATE (dumpsys window policy)\n"

static void the_focus_at_an_old_anr_is_not_the_present_one(void **state)
{
    const struct focus focus = parse_focus(
        TEXT("isKeyguardShowing=true\n" FOCUS_ON("org.hung") POLICY FOCUS_ON("org.game")), TEXT("mWakefulness=Awake"));

    (void)state;
    assert_true(bytes_is(focus.app, "org.game"));
    assert_string_equal(focus.screen, "on");
}

static void the_screen_is_read_in_each_spelling(void **state)
{
    static const struct {
        const char *window, *power, *screen;
    } cases[] = {
        {FOCUS_ON("org.game"), "  getWakefulnessLocked()=Dozing\n", "off"},
        {FOCUS_ON("org.game"), "  getWakefulnessLocked()=Awake\n", "on"},
        {"mShowingLockscreen=true mDreamingLockscreen=false\n", "mWakefulness=Awake", "locked"},
        {"isKeyguardShowing=true\nmCurrentFocus=Window{1 u0 NotificationShade}\n", "mWakefulness=Awake", "locked"},
        {"isKeyguardShowing=true\n" FOCUS_ON("org.camera"), "mWakefulness=Awake", "on"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(parse_focus(TEXT(cases[i].window), TEXT(cases[i].power)).screen, cases[i].screen);
}

static void a_focus_that_is_no_package_is_unknown(void **state)
{
    static const char *const lines[] = {"mCurrentFocus=Window{1 u0 a;b/c}", "mCurrentFocus=Window{1 u0 -a/c}",
                                        "mCurrentFocus=Window{1 u0 StatusBar}", "Can't find service: window"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++)
        assert_false(parse_focus(TEXT(lines[i]), TEXT("")).knows_app);
}

static void clocks_are_read_exactly(void **state)
{
    (void)state;
    assert_int_equal(parse_uptime_ns(TEXT("12345.67 890.12\n")), 12345670 * NS_PER_MS);
    assert_false(is_known(parse_uptime_ns(TEXT("cat: /proc/uptime: Permission denied"))));
    assert_int_equal(parse_slept_ns(TEXT("Info:\nUptime: 1000 Realtime: 4500\n")), 3500 * NS_PER_MS);
    assert_false(is_known(parse_slept_ns(TEXT("No process found for: system\n"))));
    assert_int_equal(parse_refresh_ns(TEXT("8333333\r\n0\t0\t0\n")), 8333333);
    assert_false(is_known(parse_refresh_ns(TEXT("0\n"))));
}

static void heat_comes_from_current_and_plausible_sensors(void **state)
{
    const struct thermal thermal = parse_thermal(TEXT(THERMAL));

    (void)state;
    assert_true(thermal.status == 3 && thermal.cpu == 61.25 && thermal.skin == -2.5);
    assert_true(isnan(thermal.gpu));
    assert_true(isnan(parse_thermal(TEXT("Thermal Status: 7\n")).status));
}

static void a_battery_that_is_absent_or_overridden_gives_nothing(void **state)
{
    const struct battery battery = parse_battery(TEXT(BATTERY));

    (void)state;
    assert_true(battery.percent == 20 && battery.celsius == 31.2);
    assert_true(isnan(parse_battery(TEXT("present: false\nlevel: 0\nscale: 100\n")).percent));
    assert_true(isnan(parse_battery(TEXT("(UPDATES STOPPED -- use 'reset')\nlevel: 5\nscale: 100\n")).percent));
    assert_true(isnan(parse_battery(TEXT("level: 5\nscale: 0\n")).percent));
}

static void a_sleeping_gpu_gives_no_figure(void **state)
{
    bool is_offered = false;

    (void)state;
    assert_true(parse_gpu_ratio_percent(TEXT("  250  1000\n"), &is_offered) == 25);
    assert_true(isnan(parse_gpu_ratio_percent(TEXT("  0  0\n"), &is_offered)) && is_offered);
    assert_true(isnan(parse_gpu_ratio_percent(TEXT(""), &is_offered)) && !is_offered);
    assert_true(parse_gpu_percent(TEXT("37 %\n"), &is_offered) == 37);
    assert_true(isnan(parse_gpu_percent(TEXT("37MHz\n"), &is_offered)));
}

static void conditions_are_told_or_left_unknown(void **state)
{
    const struct bytes package = TEXT("    versionName=4.2 beta\n    pkgFlags=[ DEBUGGABLE HAS_CODE ]\n");

    (void)state;
    assert_true(bytes_is(parse_version(package), "4.2 beta"));
    assert_string_equal(parse_debuggable(package), "yes");
    assert_null(parse_debuggable(TEXT("")));
    assert_true(bytes_is(parse_animation_scale(TEXT("null\n")), "1.0"));
    assert_true(bytes_is(parse_animation_scale(TEXT("0.5\n")), "0.5"));
    assert_int_equal(parse_animation_scale(TEXT("cmd: Can't find service: settings\n")).size, 0);
    assert_null(parse_power_saving(TEXT("")));
    assert_null(parse_mirroring(TEXT("")));
    const struct bytes displays =
        TEXT("DisplayDeviceInfo{\"Cover\":, modeId 4, supportedModes [{id=4, fps=60.0}], type INTERNAL, state OFF}\n"
             "DisplayDeviceInfo{\"vd\":, modeId 9, supportedModes [{id=9, fps=60.0}], type VIRTUAL, state ON, "
             "FLAG_PRIVATE, FLAG_OWN_CONTENT_ONLY}\n"
             "DisplayDeviceInfo{\"Inner\":, modeId 2, renderFrameRate 30.0, defaultModeId 1, supportedModes [{id=21, "
             "fps=60.0}, {id=2, width=8, fps=120.00001, vsync=240.0}], type INTERNAL, state ON, committedState OFF}\n");
    assert_string_equal(parse_mirroring(displays), "no");
    assert_int_equal(parse_panel_refresh_ns(displays), 8333333);
    assert_false(is_known(parse_panel_refresh_ns(TEXT("DisplayDeviceInfo{:, modeId 2, fps=60.0, type INTERNAL}"))));
    assert_true(parse_rss_bytes(TEXT("VmRSS:\t   2048 kB\n")) == 2 * MIB);
    assert_int_equal(parse_pid(TEXT("41 42\n")), 41);
}

static void log_reading(void *log, const struct event *event)
{
    if (event->type == EVENT_GAUGE)
        buffer_printf(log, "%g ", event->gauge.value);
    else
        buffer_printf(log, "%.*s ", (int)event->fact.value.size, (const char *)event->fact.value.data);
}

static void what_is_missing_is_said_once_and_taken_back(void **state)
{
    static const double values[] = {1, NAN, NAN, 0, 0};
    struct buffer log = {.limit = KIB};
    struct readings readings = {.sink = {log_reading, &log}};

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        readings_gauge(&readings, "gauge", values[i]);
    assert_string_equal((const char *)log.data, "1 unavailable available 0 0 ");
    buffer_done(&log);
}

static bool is_nan_or_within(double value, double least, double most)
{
    return isnan(value) || (value >= least && value <= most);
}

static void damaged_text_gives_plausible_values_or_none(void **state)
{
    static const char *const samples[] = {WINDOW, THERMAL, BATTERY, STAT(7, "main", 10, 0), "12.5 3.5\n"};
    uint64_t seed = 1;

    (void)state;
    for (size_t round = 0; round < 5000; round++) {
        const char *sample = samples[round % ARRAY_LENGTH(samples)];
        struct buffer copy = {.limit = strlen(sample)};
        struct task_time task;

        buffer_append(&copy, sample, strlen(sample));
        random_damage(&seed, copy.data, copy.size);
        const struct bytes text = buffer_bytes(&copy);
        const struct bytes app = parse_focus(text, text).app;
        for (size_t i = 0; i < app.size; i++)
            assert_null(strchr(" '\"$;/\n", app.data[i]));
        assert_true(is_nan_or_within(parse_thermal(text).status, 0, 6));
        assert_true(is_nan_or_within(parse_thermal(text).cpu, -60, 200));
        assert_true(is_nan_or_within(parse_battery(text).percent, 0, 100));
        assert_true(!is_known(parse_uptime_ns(text)) || is_valid_time(parse_uptime_ns(text)));
        assert_true(!parse_task_time(text, &task) || task.cpu_ns >= 0);
        buffer_done(&copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_foreground_is_the_focused_app_on_a_lit_unlocked_screen),
        cmocka_unit_test(the_focus_at_an_old_anr_is_not_the_present_one),
        cmocka_unit_test(the_screen_is_read_in_each_spelling),
        cmocka_unit_test(a_focus_that_is_no_package_is_unknown),
        cmocka_unit_test(clocks_are_read_exactly),
        cmocka_unit_test(heat_comes_from_current_and_plausible_sensors),
        cmocka_unit_test(a_battery_that_is_absent_or_overridden_gives_nothing),
        cmocka_unit_test(a_sleeping_gpu_gives_no_figure),
        cmocka_unit_test(conditions_are_told_or_left_unknown),
        cmocka_unit_test(what_is_missing_is_said_once_and_taken_back),
        cmocka_unit_test(damaged_text_gives_plausible_values_or_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
