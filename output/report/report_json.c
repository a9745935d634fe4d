#include "output/message_json.h"
#include "output/report/report_output.h"
#include "output/result_forms.h"

static void write_source(const struct report *report, const char *kind, struct json *json)
{
    json_open_object(json, "source");
    json_text(json, "kind", kind);
    json_text(json, "frames_from", frame_source_name(report->source));
    json_bool(json, "estimated", source_can(report->source, ESTIMATES_MISSED));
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

static void write_health(const struct health *health, struct json *json)
{
    static const char *const keys[] = {
        [HEALTH_CAN] = "can_tell", [HEALTH_CANNOT] = "cannot_tell", [HEALTH_WARNING] = "warnings"};

    json_open_object(json, "health");
    for (size_t kind = 0; kind < ARRAY_LENGTH(keys); kind++) {
        json_open_array(json, keys[kind]);
        for (const struct health_line *line = health->lines; line < health->lines + health->count; line++) {
            if (line->kind == kind)
                json_text(json, NULL, line->text);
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
    const bool is_typed = group->tally.frames.abilities & KNOWS_JANK_TYPES;

    frame_counts_write_json(&group->tally.frames, json, "frames");
    json_number(json, "missed_percent", frame_counts_missed_percent(&group->tally.frames));
    json_int64(json, "buffer_stuffing",
               is_typed ? (int64_t)frame_counts_of_jank_type(&group->tally.frames, JANK_BUFFER_STUFFING) : UNKNOWN);
    json_number(json, "presented_per_second", frame_group_presented_per_second(group));
    if (!json_open_if(group->spread.overrun.count > 0, json, "overrun_ns"))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(percentiles); i++)
        json_int64(json, percentiles[i].key, spread_overrun_ns(&group->spread, percentiles[i].percent));
    json_close_object(json);
}

static void write_causes(const struct app_report *app, struct json *json)
{
    struct cause_evidence ranked[CAUSE_COUNT];

    if (app->frames.tally.frames.judged > 0)
        causes_write_json(ranked, causes_rank(app->causes, ranked), json);
    else
        json_unknown(json, "causes");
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
    struct app_report *const *apps = report->apps.list;
    int result = 0;

    json_open_array(json, "apps");
    for (size_t i = 0; i < report->apps.count && result == 0; i++) {
        json_open_object(json, NULL);
        json_name(json, "name", apps[i]->name);
        json_int64(json, "pid", apps[i]->pid != 0 ? apps[i]->pid : UNKNOWN);
        write_group_members(&apps[i]->frames, json);
        write_causes(apps[i], json);
        result = report_write_fps(report, apps[i], json, "fps", err);
        write_layers(report, apps[i], json);
        json_close_object(json);
    }
    json_close_array(json);
    return result;
}

/* The span that the figures are of: the run's, for its session. */
static void write_span(const struct run_result *result, struct json *json)
{
    json_open_object(json, "span");
    json_name(json, "app", result->app);
    run_span_write_members(&result->whole, json);
    run_result_write_steps(result, json);
    run_result_write_vitals(result, json);
    json_close_object(json);
}

static void write_platform_totals(const struct report *report, struct json *json)
{
    json_open_array(json, "platform_totals");
    TABLE_FOR_EACH (struct platform_totals, totals, report->platform_totals) {
        json_open_object(json, NULL);
        json_name(json, "name", totals->app);
        json_int64(json, "pid", totals->pid);
        for (size_t i = 0; i < totals->count; i++)
            json_int64(json, totals->list[i].name, totals->list[i].value);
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

int report_write_json(struct report *report, const char *kind, const struct health *health, bool has_verdict, FILE *out,
                      struct error *err)
{
    const struct run_result *result = report->result;
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    if (has_verdict)
        run_result_write_verdict(result, &json);
    write_source(report, kind, &json);
    write_health(health, &json);
    frame_counts_write_json(&result->whole.frames, &json, "frames");
    frame_counts_write_json(&report->display_frames, &json, "display_frames");
    int code = write_apps(report, &json, err);
    signatures_write_json(result->signatures, result->signature_count, &json);
    late_frames_write_json(result->worst, result->worst_count, result->whole.start_ns, &json, "worst_frames");
    json_text(&json, "advice", run_result_deeper_advice(result));
    run_result_write_incidents(result, &json);
    write_span(result, &json);
    write_stdlib(report, &json);
    write_platform_totals(report, &json);
    if (code == 0)
        code = report_write_kernel_members(report, &json, err);
    if (code == 0)
        code = report_write_fps(report, NULL, &json, "fps", err);
    if (code == 0)
        code = report_write_gauges(report, &json, "gauges", err);
    facts_write_json(run_meter_facts(report->meter), &json, "context");
    losses_write_json(&result->losses, &json, "losses");
    json_close_object(&json);
    json_end_line(&json);
    return code;
}
