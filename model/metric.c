#include "model/metric.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const struct metric_kind metric_kinds[METRIC_COUNT] = {
    [METRIC_FRAMES] = {"frames", "Frames", UNIT_COUNT, NEITHER_IS_BETTER},
    [METRIC_MISSED] = {"missed", "Missed frames", UNIT_COUNT, LOWER_IS_BETTER},
    [METRIC_MISSED_PERCENT] = {"missed_percent", "Missed", UNIT_PERCENT, LOWER_IS_BETTER},
    [METRIC_APP_MISSED_PERCENT] = {"app_missed_percent", "Missed by the app", UNIT_PERCENT, LOWER_IS_BETTER},
    [METRIC_COMPOSITOR_MISSED_PERCENT] = {"compositor_missed_percent", "Missed by the compositor", UNIT_PERCENT,
                                          LOWER_IS_BETTER},
    [METRIC_DROPPED_PERCENT] = {"dropped_percent", "Dropped", UNIT_PERCENT, LOWER_IS_BETTER},
    [METRIC_FROZEN_FRAMES] = {"frozen_frames", "Frozen frames", UNIT_COUNT, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_MEAN] = {"frame_time_mean", "Frame time, mean", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_P50] = {"frame_time_p50", "Frame time, median", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_P90] = {"frame_time_p90", "Frame time, p90", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_P95] = {"frame_time_p95", "Frame time, p95", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_P99] = {"frame_time_p99", "Frame time, p99", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FRAME_TIME_MAX] = {"frame_time_max", "Frame time, longest", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_OVERRUN_P50] = {"overrun_p50", "Overrun, median", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_OVERRUN_P90] = {"overrun_p90", "Overrun, p90", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_OVERRUN_P95] = {"overrun_p95", "Overrun, p95", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_OVERRUN_P99] = {"overrun_p99", "Overrun, p99", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_OVERRUN_MAX] = {"overrun_max", "Overrun, largest", UNIT_MS, LOWER_IS_BETTER},
    [METRIC_FPS_AVERAGE] = {"fps_average", "FPS, average", UNIT_FPS, HIGHER_IS_BETTER},
    [METRIC_FPS_MEDIAN] = {"fps_median", "FPS, median", UNIT_FPS, HIGHER_IS_BETTER},
    [METRIC_FPS_DRAWING] = {"fps_drawing", "FPS while drawing", UNIT_FPS, HIGHER_IS_BETTER},
    [METRIC_ONE_PERCENT_LOW] = {"one_percent_low", "1% low", UNIT_FPS, HIGHER_IS_BETTER},
    [METRIC_JANK] = {"jank", "Janks", UNIT_COUNT, LOWER_IS_BETTER},
    [METRIC_BIG_JANK] = {"big_jank", "Big janks", UNIT_COUNT, LOWER_IS_BETTER},
    [METRIC_STUTTER_PERCENT] = {"stutter_percent", "Stutter", UNIT_PERCENT, LOWER_IS_BETTER},
    [METRIC_HITCH_MS_PER_S] = {"hitch_ms_per_s", "Hitch time, estimated", UNIT_MS_PER_S, LOWER_IS_BETTER},
};

struct figure figure_exactly(double value)
{
    return (struct figure){value, value, value};
}

enum metric metric_named(const char *name)
{
    enum metric metric = 0;

    while (metric < METRIC_COUNT && strcmp(metric_kinds[metric].name, name) != 0)
        metric++;
    return metric;
}

struct metric_text metric_format(enum metric metric, double value)
{
    static const struct {
        int decimals;
        const char *suffix;
    } units[] = {
        [UNIT_COUNT] = {0, ""},   [UNIT_PERCENT] = {2, "%"},      [UNIT_MS] = {2, " ms"},
        [UNIT_FPS] = {1, " fps"}, [UNIT_MS_PER_S] = {1, " ms/s"},
    };
    const enum metric_unit unit = metric_kinds[metric].unit;
    struct metric_text result = {"-"};

    if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*f%s", units[unit].decimals, value, units[unit].suffix);
    return result;
}
