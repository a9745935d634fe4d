#include "capture/ios/decode/samples.h"

#include <math.h>

#include "model/readings.h"

#define GAUGE_STAMP_KEY "XRVideoCardRunTimeStamp"

/* The keys come from the GPU's driver, so any may be absent. */
static const struct {
    const char *key;
    const char *gauge;
} GPU_GAUGES[] = {
    {"Device Utilization %", GAUGE_GPU_DEVICE},
    {"Renderer Utilization %", GAUGE_GPU_RENDERER},
    {"Tiler Utilization %", GAUGE_GPU_TILER},
    {"In use system memory", GAUGE_GPU_MEMORY_USED_BYTES},
    {"Alloc system memory", GAUGE_GPU_MEMORY_ALLOCATED_BYTES},
};

void samples_init(struct samples *samples, struct timeline *timeline, struct app_health *health)
{
    *samples = (struct samples){.timeline = timeline,
                                .health = health,
                                .gauge_stamp_ns = UNKNOWN,
                                .gauge_time_ns = UNKNOWN,
                                .system_time_ns = UNKNOWN,
                                .cpu_column = SIZE_MAX,
                                .memory_column = SIZE_MAX};
}

static void emit_reading(const struct samples *samples, int64_t time_ns, const char *gauge, double reading)
{
    if (reading >= 0) /* Which NAN is not. */
        event_emit_gauge(samples->timeline->sink, time_ns, gauge, reading);
}

static int64_t place(const struct samples *samples, enum phone_clock clock, int64_t reading_ns)
{
    bool stepped = false;
    const int64_t time_ns = clocks_place_sample(samples->timeline->clocks, clock, reading_ns, &stepped);

    event_emit_loss(samples->timeline->sink, LOSS_PHONE_CLOCK_STEPS, stepped, NULL);
    return time_ns;
}

bool samples_is_gauge(const struct value *value)
{
    return value_is(value, VALUE_DICTIONARY) && value_get(value, GAUGE_STAMP_KEY);
}

/* The gauge's stamps follow the wall clock, which may be set. While system samples come, they alone tell the time. */
static int64_t place_gauge(struct samples *samples, int64_t stamp_ns)
{
    struct clocks *clocks = samples->timeline->clocks;
    const int64_t time_ns = place(samples, PHONE_CLOCK_GAUGE, stamp_ns);

    if (samples->system_time_ns > samples->gauge_time_ns && time_ns > clocks->now_ns + 2 * NS_PER_S) {
        clocks->offsets_ns[PHONE_CLOCK_GAUGE] = clocks->now_ns - stamp_ns;
        return clocks->now_ns;
    }
    clocks_advance(clocks, time_ns);
    return time_ns;
}

void samples_take_gauge(struct samples *samples, const struct value *sample)
{
    const int64_t stamp_us = value_integer(value_get(sample, GAUGE_STAMP_KEY));
    const int64_t stamp_ns = stamp_us >= 0 && stamp_us <= TIME_MAX_NS / NS_PER_US ? stamp_us * NS_PER_US : UNKNOWN;
    const int64_t period_ns = known_difference(stamp_ns, samples->gauge_stamp_ns);

    if (!is_known(stamp_ns) || period_ns == 0) {
        event_emit_loss(samples->timeline->sink, LOSS_GAUGE_SAMPLES_UNUSABLE, 1, NULL);
        return;
    }
    samples->gauge_stamp_ns = stamp_ns;
    if (period_ns < 0) { /* The first sample, also after a restart, has measured nothing yet. */
        samples->timeline->clocks->offsets_ns[PHONE_CLOCK_GAUGE] =
            known_difference(samples->timeline->clocks->now_ns, stamp_ns);
        return;
    }
    const int64_t time_ns = place_gauge(samples, stamp_ns);
    const double fps = value_number(value_get(sample, "CoreAnimationFramesPerSecond"));
    samples->gauge_time_ns = time_ns;
    if (fps >= 0)
        timeline_take_gauge_fps(samples->timeline, time_ns, fps);
    for (size_t i = 0; i < ARRAY_LENGTH(GPU_GAUGES); i++)
        emit_reading(samples, time_ns, GPU_GAUGES[i].gauge, value_number(value_get(sample, GPU_GAUGES[i].key)));
    emit_reading(samples, time_ns, GAUGE_GPU_SAMPLE_HZ, (double)NS_PER_S / (double)period_ns);
}

void samples_configure_system(struct samples *samples, const struct value *config)
{
    const struct value *names = value_get(config, "procAttrs");

    for (size_t i = 0; i < value_length(names); i++) {
        if (bytes_is(value_text(value_at(names, i)), SYSMON_CPU_ATTRIBUTE))
            samples->cpu_column = i;
        if (bytes_is(value_text(value_at(names, i)), SYSMON_MEMORY_ATTRIBUTE))
            samples->memory_column = i;
    }
}

static void take_processes(struct samples *samples, const struct value *processes, int64_t time_ns)
{
    const int32_t pid = samples->timeline->foreground->latest.pid;
    const struct value *row = pid != 0 ? value_get_numbered(processes, pid) : NULL;

    if (samples->has_process_sample) /* The first has nothing to take a difference from. */
        emit_reading(samples, time_ns, GAUGE_APP_CPU_PERCENT, value_number(value_at(row, samples->cpu_column)));
    emit_reading(samples, time_ns, GAUGE_APP_MEMORY_BYTES, value_number(value_at(row, samples->memory_column)));
    samples->has_process_sample = true;
    health_take_sample(samples->health, processes, time_ns);
}

bool samples_take_system(struct samples *samples, const struct value *entries)
{
    struct clocks *clocks = samples->timeline->clocks;
    bool has_shape = false;

    for (size_t i = 0; i < value_length(entries); i++) {
        const struct value *entry = value_at(entries, i);
        const struct value *end = value_get(entry, "EndMachAbsTime");
        const int64_t time_ns = place(samples, PHONE_CLOCK_ABSOLUTE, clocks_ticks_to_ns(clocks, value_integer(end)));

        has_shape |= end != NULL;
        if (!is_known(time_ns))
            continue;
        clocks_advance(clocks, time_ns);
        samples->system_time_ns = time_ns;
        if (value_get(entry, "Processes"))
            take_processes(samples, value_get(entry, "Processes"), time_ns);
    }
    return has_shape;
}
