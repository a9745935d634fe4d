#include "analysis/report/report.h"

#include <stdlib.h>

#include "base/text.h"

#define SLOW_FRAME_NS (20 * NS_PER_MS)
#define BIG_FRAME_NS (50 * NS_PER_MS)
#define HUGE_FRAME_NS (200 * NS_PER_MS)

static const struct {
    const char *name;
    enum event_type shown_by[2];
} parts[TRACE_PART_COUNT] = {
    [PART_SLICES] = {"slices", {EVENT_SLICE_BEGIN, EVENT_SLICE_END}},
    [PART_SCHEDULER] = {"scheduler", {EVENT_SWITCH, EVENT_SWITCH}},
    [PART_WAKEUPS] = {"wakeups", {EVENT_WAKING, EVENT_WAKEUP}},
    [PART_BINDER] = {"binder", {EVENT_BINDER_SEND, EVENT_BINDER_RECEIVED}},
    [PART_BLOCK] = {"block", {EVENT_BLOCK_ISSUE, EVENT_BLOCK_COMPLETE}},
    [PART_SYNC] = {"sync", {EVENT_SYNC_BEGIN, EVENT_SYNC_END}},
    [PART_FREQUENCY] = {"frequency", {EVENT_CPU_FREQUENCY, EVENT_GPU_FREQUENCY}},
    [PART_PROCESS_NAMES] = {"process_names", {EVENT_PROCESS, EVENT_PROCESS}},
    [PART_GAUGES] = {"gauges", {EVENT_GAUGE, EVENT_GAUGE}},
};

bool report_has(const struct report *report, enum trace_part part)
{
    return report->events[parts[part].shown_by[0]] > 0 || report->events[parts[part].shown_by[1]] > 0;
}

const char *trace_part_name(enum trace_part part)
{
    return parts[part].name;
}

static bool passes_filter(struct report *report, int32_t pid, const char *app)
{
    const char *wanted = report->options.app;
    char number[16];

    if (!wanted)
        return true;
    text_format(number, sizeof number, "%d", (int)pid);
    if (strcmp(wanted, app) == 0 || text_in_list(wanted, app) || (pid > 0 && text_in_list(wanted, number)))
        return true;

    const char *name = app[0] ? app : number;
    const size_t used = strlen(report->other_apps);
    report->filtered_out++;
    if (!text_in_list(report->other_apps, name) && used + strlen(name) + sizeof ", " <= sizeof report->other_apps)
        text_format(report->other_apps + used, sizeof report->other_apps - used, "%s%s", used ? ", " : "", name);
    return false;
}

static bool take_frame(struct report *report, const struct frame *frame)
{
    if (frame->kind == FRAME_DISPLAY) {
        frame_counts_add(&report->display_frames, frame);
    } else if (passes_filter(report, frame->pid, frame->app)) {
        report->source = report->source == SOURCE_NONE ? frame->source : report->source;
        report->knows_refresh |= is_known(frame->refresh_ns);
        frame_counts_add(&report->frames, frame);
        apps_report_add(&report->apps, frame, &report->losses);
    } else {
        return false;
    }
    if (report->options.take_frame && (frame->kind == FRAME_SURFACE || !report->options.app))
        report->options.take_frame(report->options.context, frame);
    return true;
}

static void take_loss(struct report *report, const struct record *record)
{
    if (record->loss.detail[0] && losses_get(&report->losses, record->loss.kind) == 0 &&
        report->note_count < REPORT_NOTES_MAX)
        memcpy(report->notes[report->note_count++], record->loss.detail, LOSS_DETAIL_MAX);
    losses_add(&report->losses, record->loss.kind, record->loss.count);
}

static void take_fact(struct report *report, const struct record *record)
{
    size_t index = 0;

    while (index < report->fact_count && strcmp(report->facts[index].name, record->fact.name) != 0)
        index++;
    if (index == REPORT_FACTS_MAX) {
        losses_add(&report->losses, LOSS_FACTS_NOT_LISTED, 1);
        return;
    }
    report->fact_count += index == report->fact_count;
    memcpy(report->facts[index].name, record->fact.name, READING_NAME_MAX);
    memcpy(report->facts[index].value, record->fact.value, FACT_VALUE_MAX);
}

static void take_record(void *context, const struct record *record)
{
    struct report *report = context;

    if (record->type == RECORD_FRAME) {
        if (record->frame.kind == FRAME_SURFACE)
            interactions_take_frame(report->interactions, &record->frame);
        if (!take_frame(report, &record->frame))
            return;
    } else if (record->type == RECORD_SOURCE) {
        if (!(frame_source_abilities(report->source) & KNOWS_FRAMES) || report->frames.total == 0 ||
            record->source == SOURCE_SLICES)
            report->source = record->source != SOURCE_NONE ? record->source : report->source;
        frame_counts_expect(&report->frames, record->source);
    } else if (record->type == RECORD_LOSS) {
        take_loss(report, record);
    } else if (record->type == RECORD_GAP) {
        losses_add(&report->losses, record->gap.reason, 1);
    } else if (record->type == RECORD_FACT) {
        take_fact(report, record);
    }
    fps_report_take(report->fps, record);
    if (report->options.meter)
        run_meter_take(report->options.meter, record);
}

static void take_thread_row(void *context, const struct thread_row *row)
{
    struct report *report = context;

    if (!passes_filter(report, row->ui->pid, row->app))
        return;
    if (row->ui->role == ROLE_NATIVE_FRAME) {
        report->native_frames++;
    } else {
        report->cpu.frames++;
        report->cpu.estimated += row->cpu_estimated;
        report->cpu.slow += row->cpu_time_ns > SLOW_FRAME_NS;
        report->cpu.big += row->cpu_time_ns > BIG_FRAME_NS;
        report->cpu.huge += row->cpu_time_ns > HUGE_FRAME_NS;
    }
    if (report->options.take_thread_row)
        report->options.take_thread_row(report->options.context, row);
}

static bool is_counted(enum event_type type)
{
    return type == EVENT_COUNTER || type == EVENT_CPU_FREQUENCY || type == EVENT_CPU_LIMIT ||
           type == EVENT_GPU_FREQUENCY;
}

static bool concerns_interactions(enum event_type type)
{
    return type == EVENT_COUNTER || type == EVENT_ASYNC_BEGIN || type == EVENT_ASYNC_END || type == EVENT_INSTANT ||
           type == EVENT_KERNEL_GAP;
}

OUT_OF_LINE void take_listed_event(struct report *report, const struct event *event)
{
    event_emit(assembler_sink(report->assembler), event);
    if (is_counted(event->type))
        counters_take(report->counters, event, &report->losses);
    if (concerns_interactions(event->type))
        interactions_take_event(report->interactions, event);
}

static void take_event(void *context, const struct event *event)
{
    struct report *report = context;
    const enum event_type type = event->type;

    report->events[type]++;
    if (event->time_ns > 0 && type != EVENT_THREAD && type != EVENT_PROCESS && type != EVENT_FACT) {
        if (event->time_ns < report->start_ns || !is_known(report->start_ns))
            report->start_ns = event->time_ns;
        report->end_ns = max_i64(report->end_ns, event->time_ns);
    }
    if (is_counted(type) || concerns_interactions(type))
        take_listed_event(report, event);
    else
        event_emit(assembler_sink(report->assembler), event);
}

struct report *report_new(const struct report_options *options)
{
    struct report *report = calloc(1, sizeof *report);

    if (!report)
        return NULL;
    report->options = *options;
    report->start_ns = report->end_ns = UNKNOWN;
    report->assembler = assembler_new((struct record_sink){take_record, report});
    report->fps = fps_report_new();
    report->interactions = interactions_new(&report->losses);
    report->counters = table_new(COUNTERS_MAX, sizeof(struct counter));
    if (apps_report_init(&report->apps) && report->assembler && report->fps && report->interactions &&
        report->counters &&
        assembler_inspect(report->assembler, (struct thread_row_listener){take_thread_row, report},
                          (struct activity_listener){options->take_activity, options->context}))
        return report;
    report_free(report);
    return NULL;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    assembler_free(report->assembler);
    fps_report_free(report->fps);
    interactions_free(report->interactions);
    table_free(report->counters);
    apps_report_done(&report->apps);
    free(report);
}

struct event_sink report_sink(struct report *report)
{
    return (struct event_sink){take_event, report};
}

int report_finish(struct report *report, struct error *err)
{
    assembler_finish(report->assembler);

    const int result = interactions_finish(report->interactions, err);
    return result < 0 ? result : fps_report_finish(report->fps, &report->losses, err);
}
