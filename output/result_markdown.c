#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "output/findings.h"
#include "output/repeat_forms.h"
#include "output/result_forms.h"

/* Text from outside stands in a code span, the one place where Markdown's dialects make no link, mention, emoji or tag
 * of it. The fence is longer than any run of backticks inside. A backslash before a bar would undo the bar's escape in
 * some of them, so there the bar becomes its broken look-alike. */
void markdown_put_code(const char *text, bool is_in_table, FILE *out)
{
    size_t fence = 1;

    for (const char *at = text; *at; at++) {
        if (strspn(at, "`") >= fence)
            fence = strspn(at, "`") + 1;
    }
    if (!text[0])
        return;
    for (size_t i = 0; i < fence; i++)
        putc('`', out);
    fputs(fence > 1 ? " " : "", out);
    for (const char *at = text; *at; at++) {
        if (*at == '|' && is_in_table)
            fputs(at > text && at[-1] == '\\' ? "\u00a6" : "\\|", out);
        else
            putc(*at, out);
    }
    fputs(fence > 1 ? " " : "", out);
    for (size_t i = 0; i < fence; i++)
        putc('`', out);
}

static void put_cell(const char *text, FILE *out)
{
    fputs("| ", out);
    markdown_put_code(text, true, out);
    putc(' ', out);
}

static void write_budgets(const struct run_result *result, FILE *out)
{
    if (result->budget_count > 0)
        fputs("\n| Budget | Verdict | Why |\n|---|---|---|\n", out);
    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        put_cell(budget->text, out);
        fprintf(out, "| %s ", run_verdict_word(budget->verdict));
        put_cell(budget->reason, out);
        markdown_put_code(budget->verdict == RUN_FAIL ? budget_finding(result, budget).text : "", true, out);
        fputs("|\n", out);
    }
}

static void write_span(const struct run_span *span, FILE *out)
{
    fprintf(out, "| %s ", units_duration(span->duration_ns).text);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fprintf(out, "| %s ", metric_format(run_headlines[i], span->metrics[run_headlines[i]].value).text);
    fputs("|\n", out);
}

static void write_spans(const char *kind, const struct run_span *spans, size_t count, FILE *out)
{
    const struct run_span *ranked[RUN_STEPS_MAX + RUN_SCREENS_MAX];

    fprintf(out, "\n| %s | Time ", kind);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fprintf(out, "| %s ", metric_kinds[run_headlines[i]].label);
    fputs("|\n|---|--:", out);
    for (size_t i = 0; i < RUN_HEADLINE_COUNT; i++)
        fputs("|--:", out);
    fputs("|\n", out);
    spans_rank(spans, count, ranked);
    for (size_t i = 0; i < count; i++) {
        put_cell(ranked[i]->name, out);
        write_span(ranked[i], out);
    }
}

static void write_figures(const struct run_result *result, FILE *out)
{
    bool has_heading = false;

    write_spans("Step", result->steps, result->step_count, out);
    fputs("| **Whole run** ", out);
    write_span(&result->whole, out);
    if (result->screen_count > 1)
        write_spans("Screen", result->screens, result->screen_count, out);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_why_untold(metric) || isnan(result->whole.metrics[metric].value))
            continue;
        fprintf(out, "%s| %s ", has_heading ? "" : "\n| Besides frames | |\n|---|--:|\n", metric_kinds[metric].label);
        markdown_put_code(metric == METRIC_MEMORY_MAX ? result->memory_measure : "", true, out);
        fprintf(out, "| %s |\n", metric_format(metric, result->whole.metrics[metric].value).text);
        has_heading = true;
    }
}

static void write_causes(const struct run_result *result, FILE *out)
{
    char sentence[CAUSE_SENTENCE_MAX];

    if (result->cause_count > 0)
        fputs("\n| Cause | Time lost | Missed frames | At worst | What helps |\n|---|--:|--:|---|---|\n", out);
    for (const struct cause_evidence *cause = result->causes; cause < result->causes + result->cause_count; cause++) {
        explanation_sentence(&cause->worst, sentence);
        put_cell(cause_name(cause->worst.cause), out);
        fprintf(out, "| %s | %" PRIu64 " ", units_duration(cause->lost_ns).text, cause->frames);
        put_cell(sentence, out);
        fprintf(out, "| %s |\n", cause_remedy(cause->worst.cause));
    }
    if (run_result_deeper_advice(result))
        fprintf(out, "\n%s\n", run_result_deeper_advice(result));
}

static void write_troubles(const struct run_result *result, FILE *out)
{
    if (result->doubt_count + result->incident_count > 0)
        putc('\n', out);
    for (size_t i = 0; i < result->doubt_count; i++) {
        fputs("- Doubt: ", out);
        markdown_put_code(result->doubts[i].text, false, out);
        putc('\n', out);
    }
    for (const struct run_incident *entry = result->incidents; entry < result->incidents + result->incident_count;
         entry++) {
        fputs(incident_is(entry->kind, IS_DEATH) ? "- Died: " : "- Hung: ", out);
        markdown_put_code(run_incident_sentence(entry).text, false, out);
        putc('\n', out);
    }
}

static void write_pair(const char *name, const char *value, FILE *out)
{
    if (!value[0])
        return;
    put_cell(name, out);
    put_cell(value, out);
    fputs("|\n", out);
}

static void write_setting(const struct run_result *result, FILE *out)
{
    fputs("\n| Measured with | |\n|---|---|\n", out);
    write_pair("run", result->label.id, out);
    write_pair("command", result->command, out);
    for (size_t i = 0; i < result->label.tag_count; i++)
        write_pair(result->label.tags[i].name, result->label.tags[i].value, out);
    for (size_t i = 0; i < result->conditions.count; i++)
        write_pair(result->conditions.list[i].name, result->conditions.list[i].value, out);
}

void run_result_write_markdown(const struct run_result *result, FILE *out)
{
    fprintf(out, "### %s: ", run_verdict_word(result->verdict));
    markdown_put_code(run_result_title(result).text, false, out);
    fputs("\n\nWhy: ", out);
    markdown_put_code(result->reason, false, out);
    putc('\n', out);
    write_budgets(result, out);
    write_troubles(result, out);
    write_figures(result, out);
    repeats_write_markdown(result, out);
    write_causes(result, out);
    write_setting(result, out);
}
