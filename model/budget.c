#include "model/budget.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/spelling.h"
#include "base/text.h"

/* The metric that shares most of the typed word's parts, for a word too far off to be a slip of the hand. */
static const char *metric_by_parts(const char *typed)
{
    const char *best = metric_kinds[METRIC_MISSED_PERCENT].name;
    size_t best_score = 0;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct bytes name = bytes_of_text(metric_kinds[metric].name);
        size_t score = 0;

        for (struct bytes part; bytes_take_part(&name, '_', &part);) {
            char word[RUN_NAME_MAX];

            text_clean(word, sizeof word, part);
            score += part.size > 2 && strcasestr(typed, word) ? part.size : 0;
        }
        if (score > best_score) {
            best_score = score;
            best = metric_kinds[metric].name;
        }
    }
    return best;
}

static const char *nearest_metric(const char *typed)
{
    struct spelling spelling = {.typed = typed};

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        spelling_offer(&spelling, metric_kinds[metric].name);
    return spelling.best ? spelling.best : metric_by_parts(typed);
}

static int parse_limit(const char *text, struct budget *budget, struct error *err)
{
    static const struct {
        enum metric_unit unit;
        const char *suffix;
        double times;
        double over;
    } suffixes[] = {
        {UNIT_COUNT, "", 1, 1},        {UNIT_PERCENT, "", 1, 1},  {UNIT_PERCENT, "%", 1, 1},
        {UNIT_FPS, "", 1, 1},          {UNIT_FPS, "fps", 1, 1},   {UNIT_MS_PER_S, "", 1, 1},
        {UNIT_MS_PER_S, "ms/s", 1, 1}, {UNIT_MS, "", 1, 1},       {UNIT_MS, "ms", 1, 1},
        {UNIT_MS, "s", 1e3, 1},        {UNIT_MS, "us", 1, 1e3},   {UNIT_MS, "ns", 1, 1e6},
        {UNIT_MIB, "", 1, 1},          {UNIT_MIB, "M", 1, 1},     {UNIT_MIB, "MiB", 1, 1},
        {UNIT_MIB, "MB", 1e6, MIB},    {UNIT_MIB, "KiB", 1, KIB}, {UNIT_MIB, "kB", 1e3, MIB},
        {UNIT_MIB, "G", KIB, 1},       {UNIT_MIB, "GiB", KIB, 1}, {UNIT_MIB, "GB", 1e9, MIB},
        {UNIT_CELSIUS, "", 1, 1},      {UNIT_CELSIUS, "C", 1, 1}, {UNIT_CELSIUS, "\u00b0C", 1, 1},
    };
    static const char *const wanted[] = {
        [UNIT_COUNT] = "a number, such as 3",
        [UNIT_PERCENT] = "a percentage, such as 1.5",
        [UNIT_MS] = "a time, such as 33ms",
        [UNIT_FPS] = "a rate, such as 58",
        [UNIT_MS_PER_S] = "a number, such as 5",
        [UNIT_MIB] = "a size, such as 300MiB",
        [UNIT_CELSIUS] = "degrees Celsius, such as 40",
    };
    const struct metric_kind *kind = &metric_kinds[budget->metric];
    const size_t sign = text[0] == '-' && kind->unit == UNIT_MS;
    const size_t size = sign + strspn(text + sign, "0123456789.");
    const char *suffix = text + size + strspn(text + size, " ");
    char *end = NULL;
    const double number = strtod(text, &end);

    for (size_t i = 0; i < ARRAY_LENGTH(suffixes) && size > sign && end == text + size; i++) {
        if (suffixes[i].unit == kind->unit && strcasecmp(suffixes[i].suffix, suffix) == 0) {
            budget->limit = number * suffixes[i].times / suffixes[i].over;
            return 0;
        }
    }
    return error_set(err, -EINVAL, "%s takes %s, not \"%s\"", kind->name, wanted[kind->unit], text);
}

/* A step's name may hold any character, but what follows it has no colon. Returns that rest; NULL without a name. */
static const char *parse_scope(struct budget *budget)
{
    const char *colon = strrchr(budget->text, ':');

    if (!colon)
        return budget->text;
    struct bytes pattern = bytes_of(budget->text, (size_t)(colon - budget->text));
    budget->scope = bytes_take_prefix(&pattern, "screen:") ? BUDGET_OF_SCREENS : BUDGET_OF_STEPS;
    text_clean(budget->pattern, sizeof budget->pattern, bytes_trim(pattern));
    return budget->pattern[0] ? colon + 1 : NULL;
}

static int parse_parts(struct budget *budget, struct error *err)
{
    const char *text = parse_scope(budget);

    if (!text)
        return error_set(err, -EINVAL, "a name or a pattern must stand before the colon");
    const size_t name_size = strcspn(text, "<>=!");
    const char *relation = text + name_size;
    char name[RUN_NAME_MAX];

    text_clean(name, sizeof name, bytes_trim(bytes_of(text, name_size)));
    budget->metric = metric_named(name);
    if (budget->metric == METRIC_COUNT)
        return error_set(err, -EINVAL, "there is no metric \"%s\"; the nearest is %s", name, nearest_metric(name));
    if (relation[0] != '<' && relation[0] != '>')
        return error_set(err, -EINVAL, "%s must be followed by <, <=, > or >= and a limit, all in quotes for the shell",
                         name);

    const bool or_equal = relation[1] == '=';
    const char *limit = relation + 1 + or_equal;
    if (relation[0] == '<')
        budget->relation = or_equal ? BUDGET_AT_MOST : BUDGET_BELOW;
    else
        budget->relation = or_equal ? BUDGET_AT_LEAST : BUDGET_ABOVE;
    return parse_limit(limit + strspn(limit, " "), budget, err);
}

int budget_parse(const char *text, struct budget *budget, struct error *err)
{
    *budget = (struct budget){.value = NAN};
    if (!text_clean(budget->text, sizeof budget->text, bytes_trim(bytes_of_text(text))))
        return error_set(err, -EINVAL, "a budget has at most %d bytes", RUN_NAME_MAX - 1);
    return parse_parts(budget, err) < 0 ? error_wrap(err, -EINVAL, "budget \"%s\"", budget->text) : 0;
}

int budgets_add(struct budgets *budgets, const char *text, struct error *err)
{
    if (budgets->count == RUN_BUDGETS_MAX)
        return error_set(err, -E2BIG, "there can be at most %d budgets", RUN_BUDGETS_MAX);
    const int code = budget_parse(text, &budgets->list[budgets->count], err);

    budgets->count += code == 0;
    return code;
}

static bool holds(const struct budget *budget, double value)
{
    switch (budget->relation) {
    case BUDGET_BELOW:
        return value < budget->limit;
    case BUDGET_AT_MOST:
        return value <= budget->limit;
    case BUDGET_ABOVE:
        return value > budget->limit;
    default:
        return value >= budget->limit;
    }
}

/* A count or a maximum that is over its limit stays so, whatever else was not seen. */
static bool is_failed_for_good(const struct budget *budget, struct figure figure)
{
    return (metric_kinds[budget->metric].flags & ONLY_GROWS) && budget->relation <= BUDGET_AT_MOST &&
           !isnan(figure.low) && !holds(budget, figure.low);
}

/* Says so in the budget's reason. */
static bool has_too_little(struct budget *budget, const struct run_span *span, int64_t min_frames)
{
    const struct frame_counts *frames = &span->frames;
    const char *why_untold = metric_why_untold(budget->metric);

    if (why_untold) {
        text_format(budget->reason, sizeof budget->reason, "%s is unknown: %s", metric_kinds[budget->metric].name,
                    why_untold);
        return isnan(span->metrics[budget->metric].value);
    }
    if (!(frames->abilities & KNOWS_FRAMES)) {
        text_format(budget->reason, sizeof budget->reason, "too few readings: %" PRId64 " s, and a verdict needs %d",
                    max_i64(0, span->fps_seconds), BUDGET_MIN_GAUGE_SECONDS);
        return !isnan(span->metrics[budget->metric].value) && span->fps_seconds < BUDGET_MIN_GAUGE_SECONDS;
    }
    const bool needs_verdicts = metric_kinds[budget->metric].flags & NEEDS_VERDICTS;
    const bool by_judged = needs_verdicts && frames->judged > 0 && frames->judged < frames->drawn;
    const uint64_t count = by_judged ? frames->judged : frames->drawn;

    text_format(budget->reason, sizeof budget->reason, "too few frames: %" PRIu64 " %s, and a verdict needs %" PRId64,
                count, by_judged ? "judged" : "drawn", min_frames);
    return count < (uint64_t)min_frames;
}

static enum run_verdict judge(struct budget *budget, const struct run_result *result, const struct run_span *span,
                              int64_t min_frames)
{
    const enum metric metric = budget->metric;
    const char *name = metric_kinds[metric].name;
    const struct figure figure = span->metrics[metric];
    const struct fact *source = fact_list_find(&result->conditions, FACT_SOURCE);
    char *reason = budget->reason;

    if (!is_failed_for_good(budget, figure)) {
        if (result->doubt_count > 0) {
            text_copy(reason, RUN_TEXT_MAX, result->doubts[0].text);
            return RUN_INCONCLUSIVE;
        }
        if (has_too_little(budget, span, min_frames))
            return RUN_INCONCLUSIVE;
        if (isnan(figure.value) && !isnan(result->whole.metrics[metric].value)) {
            text_format(reason, RUN_TEXT_MAX, "%s has no value", name);
            return RUN_INCONCLUSIVE;
        }
        if (isnan(figure.value)) {
            text_format(reason, RUN_TEXT_MAX, "the source (%s) cannot tell %s", source ? source->value : "none", name);
            return RUN_INCONCLUSIVE;
        }
        if (holds(budget, figure.low) != holds(budget, figure.high)) {
            text_format(reason, RUN_TEXT_MAX, "%s is only known to lie between %s and %s", name,
                        metric_format(metric, figure.low).text, metric_format(metric, figure.high).text);
            return RUN_INCONCLUSIVE;
        }
    }
    text_format(reason, RUN_TEXT_MAX, "%s is %s", name, metric_format(metric, figure.value).text);
    return holds(budget, figure.low) ? RUN_PASS : RUN_FAIL;
}

bool budget_covers(const struct budget *budget, enum budget_scope scope, const char *name)
{
    if (budget->scope != scope)
        return false;
    return strcmp(budget->pattern, name) == 0 ||
           (strcmp(name, RUN_FIRST_STEP) != 0 && fnmatch(budget->pattern, name, 0) == 0);
}

static const char *noun_of(const struct budget *budget)
{
    return budget->scope == BUDGET_OF_STEPS ? "step" : "screen";
}

struct budget budget_in_span(const struct budget *budget, const struct run_result *result, const struct run_span *span)
{
    struct budget judged = *budget;
    char reason[RUN_TEXT_MAX];

    judged.verdict = judge(&judged, result, span, result->min_frames);
    judged.value = span->metrics[budget->metric].value;
    if (budget->scope == BUDGET_OF_RUN)
        return judged;
    text_copy(judged.span, sizeof judged.span, span->name);
    text_copy(reason, sizeof reason, judged.reason);
    text_format(judged.reason, sizeof judged.reason, "in %s \"%s\", %s", noun_of(budget), span->name, reason);
    return judged;
}

static bool is_worse(const struct budget *one, const struct budget *other)
{
    if (one->verdict != other->verdict)
        return run_verdict_worse(one->verdict, other->verdict) == one->verdict;
    return one->relation <= BUDGET_AT_MOST ? one->value > other->value : one->value < other->value;
}

/* Each span that matches must keep the budget by itself, so that a long smooth step hides no short bad one. */
static struct budget judge_spans(const struct budget *budget, const struct run_result *result)
{
    const bool of_steps = budget->scope == BUDGET_OF_STEPS;
    const struct run_span *spans = of_steps ? result->steps : result->screens;
    struct spelling spelling = {.typed = budget->pattern};
    struct budget worst = *budget;

    worst.verdict = RUN_UNJUDGED;
    for (size_t i = 0; i < (of_steps ? result->step_count : result->screen_count); i++) {
        spelling_offer(&spelling, spans[i].name);
        if (!budget_covers(budget, budget->scope, spans[i].name))
            continue;
        const struct budget judged = budget_in_span(budget, result, &spans[i]);
        if (is_worse(&judged, &worst))
            worst = judged;
    }
    if (worst.verdict == RUN_UNJUDGED) {
        worst.verdict = RUN_INCONCLUSIVE;
        text_format(worst.reason, sizeof worst.reason, "no %s \"%s\" %s%s%s", noun_of(budget), budget->pattern,
                    of_steps ? "ran" : "was drawn", spelling.best ? "; the nearest is " : "",
                    spelling.best ? spelling.best : "");
        if (result->doubt_count > 0)
            text_copy(worst.reason, sizeof worst.reason, result->doubts[0].text);
    }
    if (!of_steps && worst.verdict != RUN_FAIL && losses_get(&result->losses, LOSS_SCREENS_NOT_LISTED) > 0 &&
        (!worst.span[0] || strcmp(worst.span, budget->pattern) != 0)) {
        worst.verdict = RUN_INCONCLUSIVE;
        text_format(worst.reason, sizeof worst.reason, "only the first %d screens have figures", RUN_SCREENS_MAX);
    }
    return worst;
}

static const struct budget *first_with(const struct run_result *result, enum run_verdict verdict)
{
    for (size_t i = 0; i < result->budget_count; i++) {
        if (result->budgets[i].verdict == verdict)
            return &result->budgets[i];
    }
    return NULL;
}

static void note_held_back(struct run_result *result)
{
    const struct figure frames = result->whole.metrics[METRIC_FRAMES];
    const size_t used = strlen(result->reason);

    if (frames.high > frames.value && result->repeats.count == 0)
        text_format(result->reason + used, sizeof result->reason - used,
                    "; the run ended on a still screen, so up to %.0f last frames are not counted",
                    frames.high - frames.value);
}

void budgets_judge(const struct budgets *budgets, struct run_result *result)
{
    result->budget_count = budgets->count;
    result->min_frames = budgets->min_frames;
    for (size_t i = 0; i < budgets->count; i++) {
        const struct budget *budget = &budgets->list[i];

        result->budgets[i] = budget->scope == BUDGET_OF_RUN ? budget_in_span(budget, result, &result->whole)
                                                            : judge_spans(budget, result);
    }
    const struct budget *failed = first_with(result, RUN_FAIL);
    const struct budget *open = first_with(result, RUN_INCONCLUSIVE);
    const struct run_incident *fatal = run_result_fatal_incident(result);

    if (fatal) {
        result->verdict = RUN_FAIL;
        text_copy(result->reason, sizeof result->reason, run_incident_sentence(fatal).text);
    } else if (failed) {
        result->verdict = RUN_FAIL;
        text_format(result->reason, sizeof result->reason, "%s, against the budget %s", failed->reason, failed->text);
    } else if (open || result->doubt_count > 0) {
        result->verdict = RUN_INCONCLUSIVE;
        text_copy(result->reason, sizeof result->reason, open ? open->reason : result->doubts[0].text);
    } else {
        result->verdict = budgets->count > 0 ? RUN_PASS : RUN_UNJUDGED;
        text_copy(result->reason, sizeof result->reason,
                  budgets->count > 0 ? "every budget is met" : "no budget is set");
    }
    if (!fatal)
        note_held_back(result);
}

enum exit_status run_verdict_exit_status(enum run_verdict verdict)
{
    return verdict == RUN_FAIL ? EXIT_BUDGET_MISSED : verdict == RUN_INCONCLUSIVE ? EXIT_INCONCLUSIVE : EXIT_DONE;
}

enum run_verdict run_verdict_worse(enum run_verdict one, enum run_verdict other)
{
    static const int gravity[RUN_VERDICT_COUNT] = {[RUN_PASS] = 1, [RUN_INCONCLUSIVE] = 2, [RUN_FAIL] = 3};

    return gravity[one] >= gravity[other] ? one : other;
}
