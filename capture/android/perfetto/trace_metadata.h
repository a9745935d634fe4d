/* Packets that are about the trace: its clocks, process names, and the service's and the kernel's statistics. */
#pragma once
#include "base/bytes.h"
#include "model/event.h"

enum { PERFETTO_CLOCK_MONOTONIC = 3, PERFETTO_CLOCK_MONOTONIC_RAW = 5, PERFETTO_CLOCK_BOOTTIME = 6 };
enum { BUILT_IN_CLOCKS = PERFETTO_CLOCK_BOOTTIME + 1 };
enum { CLOCK_PAIRS_MAX = 64 }; /* Older ones are of no use: times are converted close to where they arrive. */

/* Simultaneous readings of two clocks, sorted. Zeroed is empty. */
struct clock_pairs {
    size_t count;
    struct {
        int64_t from_ns;
        int64_t offset_ns;
    } pairs[CLOCK_PAIRS_MAX];
};

void clock_pairs_add(struct clock_pairs *pairs, int64_t from_ns, int64_t to_ns);

/* From the last pair that is not after `from_ns`, else from the earliest; 0 without any. */
int64_t clock_pairs_offset_ns(const struct clock_pairs *pairs, int64_t from_ns);

/* Converts the phone's other clocks to the trace's, as Perfetto's trace processor does. Zeroed means that the trace is
 * on BOOTTIME, and that no snapshot has come. */
struct trace_clocks {
    uint64_t primary;
    struct clock_pairs to_trace[BUILT_IN_CLOCKS];
};

/* Takes a ClockSnapshot. Returns the trace's time in it and sets `boot_minus_mono_ns`, where the snapshot tells. */
int64_t trace_clocks_take_snapshot(struct trace_clocks *clocks, struct bytes snapshot, int64_t *boot_minus_mono_ns);

/* UNKNOWN for a time out of range, and for a clock that is private to a writer. */
ALWAYS_INLINE int64_t trace_clocks_convert(const struct trace_clocks *clocks, uint64_t clock, uint64_t time_ns)
{
    if (clock >= BUILT_IN_CLOCKS || time_ns > TIME_MAX_NS)
        return UNKNOWN;
    const struct clock_pairs *pairs = &clocks->to_trace[clock ? clock : PERFETTO_CLOCK_BOOTTIME];
    if (pairs->count == 0)
        return (int64_t)time_ns;
    const int64_t converted_ns = (int64_t)time_ns + clock_pairs_offset_ns(pairs, (int64_t)time_ns);
    return is_valid_time(converted_ns) ? converted_ns : UNKNOWN;
}

enum { METADATA_BUFFERS_MAX = 16, METADATA_COUNTERS = 3 };

/* The running totals last seen in one session, so that only increases are reported. Zeroed is a new session. */
struct loss_totals {
    uint64_t buffers[METADATA_BUFFERS_MAX][METADATA_COUNTERS];
    uint64_t overruns[CPUS_MAX];
    uint64_t cpus_seen;
};

void metadata_emit_names(struct bytes process_tree, int64_t time_ns, bool is_hint, struct event_sink sink);
void metadata_emit_system(struct bytes system_info, struct event_sink sink);
void metadata_take_service_stats(struct bytes trace_stats, struct loss_totals *totals, struct event_sink sink);
void metadata_take_ftrace_stats(struct bytes ftrace_stats, struct loss_totals *totals, struct event_sink sink);
