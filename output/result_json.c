#include <math.h>

#include "output/message_json.h"
#include "output/result_forms.h"

static void write_metrics(const struct run_span *span, struct json *json)
{
    json_open_object(json, "metrics");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_exact_number(json, metric_kinds[metric].name, span->metrics[metric].value);
    json_close_object(json);
    json_open_object(json, "ranges");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct figure *figure = &span->metrics[metric];

        if (isnan(figure->value) || figure->low == figure->high)
            continue;
        json_open_array(json, metric_kinds[metric].name);
        json_exact_number(json, NULL, figure->low);
        json_exact_number(json, NULL, figure->high);
        json_close_array(json);
    }
    json_close_object(json);
}

void run_span_write_members(const struct run_span *span, struct json *json)
{
    json_int64(json, "start_ns", span->start_ns);
    json_int64(json, "end_ns", span->end_ns);
    json_int64(json, "offset_ns", span->offset_ns);
    json_int64(json, "duration_ns", span->duration_ns);
    json_int64(json, "fps_seconds", span->fps_seconds);
    write_metrics(span, json);
    frame_counts_write_json(&span->frames, json, "frames");
}

static void write_spans(const struct run_span *spans, size_t count, struct json *json, const char *key)
{
    json_open_array(json, key);
    for (size_t i = 0; i < count; i++) {
        json_open_object(json, NULL);
        json_text(json, "name", spans[i].name);
        run_span_write_members(&spans[i], json);
        json_close_object(json);
    }
    json_close_array(json);
}

void run_result_write_steps(const struct run_result *result, struct json *json)
{
    write_spans(result->steps, result->step_count, json, "steps");
    write_spans(result->screens, result->screen_count, json, "screens");
}

static void write_repeats(const struct run_repeats *repeats, struct json *json)
{
    if (repeats->count == 0) {
        json_unknown(json, "repeats");
        return;
    }
    json_open_object(json, "repeats");
    json_exact_number(json, "confidence", repeats->confidence);
    json_count(json, "shown", repeats->shown);
    json_open_array(json, "runs");
    for (const struct run_repeat *run = repeats->list; run < repeats->list + repeats->count; run++) {
        json_open_object(json, NULL);
        json_name(json, "id", run->id);
        json_open_object(json, "metrics");
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            json_exact_number(json, metric_kinds[metric].name, run->values[metric]);
        json_close_object(json);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

void run_result_write_verdict(const struct run_result *result, struct json *json)
{
    json_text(json, "verdict", run_verdict_name(result->verdict));
    json_name(json, "reason", result->reason);
    json_open_array(json, "budgets");
    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        json_open_object(json, NULL);
        json_text(json, "budget", budget->text);
        json_text(json, "metric", metric_kinds[budget->metric].name);
        json_exact_number(json, "limit", budget->limit);
        json_exact_number(json, "value", budget->value);
        if (budget->scope != BUDGET_OF_RUN)
            json_name(json, budget->scope == BUDGET_OF_STEPS ? "step" : "screen", budget->span);
        json_text(json, "verdict", run_verdict_name(budget->verdict));
        json_name(json, "reason", budget->reason);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_object(json, "doubts");
    for (size_t i = 0; i < result->doubt_count; i++)
        json_text(json, result->doubts[i].kind, result->doubts[i].text);
    json_close_object(json);
}

static void write_conditions(const struct run_result *result, struct json *json)
{
    facts_write_json(&result->conditions, json, "conditions");
    json_open_array(json, "conditions_changed");
    for (size_t i = 0; i < result->conditions.count; i++) {
        if (result->conditions.list[i].changed)
            json_text(json, NULL, result->conditions.list[i].name);
    }
    json_close_array(json);
}

static void write_gaps(const struct run_result *result, struct json *json)
{
    json_open_array(json, "gaps");
    for (const struct run_gap *gap = result->gaps; gap < result->gaps + result->gap_count; gap++) {
        json_open_object(json, NULL);
        json_int64(json, "offset_ns", gap->offset_ns);
        json_int64(json, "duration_ns", gap->duration_ns);
        json_text(json, "reason", gap->reason);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_incidents(const struct run_result *result, bool are_deaths, struct json *json, const char *key)
{
    json_open_array(json, key);
    for (const struct run_incident *entry = result->incidents; entry < result->incidents + result->incident_count;
         entry++) {
        if (incident_is(entry->kind, IS_DEATH) != are_deaths)
            continue;
        json_open_object(json, NULL);
        json_name(json, "app", entry->app);
        json_int64(json, "pid", entry->pid != 0 ? entry->pid : UNKNOWN);
        json_text(json, "kind", incident_kinds[entry->kind].name);
        json_name(json, "reason", entry->reason);
        json_int64(json, "offset_ns", entry->offset_ns);
        if (are_deaths)
            json_int64(json, "restarted_offset_ns", entry->restarted_offset_ns);
        else
            json_int64(json, "duration_ns", entry->duration_ns);
        json_close_object(json);
    }
    json_close_array(json);
}

void run_result_write_incidents(const struct run_result *result, struct json *json)
{
    write_incidents(result, true, json, "deaths");
    write_incidents(result, false, json, "hangs");
}

void run_result_write_vitals(const struct run_result *result, struct json *json)
{
    json_open_array(json, "launches");
    for (const struct run_launch *launch = result->launches; launch < result->launches + result->launch_count;
         launch++) {
        json_open_object(json, NULL);
        json_name(json, "app", launch->app);
        json_name(json, "screen", launch->screen);
        json_text(json, "type", launch_type_name(launch->type));
        json_int64(json, "offset_ns", launch->offset_ns);
        json_int64(json, "duration_ns", launch->duration_ns);
        json_int64(json, "fully_drawn_ns", launch->fully_drawn_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "busiest_threads");
    for (const struct run_thread *thread = result->threads; thread < result->threads + result->thread_count; thread++) {
        json_open_object(json, NULL);
        json_name(json, "app", thread->app);
        json_name(json, "name", thread->name);
        json_int64(json, "cpu_ns", thread->cpu_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_name(json, "memory_measure", result->memory_measure);
}

/* [from_ns, to_ns, frames] for each bucket that has any. */
static void write_distribution(const struct histogram *histogram, struct json *json)
{
    json_open_array(json, "distribution");
    for (int bucket = 0; bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
        if (histogram_bucket_count(histogram, bucket) == 0)
            continue;
        json_open_array(json, NULL);
        json_int64(json, NULL, histogram_bucket_start_ns(bucket));
        json_int64(json, NULL, histogram_bucket_start_ns(bucket + 1));
        json_count(json, NULL, histogram_bucket_count(histogram, bucket));
        json_close_array(json);
    }
    json_close_array(json);
}

/* [slot, count, least, mean, most] for each slot that has a value; frame times add the jank tag and how many missed. */
static void write_series(const struct run_series *series, bool has_tags, struct json *json, const char *key)
{
    json_open_object(json, key);
    json_int64(json, "slot_ns", series->slot_ns);
    json_count(json, "length", series->count);
    json_open_array(json, "slots");
    for (size_t i = 0; i < series->count; i++) {
        const struct run_slot *slot = &series->slots[i];

        if (slot->count == 0)
            continue;
        json_open_array(json, NULL);
        json_count(json, NULL, i);
        json_count(json, NULL, slot->count);
        json_number(json, NULL, slot->least);
        json_number(json, NULL, run_slot_mean(slot));
        json_number(json, NULL, slot->most);
        if (has_tags) {
            json_text(json, NULL, slot->tag != TAG_UNSPECIFIED ? jank_tag_name(slot->tag) : NULL);
            json_count(json, NULL, slot->missed);
        }
        json_close_array(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_all_series(const struct run_result *result, struct json *json)
{
    json_open_object(json, "series");
    write_series(&result->fps, false, json, "fps");
    write_series(&result->frame_times, true, json, "frame_time_ms");
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        if (result->gauges[gauge].count > 0)
            write_series(&result->gauges[gauge], false, json, gauge_kinds[gauge].name);
    }
    json_close_object(json);
}

void run_result_write_object(const struct run_result *result, struct json *json)
{
    json_open_object(json, NULL);
    json_text(json, "format", RUN_FORMAT);
    json_int64(json, "format_version", RUN_FORMAT_VERSION);
    run_result_write_verdict(result, json);
    json_int64(json, "min_frames", result->min_frames > 0 ? result->min_frames : UNKNOWN);
    run_label_write_members(&result->label, json);
    json_name(json, "rack", result->rack);
    json_name(json, "device", result->device);
    json_name(json, "file", result->file);
    json_name(json, "app", result->app);
    json_name(json, "command", result->command);
    json_int64(json, "command_status", result->command_status);
    json_int64(json, "epoch", result->epoch);
    json_int64(json, "start_wall_ns", result->start_wall_ns);
    write_conditions(result, json);
    run_span_write_members(&result->whole, json);
    run_result_write_steps(result, json);
    write_repeats(&result->repeats, json);
    write_gaps(result, json);
    run_result_write_incidents(result, json);
    run_result_write_vitals(result, json);
    causes_write_json(result->causes, result->cause_count, json);
    signatures_write_json(result->signatures, result->signature_count, json);
    late_frames_write_json(result->worst, result->worst_count, result->whole.start_ns, json, "worst_frames");
    late_frames_write_json(result->late.list, result->late.count, result->whole.start_ns, json, "late_frames");
    losses_write_json(&result->losses, json, "losses");
    write_distribution(&result->distribution, json);
    write_all_series(result, json);
    json_close_object(json);
}

void run_result_write_json(const struct run_result *result, FILE *out)
{
    struct json json = {.out = out};

    run_result_write_object(result, &json);
    json_end_line(&json);
}
