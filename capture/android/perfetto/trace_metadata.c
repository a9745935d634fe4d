#include "capture/android/perfetto/trace_metadata.h"

#include "base/wire.h"
#include "capture/android/perfetto/trace_packet.h"
#include "model/readings.h"

enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_PRIMARY = 2, CLOCK_ID = 1, CLOCK_TIME = 2 };

static size_t count_not_after(const struct clock_pairs *pairs, int64_t from_ns)
{
    size_t count = pairs->count;

    while (count > 0 && pairs->pairs[count - 1].from_ns > from_ns)
        count--;
    return count;
}

void clock_pairs_add(struct clock_pairs *pairs, int64_t from_ns, int64_t to_ns)
{
    size_t at = count_not_after(pairs, from_ns);

    if (at > 0 && pairs->pairs[at - 1].from_ns == from_ns)
        return;
    if (pairs->count < CLOCK_PAIRS_MAX) {
        memmove(&pairs->pairs[at + 1], &pairs->pairs[at], (pairs->count++ - at) * sizeof pairs->pairs[0]);
    } else if (at > 0) {
        memmove(&pairs->pairs[0], &pairs->pairs[1], --at * sizeof pairs->pairs[0]);
    } else {
        pairs->count = 1; /* Before all that we hold: the clock has started again. */
    }
    pairs->pairs[at].from_ns = from_ns;
    pairs->pairs[at].offset_ns = to_ns - from_ns;
}

int64_t clock_pairs_offset_ns(const struct clock_pairs *pairs, int64_t from_ns)
{
    const size_t count = count_not_after(pairs, from_ns);

    return pairs->pairs[count > 0 ? count - 1 : 0].offset_ns;
}

static uint64_t primary_clock(const struct trace_clocks *clocks)
{
    return clocks->primary ? clocks->primary : PERFETTO_CLOCK_BOOTTIME;
}

int64_t trace_clocks_take_snapshot(struct trace_clocks *clocks, struct bytes snapshot, int64_t *boot_minus_mono_ns)
{
    int64_t readings[BUILT_IN_CLOCKS];
    struct wire_field field;

    for (size_t id = 0; id < BUILT_IN_CLOCKS; id++)
        readings[id] = UNKNOWN;
    while (wire_next(&snapshot, &field)) {
        struct wire_field id;
        struct wire_field time;

        if (field.number == SNAPSHOT_PRIMARY && !clocks->primary && field.value < BUILT_IN_CLOCKS)
            clocks->primary = field.value;
        if (field.number == SNAPSHOT_CLOCK && wire_find(field.bytes, CLOCK_ID, &id) && id.value < BUILT_IN_CLOCKS &&
            wire_find(field.bytes, CLOCK_TIME, &time) && time.value <= TIME_MAX_NS)
            readings[id.value] = (int64_t)time.value;
    }
    const int64_t trace_ns = readings[primary_clock(clocks)];
    for (size_t id = 1; id < BUILT_IN_CLOCKS && is_known(trace_ns); id++) {
        if (is_known(readings[id]) && id != primary_clock(clocks))
            clock_pairs_add(&clocks->to_trace[id], readings[id], trace_ns);
    }
    const int64_t apart_ns = known_difference(readings[PERFETTO_CLOCK_BOOTTIME], readings[PERFETTO_CLOCK_MONOTONIC]);
    if (is_known(apart_ns))
        *boot_minus_mono_ns = apart_ns;
    return trace_ns;
}

enum { SYSTEM_FINGERPRINT = 2, STATS_BUFFER = 1 };
enum { FTRACE_CPU = 2, CPU_NUMBER = 1, CPU_OVERRUN = 3 };

void metadata_emit_names(struct bytes process_tree, int64_t time_ns, bool is_hint, struct event_sink sink)
{
    struct wire_field task;

    while (wire_next(&process_tree, &task)) {
        const int32_t id = (int32_t)wire_field_of(task.bytes, TASK_ID).value;
        struct event event = {.time_ns = time_ns, .task = {.pid = id, .tid = id, .is_hint = is_hint}};

        if (task.number == TREE_PROCESS) {
            event.type = EVENT_PROCESS;
            event.task.name = wire_field_of(task.bytes, PROCESS_CMDLINE).bytes;
        } else {
            event.type = EVENT_THREAD;
            event.task.pid = (int32_t)wire_field_of(task.bytes, THREAD_TGID).value;
            event.task.name = wire_field_of(task.bytes, THREAD_NAME).bytes;
        }
        if (task.number <= TREE_THREAD && id > 0)
            event_emit(sink, &event);
    }
}

void metadata_emit_system(struct bytes system_info, struct event_sink sink)
{
    const struct bytes fingerprint = wire_field_of(system_info, SYSTEM_FINGERPRINT).bytes;

    if (fingerprint.size > 0)
        event_emit_fact(sink, UNKNOWN, FACT_OS_BUILD, fingerprint);
}

static void report_increase(struct event_sink sink, enum loss loss, uint64_t *last, uint64_t total)
{
    if (total > *last) {
        event_emit_loss(sink, loss, total - *last, NULL);
        *last = total;
    }
}

void metadata_take_service_stats(struct bytes trace_stats, struct loss_totals *totals, struct event_sink sink)
{
    static const struct {
        uint32_t number;
        enum loss loss;
    } counters[METADATA_COUNTERS] = {
        {3, LOSS_TRACE_CHUNKS_OVERWRITTEN}, {18, LOSS_TRACE_CHUNKS_DISCARDED}, {19, LOSS_TRACE_WRITER_LOSSES}};
    struct wire_field field;

    for (size_t buffer = 0; buffer < METADATA_BUFFERS_MAX && wire_next(&trace_stats, &field);) {
        if (field.number != STATS_BUFFER)
            continue;
        for (size_t i = 0; i < METADATA_COUNTERS; i++)
            report_increase(sink, counters[i].loss, &totals->buffers[buffer][i],
                            wire_field_of(field.bytes, counters[i].number).value);
        buffer++;
    }
}

void metadata_take_ftrace_stats(struct bytes ftrace_stats, struct loss_totals *totals, struct event_sink sink)
{
    struct wire_field field;

    while (wire_next(&ftrace_stats, &field)) {
        const uint64_t cpu = field.number == FTRACE_CPU ? wire_field_of(field.bytes, CPU_NUMBER).value : CPUS_MAX;

        if (cpu >= CPUS_MAX)
            continue;
        const uint64_t overrun = wire_field_of(field.bytes, CPU_OVERRUN).value;
        if (!(totals->cpus_seen >> cpu & 1))
            totals->overruns[cpu] = overrun; /* The kernel's total includes what came before the session. */
        totals->cpus_seen |= UINT64_C(1) << cpu;
        report_increase(sink, LOSS_KERNEL_EVENTS_LOST, &totals->overruns[cpu], overrun);
    }
}
