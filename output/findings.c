#include "output/findings.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "model/budget.h"

/* Results of 0.1.0 tell no time lost, and a source without verdicts has only its stutter. */
static double harm_of(const struct run_span *span)
{
    static const enum metric measures[] = {METRIC_TIME_LOST, METRIC_MISSED, METRIC_JANK};

    for (size_t i = 0; i < ARRAY_LENGTH(measures); i++) {
        if (!isnan(span->metrics[measures[i]].value))
            return span->metrics[measures[i]].value;
    }
    return 0;
}

void spans_rank(const struct run_span *spans, size_t count, const struct run_span **ranked)
{
    for (size_t i = 0; i < count; i++) {
        size_t place = i;

        for (; place > 0 && harm_of(ranked[place - 1]) < harm_of(&spans[i]); place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = &spans[i];
    }
}

const struct run_span *worst_span(const struct run_span *spans, size_t count)
{
    const struct run_span *worst = NULL;

    for (size_t i = 0; i < count; i++)
        worst = harm_of(&spans[i]) > (worst ? harm_of(worst) : 0) ? &spans[i] : worst;
    return worst;
}

enum run_verdict span_verdict(const struct run_result *result, enum budget_scope scope, const struct run_span *span)
{
    enum run_verdict verdict = RUN_UNJUDGED;

    for (const struct budget *budget = result->budgets; budget < result->budgets + result->budget_count; budget++) {
        if (budget_covers(budget, scope, span->name))
            verdict = run_verdict_worse(verdict, budget_in_span(budget, result, span).verdict);
    }
    return verdict;
}

const struct run_span *step_at_offset(const struct run_result *result, int64_t offset_ns)
{
    size_t count = is_known(offset_ns) ? result->step_count : 0;

    while (count > 1 && result->steps[count - 1].offset_ns > offset_ns)
        count--;
    return count > 0 ? &result->steps[count - 1] : NULL;
}

PRINTF_LIKE(2) static void add(struct finding_text *finding, const char *format, ...)
{
    char raw[2 * sizeof *finding];
    const size_t used = strlen(finding->text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(finding->text + used, sizeof finding->text - used, raw);
}

struct finding_text span_loss_text(const struct run_span *span)
{
    const struct frame_counts *frames = &span->frames;
    const int64_t lost_ns = frame_counts_lost_ns(frames);
    const enum cause cause = frame_counts_top_cause(frames);
    struct finding_text finding = {""};

    if (frames->missed == 0) {
        if (frames->judged == 0 && span->metrics[METRIC_JANK].value > 0)
            add(&finding, "%.0f janks", span->metrics[METRIC_JANK].value);
        return finding;
    }
    if (is_known(lost_ns))
        add(&finding, "%s lost in ", units_duration(lost_ns).text);
    add(&finding, "%" PRIu64 " of %" PRIu64 " frames%s", frames->missed, frames->judged,
        is_known(lost_ns) ? "" : " missed");
    if (cause == CAUSE_UNKNOWN)
        add(&finding, ", cause unknown");
    else if (cause != CAUSE_NONE)
        add(&finding, ", chiefly to %s", cause_name(cause));
    return finding;
}

/* Where two apps have a screen of one name, the later one's has its app in front. */
static bool is_on_screen(const struct run_result *result, const struct run_span *screen, const struct late_frame *frame)
{
    const struct screen_name name = screen_of_layer(frame->layer);
    char long_name[RUN_NAME_MAX];

    text_format(long_name, sizeof long_name, "%s/%s", app_label_of(frame->pid, frame->app).text, name.text);
    for (size_t i = 0; i < result->screen_count; i++) {
        if (strcmp(result->screens[i].name, long_name) == 0)
            return &result->screens[i] == screen;
    }
    return strcmp(screen->name, name.text) == 0;
}

static bool is_in_span(const struct run_result *result, enum budget_scope scope, const struct run_span *span,
                       const struct late_frame *frame)
{
    if (scope == BUDGET_OF_SCREENS)
        return is_on_screen(result, span, frame);
    return scope == BUDGET_OF_RUN || step_at_offset(result, run_result_offset_ns(result, frame->time_ns)) == span;
}

static int64_t lateness_of(const struct late_frame *frame)
{
    return is_known(frame->overrun_ns) ? frame->overrun_ns : frame->duration_ns;
}

static const struct late_frame *worst_frame(const struct run_result *result, enum budget_scope scope,
                                            const struct run_span *span)
{
    const struct late_frame *worst = NULL;

    for (size_t i = 0; i < result->worst_count; i++) {
        if (is_in_span(result, scope, span, &result->worst[i]))
            return &result->worst[i];
    }
    for (const struct late_frame *frame = result->late.list; frame < result->late.list + result->late.count; frame++) {
        if ((!worst || lateness_of(frame) > lateness_of(worst)) && is_in_span(result, scope, span, frame))
            worst = frame;
    }
    return worst;
}

struct finding_text span_finding(const struct run_result *result, enum budget_scope scope, const struct run_span *span)
{
    const struct late_frame *frame = worst_frame(result, scope, span);
    struct finding_text finding = span_loss_text(span);

    if (!frame)
        return finding;
    add(&finding, "%sworst frame", finding.text[0] ? "; " : "");
    if (is_known(frame->token))
        add(&finding, " %" PRId64, frame->token);
    add(&finding, " at %s took %s", units_duration(run_result_offset_ns(result, frame->time_ns)).text,
        units_duration(frame->duration_ns).text);
    if (frame->cause.cause != CAUSE_NONE)
        add(&finding, ": %s", late_frame_sentence(frame).text);
    return finding;
}

/* A share of a few frames says little, so figures of missed frames go by the time that was lost. */
static const struct run_span *step_to_blame(const struct run_result *result, const struct budget *budget)
{
    const double sign = budget->relation <= BUDGET_AT_MOST ? 1 : -1;
    const struct run_span *worst = worst_span(result->steps, result->step_count);

    if (worst && !metric_why_untold(budget->metric))
        return worst;
    worst = NULL;
    for (const struct run_span *step = result->steps; step < result->steps + result->step_count; step++) {
        const double value = sign * step->metrics[budget->metric].value;

        if (worst ? value > sign * worst->metrics[budget->metric].value : !isnan(value))
            worst = step;
    }
    return worst;
}

static const struct run_span *span_named(const struct run_result *result, const struct budget *budget)
{
    const bool of_steps = budget->scope == BUDGET_OF_STEPS;
    const struct run_span *spans = of_steps ? result->steps : result->screens;
    const struct run_span *found = NULL;

    /* Several steps may have the name. */
    for (size_t i = 0; i < (of_steps ? result->step_count : result->screen_count); i++) {
        if (strcmp(spans[i].name, budget->span) == 0 &&
            (!found || spans[i].metrics[budget->metric].value == budget->value))
            found = &spans[i];
    }
    return found;
}

static void add_launch(struct finding_text *finding, const struct run_result *result, const struct run_span *step,
                       bool until_fully_drawn)
{
    const struct run_launch *slowest = NULL;
    int64_t longest_ns = UNKNOWN;

    for (const struct run_launch *launch = result->launches; launch < result->launches + result->launch_count;
         launch++) {
        const int64_t length_ns = until_fully_drawn ? launch->fully_drawn_ns : launch->duration_ns;

        if (length_ns > longest_ns && (!step || step_at_offset(result, launch->offset_ns) == step)) {
            slowest = launch;
            longest_ns = length_ns;
        }
    }
    if (slowest)
        add(finding, "the %s launch of %s at %s took %s", slowest->type ? launch_type_name(slowest->type) : "slowest",
            slowest->screen[0] ? slowest->screen : slowest->app, units_duration(slowest->offset_ns).text,
            units_duration(longest_ns).text);
}

struct finding_text budget_finding(const struct run_result *result, const struct budget *budget)
{
    const enum metric metric = budget->metric;
    const struct run_span *span =
        budget->scope == BUDGET_OF_RUN ? step_to_blame(result, budget) : span_named(result, budget);
    const enum budget_scope scope = !span                                ? BUDGET_OF_RUN
                                    : budget->scope == BUDGET_OF_SCREENS ? BUDGET_OF_SCREENS
                                                                         : BUDGET_OF_STEPS;
    struct finding_text finding = {""};
    struct finding_text detail = {""};

    if (metric == METRIC_LAUNCH_TIME || metric == METRIC_FULLY_DRAWN_TIME)
        add_launch(&detail, result, scope == BUDGET_OF_STEPS ? span : NULL, metric == METRIC_FULLY_DRAWN_TIME);
    else if ((metric == METRIC_CPU_PERCENT || metric == METRIC_CPU_TIME) && result->thread_count > 0)
        add(&detail, "the run's busiest thread is %s, with %s", result->threads[0].name,
            units_duration(result->threads[0].cpu_ns).text);
    else if (!(metric_kinds[metric].flags & NEEDS_NO_FRAMES))
        detail = span_finding(result, scope, span ? span : &result->whole);
    if (span && budget->scope == BUDGET_OF_RUN)
        add(&finding, "worst in step \"%s\"%s", span->name, detail.text[0] ? ": " : "");
    add(&finding, "%s", detail.text);
    return finding;
}
