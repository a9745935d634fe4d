/* Any text as the answer to every context command. */
#include <assert.h>

#include "agent/commands/cost_trial.h"
#include "capture/android/dumpsys/context_text.h"

static void check_time(int64_t time_ns)
{
    assert(!is_known(time_ns) || is_valid_time(time_ns));
}

/* NAN passes too. */
static void check_range(double value, double least, double most)
{
    assert(!(value < least) && !(value > most));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bytes text = bytes_of(data, size);
    const struct bytes second_half = bytes_of(data + size / 2, size - size / 2);
    struct load_meter meter = {0};
    struct app_load load;
    bool is_offered = false;

    check_time(parse_uptime_ns(text));
    check_time(parse_slept_ns(text));
    check_time(parse_refresh_ns(text));
    check_time(parse_pid(text));
    assert(!bytes_contains(parse_focus(text, text).app, "'"));
    check_range(parse_thermal(text).skin, -60, 200);
    check_range(parse_battery(text).percent, 0, 100);
    check_range(parse_gpu_ratio_percent(text, &is_offered), 0, 100);
    check_range(parse_gpu_percent(text, &is_offered), 0, 100);
    check_range(parse_rss_bytes(text), 0, 1e13);
    parse_debuggable(text);
    parse_mirroring(text);
    parse_power_saving(text);
    assert(parse_version(text).size <= size && parse_animation_scale(text).size <= size);
    load_meter_read(&meter, 0, text, text, &load);
    load_meter_read(&meter, NS_PER_S, second_half, second_half, &load);
    check_range(load.percent, 0, 1e15);
    check_time(parse_busy_ns(text));
    const struct cpu_reading first = cpu_reading_parse(text);
    const struct cpu_reading last = cpu_reading_parse(second_half);
    for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++)
        check_range(cpu_load_between(&first, &last, user).percent, 0, 1e18);
    return 0;
}
