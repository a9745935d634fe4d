#include "agent/analyze/output.h"

#include <math.h>

#include "agent/analyze/health.h"
#include "agent/analyze/kernel_json.h"
#include "base/log.h"

static void write_source(const struct report *report, const struct capture_file *file, struct json *json)
{
    json_open_object(json, "source");
    json_text(json, "kind", capture_file_format(file)->kind);
    json_text(json, "frames_from", frame_source_name(report->source));
    json_bool(json, "estimated", report->source == SOURCE_SLICES);
    json_int64(json, "start_ns", report->start_ns);
    json_int64(json, "end_ns", report->end_ns);
    json_open_array(json, "has");
    for (enum trace_part part = 0; part < TRACE_PART_COUNT; part++) {
        if (report_has(report, part))
            json_text(json, NULL, trace_part_name(part));
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_health(const struct report *report, const struct capture_file *file, struct json *json)
{
    static const char *const keys[] = {
        [HEALTH_CAN] = "can_tell", [HEALTH_CANNOT] = "cannot_tell", [HEALTH_WARNING] = "warnings"};
    struct health health;

    health_check(report, capture_file_format(file), &health);
    json_open_object(json, "health");
    for (size_t kind = 0; kind < ARRAY_LENGTH(keys); kind++) {
        json_open_array(json, keys[kind]);
        for (const struct health_line *line = health.lines; line < health.lines + health.count; line++) {
            if (line->kind == kind)
                json_text(json, NULL, line->text);
            if (line->kind == kind && kind == HEALTH_WARNING)
                log_warning("%s: %s", capture_file_name(file), line->text);
        }
        json_close_array(json);
    }
    json_close_object(json);
}

static void write_group_members(const struct frame_group *group, struct json *json)
{
    static const struct {
        const char *key;
        double percent;
    } percentiles[] = {{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"max", 100}};
    const bool is_typed = group->counts.abilities & KNOWS_JANK_TYPES;

    frame_counts_write_json(&group->counts, json, "frames");
    json_number(json, "missed_percent", frame_counts_missed_percent(&group->counts));
    json_int64(json, "buffer_stuffing",
               is_typed ? (int64_t)frame_counts_of_jank_type(&group->counts, JANK_BUFFER_STUFFING) : UNKNOWN);
    json_number(json, "presented_per_second", frame_group_presented_per_second(group));
    if (group->overruns.count == 0) {
        json_unknown(json, "overrun_ns");
        return;
    }
    json_open_object(json, "overrun_ns");
    for (size_t i = 0; i < ARRAY_LENGTH(percentiles); i++)
        json_int64(json, percentiles[i].key, frame_group_overrun_ns(group, percentiles[i].percent));
    json_close_object(json);
}

static void write_causes(const struct app_report *app, struct json *json)
{
    enum cause ranked[CAUSE_COUNT];
    const size_t count = app_report_rank_causes(app, ranked);

    if (app->frames.counts.judged == 0) {
        json_unknown(json, "causes");
        return;
    }
    json_open_array(json, "causes");
    for (size_t i = 0; i < count; i++) {
        const struct cause_report *cause = &app->causes[ranked[i]];

        json_open_object(json, NULL);
        json_text(json, "name", cause_name(ranked[i]));
        json_count(json, "frames", app->frames.counts.causes[ranked[i]]);
        json_number(json, "evidence_ms",
                    is_known(cause->worst.evidence_ns) ? (double)cause->evidence_ns / (double)NS_PER_MS : NAN);
        explanation_write_json(&cause->worst, json, "worst");
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_layers(const struct report *report, const struct app_report *app, struct json *json)
{
    json_open_array(json, "layers");
    TABLE_FOR_EACH (struct layer_report, layer, report->apps.layers) {
        if (layer->app != app)
            continue;
        json_open_object(json, NULL);
        json_text(json, "name", layer->name);
        json_text(json, "frames_from", frame_source_name(layer->source));
        write_group_members(&layer->frames, json);
        json_close_object(json);
    }
    json_close_array(json);
}

static int write_apps(struct report *report, struct json *json, struct error *err)
{
    const struct app_report *apps[REPORT_APPS_MAX + 1];
    const size_t count = apps_report_sort(&report->apps, apps);
    int result = 0;

    json_open_array(json, "apps");
    for (size_t i = 0; i < count && result == 0; i++) {
        json_open_object(json, NULL);
        json_name(json, "name", apps[i]->name);
        json_int64(json, "pid", apps[i]->pid != 0 ? apps[i]->pid : UNKNOWN);
        write_group_members(&apps[i]->frames, json);
        write_causes(apps[i], json);
        result = fps_report_write_json(report->fps, &(struct fps_app){apps[i]->pid, apps[i]->name}, json, "fps", err);
        write_layers(report, apps[i], json);
        json_close_object(json);
    }
    json_close_array(json);
    return result;
}

static void write_worst_frames(const struct apps_report *apps, struct json *json)
{
    json_open_array(json, "worst_frames");
    for (const struct frame *frame = apps->worst; frame < apps->worst + apps->worst_count; frame++) {
        json_open_object(json, NULL);
        json_name(json, "app", frame->app);
        json_int64(json, "pid", frame->pid != 0 ? frame->pid : UNKNOWN);
        json_name(json, "layer", frame->layer);
        json_int64(json, "token", frame->token);
        json_int64(json, "time_ns", frame_time_ns(frame));
        json_int64(json, "duration_ns", frame_length_ns(frame));
        json_int64(json, "overrun_ns", frame_overrun_ns(frame));
        explanation_write_json(&frame->cause, json, "cause");
        explanation_write_json(&frame->second_cause, json, "second_cause");
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_stdlib(const struct report *report, struct json *json)
{
    const struct stdlib_figures figures = assembler_stdlib_figures(report->assembler);

    json_open_object(json, "stdlib");
    json_int64(json, "overrun_rows", figures.overrun_rows);
    json_int64(json, "overrun_positive", figures.overrun_positive);
    json_int64(json, "frames", figures.frames);
    json_close_object(json);
}

int output_json(struct report *report, const struct capture_file *file, const struct run_result *judged, FILE *out,
                struct error *err)
{
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    if (judged)
        run_result_write_verdict(judged, &json);
    write_source(report, file, &json);
    write_health(report, file, &json);
    frame_counts_write_json(&report->frames, &json, "frames");
    frame_counts_write_json(&report->display_frames, &json, "display_frames");
    int result = write_apps(report, &json, err);
    write_worst_frames(&report->apps, &json);
    write_stdlib(report, &json);
    if (result == 0)
        result = kernel_json_write_members(report, &json, err);
    if (result == 0)
        result = fps_report_write_json(report->fps, NULL, &json, "fps", err);
    if (result == 0)
        result = fps_report_write_gauges(report->fps, &json, "gauges", err);
    json_open_object(&json, "context");
    for (size_t i = 0; i < report->fact_count; i++)
        json_text(&json, report->facts[i].name, report->facts[i].value);
    json_close_object(&json);
    losses_write_json(&report->losses, &json, "losses");
    json_close_object(&json);
    json_end_line(&json);
    return result;
}
