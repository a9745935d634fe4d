#include "capture/android/perfetto/clocks.h"

#include "base/wire.h"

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
