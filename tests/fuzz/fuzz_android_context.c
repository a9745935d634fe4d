/* Any text as the answer to every context command. */
#include <assert.h>

#include "agent/commands/cost_trial.h"
#include "capture/android/dumpsys/app_reports.h"
#include "capture/android/dumpsys/app_usage.h"
#include "capture/android/live/app_watch.h"
#include "capture/android/live/layer_audit.h"

static void check_time(int64_t time_ns)
{
    assert(!is_known(time_ns) || is_valid_time(time_ns));
}

/* NAN passes too. */
static void check_range(double value, double least, double most)
{
    assert(!(value < least) && !(value > most));
}

static void check_incident(void *context, const struct event *event)
{
    (void)context;
    assert(event->type != EVENT_INCIDENT || is_valid_time(event->time_ns));
    assert(event->type != EVENT_VITAL || vital_is_sound(event->vital, event->time_ns));
}

/* Form feeds part the answers to one look after another. */
static void look_for_incidents(struct bytes text, bool is_recent)
{
    static struct app_watch watch;
    const struct app_scene scene = {"com.example.shop", false, UNKNOWN, NS_PER_S, 0, 0};

    app_watch_init(&watch, (struct event_sink){check_incident, NULL}, is_recent, 0);
    while (text.size > 0) {
        struct script script = {0};
        struct script_output output = {0};

        app_watch_ask(&watch, &script, TIME_MAX_NS, &scene);
        assert(!script.overflowed);
        for (size_t i = 0; i < script.count; i++)
            bytes_take_part(&text, '\f', &output.of[i]);
        app_watch_take(&watch, &output, &scene);
    }
}

static void read_app_reports(struct bytes text)
{
    struct log_entry entry;
    struct input_wait wait;

    parse_log_entry(text, &entry);
    parse_launch_entry(text, &entry.wall_ms, &(struct vital){0});
    parse_exit_info(text, 4100, entry.reason);
    parse_memory_kill(text, 4100);
    parse_input_wait(text, &wait);
    check_time(wait.waited_ns);
    parse_playback(text, text, parse_uid(text), 4400);
    check_range((double)parse_voted_fps(text, "SurfaceView"), 0, 1001);
    check_range((double)parse_overridden_fps(text, 10043), 0, 1001);
    look_for_incidents(text, text.size % 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes text = bytes_of(data, size);
    const struct bytes second_half = bytes_of(data + size / 2, size - size / 2);
    const struct event_sink sink = {check_incident, NULL};
    struct usage_meter meter = {0};
    struct app_pids pids = {1, {4100}};
    bool is_offered = false;

    read_app_reports(text);
    check_time(parse_uptime_ns(text));
    check_time(parse_slept_ns(text));
    check_time(parse_refresh_ns(text));
    check_time(parse_panel_refresh_ns(text));
    layer_nature_of(text, "com.example.shop/com.example.shop.MainActivity#0");
    check_time(parse_pid(text));
    assert(!bytes_contains(parse_focus(text, text).app, "'"));
    check_range(parse_thermal(text).skin, -60, 200);
    check_range(parse_battery(text).percent, 0, 100);
    check_range(parse_gpu_ratio_percent(text, &is_offered), 0, 100);
    check_range(parse_gpu_percent(text, &is_offered), 0, 100);
    check_range(parse_rss_bytes(text), 0, 1e18);
    parse_debuggable(text);
    parse_mirroring(text);
    parse_power_saving(text);
    assert(parse_version(text).size <= size && parse_animation_scale(text).size <= size);
    app_pids_take(&pids, "com.example.shop", text);
    usage_meter_read(&meter, &(struct usage_text){"a", 1, 0, text, text, text}, sink);
    check_range(
        usage_meter_read(&meter, &(struct usage_text){"a", 1, NS_PER_S, second_half, second_half, second_half}, sink)
            .percent,
        0, 1e18);
    check_time(parse_busy_ns(text));
    const struct cpu_reading first = cpu_reading_parse(text);
    const struct cpu_reading last = cpu_reading_parse(second_half);
    for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++)
        check_range(cpu_load_between(&first, &last, user).percent, 0, 1e18);
    return 0;
}
