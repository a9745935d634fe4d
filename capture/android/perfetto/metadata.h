/* Packets that are about the trace: process names, and the service's and the kernel's statistics. */
#pragma once
#include "model/event.h"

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

/* Lists the tracepoints that could not be switched on; leaves `refused` alone if the packet names none. */
void metadata_list_refused_events(struct bytes ftrace_stats, char *refused, size_t capacity);
