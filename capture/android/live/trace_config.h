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

/* Names, parted by spaces, what `plan` asks of ftrace that is neither in `refused` nor among the `seen_events` of
 * struct perfetto_status. */
void trace_plan_silent_events(struct trace_plan plan, uint64_t seen_events, const char *refused, char *out,
                              size_t capacity);
