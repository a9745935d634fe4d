#include "capture/android/perfetto/kernel_merge.h"

#include <stdlib.h>

#include "capture/android/perfetto/ftrace_bundle.h"

#define SESSION_HOLE_NS (500 * NS_PER_MS) /* A silence this long between two sessions was not traced. */
#define NOTHING_WAITS INT64_MAX

struct cpu {
    uint32_t number;
    uint32_t rank; /* Of two events at one time, that of the CPU first seen goes first. */
    uint32_t session;
    int32_t running_tid;
    bool in_gap;     /* Events are missing between its last one and its next. */
    int64_t last_ns; /* On the ftrace clock, like the next. */
    int64_t repeats_until_ns;
    uint64_t unproven_repeats; /* Dropped since, with none at that very time to show that they are repeats. */
    struct bundle bundle;
};

struct turn {
    int64_t next_ns;
    struct cpu *cpu;
};

struct kernel_merge {
    struct backlog *backlog;
    const struct trace_clocks *clocks;
    struct event_sink sink;
    struct clock_pairs ftrace_to_boot;
    size_t cpu_count;
    struct turn queue[CPUS_MAX]; /* Earliest first. */
    bool has_news;
    unsigned open_gaps;
    uint32_t session;
    int64_t latest_ns;
    uint64_t seen;
    uint64_t malformed;
    uint64_t beside_gap;
    uint64_t overlapping;
};

struct kernel_merge *kernel_merge_new(struct backlog *backlog, const struct trace_clocks *clocks,
                                      struct event_sink sink)
{
    struct kernel_merge *merge = calloc(1, sizeof *merge);

    if (merge)
        *merge = (struct kernel_merge){.backlog = backlog, .clocks = clocks, .sink = sink, .latest_ns = UNKNOWN};
    return merge;
}

void kernel_merge_free(struct kernel_merge *merge)
{
    for (size_t i = 0; merge && i < merge->cpu_count; i++)
        free(merge->queue[i].cpu);
    free(merge);
}

bool kernel_merge_notice(struct kernel_merge *merge, unsigned number)
{
    merge->has_news = true;
    for (size_t i = 0; i < merge->cpu_count; i++) {
        if (merge->queue[i].cpu->number == number)
            return true;
    }
    struct cpu *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return false;
    memset(cpu, 0, offsetof(struct cpu, bundle));
    cpu->number = number;
    cpu->running_tid = TID_UNKNOWN;
    cpu->last_ns = cpu->repeats_until_ns = UNKNOWN;
    bundle_open(&cpu->bundle, bytes_of(NULL, 0));
    cpu->rank = (uint32_t)merge->cpu_count;
    merge->queue[merge->cpu_count++] = (struct turn){NOTHING_WAITS, cpu};
    return true;
}

static void emit_gap(struct kernel_merge *merge, const struct cpu *cpu)
{
    if (is_known(merge->latest_ns))
        event_emit(merge->sink,
                   &(struct event){
                       .type = EVENT_KERNEL_GAP, .tid = TID_UNKNOWN, .cpu = cpu->number, .time_ns = merge->latest_ns});
}

static void open_gap(struct kernel_merge *merge, struct cpu *cpu)
{
    cpu->running_tid = TID_UNKNOWN;
    if (cpu->in_gap || !is_known(cpu->last_ns))
        return; /* Before a CPU's first event there is no state to lose. */
    cpu->in_gap = true;
    merge->open_gaps++;
    emit_gap(merge, cpu);
}

static void start_bundle(struct kernel_merge *merge, struct cpu *cpu, const struct backlog_entry *entry)
{
    struct bundle *bundle = &cpu->bundle;

    bundle_open(bundle, entry->payload);
    if (is_known(bundle->ftrace_sync_ns) && is_known(bundle->boot_sync_ns))
        clock_pairs_add(&merge->ftrace_to_boot, bundle->ftrace_sync_ns, bundle->boot_sync_ns);
    if (entry->session != cpu->session && bundle->next_ns != BUNDLE_END) {
        const bool overlaps = known_difference(cpu->last_ns, bundle->next_ns) < backlog_overlap_max_ns(entry);

        cpu->session = entry->session;
        cpu->repeats_until_ns = overlaps ? cpu->last_ns : UNKNOWN;
        merge->overlapping += cpu->unproven_repeats + (is_known(cpu->last_ns) && !overlaps);
        cpu->unproven_repeats = 0;
    }
    if (bundle->follows_loss)
        event_emit_loss(merge->sink, LOSS_KERNEL_BUFFER_OVERRUNS, 1, NULL);
    if (bundle->follows_loss || entry->follows_loss)
        open_gap(merge, cpu);
}

/* Moves on to a bundle that has an event, if one waits. */
static void refill(struct kernel_merge *merge, struct turn *turn)
{
    struct cpu *cpu = turn->cpu;
    struct backlog_entry entry;

    while (cpu->bundle.next_ns == BUNDLE_END) {
        if (cpu->bundle.malformed) {
            cpu->bundle.malformed = false;
            merge->malformed++;
            cpu->running_tid = TID_UNKNOWN;
            emit_gap(merge, cpu);
        }
        if (!backlog_pop(merge->backlog, cpu->number, &entry))
            break;
        start_bundle(merge, cpu, &entry);
    }
    turn->next_ns = cpu->bundle.next_ns == BUNDLE_END ? NOTHING_WAITS : cpu->bundle.next_ns;
}

static int64_t trace_time_ns(const struct kernel_merge *merge, const struct bundle *bundle)
{
    int64_t time_ns = bundle->next_ns;

    if (bundle->clock == BUNDLE_CLOCK_MONOTONIC_RAW)
        return trace_clocks_convert(merge->clocks, PERFETTO_CLOCK_MONOTONIC_RAW, (uint64_t)time_ns);
    if (bundle->clock != BUNDLE_CLOCK_BOOT)
        time_ns += clock_pairs_offset_ns(&merge->ftrace_to_boot, time_ns);
    return trace_clocks_convert(merge->clocks, PERFETTO_CLOCK_BOOTTIME, (uint64_t)time_ns);
}

/* While one CPU is silent, a thread may have run there: pairing what the others saw would make things up. */
static bool needs_every_cpu(enum event_type type)
{
    return type == EVENT_SLICE_BEGIN || type == EVENT_SLICE_END || type == EVENT_SYNC_BEGIN || type == EVENT_SYNC_END;
}

static void follow_session(struct kernel_merge *merge, const struct cpu *cpu, int64_t time_ns)
{
    if (is_known(merge->latest_ns) && llabs(time_ns - merge->latest_ns) > SESSION_HOLE_NS) {
        emit_gap(merge, cpu);
        for (size_t i = 0; i < merge->cpu_count; i++)
            merge->queue[i].cpu->running_tid = TID_UNKNOWN;
    }
    merge->session = cpu->session;
}

/* A touch has a clock of its own, which a trace must have set beside its own. */
OUT_OF_LINE void emit_touch(const struct kernel_merge *merge, struct event event)
{
    const struct trace_clocks *clocks = merge->clocks;
    const int64_t mono_ns = marker_touch_ns(event.marker.name);

    if (!is_known(mono_ns) ||
        (clocks->primary != PERFETTO_CLOCK_MONOTONIC && clocks->to_trace[PERFETTO_CLOCK_MONOTONIC].count == 0))
        return;
    event.type = EVENT_TOUCH;
    event.touched_ns = trace_clocks_convert(clocks, PERFETTO_CLOCK_MONOTONIC, (uint64_t)mono_ns);
    if (is_known(event.touched_ns))
        event_emit(merge->sink, &event);
}

static void emit_next(struct kernel_merge *merge, struct cpu *cpu, int64_t time_ns)
{
    const int64_t ftrace_ns = cpu->bundle.next_ns;
    struct event event;

    if (cpu->session != merge->session && is_known(time_ns) && ftrace_ns > cpu->repeats_until_ns)
        follow_session(merge, cpu, time_ns);
    event.tid = cpu->running_tid;
    const enum decoding result = bundle_take(&cpu->bundle, &event);
    if (ftrace_ns <= cpu->repeats_until_ns) {
        cpu->unproven_repeats = ftrace_ns == cpu->repeats_until_ns ? 0 : cpu->unproven_repeats + 1;
        return;
    }
    cpu->last_ns = ftrace_ns;
    if (cpu->in_gap) {
        cpu->in_gap = false;
        merge->open_gaps--;
        emit_gap(merge, cpu);
    }
    merge->malformed += result == DECODING_MALFORMED || !is_known(time_ns);
    if (result != DECODING_DONE || !is_known(time_ns))
        return;
    if (event.type == EVENT_SWITCH)
        cpu->running_tid = event.sched_switch.next_tid;
    if (merge->open_gaps > 0 && needs_every_cpu(event.type)) {
        merge->beside_gap++;
        return;
    }
    event.cpu = cpu->number;
    event.time_ns = merge->latest_ns = time_ns;
    merge->seen |= UINT64_C(1) << event.type;
    event_emit(merge->sink, &event);
    if (event.type == EVENT_SLICE_BEGIN && bytes_starts_with(event.marker.name, "deliver"))
        emit_touch(merge, event);
}

static bool comes_before(const struct turn *a, const struct turn *b)
{
    return a->next_ns < b->next_ns || (a->next_ns == b->next_ns && a->cpu->rank < b->cpu->rank);
}

/* Moves a turn back to its place among those behind it. A CPU's events come in bursts, so it seldom goes far. */
static void requeue(struct kernel_merge *merge, size_t from)
{
    const struct turn turn = merge->queue[from];
    size_t at = from;

    for (; at + 1 < merge->cpu_count && comes_before(&merge->queue[at + 1], &turn); at++)
        merge->queue[at] = merge->queue[at + 1];
    merge->queue[at] = turn;
}

void kernel_merge_release(struct kernel_merge *merge, int64_t until_ns)
{
    if (merge->has_news) {
        for (size_t i = 0; i < merge->cpu_count; i++)
            refill(merge, &merge->queue[i]);
        for (size_t i = merge->cpu_count; i-- > 0;)
            requeue(merge, i);
        merge->has_news = false;
    }
    for (struct turn *first = &merge->queue[0]; merge->cpu_count > 0 && first->next_ns != NOTHING_WAITS;) {
        const int64_t time_ns = trace_time_ns(merge, &first->cpu->bundle);

        if (time_ns > until_ns)
            break;
        emit_next(merge, first->cpu, time_ns);
        first->next_ns = first->cpu->bundle.next_ns;
        if (first->next_ns == BUNDLE_END)
            refill(merge, first);
        requeue(merge, 0);
    }
    event_emit_loss(merge->sink, LOSS_MALFORMED_KERNEL_EVENTS, merge->malformed, NULL);
    event_emit_loss(merge->sink, LOSS_MARKERS_BESIDE_A_GAP, merge->beside_gap, NULL);
    merge->malformed = merge->beside_gap = 0;
}

int64_t kernel_merge_latest_ns(const struct kernel_merge *merge)
{
    return merge->latest_ns;
}

uint64_t kernel_merge_take_seen(struct kernel_merge *merge)
{
    const uint64_t seen = merge->seen;

    merge->seen = 0;
    return seen;
}

uint64_t kernel_merge_overlapping(const struct kernel_merge *merge)
{
    uint64_t count = merge->overlapping;

    for (size_t i = 0; i < merge->cpu_count; i++)
        count += merge->queue[i].cpu->unproven_repeats;
    return count;
}
