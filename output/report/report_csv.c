#include "output/report/report_output.h"

static const char *const identity_columns[] = {"kind", "pid", "process", "layer", "token"};
static const char *const timing_columns[] = {"display_token",     "start_ns",        "dur_ns",
                                             "expected_start_ns", "expected_dur_ns", "overrun_ns"};
static const char *const timeline_columns[] = {"present_type",    "jank_type",      "jank_tag",       "severity",
                                               "prediction_type", "on_time_finish", "gpu_composition"};
static const char *const verdict_columns[] = {"source",          "present_ns",    "drawn",   "missed",
                                              "cause",           "cause_ns",      "culprit", "second_cause",
                                              "second_cause_ns", "second_culprit"};
static const char *const thread_columns[] = {"ui_tid",         "ui_start_ns",    "ui_ns",         "render_ns",
                                             "vsync_delay_ns", "cpu_time_ns",    "cpu_estimated", "ui_running_ns",
                                             "ui_runnable_ns", "ui_sleeping_ns", "ui_blocked_ns"};

static const char *const cost_columns[] = {"stage", "lost_ns", "signature"};

static void write_names(struct csv *csv, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_text(csv, names[i]);
}

static void write_empty(struct csv *csv, size_t count)
{
    for (size_t i = 0; i < count; i++)
        csv_text(csv, NULL);
}

void frames_csv_write_header(struct csv *csv)
{
    write_names(csv, identity_columns, ARRAY_LENGTH(identity_columns));
    write_names(csv, timing_columns, ARRAY_LENGTH(timing_columns));
    write_names(csv, timeline_columns, ARRAY_LENGTH(timeline_columns));
    write_names(csv, verdict_columns, ARRAY_LENGTH(verdict_columns));
    write_names(csv, thread_columns, ARRAY_LENGTH(thread_columns));
    write_names(csv, cost_columns, ARRAY_LENGTH(cost_columns));
    csv_end_row(csv);
}

static void write_identity(struct csv *csv, const char *kind, int32_t pid, const char *app, const char *layer,
                           int64_t token)
{
    csv_text(csv, kind);
    csv_integer(csv, pid != 0 ? pid : UNKNOWN);
    csv_text(csv, app);
    csv_text(csv, layer);
    csv_integer(csv, token);
}

static void write_timeline(struct csv *csv, const struct frame *frame)
{
    char jank_types[JANK_TYPES_TEXT_MAX];

    jank_types_text(frame->jank_type, jank_types);
    csv_text(csv, present_type_name(frame->present_type));
    csv_text(csv, jank_types);
    csv_text(csv, jank_tag_name(frame_jank_tag(frame)));
    csv_text(csv, severity_name(frame->severity));
    csv_text(csv, prediction_type_name(frame->prediction_type));
    csv_integer(csv, frame->on_time_finish);
    csv_integer(csv, frame->gpu_composition);
}

static void write_cause(struct csv *csv, const struct explanation *explanation)
{
    csv_text(csv, cause_name(explanation->cause));
    csv_integer(csv, explanation->evidence_ns);
    csv_text(csv, explanation->culprit);
}

static void write_cost(struct csv *csv, const struct frame *frame)
{
    if (frame->verdict != VERDICT_MISSED) {
        write_empty(csv, ARRAY_LENGTH(cost_columns));
        return;
    }
    const struct signature signature = signature_of(frame);

    csv_text(csv, cause_name(frame->cause.stage != CAUSE_NONE ? frame->cause.stage : frame->stage.stage));
    csv_integer(csv, frame_lost_ns(frame));
    csv_text(csv, signature_text(&signature).text);
}

void frames_csv_write_frame(void *context, const struct frame *frame)
{
    struct csv *csv = context;

    write_identity(csv, frame->kind == FRAME_DISPLAY ? "display" : "surface", frame->pid, frame->app, frame->layer,
                   frame->token);
    csv_integer(csv, frame->display_token);
    csv_integer(csv, frame->start_ns);
    csv_integer(csv, known_difference(frame->end_ns, frame->start_ns));
    csv_integer(csv, frame->expected_start_ns);
    csv_integer(csv, known_difference(frame->deadline_ns, frame->expected_start_ns));
    csv_integer(csv, frame_overrun_ns(frame));
    if (source_can(frame->source, KNOWS_JANK_TYPES))
        write_timeline(csv, frame);
    else
        write_empty(csv, ARRAY_LENGTH(timeline_columns));
    csv_text(csv, frame_source_name(frame->source));
    csv_integer(csv, frame->present_ns);
    csv_integer(csv, frame->drawn);
    csv_integer(csv, frame->verdict == VERDICT_UNKNOWN ? UNKNOWN : frame->verdict == VERDICT_MISSED);
    write_cause(csv, &frame->cause);
    write_cause(csv, &frame->second_cause);
    write_empty(csv, ARRAY_LENGTH(thread_columns));
    write_cost(csv, frame);
    csv_end_row(csv);
}

void frames_csv_write_thread_row(void *context, const struct thread_row *row)
{
    struct csv *csv = context;
    const struct thread_frame *ui = row->ui;
    const bool is_native = ui->role == ROLE_NATIVE_FRAME;

    write_identity(csv, is_native ? "native" : "thread", ui->pid, row->app, NULL, ui->token);
    write_empty(csv, ARRAY_LENGTH(timing_columns) + ARRAY_LENGTH(timeline_columns) + ARRAY_LENGTH(verdict_columns));
    csv_integer(csv, ui->tid);
    csv_integer(csv, ui->start_ns);
    csv_integer(csv, ui->end_ns - ui->start_ns);
    csv_integer(csv, row->render_ns);
    csv_integer(csv, row->vsync_delay_ns);
    csv_integer(csv, is_native ? UNKNOWN : row->cpu_time_ns);
    csv_integer(csv, is_native ? UNKNOWN : row->cpu_estimated);
    for (size_t state = THREAD_RUNNING; state < THREAD_STATES; state++)
        csv_integer(csv, ui->state_ns[state]);
    write_empty(csv, ARRAY_LENGTH(cost_columns));
    csv_end_row(csv);
}

struct seconds_writer {
    struct csv csv;
    int64_t origin_ns;
};

static void write_second(void *context, const void *item)
{
    const struct fps_second *second = item;
    const struct fps_point *point = &second->point;
    const struct pacing_counts *pacing = &second->tally.pacing;
    const bool drew = second->tally.frame_times > 0;
    struct seconds_writer *writer = context;
    struct csv *csv = &writer->csv;

    csv_integer(csv, (point->start_ns - writer->origin_ns) / NS_PER_S);
    csv_integer(csv, point->start_ns);
    csv_number(csv, point->value);
    csv_text(csv, fps_quality_name(point->quality));
    csv_text(csv, frame_source_name(point->source));
    csv_text(csv, fps_algorithm_name(point->algorithm));
    csv_integer(csv, point->algorithm != FPS_BY_GAUGE ? (int64_t)pacing->pictures : UNKNOWN);
    csv_integer(csv, drew ? (int64_t)pacing->jank : UNKNOWN);
    csv_integer(csv, drew ? (int64_t)pacing->big_jank : UNKNOWN);
    csv_end_row(csv);
}

int report_write_seconds_csv(struct report *report, FILE *out, struct error *err)
{
    const struct span_meter *meter = run_meter_whole(report->meter);
    struct seconds_writer writer = {.csv.out = out, .origin_ns = meter->statistics.start_ns};

    fputs("second,start_ns,fps,quality,source,algorithm,pictures,jank,big_jank\n", out);
    return report_measure(report, NULL, write_second, &writer, &meter, err);
}
