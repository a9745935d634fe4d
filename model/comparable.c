#include "model/comparable.h"

#include <errno.h>
#include <math.h>

#include "base/spelling.h"
#include "base/text.h"
#include "model/budget.h"

const enum metric leading_metrics[LEADING_METRIC_COUNT] = {METRIC_MISSED_PERCENT, METRIC_FPS_DRAWING,
                                                           METRIC_FPS_AVERAGE};
const enum metric guarding_metrics[GUARDING_METRIC_COUNT] = {METRIC_FROZEN_FRAMES, METRIC_FRAME_TIME_P99,
                                                             METRIC_FPS_DRAWING,   METRIC_STUTTER_PERCENT,
                                                             METRIC_LAUNCH_TIME,   METRIC_INPUT_LATENCY_P95};

static const double resolutions[] = {[UNIT_COUNT] = 0.5,    [UNIT_PERCENT] = 0.1, [UNIT_MS] = 0.25,    [UNIT_FPS] = 0.5,
                                     [UNIT_MS_PER_S] = 0.5, [UNIT_MIB] = 0.5,     [UNIT_CELSIUS] = 0.1};

double unit_resolution(enum metric_unit unit)
{
    return resolutions[unit];
}

/* A percentile of frames moves by whole buckets of its histogram. */
double figure_resolution(enum metric metric, struct figure figure)
{
    const struct metric_kind *kind = &metric_kinds[metric];
    const bool has_buckets = kind->unit == UNIT_MS && !(kind->flags & NEEDS_NO_FRAMES);

    return fmax(resolutions[kind->unit], has_buckets ? figure.high - figure.low : 0);
}

int deciding_metric_parse(const char *name, enum metric *metric, struct error *err)
{
    struct spelling spelling = {.typed = name};

    for (enum metric other = 0; other < METRIC_COUNT; other++)
        spelling_offer(&spelling, metric_kinds[other].name);
    if ((*metric = metric_named(name)) == METRIC_COUNT)
        return error_set(err, -EINVAL, "there is no metric \"%s\"%s%s", name, spelling.best ? "; the nearest is " : "",
                         spelling.best ? spelling.best : "");
    if (metric_kinds[*metric].sense == NEITHER_IS_BETTER)
        return error_set(err, -EINVAL, "more %s is neither better nor worse, so it cannot decide", name);
    return 0;
}

const char *run_result_condition(const struct run_result *result, const char *name)
{
    const struct fact *condition = fact_list_find(&result->conditions, name);

    return condition ? condition->value : "";
}

const char *run_result_test(const struct run_result *result)
{
    const char *named = run_label_tag(&result->label, "test");

    return named ? named : result->command;
}

uint64_t run_result_digest(const struct run_result *result)
{
    const struct bytes parts[] = {
        bytes_of_text(result->label.id),
        bytes_of(&result->start_wall_ns, sizeof result->start_wall_ns),
        bytes_of(&result->whole.start_ns, sizeof result->whole.start_ns),
        bytes_of(&result->whole.end_ns, sizeof result->whole.end_ns),
        bytes_of(result->whole.metrics, sizeof result->whole.metrics),
    };
    uint64_t digest = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        digest = digest * 31 + bytes_hash(parts[i]);
    return digest;
}

bool run_span_has_enough(const struct run_span *span, int64_t min_frames)
{
    if (min_frames == 0)
        return true;
    return span->frames.abilities & KNOWS_FRAMES ? span->frames.drawn >= (uint64_t)min_frames
                                                 : span->fps_seconds >= BUDGET_MIN_GAUGE_SECONDS;
}

/* A result of 0.1.0 has no doubt for one. */
static bool has_unexplained_death(const struct run_result *result)
{
    for (size_t i = 0; i < result->incident_count; i++) {
        if (result->incidents[i].kind == INCIDENT_DIED)
            return true;
    }
    return false;
}

struct note run_result_why_unsound(const struct run_result *result, int64_t min_frames)
{
    const struct run_incident *fatal = run_result_fatal_incident(result);
    struct note why = {""};

    if (fatal)
        text_copy(why.text, NOTE_MAX, run_incident_sentence(fatal).text);
    else if (run_label_tag(&result->label, WARMUP_TAG) && result->label.tag_count == 1)
        text_copy(why.text, NOTE_MAX, "it is a warm-up");
    for (size_t i = 0; i < result->doubt_count && !why.text[0]; i++) {
        if (strcmp(result->doubts[i].kind, DOUBT_NO_BASELINE) != 0) /* Or no baseline could ever begin. */
            text_copy(why.text, NOTE_MAX, result->doubts[i].text[0] ? result->doubts[i].text : "it has a doubt");
    }
    if (!why.text[0] && has_unexplained_death(result))
        text_copy(why.text, NOTE_MAX, "the app died, and it is not known why");
    if (!why.text[0] && !run_span_has_enough(&result->whole, min_frames))
        text_copy(why.text, NOTE_MAX, "too few frames");
    return why;
}

bool condition_is_ignored(const char *const *ignored, const char *name)
{
    for (size_t i = 0; i < CONDITIONS_MAX && ignored[i]; i++) {
        if (text_in_list(ignored[i], name))
            return true;
    }
    return strcmp(name, FACT_APP_VERSION) == 0; /* That is what is being compared. */
}

void run_conditions_to_share(const struct run_result *result, const char *const *ignored, const char *varied,
                             struct fact_list *shared)
{
    char value[FACT_VALUE_MAX];

    for (const struct fact *each = result->conditions.list; each < result->conditions.list + result->conditions.count;
         each++) {
        if (!each->value[0] || condition_is_ignored(ignored, each->name) || (varied && strcmp(varied, each->name) == 0))
            continue;
        text_format(value, sizeof value, "%s%s", each->value, each->changed ? " after a change" : "");
        fact_list_set(shared, each->name, value);
    }
}

const char *condition_value(const struct fact_list *conditions, const char *name)
{
    const struct fact *condition = conditions ? fact_list_find(conditions, name) : NULL;

    if (condition)
        return condition->value;
    return strcmp(name, FACT_HEAT) == 0 ? "none" : "not recorded";
}

const char *fact_lists_difference(const struct fact_list *a, const struct fact_list *b, size_t skipped)
{
    for (const struct fact *each = a->list; each < a->list + a->count; each++) {
        if (strcmp(each->value, condition_value(b, each->name)) != 0 && skipped-- == 0)
            return each->name;
    }
    for (const struct fact *each = b->list; each < b->list + b->count; each++) {
        if (!fact_list_find(a, each->name) && strcmp(each->value, condition_value(a, each->name)) != 0 &&
            skipped-- == 0)
            return each->name;
    }
    return NULL;
}
