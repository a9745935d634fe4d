#include "model/trend.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"

/* Shared among all series and metrics. Outliers add to it, so it is well under the 5% that is promised. */
static const double whole_risk = 0.015;
static const double interval_risk = 0.05;

enum { LIST_BYTES_MAX = 256 * 1024 * 1024, SERIES_TRIALS_MIN = 8, CONDITION_TRIALS_MIN = 3, NEAR_BUILDS = 10 };

struct trend_run {
    char build[RUN_TAG_VALUE_MAX];
    uint64_t digest;
    int64_t start_wall_ns;
    size_t conditions;
    size_t order;             /* Of its build. */
    struct buffer signatures; /* Of struct signature_cost. */
};

struct point {
    size_t run;
    size_t order;
    size_t conditions;
    float values[METRIC_COUNT];
};

#define ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define ITEM_COUNT(type, buffer) ((buffer).size / sizeof(type))

static bool append(struct trend *trend, struct buffer *list, const void *item, size_t size)
{
    list->limit = LIST_BYTES_MAX;
    const bool fits = buffer_append(list, item, size);

    trend->is_out_of_memory |= !fits;
    return fits;
}

void trend_leave_out(struct trend *trend, const char *name, const char *why)
{
    if (trend->left_out_count < TREND_LEFT_OUT_MAX)
        text_format(trend->left_out[trend->left_out_count].text, NOTE_MAX, "%s: %s", name, why);
    trend->left_out_count++;
}

static const char *build_of(const struct trend *trend, const struct run_result *result)
{
    const char *tag = run_label_tag(&result->label, trend->by ? trend->by : "build");

    return tag ? tag : run_result_condition(result, trend->by ? trend->by : FACT_APP_VERSION);
}

static size_t conditions_of(struct trend *trend, const struct run_result *result)
{
    const size_t count = ITEM_COUNT(struct fact_list, trend->condition_sets);
    struct fact_list *own = calloc(1, sizeof *own);
    size_t index = 0;

    if (!own) {
        trend->is_out_of_memory = true;
        return 0;
    }
    run_conditions_to_share(result, trend->ignored, trend->by, own);
    while (index < count && fact_lists_difference(&ITEMS(struct fact_list, trend->condition_sets)[index], own, 0))
        index++;
    if (index == count)
        append(trend, &trend->condition_sets, own, sizeof *own);
    free(own);
    return index;
}

static struct trend_series *series_of(struct trend *trend, const struct run_result *result, const char *step)
{
    const char *model = run_result_condition(result, FACT_MODEL);

    for (size_t i = 0; i < trend->series_count; i++) {
        struct trend_series *series = trend->series[i];

        if (strcmp(series->step, step) == 0 && strcmp(series->test, run_result_test(result)) == 0 &&
            strcmp(series->app, result->app) == 0 && strcmp(series->model, model) == 0)
            return series;
    }
    struct trend_series *series = trend->series_count < TREND_SERIES_MAX ? calloc(1, sizeof *series) : NULL;
    if (!series)
        return NULL;
    text_copy(series->test, sizeof series->test, run_result_test(result));
    text_copy(series->app, sizeof series->app, result->app);
    text_copy(series->model, sizeof series->model, model);
    text_copy(series->step, sizeof series->step, step);
    return trend->series[trend->series_count++] = series;
}

static bool add_span(struct trend *trend, const struct run_result *result, const struct run_span *span,
                     size_t conditions)
{
    struct trend_series *series = series_of(trend, result, span == &result->whole ? "" : span->name);
    struct point point = {.run = trend->run_count, .conditions = conditions};

    if (!series)
        return false;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        point.values[metric] = (float)span->metrics[metric].value;
        series->resolutions[metric] =
            fmax(series->resolutions[metric], figure_resolution(metric, span->metrics[metric]));
    }
    append(trend, &series->points, &point, sizeof point);
    return true;
}

static bool is_copy(const struct trend *trend, uint64_t digest)
{
    for (size_t i = 0; i < trend->run_count; i++) {
        if (ITEMS(struct trend_run, trend->runs)[i].digest == digest)
            return true;
    }
    return false;
}

void trend_add(struct trend *trend, const char *name, const struct run_result *result)
{
    struct trend_run run = {.digest = run_result_digest(result), .start_wall_ns = result->start_wall_ns};
    struct note why = run_result_why_unsound(result, trend->min_frames);

    text_copy(run.build, sizeof run.build, build_of(trend, result));
    if (!run.build[0])
        text_format(why.text, NOTE_MAX, trend->by ? "it has no tag %s" : "it has no tag %s, and no version of its app",
                    trend->by ? trend->by : "build");
    else if (is_copy(trend, run.digest))
        text_copy(why.text, NOTE_MAX, "it is a copy of another run, which counts once");
    if (why.text[0]) {
        trend_leave_out(trend, name, why.text);
        return;
    }
    run.conditions = conditions_of(trend, result);
    append(trend, &run.signatures, result->signatures, result->signature_count * sizeof(struct signature_cost));
    if (!append(trend, &trend->runs, &run, sizeof run)) {
        buffer_done(&run.signatures);
        return;
    }
    bool has_room = add_span(trend, result, &result->whole, run.conditions);
    for (size_t i = 0; i < result->step_count; i++) {
        if (run_span_has_enough(&result->steps[i], trend->min_frames))
            has_room &= add_span(trend, result, &result->steps[i], run.conditions);
    }
    if (!has_room)
        trend_leave_out(trend, name, "there are too many series for all of it; narrow the results down");
    trend->run_count++;
}

/* Ordering */

static int by_start(const void *a, const void *b)
{
    const struct trend_run *first = *(struct trend_run *const *)a;
    const struct trend_run *second = *(struct trend_run *const *)b;

    if (first->start_wall_ns != second->start_wall_ns)
        return first->start_wall_ns < second->start_wall_ns ? -1 : 1;
    return (first > second) - (first < second);
}

static int by_build(const void *a, const void *b)
{
    const struct point *first = a;
    const struct point *second = b;

    if (first->order != second->order)
        return first->order < second->order ? -1 : 1;
    if (first->conditions != second->conditions)
        return first->conditions < second->conditions ? -1 : 1;
    return (first->run > second->run) - (first->run < second->run);
}

/* A build that is run again later keeps its place. */
static void order_builds(struct trend *trend)
{
    struct trend_run *runs = ITEMS(struct trend_run, trend->runs);
    struct trend_run **sorted = calloc(trend->run_count + 1, sizeof(struct trend_run *));

    if (!sorted) {
        trend->is_out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < trend->run_count; i++)
        sorted[i] = &runs[i];
    qsort(sorted, trend->run_count, sizeof(struct trend_run *), by_start);
    for (size_t i = 0; i < trend->run_count; i++) {
        size_t same = i;

        while (same > 0 && strcmp(sorted[same - 1]->build, sorted[i]->build) != 0)
            same--;
        sorted[i]->order = same > 0 ? sorted[same - 1]->order : trend->build_count++;
    }
    free(sorted);
    for (size_t i = 0; i < trend->series_count; i++) {
        struct point *points = ITEMS(struct point, trend->series[i]->points);
        const size_t count = ITEM_COUNT(struct point, trend->series[i]->points);

        for (size_t at = 0; at < count; at++)
            points[at].order = runs[points[at].run].order;
        if (count > 0)
            qsort(points, count, sizeof *points, by_build);
    }
}

static bool share_a_sample(const struct point *a, const struct point *b)
{
    return a->order == b->order && a->conditions == b->conditions;
}

size_t trend_samples(const struct trend *trend, const struct trend_series *series, enum metric metric,
                     struct trend_sample samples[TREND_BUILDS_MAX])
{
    const struct point *points = ITEMS(struct point, series->points);
    size_t first = TREND_BUILDS_MAX;

    for (size_t end = ITEM_COUNT(struct point, series->points); end > 0 && first > 0;) {
        const struct point *last = &points[end - 1];
        double values[OBSERVATIONS_MAX];
        size_t count = 0;

        for (; end > 0 && share_a_sample(&points[end - 1], last); end--) {
            if (isfinite(points[end - 1].values[metric]) && count < OBSERVATIONS_MAX)
                values[count++] = points[end - 1].values[metric];
        }
        const struct trend_run *run = &ITEMS(struct trend_run, trend->runs)[points[end].run];
        if (count > 0)
            samples[--first] = (struct trend_sample){
                run->build, run->order, run->start_wall_ns, run->conditions, {median_of(values, count), count}};
    }
    memmove(samples, samples + first, (TREND_BUILDS_MAX - first) * sizeof *samples);
    return TREND_BUILDS_MAX - first;
}

/* Finding changes */

/* The builds of one series and metric that share their conditions. */
struct stretch_of_builds {
    size_t count;
    size_t trials;
    const struct trend_sample *samples[TREND_BUILDS_MAX];
    struct levels levels;
};

struct search {
    struct trend *trend;
    struct trend_series *series;
    enum metric metric;
    double risk;
    size_t count;
    struct trend_sample samples[TREND_BUILDS_MAX];
    struct stretch_of_builds own;
    struct stretch_of_builds earlier;
};

static void gather(const struct search *search, size_t conditions, struct stretch_of_builds *stretch)
{
    struct observation observations[TREND_BUILDS_MAX];

    stretch->count = stretch->trials = 0;
    for (const struct trend_sample *sample = search->samples; sample < search->samples + search->count; sample++) {
        if (sample->conditions != conditions)
            continue;
        observations[stretch->count] = sample->observation;
        stretch->samples[stretch->count++] = sample;
        stretch->trials += sample->observation.trials;
    }
    levels_find(observations, stretch->count, search->risk, search->series->resolutions[search->metric],
                &stretch->levels);
}

/* Over the runs of the series whose builds lie from `first` to `last`. */
static int64_t mean_lost_ns(const struct search *search, const struct trend_sample *first,
                            const struct trend_sample *last, const struct signature *signature)
{
    const struct point *points = ITEMS(struct point, search->series->points);
    double sum_ns = 0;
    size_t count = 0;

    for (size_t i = 0; i < ITEM_COUNT(struct point, search->series->points); i++) {
        const struct trend_run *run = &ITEMS(struct trend_run, search->trend->runs)[points[i].run];
        const struct signature_cost *costs = ITEMS(struct signature_cost, run->signatures);

        if (run->order < first->order || run->order > last->order || run->conditions != first->conditions)
            continue;
        for (size_t at = 0; at < ITEM_COUNT(struct signature_cost, run->signatures); at++)
            sum_ns += signatures_equal(&costs[at].signature, signature) ? (double)costs[at].lost_ns : 0;
        count++;
    }
    return (int64_t)fmin(sum_ns / (double)max_size(count, 1), (double)TIME_MAX_NS);
}

static void rank_grown(struct trend_change *change, const struct grown_signature *grown)
{
    size_t at = change->grown_count;

    for (size_t i = 0; i < change->grown_count; i++) {
        if (signatures_equal(&change->grown[i].signature, &grown->signature))
            return;
    }
    for (; at > 0 &&
           change->grown[at - 1].after_ns - change->grown[at - 1].before_ns < grown->after_ns - grown->before_ns;
         at--) {
        if (at < TREND_GROWN_MAX)
            change->grown[at] = change->grown[at - 1];
    }
    if (at < TREND_GROWN_MAX)
        change->grown[at] = *grown;
    change->grown_count = min_size(change->grown_count + 1, TREND_GROWN_MAX);
}

/* Among the builds near the change. Growth of under a tenth is taken for noise. */
static void find_grown(const struct search *search, const struct level *before, const struct level *after,
                       struct trend_change *change)
{
    const struct trend_sample *const *samples = search->own.samples;
    const struct trend_sample *first = samples[before->end - min_size(before->end - before->first, NEAR_BUILDS)];
    const struct trend_sample *last = samples[min_size(after->end, after->first + NEAR_BUILDS) - 1];
    const struct point *points = ITEMS(struct point, search->series->points);

    for (size_t i = 0; i < ITEM_COUNT(struct point, search->series->points); i++) {
        const struct trend_run *run = &ITEMS(struct trend_run, search->trend->runs)[points[i].run];
        const bool is_near = run->order >= change->first_after.order && run->order <= last->order;

        for (size_t at = 0; is_near && at < ITEM_COUNT(struct signature_cost, run->signatures); at++) {
            const struct signature *signature = &ITEMS(struct signature_cost, run->signatures)[at].signature;
            const struct grown_signature grown = {*signature,
                                                  mean_lost_ns(search, first, &change->last_before, signature),
                                                  mean_lost_ns(search, &change->first_after, last, signature)};

            if (grown.after_ns > grown.before_ns + grown.before_ns / 10)
                rank_grown(change, &grown);
        }
    }
}

/* False if it is too small to matter. */
static bool describe(const struct search *search, const struct levels *noise, const struct level *before,
                     const struct level *after, struct trend_change *change)
{
    change->series = search->series;
    change->metric = search->metric;
    change->before = before->inliers.mean;
    change->after = after->inliers.mean;
    change->interval = levels_difference(noise, before, after, interval_risk);
    change->is_worse = (change->after > change->before) != (metric_kinds[search->metric].sense == HIGHER_IS_BETTER);

    const double size = fabs(change->after - change->before);
    return size > search->series->resolutions[search->metric] * 1.001 || size > fabs(change->before) / 10;
}

static void find_changes_of_builds(struct search *search)
{
    const struct levels *levels = &search->own.levels;

    for (const struct level *after = levels->list + 1; after < levels->list + levels->count; after++) {
        struct trend_change change = {.last_before = *search->own.samples[after->first - 1],
                                      .first_after = *search->own.samples[after->first]};

        if (!describe(search, levels, after - 1, after, &change))
            continue;
        if (change.is_worse)
            find_grown(search, after - 1, after, &change);
        append(search->trend, &search->trend->found, &change, sizeof change);
    }
}

static void name_conditions(const struct trend *trend, struct trend_change *change)
{
    const struct fact_list *before = &ITEMS(struct fact_list, trend->condition_sets)[change->last_before.conditions];
    const struct fact_list *after = &ITEMS(struct fact_list, trend->condition_sets)[change->first_after.conditions];

    for (const char *name; change->condition_count < TREND_CONDITIONS_MAX &&
                           (name = fact_lists_difference(before, after, change->condition_count));)
        change->conditions[change->condition_count++] =
            (struct condition_step){name, condition_value(before, name), condition_value(after, name)};
}

/* `previous` was measured last before the search's own conditions first held. */
static void find_change_of_conditions(struct search *search, const struct trend_sample *previous)
{
    struct stretch_of_builds *earlier = &search->earlier;
    const struct level *after = search->own.levels.list;
    const struct level *before = earlier->levels.list;
    struct trend_change change = {.last_before = *previous, .first_after = *search->own.samples[0]};

    gather(search, previous->conditions, earlier);
    while (earlier->samples[before->end - 1] < previous)
        before++;
    const struct levels *noise =
        earlier->levels.freedom > search->own.levels.freedom ? &earlier->levels : &search->own.levels;
    const struct interval sure = levels_difference(noise, before, after, search->risk);

    if (min_size(before->trials, after->trials) < CONDITION_TRIALS_MIN || !(sure.low > 0 || sure.high < 0) ||
        !describe(search, noise, before, after, &change))
        return;
    name_conditions(search->trend, &change);
    append(search->trend, &search->trend->found, &change, sizeof change);
}

static void search_metric(struct search *search)
{
    for (size_t i = 0; i < search->count; i++) {
        size_t first = 0;

        while (search->samples[first].conditions != search->samples[i].conditions)
            first++;
        if (first < i)
            continue;
        gather(search, search->samples[i].conditions, &search->own);
        search->series->builds = max_size(search->series->builds, search->own.count);
        search->series->is_examined |= search->own.trials >= SERIES_TRIALS_MIN && search->own.count >= 4;
        find_changes_of_builds(search);
        if (i > 0)
            find_change_of_conditions(search, &search->samples[i - 1]);
    }
}

static bool is_searched(const struct trend *trend, enum metric metric)
{
    bool has_choice = false;

    for (enum metric other = 0; other < METRIC_COUNT; other++)
        has_choice |= trend->chosen[other];
    return has_choice ? trend->chosen[metric] : metric_kinds[metric].sense != NEITHER_IS_BETTER;
}

/* With a `risk` of 0 it only counts the searches. */
static size_t search_all(struct search *search, double risk)
{
    struct trend *trend = search->trend;
    size_t count = 0;

    search->risk = risk;
    for (size_t i = 0; i < trend->series_count; i++) {
        search->series = trend->series[i];
        for (search->metric = 0; search->metric < METRIC_COUNT; search->metric++) {
            search->count = is_searched(trend, search->metric)
                                ? trend_samples(trend, search->series, search->metric, search->samples)
                                : 0;
            count += search->count > 1;
            if (risk > 0)
                search_metric(search);
        }
    }
    return count;
}

static int by_place(const void *a, const void *b)
{
    const struct trend_change *first = a;
    const struct trend_change *second = b;

    if (first->first_after.order != second->first_after.order)
        return first->first_after.order < second->first_after.order ? -1 : 1;
    if (first->series != second->series)
        return memcmp(first->series, second->series, offsetof(struct trend_series, builds));
    return (int)first->metric - (int)second->metric;
}

/* Later changes of builds count against it also if conditions changed in between. It is repaired once no more than a
 * third is left, or no more than the two can be told to. */
static void find_repair(const struct trend *trend, struct trend_change *change)
{
    const double size = change->after - change->before;
    double left = size;

    for (const struct trend_change *later = change + 1; later < trend->changes + trend->change_count; later++) {
        if (later->series != change->series || later->metric != change->metric || later->condition_count > 0 ||
            later->first_after.order <= change->first_after.order)
            continue;
        left += later->after - later->before;
        const double margin =
            hypot(change->interval.high - change->interval.low, later->interval.high - later->interval.low) / 2;
        if (!later->is_worse && left / size * fabs(size) <= fmax(fabs(size) / 3, margin)) {
            change->repaired_in = later->first_after.build;
            return;
        }
    }
}

int trend_judge(struct trend *trend, struct error *err)
{
    struct search *search = calloc(1, sizeof *search);

    order_builds(trend);
    if (search && !trend->is_out_of_memory) {
        search->trend = trend;
        search_all(search, whole_risk / (double)max_size(search_all(search, 0), 1));
    }
    trend->is_out_of_memory |= !search;
    free(search);
    if (trend->is_out_of_memory)
        return error_set(err, -ENOMEM, "there are too many results to hold; narrow them down");
    if (trend->build_count > TREND_BUILDS_MAX)
        trend_leave_out(trend, "the oldest builds", "a series has room for the latest 1,000");
    trend->changes = ITEMS(struct trend_change, trend->found);
    trend->change_count = ITEM_COUNT(struct trend_change, trend->found);
    if (trend->change_count > 0)
        qsort(trend->changes, trend->change_count, sizeof *trend->changes, by_place);
    for (size_t i = 0; i < trend->change_count; i++) {
        if (trend_change_stands(&trend->changes[i]))
            find_repair(trend, &trend->changes[i]);
    }
    return 0;
}

bool trend_change_stands(const struct trend_change *change)
{
    return change->is_worse && change->condition_count == 0 && !change->repaired_in;
}

enum finding trend_finding(const struct trend *trend)
{
    bool is_examined = false;

    for (size_t i = 0; i < trend->change_count; i++) {
        if (trend_change_stands(&trend->changes[i]))
            return FINDING_REGRESSION;
    }
    for (size_t i = 0; i < trend->series_count; i++)
        is_examined |= trend->series[i]->is_examined;
    return trend->change_count > 0 ? FINDING_CHANGE : is_examined ? FINDING_NO_CHANGE : FINDING_INCONCLUSIVE;
}

void trend_done(struct trend *trend)
{
    for (size_t i = 0; i < ITEM_COUNT(struct trend_run, trend->runs); i++)
        buffer_done(&ITEMS(struct trend_run, trend->runs)[i].signatures);
    while (trend->series_count > 0) {
        buffer_done(&trend->series[--trend->series_count]->points);
        free(trend->series[trend->series_count]);
    }
    buffer_done(&trend->runs);
    buffer_done(&trend->condition_sets);
    buffer_done(&trend->found);
}
