#include "output/phone_results.h"

#include <math.h>

#include "base/text.h"
#include "model/budget.h"
#include "output/page/plain_page.h"
#include "output/result_forms.h"

#define PHONES_FOR_EACH(result, all)                                                                                   \
    for (const struct run_result *(result) = (all)->results; (result) < (all)->results + (all)->count; (result)++)

struct outcome {
    enum run_verdict verdict;
    char reason[RUN_TEXT_MAX + DEVICE_ID_MAX + 32];
};

/* That of the first phone with the worst verdict. */
static struct outcome outcome_of(const struct phone_results *all)
{
    const struct run_result *worst = all->results;
    struct outcome outcome;
    size_t count = 0;

    PHONES_FOR_EACH (result, all) {
        if (run_verdict_worse(worst->verdict, result->verdict) != worst->verdict)
            worst = result;
    }
    PHONES_FOR_EACH (result, all)
        count += result->verdict == worst->verdict;
    outcome.verdict = worst->verdict;
    if (worst->verdict == RUN_PASS || worst->verdict == RUN_UNJUDGED)
        text_format(outcome.reason, sizeof outcome.reason, "%s, on %zu of %zu phones", worst->reason, count,
                    all->count);
    else
        text_format(outcome.reason, sizeof outcome.reason, "on %zu of %zu phones; on %s, %s", count, all->count,
                    worst->device, worst->reason);
    return outcome;
}

static const char *condition_of(const struct run_result *result, const char *name)
{
    const struct fact *fact = fact_list_find(&result->conditions, name);

    return fact ? fact->value : "";
}

void phone_results_write_json(const struct phone_results *all, FILE *out)
{
    const struct outcome outcome = outcome_of(all);
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    json_text(&json, "format", PHONES_FORMAT);
    json_int64(&json, "format_version", 1);
    json_text(&json, "verdict", run_verdict_name(outcome.verdict));
    json_text(&json, "reason", outcome.reason);
    json_open_array(&json, "results");
    PHONES_FOR_EACH (result, all)
        run_result_write_object(result, &json);
    json_close_array(&json);
    json_close_object(&json);
    json_end_line(&json);
}

void phone_results_write_junit(const struct phone_results *all, FILE *out)
{
    run_results_write_junit(all->results, all->count, out);
}

void phone_results_write_markdown(const struct phone_results *all, FILE *out)
{
    const struct outcome outcome = outcome_of(all);

    fprintf(out, "### %s: %zu phones\n\nWhy: ", run_verdict_word(outcome.verdict), all->count);
    markdown_put_code(outcome.reason, false, out);
    fputs("\n\n| Phone | Model | Verdict ", out);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fprintf(out, "| %s ", metric_kinds[run_headlines[i]].label);
    fputs("|\n|---|---|---", out);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fputs("|--:", out);
    PHONES_FOR_EACH (result, all) {
        fputs("|\n| ", out);
        markdown_put_code(result->device, true, out);
        fputs(" | ", out);
        markdown_put_code(condition_of(result, FACT_MODEL), true, out);
        fprintf(out, " | %s ", run_verdict_word(result->verdict));
        for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
            fprintf(out, "| %s ", metric_format(run_headlines[i], result->whole.metrics[run_headlines[i]].value).text);
    }
    fputs("|\n", out);
    PHONES_FOR_EACH (result, all) {
        putc('\n', out);
        run_result_write_markdown(result, out);
    }
}

void phone_results_write_text(const struct phone_results *all, FILE *out)
{
    const struct outcome outcome = outcome_of(all);

    PHONES_FOR_EACH (result, all) {
        run_result_write_text(result, out);
        putc('\n', out);
    }
    PHONES_FOR_EACH (result, all)
        fprintf(out, "  %-12s  %s  %s\n", run_verdict_word(result->verdict), result->device,
                condition_of(result, FACT_MODEL));
    fprintf(out, "%s: %s\n", run_verdict_word(outcome.verdict), outcome.reason);
}

static const char *tone_of(enum run_verdict verdict)
{
    return run_verdict_name(verdict) ? run_verdict_name(verdict) : "plain";
}

static void open_table(const struct phone_results *all, const char *id, const char *title, FILE *out)
{
    html(out,
         "<section id=\"%s\" style=\"overflow-x:auto\"><h2>%s</h2>\n<table "
         "style=\"table-layout:fixed;min-width:%sem\"><tr><th>",
         id, title, label_of("%zu", 11 * (all->count + 1)).text);
    PHONES_FOR_EACH (result, all) {
        if (all->has_folders)
            html(out, "<th style=\"white-space:normal\"><a href=\"%s/report.html\">%s</a>",
                 all->folders[result - all->results], result->device);
        else
            html(out, "<th style=\"white-space:normal\">%s", result->device);
        html(out, "<small>%s %s</small>", condition_of(result, FACT_MODEL), condition_of(result, FACT_OS_VERSION));
    }
}

static void write_verdicts(const struct phone_results *all, FILE *out)
{
    char sentence[CAUSE_SENTENCE_MAX];

    open_table(all, "verdicts", "Verdicts", out);
    html(out, "\n<tr><td>Verdict");
    PHONES_FOR_EACH (result, all)
        html(out, "<td><b class=\"%s\">%s</b><small>%s</small>", tone_of(result->verdict),
             run_verdict_word(result->verdict), result->reason);
    for (size_t i = 0; i < all->results->budget_count; i++) {
        html(out, "\n<tr><td><code>%s</code>", all->results->budgets[i].text);
        PHONES_FOR_EACH (result, all)
            html(out, "<td><b class=\"%s\">%s</b><small>%s</small>", tone_of(result->budgets[i].verdict),
                 tone_of(result->budgets[i].verdict), result->budgets[i].reason);
    }
    html(out, "\n<tr><td>Top cause");
    PHONES_FOR_EACH (result, all) {
        if (result->cause_count > 0)
            explanation_sentence(&result->causes[0].worst, sentence);
        html(out, "<td>%s<small>%s</small>", result->cause_count > 0 ? cause_name(result->causes[0].worst.cause) : "-",
             result->cause_count > 0 ? sentence : "");
    }
    html(out, "\n</table></section>\n");
}

/* `spans` has one for each phone, or NULL. The bars of a row share a scale. */
static void write_row(const struct phone_results *all, const struct run_span *const *spans, enum metric metric,
                      const char *title, FILE *out)
{
    double most = NAN;

    for (size_t i = 0; i < all->count; i++)
        most = fmax(most, spans[i] ? spans[i]->metrics[metric].value : NAN);
    if (isnan(most))
        return;
    html(out, "\n<tr><td>%s%s%s", title, title[0] ? ": " : "", metric_kinds[metric].label);
    for (size_t i = 0; i < all->count; i++) {
        const struct figure figure = spans[i] ? spans[i]->metrics[metric] : figure_exactly(NAN);

        html(out, "<td class=\"series0\">%s", metric_format(metric, figure.value).text);
        if (all->results[i].repeats.count > 0 && !isnan(figure.value))
            html(out, "<small>%s to %s</small>", metric_format(metric, figure.low).text,
                 metric_format(metric, figure.high).text);
        if (figure.value > 0)
            html(out, "<div class=\"meter\"><div style=\"width:%s%%\"></div></div>",
                 label_of("%.0f", 100 * figure.value / most).text);
    }
}

/* Steps go by their places, in the phone that has the most. */
static void write_steps(const struct phone_results *all, FILE *out)
{
    static const enum metric shown[] = {METRIC_MISSED_PERCENT, METRIC_FRAME_TIME_P99};
    const struct run_result *fullest = all->results;
    const struct run_span *spans[RUN_PHONES_MAX] = {NULL};

    PHONES_FOR_EACH (result, all)
        fullest = result->step_count > fullest->step_count ? result : fullest;
    if (fullest->step_count == 0)
        return;
    open_table(all, "steps", "Steps", out);
    for (size_t step = 0; step < fullest->step_count; step++) {
        const char *name = fullest->steps[step].name;

        PHONES_FOR_EACH (result, all)
            spans[result - all->results] =
                step < result->step_count && strcmp(result->steps[step].name, name) == 0 ? &result->steps[step] : NULL;
        for (size_t i = 0; i < ARRAY_LENGTH(shown); i++)
            write_row(all, spans, shown[i], name, out);
    }
    html(out, "\n</table></section>\n");
}

void phone_results_write_page(const struct phone_results *all, FILE *out)
{
    const struct outcome outcome = outcome_of(all);
    const struct run_span *spans[RUN_PHONES_MAX] = {NULL};

    plain_page_open(label_of("%zu phone%s side by side", all->count, all->count == 1 ? "" : "s").text, out);
    html(out,
         "<header class=\"%s\" style=\"margin-top:10px\"><p class=\"lead\"><b class=\"%s\">%s</b> "
         "%s</p><p><code>%s</code></p></header>\n",
         tone_of(outcome.verdict), tone_of(outcome.verdict), run_verdict_word(outcome.verdict), outcome.reason,
         all->results->command);
    write_verdicts(all, out);
    write_steps(all, out);
    PHONES_FOR_EACH (result, all)
        spans[result - all->results] = &result->whole;
    open_table(all, "figures", "The whole run", out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        write_row(all, spans, metric, "", out);
    html(out, "\n</table></section>\n");
    plain_page_close(out);
}
