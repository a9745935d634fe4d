#include "capture/android/live/trace_config.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/wire.h"
#include "model/event.h"

enum { CONFIG_BUFFER = 1, CONFIG_SOURCE, CONFIG_DURATION_MS, CONFIG_INCREMENTAL = 21, CONFIG_NAME };
enum { BUFFER_SIZE_KB = 1, BUFFER_POLICY = 4, POLICY_RING = 1, INCREMENTAL_CLEAR_MS = 1 };
enum { SOURCE_CONFIG = 1, SOURCE_NAME = 1, SOURCE_BUFFER, SOURCE_FTRACE = 100, SOURCE_PROCESSES = 103 };
enum { PROCESSES_SCAN_AT_START = 2, PROCESSES_THREAD_NAMES, PROCESSES_POLL_MS };
enum { FTRACE_EVENT = 1, FTRACE_CATEGORY, FTRACE_APP, FTRACE_CPU_KB = 10, FTRACE_DRAIN_MS, FTRACE_COMPACT };
enum { COMPACT_ENABLED = 1 };
enum { STATS_UNKNOWN_EVENT = 6, STATS_FAILED_EVENT };

#define NAME_PREFIX "jankd-%d-"

/* Each has a buffer of its own, so that a flood of kernel events cannot push out frames or names. */
enum trace_buffer { FRAME_BUFFER, NAME_BUFFER, KERNEL_BUFFER };
enum { FRAME_BUFFER_KB = 8192, NAME_BUFFER_KB = 2048, SLICE_BUFFER_KB = 16384, DEEP_BUFFER_KB = 32768 };
enum { CPU_BUFFER_KB = 4096, DRAIN_MS = 250, NAME_POLL_MS = 5000, NAME_REFRESH_MS = 60000 };

static const struct tracepoint {
    const char *name;
    const char *before_timeline; /* What Android 11 allows in its place. */
    uint64_t events;             /* Any of these shows that it works; 0 if its silence means nothing. */
} DEEP_TRACEPOINTS[] = {
#define BIT(type) (UINT64_C(1) << (type))
    {"sched/sched_switch", NULL, BIT(EVENT_SWITCH)},
    {"sched/sched_waking", "sched/sched_wakeup", BIT(EVENT_WAKING) | BIT(EVENT_WAKEUP)},
    {"sched/sched_blocked_reason", NULL, BIT(EVENT_BLOCKED_REASON)},
    {"sched/sched_process_free", NULL, 0},
    {"task/task_newtask", NULL, 0},
    {"task/task_rename", NULL, 0},
    {"binder/binder_transaction", NULL, BIT(EVENT_BINDER_SEND)},
    {"binder/binder_transaction_received", NULL, BIT(EVENT_BINDER_RECEIVED)},
    {"block/block_rq_issue", NULL, BIT(EVENT_BLOCK_ISSUE)},
    {"block/block_rq_complete", NULL, BIT(EVENT_BLOCK_COMPLETE)},
    {"f2fs/f2fs_sync_file_enter", NULL, BIT(EVENT_SYNC_BEGIN)},
    {"f2fs/f2fs_sync_file_exit", NULL, BIT(EVENT_SYNC_END)},
    {"power/cpu_frequency", NULL, BIT(EVENT_CPU_FREQUENCY)},
    {"power/cpu_frequency_limits", NULL, BIT(EVENT_CPU_LIMIT)},
    {"power/gpu_frequency", NULL, BIT(EVENT_GPU_FREQUENCY)},
};

static const char *tracepoint_name(const struct tracepoint *tracepoint, struct trace_plan plan)
{
    return !plan.timeline && tracepoint->before_timeline ? tracepoint->before_timeline : tracepoint->name;
}

static void put_nested_number(struct buffer *out, uint32_t message, uint32_t number, uint64_t value)
{
    const size_t opened = wire_open(out, message);

    wire_put_number(out, number, value);
    wire_close(out, opened);
}

static void put_buffer(struct buffer *out, uint64_t size_kb)
{
    const size_t opened = wire_open(out, CONFIG_BUFFER);

    wire_put_number(out, BUFFER_SIZE_KB, size_kb);
    wire_put_number(out, BUFFER_POLICY, POLICY_RING);
    wire_close(out, opened);
}

static void put_processes(struct buffer *out, const struct trace_config *config)
{
    const size_t opened = wire_open(out, SOURCE_PROCESSES);

    wire_put_number(out, PROCESSES_SCAN_AT_START, 1);
    if (trace_plan_uses_ftrace(config->plan))
        wire_put_number(out, PROCESSES_THREAD_NAMES, 1);
    wire_put_number(out, PROCESSES_POLL_MS, NAME_POLL_MS);
    wire_close(out, opened);
}

static void put_apps(struct buffer *out, const char *list)
{
    while (*list) {
        const size_t size = strcspn(list, ", ");

        if (size > 0)
            wire_put_bytes(out, FTRACE_APP, bytes_of(list, size));
        list += size > 0 ? size : 1;
    }
}

static void put_ftrace(struct buffer *out, const struct trace_config *config)
{
    const size_t opened = wire_open(out, SOURCE_FTRACE);

    wire_put_text(out, FTRACE_CATEGORY, "gfx");
    wire_put_text(out, FTRACE_CATEGORY, "view");
    if (config->plan.deep) {
        wire_put_text(out, FTRACE_CATEGORY, "dalvik");
        put_apps(out, config->atrace_apps);
        for (size_t i = 0; i < ARRAY_LENGTH(DEEP_TRACEPOINTS); i++)
            wire_put_text(out, FTRACE_EVENT, tracepoint_name(&DEEP_TRACEPOINTS[i], config->plan));
        put_nested_number(out, FTRACE_COMPACT, COMPACT_ENABLED, 1);
    }
    wire_put_number(out, FTRACE_CPU_KB, CPU_BUFFER_KB);
    wire_put_number(out, FTRACE_DRAIN_MS, DRAIN_MS);
    wire_close(out, opened);
}

static void put_source(struct buffer *out, const char *name, enum trace_buffer buffer,
                       const struct trace_config *config)
{
    const size_t source = wire_open(out, CONFIG_SOURCE);
    const size_t source_config = wire_open(out, SOURCE_CONFIG);

    wire_put_text(out, SOURCE_NAME, name);
    wire_put_number(out, SOURCE_BUFFER, buffer);
    if (buffer == NAME_BUFFER)
        put_processes(out, config);
    if (buffer == KERNEL_BUFFER)
        put_ftrace(out, config);
    wire_close(out, source_config);
    wire_close(out, source);
}

void trace_config_put(struct buffer *out, const struct trace_config *config)
{
    const struct trace_plan plan = config->plan;
    char name[64];

    put_buffer(out, FRAME_BUFFER_KB);
    put_buffer(out, NAME_BUFFER_KB);
    if (trace_plan_uses_ftrace(plan))
        put_buffer(out, plan.deep ? DEEP_BUFFER_KB : SLICE_BUFFER_KB);

    if (plan.timeline)
        put_source(out, DATA_SOURCE_TIMELINE, FRAME_BUFFER, config);
    if (plan.buffer_events)
        put_source(out, DATA_SOURCE_BUFFER_EVENTS, FRAME_BUFFER, config);
    put_source(out, "linux.process_stats", NAME_BUFFER, config);
    if (trace_plan_uses_ftrace(plan))
        put_source(out, DATA_SOURCE_FTRACE, KERNEL_BUFFER, config);

    wire_put_number(out, CONFIG_DURATION_MS, (uint64_t)(config->duration_ns / NS_PER_MS));
    put_nested_number(out, CONFIG_INCREMENTAL, INCREMENTAL_CLEAR_MS, NAME_REFRESH_MS);
    snprintf(name, sizeof name, NAME_PREFIX "%" PRIu64, getpid(), config->number);
    wire_put_text(out, CONFIG_NAME, name);
}

bool trace_config_is_own(struct bytes session_name)
{
    char prefix[32];

    snprintf(prefix, sizeof prefix, NAME_PREFIX, getpid());
    return bytes_starts_with(session_name, prefix);
}

static void add_word(char *out, size_t capacity, const char *word)
{
    const size_t used = strlen(out);

    snprintf(out + used, capacity - used, "%s%s", used > 0 ? " " : "", word);
}

static const char *without_group(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? slash + 1 : name;
}

uint32_t trace_plan_refusals(struct trace_plan plan, struct bytes ftrace_stats)
{
    struct wire_field field;
    uint32_t refused = 0;

    while (plan.deep && wire_next(&ftrace_stats, &field)) {
        if (field.number != STATS_UNKNOWN_EVENT && field.number != STATS_FAILED_EVENT)
            continue;
        for (size_t i = 0; i < ARRAY_LENGTH(DEEP_TRACEPOINTS); i++)
            refused |= (uint32_t)bytes_is(field.bytes, tracepoint_name(&DEEP_TRACEPOINTS[i], plan)) << i;
    }
    return refused;
}

void trace_plan_refused_events(struct trace_plan plan, uint32_t refused, char *out, size_t capacity)
{
    out[0] = '\0';
    for (size_t i = 0; i < ARRAY_LENGTH(DEEP_TRACEPOINTS); i++) {
        if (refused >> i & 1)
            add_word(out, capacity, tracepoint_name(&DEEP_TRACEPOINTS[i], plan));
    }
}

void trace_plan_silent_events(struct trace_plan plan, uint64_t seen_events, uint32_t refused, char *out,
                              size_t capacity)
{
    out[0] = '\0';
    if (trace_plan_uses_ftrace(plan) && !(seen_events & BIT(EVENT_SLICE_BEGIN)))
        add_word(out, capacity, "atrace");
    for (size_t i = 0; plan.deep && i < ARRAY_LENGTH(DEEP_TRACEPOINTS); i++) {
        const struct tracepoint *tracepoint = &DEEP_TRACEPOINTS[i];
        const char *event = without_group(tracepoint_name(tracepoint, plan));

        if (tracepoint->events != 0 && !(seen_events & tracepoint->events) && !(refused >> i & 1))
            add_word(out, capacity, event);
    }
}
