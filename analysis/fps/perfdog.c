#include "analysis/fps/perfdog.h"

#include <math.h>

#define SMALL_JANK_OVER_NS (NS_PER_S / 24)
#define LONG_FRAME_NS (100 * NS_PER_MS)

void perfdog_add(struct perfdog *perfdog, const struct fps_interval *interval)
{
    const int64_t length_ns = interval->length_ns;

    if (interval->follows_break)
        perfdog->history.count = 0;
    else
        perfdog->rises += length_ns - perfdog->previous_ns > LONG_FRAME_NS;
    perfdog->previous_ns = length_ns;
    perfdog->intervals++;
    perfdog->total_ns += (double)length_ns;
    perfdog->at_least_100ms += length_ns >= LONG_FRAME_NS;

    const bool stands_out = frame_history_is_doubled_by(&perfdog->history, length_ns);
    frame_history_add(&perfdog->history, length_ns);
    perfdog->small_jank += stands_out && length_ns > SMALL_JANK_OVER_NS;
    if (stands_out && length_ns > JANK_OVER_NS) {
        perfdog->jank++;
        perfdog->big_jank += length_ns > BIG_JANK_OVER_NS;
        perfdog->jank_ns += (double)length_ns;
        /* Not in the published rule, but PerfDog's reports only come out so: the next three frames are not judged. */
        perfdog->history.count = 0;
    }
}

double perfdog_stutter_percent(const struct perfdog *perfdog)
{
    return perfdog->intervals > 0 ? 100 * perfdog->jank_ns / perfdog->total_ns : NAN;
}

void perfdog_write_json(const struct perfdog *perfdog, struct json *json, const char *key)
{
    const double minutes = perfdog->total_ns / 60e9;

    if (perfdog->intervals == 0) {
        json_unknown(json, key);
        return;
    }
    json_open_object(json, key);
    json_text(json, "algorithm", PERFDOG_ALGORITHM);
    json_count(json, "jank", perfdog->jank);
    json_count(json, "big_jank", perfdog->big_jank);
    json_count(json, "small_jank", perfdog->small_jank);
    json_number(json, "jank_per_10_min", (double)perfdog->jank * 10 / minutes);
    json_number(json, "big_jank_per_10_min", (double)perfdog->big_jank * 10 / minutes);
    json_number(json, "stutter_percent", perfdog_stutter_percent(perfdog));
    json_number(json, "at_least_100ms_percent", 100 * (double)perfdog->at_least_100ms / (double)perfdog->intervals);
    json_count(json, "delta", perfdog->rises);
    json_number(json, "delta_per_hour", (double)perfdog->rises * 60 / minutes);
    json_close_object(json);
}
