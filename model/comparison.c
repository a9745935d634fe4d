#include "model/comparison.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"

/* Equal builds are called different with at most `whole_risk`, over all deciding figures together (Bonferroni). An even
 * split would leave five runs a side blind, so the leading figure gets most of it. */
static const double whole_risk = 0.05;
static const double leading_risk = 0.045;

/* Whose frames were counted is a condition too. */
#define CONDITION_APP "app"

static void describe(const struct run_result *result, const struct fact_list *shared, const char *name,
                     char value[CONDITION_VALUE_MAX])
{
    if (strcmp(name, CONDITION_APP) == 0)
        text_copy(value, CONDITION_VALUE_MAX, result->app[0] ? result->app : "every app");
    else
        text_copy(value, CONDITION_VALUE_MAX, condition_value(shared, name));
}

static void learn_name(struct conditions *conditions, const char *name)
{
    for (size_t i = 0; i < conditions->count; i++) {
        if (strcmp(conditions->list[i].name, name) == 0)
            return;
    }
    if (condition_is_ignored(conditions->ignored, name))
        return;
    if (conditions->count == CONDITIONS_MAX) {
        conditions->overflowed = true;
        return;
    }
    struct condition *condition = &conditions->list[conditions->count++];
    text_copy(condition->name, sizeof condition->name, name);
    text_copy(condition->first, sizeof condition->first, condition_value(NULL, name));
}

static void add_conditions(struct conditions *conditions, const char *run, const struct run_result *result)
{
    struct fact_list shared = {0};

    run_conditions_to_share(result, conditions->ignored, NULL, &shared);
    learn_name(conditions, CONDITION_APP);
    for (size_t i = 0; i < shared.count; i++)
        learn_name(conditions, shared.list[i].name);
    for (struct condition *condition = conditions->list; condition < conditions->list + conditions->count;
         condition++) {
        if (!conditions->first_run) {
            describe(result, &shared, condition->name, condition->first);
        } else if (!condition->other_run) {
            describe(result, &shared, condition->name, condition->other);
            condition->other_run = strcmp(condition->first, condition->other) != 0 ? run : NULL;
        }
    }
    if (!conditions->first_run)
        conditions->first_run = run;
}

const char *side_name(enum side side)
{
    return side == BASELINE ? "baseline" : "candidate";
}

const char *finding_name(enum finding finding)
{
    static const char *const names[] = {"inconclusive", "no_change", "improvement", "regression", "change"};

    return names[finding];
}

double change_of_mean(const struct change *change)
{
    return sample_mean(&change->sides[CANDIDATE]) - sample_mean(&change->sides[BASELINE]);
}

void comparison_leave_out(struct comparison *comparison, const char *name, const char *why)
{
    text_format(comparison->left_out[comparison->left_out_count++].text, NOTE_MAX, "%s: %s", name, why);
}

/* A launch draws few frames, and is no less timed for that. */
static bool needs_frames(const struct comparison *comparison)
{
    bool has_chosen = false;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (comparison->figures[metric].decides && !metric_why_untold(metric))
            return true;
        has_chosen |= comparison->figures[metric].decides;
    }
    return !has_chosen;
}

static void add_causes(struct comparison *comparison, enum side side, const struct run_result *result)
{
    const struct frame_counts *frames = &result->whole.frames;

    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT && frames->judged > 0; cause++) {
        comparison->causes[cause].lost_ns[side] += (double)frames->lost_ns[cause] / (double)frames->judged;
        sample_add(&comparison->causes[cause].change.sides[side],
                   100 * (double)frames->causes[cause] / (double)frames->judged);
    }
    for (size_t i = 0; i < result->cause_count && side == CANDIDATE; i++) {
        const struct explanation *seen = &result->causes[i].worst;
        struct explanation *worst = &comparison->causes[seen->cause].worst;

        if (worst->cause == CAUSE_NONE || seen->evidence_ns > worst->evidence_ns)
            *worst = *seen;
    }
}

static void add_build_name(struct build *build, const char *key, const char *value)
{
    char name[sizeof build->names[0]];

    text_format(name, sizeof name, "%s=%s", key, value);
    for (size_t i = 0; i < build->count; i++) {
        if (strcmp(build->names[i], name) == 0)
            return;
    }
    if (build->count < BUILD_NAMES_MAX)
        text_copy(build->names[build->count++], sizeof name, name);
    else
        build->has_more = true;
}

static void add_build(struct build *build, const struct run_result *result)
{
    const struct fact *version = fact_list_find(&result->conditions, FACT_APP_VERSION);

    if (version)
        add_build_name(build, FACT_APP_VERSION, version->value);
    for (size_t i = 0; i < result->label.tag_count; i++)
        add_build_name(build, result->label.tags[i].name, result->label.tags[i].value);
}

/* A copy would pass for a second run that agrees. */
static bool leave_out_if_copy(struct comparison *comparison, enum side side, const char *name,
                              const struct run_result *result)
{
    const uint64_t digest = run_result_digest(result);
    char why[NOTE_MAX];

    for (const struct added_run *run = comparison->added; run < comparison->added + comparison->added_count; run++) {
        if (run->digest != digest)
            continue;
        text_format(why, sizeof why, "it is the same run as %s, and counts once", run->name);
        comparison_leave_out(comparison, name, why);
        if (run->side != side && !comparison->on_both_sides.text[0])
            text_format(comparison->on_both_sides.text, NOTE_MAX, "one run is on both sides: %s and %s", run->name,
                        name);
        return true;
    }
    comparison->added[comparison->added_count++] = (struct added_run){digest, side, name};
    return false;
}

static bool leave_out_if_unsound(struct comparison *comparison, enum side side, const char *name,
                                 const struct run_result *result)
{
    const struct run_incident *fatal = run_result_fatal_incident(result);
    const struct note why = run_result_why_unsound(result, needs_frames(comparison) ? comparison->min_frames : 0);

    if (!why.text[0])
        return false;
    comparison_leave_out(comparison, name, why.text);
    if (fatal && comparison->fatal_runs[side]++ == 0 && side == CANDIDATE)
        comparison->first_fatal = comparison->left_out[comparison->left_out_count - 1];
    return true;
}

void comparison_add(struct comparison *comparison, enum side side, const char *name, const struct run_result *result)
{
    add_build(&comparison->builds[side], result);
    if (leave_out_if_copy(comparison, side, name, result) || leave_out_if_unsound(comparison, side, name, result))
        return;
    comparison->runs[side]++;
    add_conditions(&comparison->conditions, name, result);
    add_causes(comparison, side, result);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct figure *figure = &result->whole.metrics[metric];
        struct change *change = &comparison->figures[metric];

        sample_add(&change->sides[side], figure->value);
        change->resolution = fmax(change->resolution, figure_resolution(metric, *figure));
    }
}

PRINTF_LIKE(2) static void add_reason(struct comparison *comparison, const char *format, ...)
{
    char raw[2 * NOTE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(comparison->reasons[comparison->reason_count++].text, NOTE_MAX, raw);
}

static void check_runs(struct comparison *comparison)
{
    const struct conditions *conditions = &comparison->conditions;

    if (comparison->on_both_sides.text[0])
        add_reason(comparison, "%s", comparison->on_both_sides.text);
    for (const struct condition *each = conditions->list; each < conditions->list + conditions->count; each++) {
        if (each->other_run)
            add_reason(comparison, "%s differs: %s in %s, but %s in %s", each->name, each->first, conditions->first_run,
                       each->other, each->other_run);
    }
    if (conditions->overflowed)
        add_reason(comparison, "the runs record over %d different conditions", CONDITIONS_MAX);
    if (min_size(comparison->runs[BASELINE], comparison->runs[CANDIDATE]) < SIDE_RUNS_MIN)
        add_reason(comparison, "too few runs: %zu of the baseline and %zu of the candidate count, and each needs %d",
                   comparison->runs[BASELINE], comparison->runs[CANDIDATE], SIDE_RUNS_MIN);
}

static size_t fewest_values(const struct change *change)
{
    return min_size(change->sides[BASELINE].count, change->sides[CANDIDATE].count);
}

static enum metric leading_metric(const struct change *figures)
{
    for (size_t i = 0; i < LEADING_METRIC_COUNT; i++) {
        if (figures[leading_metrics[i]].sides[BASELINE].count + figures[leading_metrics[i]].sides[CANDIDATE].count > 0)
            return leading_metrics[i];
    }
    return leading_metrics[0];
}

/* Returns the leading metric, or METRIC_COUNT where the user chose the figures, which then all lead. */
static enum metric share_risk(struct change *figures)
{
    size_t chosen = 0;
    size_t guards = 0;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        chosen += figures[metric].decides;
    const enum metric lead = chosen > 0 ? METRIC_COUNT : leading_metric(figures);

    for (size_t i = 0; i < GUARDING_METRIC_COUNT && chosen == 0; i++) {
        figures[guarding_metrics[i]].decides =
            guarding_metrics[i] != lead && fewest_values(&figures[guarding_metrics[i]]) >= SIDE_RUNS_MIN;
        guards += figures[guarding_metrics[i]].decides;
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct change *change = &figures[metric];

        change->decides |= metric == lead;
        if (metric == lead)
            change->risk = guards > 0 ? leading_risk : whole_risk;
        else if (change->decides)
            change->risk = chosen > 0 ? whole_risk / (double)chosen : (whole_risk - leading_risk) / (double)guards;
        else
            change->risk = whole_risk;
    }
    return lead;
}

/* Runs that agree exactly show that the spread is under the resolution, not that there is none. */
static void measure(struct change *change, enum metric_unit unit, enum metric_sense sense)
{
    const double rise = change_of_mean(change);

    change->resolution = fmax(change->resolution, unit_resolution(unit));
    change->interval = (struct interval){NAN, NAN};
    if (fewest_values(change) >= SIDE_RUNS_MIN)
        change->interval =
            welch_interval(&change->sides[BASELINE], &change->sides[CANDIDATE], change->risk, change->resolution / 2);
    if (!isfinite(change->interval.high - change->interval.low))
        change->finding = FINDING_INCONCLUSIVE;
    else if (fabs(rise) <= change->resolution * 1.001 || (change->interval.low <= 0 && change->interval.high >= 0))
        change->finding = FINDING_NO_CHANGE;
    else if (sense == NEITHER_IS_BETTER)
        change->finding = FINDING_CHANGE;
    else
        change->finding = (rise > 0) == (sense == LOWER_IS_BETTER) ? FINDING_REGRESSION : FINDING_IMPROVEMENT;
}

/* Finding no change says little if a doubling, or the loss of a quarter of a rate, would not have been found either. */
static bool is_too_vague(const struct change *change, enum metric_sense sense)
{
    const double baseline = fabs(sample_mean(&change->sides[BASELINE]));
    const double margin = (change->interval.high - change->interval.low) / 2;
    const double at_worst = sense == HIGHER_IS_BETTER ? -change->interval.low : change->interval.high;

    return change->finding == FINDING_NO_CHANGE &&
           fmin(margin, at_worst) > fmax(sense == HIGHER_IS_BETTER ? baseline / 4 : baseline, 10 * change->resolution);
}

static size_t give_reasons(struct comparison *comparison, enum finding finding)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct change *change = &comparison->figures[metric];
        const char *name = metric_kinds[metric].name;

        if (!change->decides || change->finding != finding)
            continue;
        if (finding != FINDING_INCONCLUSIVE)
            add_reason(comparison, "%s %s from %s to %s", name, change_of_mean(change) > 0 ? "rose" : "fell",
                       metric_format(metric, change->sides[BASELINE].mean).text,
                       metric_format(metric, change->sides[CANDIDATE].mean).text);
        else if (fewest_values(change) < SIDE_RUNS_MIN)
            add_reason(comparison,
                       "%s is known for %zu runs of the baseline and %zu of the candidate, and each needs %d", name,
                       change->sides[BASELINE].count, change->sides[CANDIDATE].count, SIDE_RUNS_MIN);
        else
            add_reason(comparison, "too few runs: %s varies too much between them to tell", name);
    }
    return comparison->reason_count;
}

static double growth_of_time_lost(const struct cause_change *cause)
{
    return cause->lost_ns[CANDIDATE] / fmax(1, (double)cause->change.sides[CANDIDATE].count) -
           cause->lost_ns[BASELINE] / fmax(1, (double)cause->change.sides[BASELINE].count);
}

/* Results of 0.1.0 tell no time, and go by frames. */
static int by_growth(const void *one, const void *other)
{
    const struct cause_change *a = one;
    const struct cause_change *b = other;
    const bool is_timed = growth_of_time_lost(a) != growth_of_time_lost(b);
    const double first = is_timed ? growth_of_time_lost(a) : change_of_mean(&a->change);
    const double second = is_timed ? growth_of_time_lost(b) : change_of_mean(&b->change);

    return (first < second) - (first > second);
}

/* Beside a regression every cause that rose is a lead. Otherwise only those are listed that chance does not explain. */
static void find_grown_causes(struct comparison *comparison)
{
    size_t seen = 0;

    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++)
        seen += comparison->causes[cause].change.sides[CANDIDATE].mean > 0;
    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT && seen > 0; cause++) {
        struct cause_change each = comparison->causes[cause];

        each.cause = cause;
        each.change.risk = whole_risk / (double)seen;
        measure(&each.change, UNIT_PERCENT, LOWER_IS_BETTER);
        if (each.change.finding == FINDING_REGRESSION ||
            (comparison->finding == FINDING_REGRESSION && change_of_mean(&each.change) > each.change.resolution / 2))
            comparison->causes[comparison->grown_count++] = each;
    }
    qsort(comparison->causes, comparison->grown_count, sizeof comparison->causes[0], by_growth);
}

static void judge_figures(struct comparison *comparison)
{
    static const enum finding by_precedence[] = {FINDING_REGRESSION, FINDING_INCONCLUSIVE, FINDING_IMPROVEMENT};
    const enum metric lead = share_risk(comparison->figures);

    check_runs(comparison);
    const bool is_comparable = comparison->reason_count == 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct change *change = &comparison->figures[metric];
        const bool leads = metric == lead || (lead == METRIC_COUNT && change->decides);

        measure(change, metric_kinds[metric].unit, metric_kinds[metric].sense);
        if (!is_comparable || (leads && is_too_vague(change, metric_kinds[metric].sense)))
            change->finding = FINDING_INCONCLUSIVE;
    }
    comparison->finding = is_comparable ? FINDING_NO_CHANGE : FINDING_INCONCLUSIVE;
    if (!is_comparable)
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(by_precedence) && comparison->reason_count == 0; i++) {
        if (give_reasons(comparison, by_precedence[i]) > 0)
            comparison->finding = by_precedence[i];
    }
    if (comparison->reason_count == 0)
        add_reason(comparison, "no deciding figure moved by more than the runs vary");
    find_grown_causes(comparison);
}

/* The runs that a crash spared may look fine. Where the baseline crashes too, a few runs cannot tell which does more.
 */
static void judge_crashes(struct comparison *comparison)
{
    const size_t *runs = comparison->fatal_runs;

    if (runs[CANDIDATE] == 0)
        return;
    const bool is_new = runs[BASELINE] == 0 && comparison->runs[BASELINE] > 0;
    const enum finding finding =
        is_new || comparison->finding == FINDING_REGRESSION ? FINDING_REGRESSION : FINDING_INCONCLUSIVE;

    if (finding != comparison->finding)
        comparison->reason_count = 0;
    comparison->finding = finding;
    add_reason(comparison, "the app crashed or hung in %zu runs of the candidate and %zu of the baseline, first in %s",
               runs[CANDIDATE], runs[BASELINE], comparison->first_fatal.text);
}

void comparison_judge(struct comparison *comparison)
{
    judge_figures(comparison);
    judge_crashes(comparison);
}
