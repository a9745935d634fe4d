#include "capture/ios/decode/samples.h"

#include <math.h>

#include "model/readings.h"

#define GAUGE_STAMP_KEY "XRVideoCardRunTimeStamp"
#define FRESH_NS (5 * NS_PER_S)

struct process_row {
    double cpu_percent;
    double memory_bytes;
};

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

bool samples_init(struct samples *samples, struct timeline *timeline, struct app_health *health)
{
    *samples = (struct samples){.timeline = timeline,
                                .health = health,
                                .gauge_stamp_ns = UNKNOWN,
                                .gauge_time_ns = UNKNOWN,
                                .rows = table_new(SAMPLED_PROCESSES_MAX, sizeof(struct process_row)),
                                .cpu_column = SIZE_MAX,
                                .memory_column = SIZE_MAX};
    return samples->rows != NULL;
}

void samples_done(struct samples *samples)
{
    table_free(samples->rows);
    samples->rows = NULL;
}

static int64_t place(const struct samples *samples, enum phone_clock clock, int64_t reading_ns, int64_t age_max_ns)
{
    bool stepped = false;
    const int64_t time_ns = clocks_place_sample(samples->timeline->clocks, clock, reading_ns, age_max_ns, &stepped);

    event_emit_loss(samples->timeline->sink, LOSS_PHONE_CLOCK_STEPS, stepped, NULL);
    return time_ns;
}

bool samples_is_gauge(const struct value *value)
{
    return value_is(value, VALUE_DICTIONARY) && value_get(value, GAUGE_STAMP_KEY);
}

/* The gauge's stamps follow the wall clock, which may be set. While other times come, they alone are believed. */
static int64_t place_gauge(struct samples *samples, int64_t stamp_ns)
{
    struct clocks *clocks = samples->timeline->clocks;
    const int64_t time_ns = place(samples, PHONE_CLOCK_GAUGE, stamp_ns, FRESH_NS);

    if (clocks->now_ns > samples->gauge_time_ns && time_ns > clocks->now_ns + 2 * NS_PER_S) {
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
        samples->gauge_time_ns = samples->timeline->clocks->now_ns;
        samples->timeline->clocks->offsets_ns[PHONE_CLOCK_GAUGE] =
            known_difference(samples->timeline->clocks->now_ns, stamp_ns);
        return;
    }
    const int64_t time_ns = place_gauge(samples, stamp_ns);
    const double fps = value_number(value_get(sample, "CoreAnimationFramesPerSecond"));
    samples->gauge_time_ns = time_ns;
    if (fps >= 0)
        timeline_take_gauge_fps(samples->timeline, time_ns, fps);
    for (size_t i = 0; i < ARRAY_LENGTH(GPU_GAUGES); i++) {
        const double reading = value_number(value_get(sample, GPU_GAUGES[i].key));

        if (reading >= 0) /* Which NAN is not. */
            timeline_take_gauge(samples->timeline, time_ns, GPU_GAUGES[i].gauge, reading);
    }
    timeline_take_gauge(samples->timeline, time_ns, GAUGE_GPU_SAMPLE_HZ, (double)NS_PER_S / (double)period_ns);
}

void samples_take_time(struct samples *samples, const struct value *reply)
{
    place(samples, PHONE_CLOCK_ABSOLUTE,
          clocks_ticks_to_ns(samples->timeline->clocks, value_integer(value_at(reply, 0))), FRESH_NS);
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
    samples->health->sampled_ns = samples->timeline->clocks->now_ns;
}

static void keep_row(struct samples *samples, int64_t pid, struct process_row sampled)
{
    struct process_row *row = table_find(samples->rows, table_key(pid, 0));
    uint64_t evicted = 0;

    if (!row)
        row = table_add_evicting(samples->rows, table_key(pid, 0), &evicted);
    table_make_newest(samples->rows, row);
    *row = sampled;
    event_emit_loss(samples->timeline->sink, LOSS_PROCESSES_NOT_SAMPLED, evicted, NULL);
}

static void keep_rows(struct samples *samples, const struct value *processes)
{
    for (size_t i = 0; i < processes->count; i++) {
        const struct value *cells = &processes->items[2 * i + 1];

        keep_row(samples, value_integer(&processes->items[2 * i]),
                 (struct process_row){value_number(value_at(cells, samples->cpu_column)),
                                      value_number(value_at(cells, samples->memory_column))});
    }
}

struct bytes samples_write_rows(const struct samples *samples, int64_t numbers[SAMPLED_NUMBERS_MAX])
{
    const struct foreground *foreground = samples->timeline->foreground;
    size_t count = 0;

    for (size_t i = 0; i < foreground->change_count; i++) {
        const struct process_row *row = table_find(samples->rows, table_key(foreground->changes[i].pid, 0));

        if (!row)
            continue;
        numbers[count] = foreground->changes[i].pid;
        memcpy(numbers + count + 1, row, sizeof *row);
        count += 3;
    }
    return chunk_numbers(numbers, count);
}

void samples_take_rows(struct samples *samples, const struct chunk *chunk)
{
    for (size_t at = 0; at + 3 <= chunk->content.size / sizeof(int64_t); at += 3) {
        const int64_t bits[] = {chunk_number(chunk, at + 1), chunk_number(chunk, at + 2)};
        struct process_row row;

        memcpy(&row, bits, sizeof row);
        keep_row(samples, chunk_number(chunk, at), row);
        samples->has_process_sample = true;
    }
}

static void bury(struct samples *samples, const struct value *dead)
{
    for (size_t i = 0; i < value_length(dead); i++) {
        const int64_t pid = value_integer(value_at(dead, i));
        struct process_row *row = table_find(samples->rows, table_key(pid, 0));

        if (!row)
            continue;
        table_remove(samples->rows, row);
        if (pid > 0 && pid <= INT32_MAX)
            health_take_absence(samples->health, (int32_t)pid);
    }
}

static void emit_row(const struct samples *samples, int32_t pid, int64_t since_ns, int64_t time_ns)
{
    const struct process_row *row = pid != 0 ? table_find(samples->rows, table_key(pid, 0)) : NULL;

    /* The first has nothing to take a difference from. */
    if (row && row->cpu_percent >= 0 && samples->has_process_sample)
        timeline_take_reading(samples->timeline,
                              (struct held_reading){GAUGE_APP_CPU_PERCENT, row->cpu_percent, time_ns, pid, since_ns});
    if (row && row->memory_bytes >= 0)
        timeline_take_reading(samples->timeline,
                              (struct held_reading){GAUGE_APP_MEMORY_BYTES, row->memory_bytes, time_ns, pid, since_ns});
}

/* For the app that was in front at its time, and for each that the process list may yet show to have been. */
static void take_processes(struct samples *samples, const struct value *entry, int64_t time_ns)
{
    struct clocks *clocks = samples->timeline->clocks;
    const int64_t since_ns = clocks_place(
        clocks, PHONE_CLOCK_ABSOLUTE, clocks_ticks_to_ns(clocks, value_integer(value_get(entry, "StartMachAbsTime"))));
    int32_t pids[FRONT_CUES_MAX + 1];
    const size_t count = foreground_candidates(samples->timeline->foreground, time_ns, pids);

    bury(samples, value_get(entry, "DeadProcesses"));
    keep_rows(samples, value_get(entry, "Processes"));
    for (size_t i = 0; i < count; i++)
        emit_row(samples, pids[i], since_ns, time_ns);
    samples->has_process_sample = true;
    health_take_sample(samples->health, time_ns);
}

bool samples_take_system(struct samples *samples, const struct value *entries)
{
    struct clocks *clocks = samples->timeline->clocks;
    bool has_shape = false;

    for (size_t i = 0; i < value_length(entries); i++) {
        const struct value *entry = value_at(entries, i);
        const struct value *end = value_get(entry, "EndMachAbsTime");
        const int64_t time_ns = place(samples, PHONE_CLOCK_ABSOLUTE, clocks_ticks_to_ns(clocks, value_integer(end)),
                                      CLOCK_LEAP_MAX_S * NS_PER_S);

        has_shape |= end != NULL;
        if (!is_known(time_ns))
            continue;
        clocks_advance(clocks, time_ns);
        if (value_is(value_get(entry, "Processes"), VALUE_DICTIONARY))
            take_processes(samples, entry, time_ns);
    }
    return has_shape;
}
