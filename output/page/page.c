#include <math.h>
#include <time.h>

#include "output/page/sections.h"
#include "output/repeat_forms.h"
#include "output/result_forms.h"

static const char *subject_of(const struct run_result *result)
{
    const char *slash = strrchr(result->file, '/');

    return result->app[0] ? result->app : result->device[0] ? result->device : slash ? slash + 1 : result->file;
}

/* Without a verdict, the chief figure. */
static struct label headline_of(const struct run_result *result)
{
    static const char *const verdicts[RUN_VERDICT_COUNT] = {NULL, "Passed", "Failed", "Inconclusive"};
    const struct figure *metrics = result->whole.metrics;

    if (verdicts[result->verdict])
        return label_of("%s", verdicts[result->verdict]);
    if (metrics[METRIC_TIME_LOST].value > 0)
        return label_of("%s lost", label_metric(&result->whole, METRIC_TIME_LOST).text);
    if (!isnan(metrics[METRIC_MISSED_PERCENT].value))
        return label_of("%s of %s frames missed", label_count(result->whole.frames.missed).text,
                        label_count(result->whole.frames.judged).text);
    if (!isnan(metrics[METRIC_FPS_DRAWING].value))
        return label_number(metrics[METRIC_FPS_DRAWING].value, " FPS while drawing");
    if (!isnan(metrics[METRIC_FPS_AVERAGE].value))
        return label_number(metrics[METRIC_FPS_AVERAGE].value, " FPS on average");
    return label_of(result->whole.frames.total > 0 ? "Too few frames" : "No frames");
}

/* The policy is a second guard beside the escaping: nothing may load, and no script run but our own. */
static void write_head(const struct run_result *result, FILE *out)
{
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
         "script-src '%s'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
         "<title>%s: %s</title>\n<style>\n",
         page_script_hash, headline_of(result).text, subject_of(result));
    fputs(page_style, out);
    html(out, "</style></head><body>\n<svg class=\"defs\" width=\"0\" height=\"0\" aria-hidden=\"true\">"
              "<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
              "patternTransform=\"rotate(45)\"><line y2=\"6\"/></pattern></svg>\n");
}

static struct label date_of(int64_t wall_ns)
{
    const time_t seconds = wall_ns / NS_PER_S;
    struct label label = {""};
    struct tm parts;

    if (is_known(wall_ns) && gmtime_r(&seconds, &parts))
        strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M UTC", &parts);
    return label;
}

static void write_chips(const struct run_result *result, FILE *out)
{
    static const struct {
        const char *condition;
        const char *suffix;
    } shown[] = {{FACT_MODEL, ""}, {GAUGE_REFRESH_HZ, " Hz"}, {FACT_SOURCE, ""}, {FACT_HEAT, ""}};

    html(out, "<p class=\"chips\">");
    for (size_t i = 0; i < ARRAY_LENGTH(shown); i++) {
        const struct fact *condition = fact_list_find(&result->conditions, shown[i].condition);

        if (condition)
            html(out, "<span>%s%s</span> ", condition->value, shown[i].suffix);
    }
    if (is_known(result->whole.duration_ns))
        html(out, "<span>%s</span> ", label_duration(result->whole.duration_ns).text);
    if (is_known(result->start_wall_ns))
        html(out, "<span>%s</span> ", date_of(result->start_wall_ns).text);
    for (size_t i = 0; i < result->label.tag_count; i++)
        html(out, "<span>%s=<b>%s</b></span> ", result->label.tags[i].name, result->label.tags[i].value);
    html(out, "</p>\n");
}

static void write_verdict(const struct run_result *result, FILE *out)
{
    const char *verdict = run_verdict_name(result->verdict);

    html(out, "<header class=\"%s\"><h1>%s <span>%s</span></h1>\n", verdict ? verdict : "plain",
         headline_of(result).text, subject_of(result));
    html(out, "<p class=\"lead\">%s</p>\n", verdict ? result->reason : "No budget is set, so there is no verdict.");
    for (size_t i = 0; i < result->doubt_count; i++) {
        if (strcmp(result->doubts[i].text, result->reason) != 0)
            html(out, "<p><b class=\"inconclusive\">In doubt:</b> %s</p>\n", result->doubts[i].text);
    }
    write_chips(result, out);
    page_write_budgets(result, out);
    page_write_fixes(result, out);
    html(out, "</header>\n");
}

static void write_figures(const struct run_result *result, FILE *out)
{
    /* Those that need more than frames are left out where they are unknown. */
    static const struct {
        const char *name;
        enum metric metric;
    } tiles[][2] = {
        {{"Time lost", METRIC_TIME_LOST}, {"frozen frames", METRIC_FROZEN_FRAMES}},
        {{"Missed frames", METRIC_MISSED_PERCENT}, {NULL, METRIC_MISSED}},
        {{"FPS, average", METRIC_FPS_AVERAGE}, {"while drawing", METRIC_FPS_DRAWING}},
        {{"Frame time, p99", METRIC_FRAME_TIME_P99}, {"median", METRIC_FRAME_TIME_P50}},
        {{"Frame time, max", METRIC_FRAME_TIME_MAX}, {"1% low FPS", METRIC_ONE_PERCENT_LOW}},
        {{"Janks", METRIC_JANK}, {"big janks", METRIC_BIG_JANK}},
        {{"Stutter", METRIC_STUTTER_PERCENT}, {"hitches", METRIC_HITCH_MS_PER_S}},
        {{"Slowest launch", METRIC_LAUNCH_TIME}, {"fully drawn", METRIC_FULLY_DRAWN_TIME}},
        {{"Input latency, p95", METRIC_INPUT_LATENCY_P95}, {"max", METRIC_INPUT_LATENCY_MAX}},
        {{"CPU, of one core", METRIC_CPU_PERCENT}, {"in all", METRIC_CPU_TIME}},
        {{"Memory", METRIC_MEMORY_MAX}, {"growth", METRIC_MEMORY_GROWTH}},
        {{"Battery, max", METRIC_TEMPERATURE_MAX}, {"thermal status", METRIC_THERMAL_STATUS_MAX}},
    };
    const struct run_span *span = &result->whole;

    html(out, "<dl class=\"figures\">\n");
    for (size_t i = 0; i < ARRAY_LENGTH(tiles); i++) {
        const enum metric metric = tiles[i][0].metric;

        if (metric_why_untold(metric) && isnan(span->metrics[metric].value))
            continue;
        html(out, "<div><dt>%s", tiles[i][0].name);
        if (metric == METRIC_MEMORY_MAX)
            html(out, ", max %s", result->memory_measure);
        html(out, "<dd>%s", label_metric(span, metric).text);
        if (!tiles[i][1].name && span->frames.judged > 0)
            html(out, "<small>%s of %s</small>", label_count(span->frames.missed).text,
                 label_count(span->frames.judged).text);
        else if (tiles[i][1].name && !isnan(span->metrics[tiles[i][1].metric].value))
            html(out, "<small>%s %s</small>", tiles[i][1].name, label_metric(span, tiles[i][1].metric).text);
        html(out, "</div>\n");
    }
    html(out, "</dl>\n");
}

void run_page_write(const struct run_result *result, FILE *out)
{
    write_head(result, out);
    write_verdict(result, out);
    write_figures(result, out);
    page_write_timeline(result, out);
    page_write_spans(result, out);
    page_write_signatures(result, out);
    repeats_write_page_section(result, out);
    html(out, "<div class=\"%s\">\n", result->cause_count > 0 ? "pair" : "stack");
    page_write_causes(result, out);
    page_write_distribution(result, out);
    html(out, "</div>\n");
    page_write_worst_frames(result, out);
    page_write_vitals(result, out);
    page_write_incidents(result, out);
    page_write_raw_session(result, out);
    page_write_conditions(result, out);
    html(out, "<footer>jankd %s. A dash is a figure that the source cannot tell.</footer>\n<script>", JANKD_VERSION);
    fputs(page_script, out);
    html(out, "</script></body></html>\n");
}
