/* Merges the CPUs' ftrace lanes into one stream in time order, and marks where events were lost. */
#pragma once
#include "capture/android/perfetto/backlog.h"
#include "capture/android/perfetto/trace_metadata.h"

struct kernel_merge;

/* NULL when out of memory. Keeps both pointers. */
struct kernel_merge *kernel_merge_new(struct backlog *backlog, const struct trace_clocks *clocks,
                                      struct event_sink sink);
void kernel_merge_free(struct kernel_merge *merge);

/* Says that the CPU's lane has been added to. False when out of memory. */
bool kernel_merge_notice(struct kernel_merge *merge, unsigned cpu);

/* Emits the events up to `until_ns`, on the trace's clock. */
void kernel_merge_release(struct kernel_merge *merge, int64_t until_ns);

/* The last event's time, or UNKNOWN. */
int64_t kernel_merge_latest_ns(const struct kernel_merge *merge);

/* Bit `1 << type` for each type emitted since the last call. */
uint64_t kernel_merge_take_seen(struct kernel_merge *merge);

/* Events from before the end of an earlier session, of a session that does not repeat that one's last event. */
uint64_t kernel_merge_overlapping(const struct kernel_merge *merge);
