#include "model/fps.h"

#include <math.h>

const char *fps_quality_name(unsigned quality)
{
    static const char *const names[FPS_QUALITY_COUNT] = {
        "missing", "valid", "warmup", "stale-source", "stale-device-source", "not-foreground",
    };

    return names[quality < FPS_QUALITY_COUNT ? quality : FPS_MISSING];
}

const char *fps_algorithm_name(unsigned algorithm)
{
    static const char *const names[FPS_ALGORITHM_COUNT] = {NULL, "presents/1", "render-ends/1", "gauge/1"};

    return algorithm < FPS_ALGORITHM_COUNT ? names[algorithm] : NULL;
}

void pacing_counts_merge(struct pacing_counts *into, const struct pacing_counts *from)
{
    into->pictures += from->pictures;
    into->jank += from->jank;
    into->big_jank += from->big_jank;
    into->drawing_ns = saturating_add(into->drawing_ns, from->drawing_ns);
    into->jank_ns = saturating_add(into->jank_ns, from->jank_ns);
    into->hitch_ns = saturating_add(into->hitch_ns, from->hitch_ns);
}

double pacing_stutter_percent(const struct pacing_counts *counts)
{
    return counts->drawing_ns > 0 ? 100 * (double)counts->jank_ns / (double)counts->drawing_ns : NAN;
}

double pacing_hitch_ms_per_s(const struct pacing_counts *counts)
{
    return counts->drawing_ns > 0 ? 1000 * (double)counts->hitch_ns / (double)counts->drawing_ns : NAN;
}

void pacing_counts_write_members(const struct pacing_counts *counts, struct json *json)
{
    const bool drew = counts->drawing_ns > 0;

    json_count(json, "pictures", counts->pictures);
    json_int64(json, "drawing_ns", counts->drawing_ns);
    json_int64(json, "jank", drew ? (int64_t)counts->jank : UNKNOWN);
    json_int64(json, "big_jank", drew ? (int64_t)counts->big_jank : UNKNOWN);
    json_int64(json, "jank_ns", drew ? counts->jank_ns : UNKNOWN);
    json_number(json, "stutter_percent", pacing_stutter_percent(counts));
    json_number(json, "hitch_ms_per_s_estimate", pacing_hitch_ms_per_s(counts));
}
