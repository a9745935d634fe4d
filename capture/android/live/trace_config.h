/* What jankd asks traced to record. Pure. */
#pragma once
#include "base/buffer.h"

#define DATA_SOURCE_TIMELINE "android.surfaceflinger.frametimeline"
#define DATA_SOURCE_BUFFER_EVENTS "android.surfaceflinger.frame"
#define DATA_SOURCE_FTRACE "linux.ftrace"

enum { TRACE_CONFIG_MAX = 8192 };

struct trace_plan {
    bool timeline; /* Without it, frames come from atrace slices. */
    bool buffer_events;
    bool deep;
};

static inline bool trace_plan_uses_ftrace(struct trace_plan plan)
{
    return plan.deep || !plan.timeline;
}

struct trace_config {
    struct trace_plan plan;
    int64_t duration_ns;
    uint64_t number;         /* With the process id, it makes the session's name. */
    const char *atrace_apps; /* Parted by commas or spaces. */
};

/* Appends a TraceConfig. */
void trace_config_put(struct buffer *out, const struct trace_config *config);

bool trace_config_is_own(struct bytes session_name);

/* A bit for each tracepoint that `plan` names and an FtraceStats lists as unknown or failed. It also lists the dozens
 * of vendors' events that the category gfx tries on every phone, which jankd does not read. */
uint32_t trace_plan_refusals(struct trace_plan plan, struct bytes ftrace_stats);

/* These name events, parted by spaces: the refused, and what `plan` asks of ftrace that is neither refused nor among
 * the `seen_events` of struct perfetto_status. */
void trace_plan_refused_events(struct trace_plan plan, uint32_t refused, char *out, size_t capacity);
void trace_plan_silent_events(struct trace_plan plan, uint64_t seen_events, uint32_t refused, char *out,
                              size_t capacity);
