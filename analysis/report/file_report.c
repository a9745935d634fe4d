#include "analysis/report/file_report.h"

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

static void take_frame(struct report *report, const struct frame *frame)
{
    const int64_t time_ns = frame_time_ns(frame);
    const bool is_display = frame->kind == FRAME_DISPLAY;
    const bool counts = is_display ? run_meter_is_within(report->meter, time_ns)
                                   : run_meter_counts(report->meter, time_ns, frame->pid, frame->app);
    uint32_t app = 0;

    if (!is_display)
        interactions_take_frame(report->interactions, frame);
    if (counts && is_display) {
        frame_counts_add(&report->display_frames, frame);
    } else if (counts) {
        report->source = report->source == SOURCE_NONE ? frame->source : report->source;
        report->knows_refresh |= is_known(frame->refresh_ns);
        app = apps_report_add(&report->apps, frame, &report->listing_losses);
    }
    if (counts && report->options.take_frame && !(is_display && report->result->app[0]))
        report->options.take_frame(report->options.context, frame);
    run_meter_take_frame(report->meter, frame, counts, app);
}

static void note_loss(struct report *report, enum loss kind, const char *detail)
{
    for (size_t i = 0; i < report->note_count; i++) {
        if (report->notes[i].kind == kind)
            return;
    }
    if (report->note_count < REPORT_NOTES_MAX) {
        report->notes[report->note_count].kind = kind;
        memcpy(report->notes[report->note_count++].text, detail, LOSS_DETAIL_MAX);
    }
}

static void log_reading(struct report *report, const char *name, double value)
{
    size_t gauge = 0;

    while (gauge < report->gauge_count && strcmp(report->gauge_names[gauge], name) != 0)
        gauge++;
    if (gauge == REPORT_GAUGES_MAX) {
        losses_add(&report->listing_losses, LOSS_GAUGES_OVER_LIMIT, 1);
        return;
    }
    if (gauge == report->gauge_count)
        text_copy(report->gauge_names[report->gauge_count++], READING_NAME_MAX, name);
    spooled_list_add(&report->readings, &(struct logged_reading){gauge, value});
}

/* The first source of frames names the report, but for one that estimates: that must never go unsaid. */
static void take_source(struct report *report, enum frame_source source)
{
    if (source != SOURCE_NONE &&
        (!source_can(report->source, KNOWS_FRAMES) || report->apps.count == 0 || source_can(source, ESTIMATES_MISSED)))
        report->source = source;
}

void report_take_record(struct report *report, const struct record *record)
{
    if (record->type == RECORD_FRAME) {
        take_frame(report, &record->frame);
        return;
    }
    if (record->type == RECORD_SOURCE)
        take_source(report, record->source);
    else if (record->type == RECORD_LOSS && record->loss.detail[0])
        note_loss(report, record->loss.kind, record->loss.detail);
    else if (record->type == RECORD_GAUGE && run_meter_is_within(report->meter, record->time_ns))
        log_reading(report, record->gauge.name, record->gauge.value);
    if (record->type != RECORD_MARK || !report->options.ignores_marks)
        run_meter_take(report->meter, record);
}

static void take_record(void *report, const struct record *record)
{
    report_take_record(report, record);
}

static void keep_moment(void *context, const struct moment *moment)
{
    struct report *report = context;

    if (moment->kind == MOMENT_SOURCE)
        report->moments_source = moment->source;
    if (moment->kind == MOMENT_FRONT)
        report->front = moment->package;
    if (moment_is_frame(moment) && moment->app > 0) {
        struct app_report *app = report->apps.list[moment->app - 1];

        if (app->end_moment == 0) {
            app->first_moment = report->moments.count;
            app->front = report->front;
            app->source = report->moments_source;
        }
        app->end_moment = report->moments.count + 1;
    }
    spooled_list_add(&report->moments, moment);
}

static void keep_second(void *context, const struct fps_second *second)
{
    spooled_list_add(&((struct report *)context)->seconds, second);
}

static void name_counter(struct counter *counter, const struct event *event, struct losses *losses)
{
    if (event->type == EVENT_COUNTER) {
        counter->pid = event->marker.pid;
        losses_add(losses, LOSS_NAMES_CUT, !text_clean(counter->name, sizeof counter->name, event->marker.name));
    } else {
        text_format(counter->name, sizeof counter->name, "%s%u_%s_khz",
                    event->type == EVENT_GPU_FREQUENCY ? "gpu" : "cpu", event->frequency.unit,
                    event->type == EVENT_CPU_LIMIT ? "limit" : "frequency");
    }
}

static void take_counter(struct table *counters, const struct event *event, struct losses *losses)
{
    const bool is_marker = event->type == EVENT_COUNTER;
    const struct table_key key = is_marker ? table_key(event->marker.pid, (int64_t)bytes_hash(event->marker.name))
                                           : table_key(-(int64_t)event->type, event->frequency.unit);
    const int64_t value = is_marker ? event->marker.value : event->frequency.khz;
    struct counter *counter = table_find(counters, key);

    if (!counter) {
        if (!(counter = table_add(counters, key))) {
            losses_add(losses, LOSS_COUNTER_SAMPLES_NOT_LISTED, 1);
            return;
        }
        name_counter(counter, event, losses);
        counter->lowest = counter->highest = value;
    }
    counter->samples++;
    counter->lowest = min_i64(counter->lowest, value);
    counter->highest = max_i64(counter->highest, value);
    counter->last = value;
}

static void take_platform_total(struct report *report, const struct event *event)
{
    const struct table_key key = table_key(event->marker.pid, (int64_t)bytes_hash(event->marker.track));
    struct platform_totals *totals = table_find(report->platform_totals, key);
    char app[APP_NAME_MAX];
    size_t at = 0;

    text_clean(app, sizeof app, event->marker.track);
    if (!app_filter_takes(report->result->app, event->marker.pid, app))
        return;
    if (!totals && (totals = table_add(report->platform_totals, key))) {
        totals->pid = event->marker.pid;
        memcpy(totals->app, app, sizeof app);
    }
    while (totals && at < totals->count && !bytes_is(event->marker.name, totals->list[at].name))
        at++;
    if (!totals || at == PLATFORM_TOTALS_MAX) {
        losses_add(&report->listing_losses, LOSS_COUNTER_SAMPLES_NOT_LISTED, 1);
        return;
    }
    totals->count += at == totals->count;
    text_clean(totals->list[at].name, TOTAL_NAME_MAX, event->marker.name);
    totals->list[at].value = event->marker.value;
}

static void take_thread_row(void *context, const struct thread_row *row)
{
    struct report *report = context;

    if (!run_meter_counts(report->meter, row->ui->end_ns, row->ui->pid, row->app))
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
    if (event->type == EVENT_COUNTER && !is_known(event->time_ns)) {
        take_platform_total(report, event);
        return;
    }
    event_emit(assembler_sink(report->assembler), event);
    if (is_counted(event->type))
        take_counter(report->counters, event, &report->listing_losses);
    if (concerns_interactions(event->type))
        interactions_take_event(report->interactions, event);
}

static void take_event(void *context, const struct event *event)
{
    struct report *report = context;
    const enum event_type type = event->type;

    report->events[type]++;
    if (event->time_ns > 0 && type != EVENT_THREAD && type != EVENT_PROCESS && type != EVENT_FACT &&
        type != EVENT_MARK && type != EVENT_STAGE) {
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
    report->readings.item_size = sizeof(struct logged_reading);
    report->moments.item_size = sizeof(struct moment);
    report->seconds.item_size = sizeof(struct fps_second);
    report->options.span.is_file = true;
    report->options.span.detour = (struct moment_sink){keep_moment, report};
    report->options.span.observer = (struct fps_sink){.second = keep_second, .context = report};
    if ((report->result = run_result_new())) {
        text_copy(report->result->file, sizeof report->result->file, options->name);
        text_copy(report->result->app, sizeof report->result->app, options->app);
        report->meter = run_meter_new(report->result, &report->options.span);
    }
    report->assembler = assembler_new((struct record_sink){take_record, report});
    report->interactions = interactions_new(&report->listing_losses);
    report->counters = table_new(COUNTERS_MAX, sizeof(struct counter));
    report->platform_totals = table_new(REPORT_APPS_MAX, sizeof(struct platform_totals));
    if (apps_report_init(&report->apps) && report->assembler && report->meter && report->interactions &&
        report->counters && report->platform_totals &&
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
    run_meter_free(report->meter);
    free(report->result);
    spooled_list_done(&report->readings);
    spooled_list_done(&report->moments);
    spooled_list_done(&report->seconds);
    interactions_free(report->interactions);
    table_free(report->counters);
    table_free(report->platform_totals);
    apps_report_done(&report->apps);
    free(report);
}

struct event_sink report_sink(struct report *report)
{
    return (struct event_sink){take_event, report};
}

static void hand_back(void *meter, const void *moment)
{
    run_meter_take_moment(meter, moment);
}

int report_finish(struct report *report, struct error *err)
{
    assembler_finish(report->assembler);
    run_meter_flush(report->meter);
    int code = interactions_finish(report->interactions, err);

    if (code == 0)
        code = spooled_list_read(&report->moments, 0, UINT64_MAX, hand_back, report->meter, err);
    losses_merge(&report->result->losses, &report->listing_losses);
    run_meter_finish(report->meter);
    apps_report_sort(&report->apps);
    return code;
}

struct app_replay {
    struct span_meter *meter;
    uint32_t app;
    void (*visit)(void *context, const void *second);
    void *context;
};

static void replay_moment(void *context, const void *item)
{
    const struct app_replay *replay = context;
    const struct moment *moment = item;

    if (!moment_is_frame(moment) || moment->app == replay->app)
        span_meter_take(replay->meter, moment);
}

static void replay_second(void *context, const struct fps_second *second)
{
    const struct app_replay *replay = context;

    if (replay->visit)
        replay->visit(replay->context, second);
}

/* An app's moments are replayed when it is asked for, so that memory does not depend on how many apps there are. */
int report_measure(struct report *report, const struct app_report *app,
                   void (*visit)(void *context, const void *second), void *context, const struct span_meter **meter,
                   struct error *err)
{
    *meter = app ? &report->app_meter : run_meter_whole(report->meter);
    if (!app)
        return visit ? spooled_list_read(&report->seconds, 0, UINT64_MAX, visit, context, err) : 0;

    struct app_replay replay = {memset(&report->app_meter, 0, sizeof report->app_meter), app->number, visit, context};
    replay.meter->tally = app->frames.tally;
    span_meter_init(replay.meter, package_of(app->name),
                    (struct fps_sink){.second = replay_second, .context = &replay});
    span_meter_begin(replay.meter, UNKNOWN);
    span_meter_take(replay.meter, &(struct moment){.kind = MOMENT_FRONT, .package = app->front});
    span_meter_take(replay.meter, &(struct moment){.kind = MOMENT_SOURCE, .source = (uint8_t)app->source});
    const int code =
        spooled_list_read(&report->moments, app->first_moment, app->end_moment, replay_moment, &replay, err);
    span_meter_end(replay.meter, UNKNOWN);
    return code;
}
