#include "analysis/frames/circumstances.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"

enum { GPU, BUSIEST_THREAD, APP_CPU, THERMAL_STATUS, BATTERY };

/* Heat is read less often than load, and changes more slowly. */
static const struct {
    const char *gauge;
    int64_t holds_s;
} KINDS[CIRCUMSTANCE_KINDS] = {
    [GPU] = {GAUGE_GPU_DEVICE, 2},           [BUSIEST_THREAD] = {GAUGE_APP_BUSIEST_THREAD_PERCENT, 3},
    [APP_CPU] = {GAUGE_APP_CPU_PERCENT, 3},  [THERMAL_STATUS] = {GAUGE_THERMAL_STATUS, 12},
    [BATTERY] = {GAUGE_BATTERY_CELSIUS, 12},
};

void circumstances_take(struct circumstances *circumstances, const struct event *event)
{
    if (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_APP_BUSIEST_THREADS) == 0) {
        struct bytes names = event->fact.value;
        struct bytes first = {0};

        bytes_take_part(&names, ',', &first);
        text_clean(circumstances->busiest_thread, sizeof circumstances->busiest_thread, first);
    }
    if (event->type != EVENT_GAUGE || !is_valid_time(event->time_ns) || !isfinite(event->gauge.value))
        return;
    for (size_t i = 0; i < CIRCUMSTANCE_KINDS; i++) {
        if (strcmp(event->gauge.name, KINDS[i].gauge) == 0)
            circumstances->latest[i] = (struct circumstance){true, event->time_ns, event->gauge.value};
    }
}

static bool is_near(const struct circumstances *circumstances, size_t kind, int64_t time_ns)
{
    const struct circumstance *latest = &circumstances->latest[kind];

    return latest->is_set && is_valid_time(time_ns) &&
           llabs(latest->time_ns - time_ns) <= KINDS[kind].holds_s * NS_PER_S;
}

void circumstances_tell(const struct circumstances *circumstances, struct frame *frame)
{
    const struct circumstance *latest = circumstances->latest;
    const int64_t time_ns = frame_time_ns(frame);
    char *culprit = frame->cause.culprit;
    char parts[3][48] = {""};
    bool is_first = true;

    if (is_near(circumstances, GPU, time_ns))
        text_format(parts[0], sizeof parts[0], "GPU %.0f%% busy", latest[GPU].value);
    if (is_near(circumstances, BUSIEST_THREAD, time_ns))
        text_format(parts[1], sizeof parts[1], "thread %s at %.0f%%", circumstances->busiest_thread,
                    latest[BUSIEST_THREAD].value);
    else if (is_near(circumstances, APP_CPU, time_ns))
        text_format(parts[1], sizeof parts[1], "app CPU %.0f%%", latest[APP_CPU].value);
    if (is_near(circumstances, THERMAL_STATUS, time_ns) && latest[THERMAL_STATUS].value > 0)
        text_format(parts[2], sizeof parts[2], "heat %s", thermal_status_name(latest[THERMAL_STATUS].value));
    else if (is_near(circumstances, BATTERY, time_ns))
        text_format(parts[2], sizeof parts[2], "battery %.1f C", latest[BATTERY].value);

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        const size_t used = strlen(culprit);
        const char *link = !is_first ? ", " : used > 0 ? "; meanwhile " : "meanwhile ";

        if (!parts[i][0] || used + strlen(link) + strlen(parts[i]) >= CULPRIT_MAX)
            continue;
        text_format(culprit + used, CULPRIT_MAX - used, "%s%s", link, parts[i]);
        is_first = false;
    }
}
