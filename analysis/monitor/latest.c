#include "analysis/monitor/latest.h"

#include <math.h>

#include "base/text.h"
#include "model/readings.h"

/* GPU and FPS counters stream at about 1 Hz; the rest are polled, and slow to change. */
#define COUNTER_FRESH_NS (10 * NS_PER_S)
#define POLLED_FRESH_NS (120 * NS_PER_S)

static const char *const needed_gauges[] = {GAUGE_THERMAL_STATUS, GAUGE_BATTERY_CELSIUS, GAUGE_REFRESH_HZ};

bool latest_set_fact(struct latest *latest, const char *name, const char *value)
{
    struct alert_context *values = &latest->values;
    size_t index = 0;

    while (index < values->fact_count && strcmp(values->facts[index].name, name) != 0)
        index++;
    if (index == ALERT_FACTS_MAX)
        return false;
    if (index == values->fact_count)
        text_copy(values->facts[values->fact_count++].name, READING_NAME_MAX, name);
    text_copy(values->facts[index].value, FACT_VALUE_MAX, value);
    return true;
}

static bool is_fresh(const struct latest *latest, size_t index, int64_t now_mono_ns)
{
    const char *name = latest->values.gauges[index].name;
    const bool is_counter =
        (strncmp(name, "gpu_", 4) == 0 && !strstr(name, "_celsius")) || strcmp(name, GAUGE_FPS) == 0;
    const int64_t age_ns = now_mono_ns - latest->gauge_mono_ns[index];

    return age_ns >= 0 && age_ns <= (is_counter ? COUNTER_FRESH_NS : POLLED_FRESH_NS);
}

static bool is_needed(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(needed_gauges); i++) {
        if (strcmp(name, needed_gauges[i]) == 0)
            return true;
    }
    return false;
}

static size_t find_gauge(const struct latest *latest, const char *name)
{
    size_t index = 0;

    while (index < latest->values.gauge_count && strcmp(latest->values.gauges[index].name, name) != 0)
        index++;
    return index;
}

/* A stale gauge gives up its place to any other, and a fresh one to those that the rules need. */
static size_t place_for_gauge(const struct latest *latest, const char *name, int64_t now_mono_ns)
{
    size_t place = ALERT_GAUGES_MAX;

    for (size_t i = 0; i < ALERT_GAUGES_MAX; i++) {
        if (!is_fresh(latest, i, now_mono_ns))
            return i;
        if (is_needed(name) && !is_needed(latest->values.gauges[i].name))
            place = i;
    }
    return place;
}

bool latest_set_gauge(struct latest *latest, const char *name, double value, int64_t now_mono_ns)
{
    struct alert_context *values = &latest->values;
    size_t index = find_gauge(latest, name);

    if (index == ALERT_GAUGES_MAX)
        index = place_for_gauge(latest, name, now_mono_ns);
    if (index == ALERT_GAUGES_MAX)
        return false;
    values->gauge_count += index == values->gauge_count;
    text_copy(values->gauges[index].name, READING_NAME_MAX, name);
    values->gauges[index].value = value;
    latest->gauge_mono_ns[index] = now_mono_ns;
    return true;
}

double latest_gauge(const struct latest *latest, const char *name, int64_t now_mono_ns)
{
    const size_t index = find_gauge(latest, name);

    if (index == latest->values.gauge_count || !is_fresh(latest, index, now_mono_ns))
        return NAN;
    return latest->values.gauges[index].value;
}

void latest_copy_fresh(const struct latest *latest, int64_t now_mono_ns, struct alert_context *out)
{
    const struct alert_context *values = &latest->values;

    out->fact_count = values->fact_count;
    memcpy(out->facts, values->facts, values->fact_count * sizeof values->facts[0]);
    out->gauge_count = 0;
    for (size_t i = 0; i < values->gauge_count; i++) {
        if (is_fresh(latest, i, now_mono_ns))
            out->gauges[out->gauge_count++] = values->gauges[i];
    }
}
