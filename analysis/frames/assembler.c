#include "analysis/frames/assembler.h"

#include <stdlib.h>

#include "analysis/frames/expectations.h"
#include "analysis/frames/frame_layers.h"
#include "analysis/frames/joiner.h"
#include "base/text.h"
#include "model/readings.h"

/* Events about the stream itself become records as they are, with their text cleaned. `now_ns` stands in for a missing
 * time. False if some text had to be cut. */
static bool notice_send(const struct event *event, int64_t now_ns, struct record_sink records)
{
    struct record record;
    bool whole = true;

    memset(&record, 0, sizeof record);
    record.time_ns = is_valid_time(event->time_ns) ? event->time_ns : now_ns;
    switch (event->type) {
    case EVENT_SOURCE:
        record.type = RECORD_SOURCE;
        record.source = event->source;
        break;
    case EVENT_TICK:
        record.type = RECORD_TICK;
        record.tick.complete_ns = event->tick.complete_ns;
        record.tick.host_wall_ns = event->tick.host_wall_ns;
        break;
    case EVENT_GAP:
        record.type = RECORD_GAP;
        record.gap.start_ns = event->gap.start_ns;
        record.gap.reason = event->gap.reason;
        break;
    case EVENT_LOSS:
        record.type = RECORD_LOSS;
        record.loss.count = event->loss.count;
        record.loss.kind = event->loss.kind;
        text_copy(record.loss.detail, sizeof record.loss.detail, event->loss.detail);
        break;
    case EVENT_GAUGE:
        record.type = RECORD_GAUGE;
        record.gauge.value = event->gauge.value;
        whole = text_copy(record.gauge.name, sizeof record.gauge.name, event->gauge.name);
        break;
    case EVENT_INCIDENT:
        record.type = RECORD_INCIDENT;
        record.incident = *event->incident;
        text_copy(record.incident.app, sizeof record.incident.app, event->incident->app);
        text_copy(record.incident.reason, sizeof record.incident.reason, event->incident->reason);
        break;
    case EVENT_VITAL:
        record.type = RECORD_VITAL;
        record.vital = *event->vital;
        text_copy(record.vital.app, sizeof record.vital.app, event->vital->app);
        text_copy(record.vital.name, sizeof record.vital.name, event->vital->name);
        break;
    case EVENT_MARK:
        record.type = RECORD_MARK;
        record.mark.role = event->mark.role;
        whole = text_clean(record.mark.name, sizeof record.mark.name, event->mark.name);
        break;
    default:
        record.type = RECORD_FACT;
        whole = text_copy(record.fact.name, sizeof record.fact.name, event->fact.name);
        whole &= text_clean(record.fact.value, sizeof record.fact.value, event->fact.value);
        break;
    }
    records.take(records.context, &record);
    return whole;
}

/* Tables age in steps of this, so that a live stream's ticks cannot make them age differently from a file's. */
#define TIME_STEP_NS (INT64_C(1) << 26)

struct assembler {
    struct record_sink records;
    struct processes processes;
    struct layers layers;
    struct expectations expectations;
    struct thread_work work;
    struct refresh_meter refresh;
    struct joiner joiner;
    struct tracker *tracker;
    enum frame_source source; /* SOURCE_NONE until declared, or until slices stand in. */
    enum frame_source traced; /* The last that came from a trace. */
    bool has_timeline_rows;
    bool has_slices;
    int64_t now_ns;
    int64_t last_slice_ns;
    uint64_t names_cut;
};

static void declare_source(struct assembler *assembler, enum frame_source source)
{
    assembler->source = source;
    if (source_can(source, KNOWS_THREADS))
        assembler->traced = source;
    notice_send(&(struct event){.type = EVENT_SOURCE, .time_ns = UNKNOWN, .source = source}, assembler->now_ns,
                assembler->records);
}

static void place_on_layer(struct assembler *assembler, struct frame *frame, int64_t owner, struct bytes name)
{
    struct layer *layer = layers_get(&assembler->layers, owner, name, frame_time_ns(frame));

    frame->layer_id = layer->id;
    frame->opens_window |= layer_opens_window(layer, frame);
    memcpy(frame->layer, layer->name, strlen(layer->name));
    if (frame->pid > 0)
        processes_name(&assembler->processes, frame->pid, bytes_of_text(layer->package), NAME_FROM_LAYER, true);
    else if (!frame->app[0])
        memcpy(frame->app, layer->package, strlen(layer->package));
}

static void take_actual_row(struct assembler *assembler, const struct timeline_row *row)
{
    struct record record; /* The joiner fills in what frame_init() does not. */
    struct frame *frame = &record.frame;
    const int64_t severity = is_known(row->severity)       ? row->severity
                             : row->jank_type == JANK_NONE ? SEVERITY_NONE
                                                           : SEVERITY_UNKNOWN;

    if (!row->is_display && row->is_buffer &&
        layers_take_repeated_row(&assembler->layers, row, &assembler->expectations))
        return;
    frame_init(frame, row->is_display ? FRAME_DISPLAY : FRAME_SURFACE, SOURCE_FRAMETIMELINE);
    frame->pid = row->pid;
    frame->token = row->token;
    frame->display_token = row->display_token;
    frame->start_ns = row->start_ns;
    frame->end_ns = row->end_ns;
    frame->unfinished = !is_known(row->end_ns);
    frame->drawn = row->is_buffer;
    frame->on_time_finish = row->on_time_finish;
    frame->gpu_composition = row->gpu_composition;
    frame->jank_type = row->jank_type;
    frame->present_type = (uint8_t)(row->present_type < PRESENT_TYPE_COUNT ? row->present_type : 0);
    frame->prediction_type = (uint8_t)(row->prediction_type < PREDICTION_TYPE_COUNT ? row->prediction_type : 0);
    frame->severity = (uint8_t)(severity < SEVERITY_COUNT ? severity : SEVERITY_UNKNOWN);
    frame->verdict = (row->jank_type & JANK_MASK_MISSED) || frame_was_dropped(frame) ? VERDICT_MISSED : VERDICT_ON_TIME;
    if (!row->is_display)
        place_on_layer(assembler, frame, row->pid, row->layer);
    joiner_add(&assembler->joiner, &record, row->is_display ? UNKNOWN : row->token);
}

static void take_timeline_row(struct assembler *assembler, const struct event *event)
{
    if (assembler->source == SOURCE_NONE)
        declare_source(assembler, SOURCE_FRAMETIMELINE);
    expectations_take(&assembler->expectations, &event->timeline);
    if (event->timeline.is_actual) {
        assembler->has_timeline_rows = true;
        take_actual_row(assembler, &event->timeline);
    }
    joiner_advance(&assembler->joiner, assembler->joiner.now_ns);
    if (event->timeline.is_actual)
        expectations_advance(&assembler->expectations, event->time_ns);
}

static void take_source_frame(struct assembler *assembler, const struct source_frame *given)
{
    struct record record;
    struct frame *frame = &record.frame;
    /* In a replay, a trace's last buffer events may come after the word that polls have taken over. */
    const enum frame_source beside = given->source == SOURCE_BUFFER_EVENTS ? assembler->traced : assembler->source;
    const bool fills_in = source_can(given->source, FILLS_IN_LAYERS) && source_can(beside, KNOWS_THREADS);
    const bool has_timeline = source_is_timeline(beside);

    /* Buffer events come for every layer, also for those that another source already reports. */
    if (fills_in && given->source == SOURCE_BUFFER_EVENTS &&
        !layers_note_present(&assembler->layers, given->layer, has_timeline))
        return;
    frame_init(frame, FRAME_SURFACE, given->source);
    frame->pid = given->pid;
    frame->token = given->token;
    frame->start_ns = given->start_ns;
    frame->end_ns = given->end_ns;
    frame->deadline_ns = given->deadline_ns;
    frame->present_ns = given->present_ns;
    frame->refresh_ns = given->refresh_ns;
    frame->drawn = true;
    frame->follows_gap = given->follows_gap;
    frame->opens_window = given->opens_window;
    frame->verdict = given->verdict;
    frame->stage = given->stage;
    frame->input_latency_ns = given->input_latency_ns;
    if (source_can(given->source, LISTS_INTERVALS) && !is_known(given->present_ns))
        frame->present_type = PRESENT_DROPPED;
    else if (given->tells_drops)
        frame->present_type = PRESENT_UNKNOWN;
    if (given->verdict == VERDICT_UNKNOWN && is_known(frame_overrun_ns(frame)))
        frame->verdict = frame_overrun_ns(frame) > 0 ? VERDICT_MISSED : VERDICT_ON_TIME;
    assembler->names_cut += !text_clean(frame->app, sizeof frame->app, given->app);
    place_on_layer(assembler, frame, (int64_t)bytes_hash(given->app) ^ given->pid, given->layer);
    joiner_add(&assembler->joiner, &record, fills_in && has_timeline ? layer_name_key(given->layer) : UNKNOWN);
}

static void take_slice_frame(struct assembler *assembler, const struct thread_frame *ui)
{
    struct record record;
    struct frame *frame = &record.frame;

    frame_init(frame, FRAME_SURFACE, SOURCE_SLICES);
    frame->pid = ui->pid;
    frame->token = ui->token;
    frame->start_ns = ui->start_ns;
    frame->end_ns = ui->end_ns;
    frame->refresh_ns = refresh_meter_period_ns(&assembler->refresh);
    frame->drawn = true;
    frame->render_tid = ui->role == ROLE_ANIMATION_FRAME ? ui->tid : 0;
    place_on_layer(assembler, frame, frame->render_tid ? ui->pid : ui->tid, bytes_of(NULL, 0));
    joiner_add(&assembler->joiner, &record, ui->drawn_group);
}

static void on_frame_begun(void *context, const struct thread_frame *frame)
{
    struct assembler *assembler = context;

    thread_work_begin(&assembler->work, frame);
    if (frame->role == ROLE_DO_FRAME)
        refresh_meter_take_frame(&assembler->refresh, frame->tid, frame->start_ns);
}

static void on_frame_ended(void *context, const struct thread_frame *frame)
{
    struct assembler *assembler = context;
    const bool stands_in = frame->role == ROLE_DO_FRAME || frame->role == ROLE_ANIMATION_FRAME;

    thread_work_end(&assembler->work, frame);
    if (stands_in && assembler->source == SOURCE_NONE)
        declare_source(assembler, SOURCE_SLICES);
    if (stands_in && source_is_slices(assembler->source))
        take_slice_frame(assembler, frame);
    joiner_advance(&assembler->joiner, assembler->joiner.now_ns);
}

static void report_losses(struct assembler *assembler)
{
    struct losses losses;

    losses.count = 0;
    tracker_take_losses(assembler->tracker, &losses);
    losses_move(&losses, LOSS_NAMES_CUT, &assembler->names_cut);
    losses_move(&losses, LOSS_NAMES_CUT, &assembler->layers.names_cut);
    losses_move(&losses, LOSS_LAYERS_EVICTED, &assembler->layers.evicted);
    losses_move(&losses, LOSS_EXPECTED_FRAMES_EVICTED, &assembler->expectations.evicted);
    losses_move(&losses, LOSS_THREAD_FRAMES_EVICTED, &assembler->work.evicted);
    losses_move(&losses, LOSS_FRAMES_JOINED_EARLY, &assembler->joiner.sent_early);
    for (size_t i = 0; i < losses.count; i++)
        notice_send(&(struct event){.type = EVENT_LOSS,
                                    .time_ns = UNKNOWN,
                                    .loss = {loss_named(losses.kinds[i].name), losses.kinds[i].count, NULL}},
                    assembler->now_ns, assembler->records);
}

OUT_OF_LINE void take_step(struct assembler *assembler, int64_t step_ns)
{
    joiner_advance(&assembler->joiner, step_ns);
    thread_work_advance(&assembler->work, step_ns);
    assembler->joiner.threads_are_traced = assembler->has_slices && assembler->last_slice_ns + JOIN_WINDOW_NS > step_ns;
    report_losses(assembler);
}

ALWAYS_INLINE void advance(struct assembler *assembler, int64_t time_ns)
{
    assembler->now_ns = stream_time_after(assembler->now_ns, time_ns);

    const int64_t step_ns = assembler->now_ns & ~(TIME_STEP_NS - 1);
    if (step_ns != assembler->joiner.now_ns && is_known(step_ns))
        take_step(assembler, step_ns);
}

static void take_tick(struct assembler *assembler, const struct event *event)
{
    const int64_t reached_ns = max_i64(event->tick.complete_ns, event->time_ns - JOIN_WINDOW_NS);
    struct event tick = *event;

    /* Even without a watermark, what is older than the window is not worth waiting for. */
    if (reached_ns > 0)
        advance(assembler, reached_ns);
    joiner_advance(&assembler->joiner, assembler->joiner.now_ns);
    if (is_known(tick.tick.complete_ns))
        tick.tick.complete_ns = min_i64(tick.tick.complete_ns, joiner_earliest_ns(&assembler->joiner));
    notice_send(&tick, assembler->now_ns, assembler->records);
}

static void take_kernel_gap(struct assembler *assembler, const struct event *event)
{
    const struct event gap = {.type = EVENT_GAP, .time_ns = event->time_ns, .gap = {LOSS_SLICE_GAPS, UNKNOWN}};

    if (source_is_slices(assembler->source))
        notice_send(&gap, assembler->now_ns, assembler->records);
    tracker_take(assembler->tracker, event);
}

static void take_kernel_event(struct assembler *assembler, const struct event *event)
{
    if (!is_valid_time(event->time_ns))
        return;
    advance(assembler, event->time_ns);
    if (event->type == EVENT_COUNTER) {
        refresh_meter_take_counter(&assembler->refresh, event);
        return;
    }
    if (event->type == EVENT_TOUCH) {
        touches_take(&assembler->work.touches, event);
        return;
    }
    if (event->type == EVENT_SLICE_BEGIN) {
        assembler->has_slices = assembler->joiner.threads_are_traced = true;
        assembler->last_slice_ns = event->time_ns;
    }
    tracker_take(assembler->tracker, event);
}

OUT_OF_LINE void take_stream_event(struct assembler *assembler, const struct event *event)
{
    switch (event->type) {
    case EVENT_SOURCE:
        declare_source(assembler, event->source);
        break;
    case EVENT_TICK:
        take_tick(assembler, event);
        break;
    case EVENT_GAP:
    case EVENT_LOSS:
    case EVENT_GAUGE:
    case EVENT_FACT:
    case EVENT_INCIDENT:
    case EVENT_VITAL:
    case EVENT_MARK:
        if (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_FOREGROUND_APP) == 0)
            layers_note_foreground(&assembler->layers, event->fact.value);
        circumstances_take(&assembler->joiner.circumstances, event);
        assembler->names_cut += !notice_send(event, assembler->now_ns, assembler->records);
        break;
    case EVENT_PROCESS:
        processes_name(&assembler->processes, event->task.pid, event->task.name, NAME_EXACT, event->task.is_hint);
        break;
    case EVENT_THREAD:
    case EVENT_TRACE_END:
        tracker_take(assembler->tracker, event);
        break;
    case EVENT_TIMELINE:
        advance(assembler, event->timeline.is_actual ? event->time_ns : event->timeline.start_ns);
        take_timeline_row(assembler, event);
        break;
    case EVENT_STAGE:
        stage_finder_take(&assembler->joiner.stages, &event->stage);
        joiner_advance(&assembler->joiner, assembler->joiner.now_ns);
        break;
    case EVENT_FRAME:
        if (!is_known(event->time_ns))
            break;
        advance(assembler, event->time_ns);
        take_source_frame(assembler, &event->frame);
        break;
    default:
        take_kernel_gap(assembler, event);
        break;
    }
}

static void take_event(void *context, const struct event *event)
{
    if (event->type > EVENT_KERNEL_GAP)
        take_kernel_event(context, event);
    else
        take_stream_event(context, event);
}

struct assembler *assembler_new(struct record_sink records)
{
    struct assembler *assembler = calloc(1, sizeof *assembler);

    if (!assembler)
        return NULL;
    assembler->records = records;
    assembler->now_ns = UNKNOWN;
    assembler->joiner = (struct joiner){.records = records,
                                        .processes = &assembler->processes,
                                        .layers = &assembler->layers,
                                        .expectations = &assembler->expectations,
                                        .work = &assembler->work,
                                        .refresh = &assembler->refresh,
                                        .now_ns = UNKNOWN};
    assembler->tracker =
        tracker_new(&assembler->processes, (struct tracker_listener){on_frame_begun, on_frame_ended, assembler});
    if (assembler->tracker && processes_init(&assembler->processes) && layers_init(&assembler->layers) &&
        expectations_init(&assembler->expectations) && joiner_init(&assembler->joiner) &&
        thread_work_init(&assembler->work, &assembler->expectations, &assembler->processes))
        return assembler;
    assembler_free(assembler);
    return NULL;
}

void assembler_free(struct assembler *assembler)
{
    if (!assembler)
        return;
    tracker_free(assembler->tracker);
    processes_done(&assembler->processes);
    layers_done(&assembler->layers);
    expectations_done(&assembler->expectations);
    joiner_done(&assembler->joiner);
    thread_work_done(&assembler->work);
    free(assembler);
}

struct event_sink assembler_sink(struct assembler *assembler)
{
    return (struct event_sink){take_event, assembler};
}

void assembler_finish(struct assembler *assembler)
{
    joiner_advance(&assembler->joiner, INT64_MAX);
    thread_work_advance(&assembler->work, INT64_MAX);
    expectations_advance(&assembler->expectations, INT64_MAX);
    report_losses(assembler);
}

bool assembler_inspect(struct assembler *assembler, struct thread_row_listener rows, struct activity_listener activity)
{
    assembler->work.rows = rows;
    tracker_listen_to_activity(assembler->tracker, activity);
    return expectations_count_stdlib(&assembler->expectations);
}

struct stdlib_figures assembler_stdlib_figures(const struct assembler *assembler)
{
    struct stdlib_figures figures = {UNKNOWN, UNKNOWN, UNKNOWN};

    if (assembler->has_timeline_rows) {
        figures.overrun_rows = (int64_t)assembler->expectations.stdlib.rows;
        figures.overrun_positive = (int64_t)assembler->expectations.stdlib.positive;
    }
    if (assembler->has_slices)
        figures.frames = (int64_t)(assembler->has_timeline_rows ? assembler->work.frames_with_ids
                                                                : assembler->work.owned_bare_draws);
    return figures;
}

const struct tracker *assembler_tracker(const struct assembler *assembler)
{
    return assembler->tracker;
}

const struct processes *assembler_processes(const struct assembler *assembler)
{
    return &assembler->processes;
}
