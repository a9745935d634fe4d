#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "output/repeat_forms.h"
#include "output/result_forms.h"

const enum metric run_headlines[RUN_HEADLINE_COUNT] = {
    METRIC_FRAMES,         METRIC_MISSED_PERCENT, METRIC_TIME_LOST,      METRIC_FPS_AVERAGE,
    METRIC_FRAME_TIME_P50, METRIC_FRAME_TIME_P99, METRIC_FRAME_TIME_MAX, METRIC_JANK,
};

struct run_title run_result_title(const struct run_result *result)
{
    const char *place = result->file[0] ? result->file : result->device[0] ? result->device : "an unknown phone";
    const char *link = result->file[0] ? " in " : " on ";
    struct run_title title;

    text_format(title.text, sizeof title.text, "%s%s%s", result->app, result->app[0] ? link : "", place);
    return title;
}

const char *run_verdict_word(enum run_verdict verdict)
{
    static const char *const words[RUN_VERDICT_COUNT] = {"MEASURED", "PASS", "FAIL", "INCONCLUSIVE"};

    return words[verdict];
}

/* The name comes last, so that no width of its characters can upset the columns. */
static void write_span(const struct run_span *span, const char *name, FILE *out)
{
    fprintf(out, "%9s", units_duration(span->duration_ns).text);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++) {
        const enum metric metric = run_headlines[i];

        fprintf(out, "  %*s", (int)strlen(metric_kinds[metric].name),
                metric_format(metric, span->metrics[metric].value).text);
    }
    fprintf(out, "  %s\n", name);
}

void run_result_write_spans_text(const struct run_result *result, FILE *out)
{
    fprintf(out, "%9s", "time");
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fprintf(out, "  %s", metric_kinds[run_headlines[i]].name);
    fputs("\n", out);
    for (size_t i = 0; i < result->step_count; i++)
        write_span(&result->steps[i], result->steps[i].name, out);
    write_span(&result->whole, "(whole run)", out);
    for (size_t i = 0; i < result->screen_count; i++) {
        char name[RUN_NAME_MAX + 8];

        text_format(name, sizeof name, "screen %s", result->screens[i].name);
        write_span(&result->screens[i], name, out);
    }
}

void run_result_write_vitals_text(const struct run_result *result, FILE *out)
{
    static const struct {
        const char *name;
        enum metric first;
        enum metric last;
    } lines[] = {{"launch", METRIC_LAUNCH_TIME, METRIC_FULLY_DRAWN_TIME},
                 {"input", METRIC_INPUT_LATENCY_P50, METRIC_INPUT_LATENCY_MAX},
                 {"cpu", METRIC_CPU_PERCENT, METRIC_CPU_TIME},
                 {"memory", METRIC_MEMORY_MAX, METRIC_MEMORY_GROWTH},
                 {"temperature", METRIC_TEMPERATURE_MAX, METRIC_THERMAL_STATUS_MAX}};

    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        size_t shown = 0;

        for (enum metric metric = lines[i].first; metric <= lines[i].last; metric++) {
            if (isnan(result->whole.metrics[metric].value))
                continue;
            if (shown++ == 0)
                fprintf(out, "  %-12s  ", lines[i].name);
            fprintf(out, "%s%s %s", shown > 1 ? ", " : "", metric_kinds[metric].name,
                    metric_format(metric, result->whole.metrics[metric].value).text);
        }
        if (shown > 0 && lines[i].first == METRIC_CPU_PERCENT && result->thread_count > 0)
            fprintf(out, "; busiest thread %s", result->threads[0].name);
        if (shown > 0 && lines[i].first == METRIC_MEMORY_MAX && result->memory_measure[0])
            fprintf(out, " (%s)", result->memory_measure);
        fputs(shown > 0 ? "\n" : "", out);
    }
}

void run_result_write_incidents_text(const struct run_result *result, FILE *out)
{
    for (const struct run_incident *entry = result->incidents; entry < result->incidents + result->incident_count;
         entry++)
        fprintf(out, "  %-12s  %s\n", incident_is(entry->kind, IS_DEATH) ? "died" : "hung",
                run_incident_sentence(entry).text);
}

void run_result_write_verdict_text(const struct run_result *result, FILE *out)
{
    const struct fact *heat = fact_list_find(&result->conditions, FACT_HEAT);

    if (heat)
        fprintf(out, "  %-12s  the phone was hot enough to throttle: %s\n", "heat", heat->value);
    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++)
        fprintf(out, "  %-12s  %s: %s\n", run_verdict_name(budget->verdict), budget->text, budget->reason);
    for (size_t i = 0; i < result->doubt_count; i++)
        fprintf(out, "  %-12s  %s\n", "doubt", result->doubts[i].text);
    fprintf(out, "%s: %s\n", run_verdict_word(result->verdict), result->reason);
}

void run_result_write_text(const struct run_result *result, FILE *out)
{
    char sentence[CAUSE_SENTENCE_MAX];

    fprintf(out, "Run %s%s%s\n\n", result->label.id, result->label.id[0] ? ", " : "of ", run_result_title(result).text);
    if (is_known(result->whole.duration_ns)) {
        run_result_write_spans_text(result, out);
        fputs("\n", out);
    }
    repeats_write_text(result, out);
    if (result->whole.metrics[METRIC_TIME_LOST].value > 0)
        fprintf(out, "  %-12s  %s\n", "time lost",
                metric_format(METRIC_TIME_LOST, result->whole.metrics[METRIC_TIME_LOST].value).text);
    for (size_t i = 0; i < min_size(result->cause_count, 3); i++) {
        explanation_sentence(&result->causes[i].worst, sentence);
        fprintf(out, "  %-12s  %s, %s lost, %" PRIu64 " missed; at worst: %s\n", "cause",
                cause_name(result->causes[i].worst.cause), units_duration(result->causes[i].lost_ns).text,
                result->causes[i].frames, sentence);
    }
    if (run_result_deeper_advice(result))
        fprintf(out, "  %-12s  %s\n", "advice", run_result_deeper_advice(result));
    run_result_write_vitals_text(result, out);
    run_result_write_incidents_text(result, out);
    run_result_write_verdict_text(result, out);
}
