#include "model/repeats.h"

#include <math.h>
#include <stdlib.h>

#include "base/student.h"
#include "base/text.h"

#define WANTED_CONFIDENCE 0.95

/* The sign test's interval, which assumes no distribution: it leaves out as many values at each end as it can. Under
 * six runs even the whole range is less sure than is wanted. */
static size_t left_out_of(size_t count, double *confidence)
{
    double term = ldexp(1, -(int)count); /* The chance that exactly `left_out` values lie below the true median. */
    size_t left_out = 0;

    for (*confidence = 1 - 2 * term;; left_out++) {
        term *= (double)(count - left_out) / (double)(left_out + 1);
        if (*confidence - 2 * term < WANTED_CONFIDENCE)
            return left_out;
        *confidence -= 2 * term;
    }
}

static struct figure combine_figure(const struct run_span *const *spans, size_t count, enum metric metric)
{
    double values[RUN_REPEATS_MAX];
    double lows[RUN_REPEATS_MAX];
    double highs[RUN_REPEATS_MAX];
    const size_t left_out = left_out_of(count, &(double){0});

    for (size_t i = 0; i < count; i++) {
        if (!spans[i] || isnan(spans[i]->metrics[metric].value))
            return figure_exactly(NAN);
        values[i] = spans[i]->metrics[metric].value;
        lows[i] = spans[i]->metrics[metric].low;
        highs[i] = spans[i]->metrics[metric].high;
    }
    sort_values(lows, count);
    sort_values(highs, count);
    return (struct figure){median_of(values, count), lows[left_out], highs[count - 1 - left_out]};
}

/* A run in which the span had too little for a verdict lends it its counts, so that it still has none. */
static void combine_span(const struct run_span *const *spans, size_t count, int64_t min_frames,
                         struct run_span *combined)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        combined->metrics[metric] = combine_figure(spans, count, metric);
    for (size_t i = 0; i < count; i++) {
        if (!spans[i])
            continue;
        const struct frame_counts *frames = &spans[i]->frames;
        const uint64_t evidence = frames->judged > 0 ? frames->judged : frames->drawn;

        combined->fps_seconds = min_i64(combined->fps_seconds, spans[i]->fps_seconds);
        if (evidence < (uint64_t)min_frames && frames->drawn <= combined->frames.drawn)
            combined->frames = *frames;
    }
}

/* The span that is the `earlier` + 1st of this name; NULL if there is none. */
static const struct run_span *find_span(const struct run_span *spans, size_t count, const char *name, size_t earlier)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(spans[i].name, name) == 0 && earlier-- == 0)
            return &spans[i];
    }
    return NULL;
}

static size_t namesakes_before(const struct run_span *spans, size_t index)
{
    size_t earlier = 0;

    for (size_t i = 0; i < index; i++)
        earlier += strcmp(spans[i].name, spans[index].name) == 0;
    return earlier;
}

static void combine_spans(const struct run_result *runs, size_t count, int64_t min_frames, struct run_result *combined)
{
    const struct run_span *spans[RUN_REPEATS_MAX];

    for (size_t i = 0; i < count; i++)
        spans[i] = &runs[i].whole;
    combine_span(spans, count, min_frames, &combined->whole);
    for (size_t step = 0; step < combined->step_count; step++) {
        for (size_t i = 0; i < count; i++)
            spans[i] = find_span(runs[i].steps, runs[i].step_count, combined->steps[step].name,
                                 namesakes_before(combined->steps, step));
        combine_span(spans, count, min_frames, &combined->steps[step]);
    }
    for (struct run_span *screen = combined->screens; screen < combined->screens + combined->screen_count; screen++) {
        for (size_t i = 0; i < count; i++)
            spans[i] = find_span(runs[i].screens, runs[i].screen_count, screen->name, 0);
        combine_span(spans, count, min_frames, screen);
    }
}

/* One that only another run had stands without figures, so that no pattern passes for want of it. */
static void add_missing(struct run_span *spans, size_t *count, size_t capacity, const struct run_span *others,
                        size_t other_count)
{
    for (size_t i = 0; i < other_count && *count < capacity; i++) {
        if (find_span(spans, *count, others[i].name, namesakes_before(others, i)))
            continue;
        run_span_init(&spans[*count]);
        text_copy(spans[(*count)++].name, RUN_NAME_MAX, others[i].name);
    }
}

static void take_evidence(const struct run_result *run, size_t index, struct run_result *combined)
{
    struct run_repeat *repeat = &combined->repeats.list[index];

    text_copy(repeat->id, sizeof repeat->id, run->label.id);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        repeat->values[metric] = run->whole.metrics[metric].value;
    for (size_t i = 0; i < run->doubt_count; i++)
        run_result_doubt(combined, run->doubts[i].kind, "in run %zu, %s", index + 1, run->doubts[i].text);
    for (const struct fact *fact = run->conditions.list; fact < run->conditions.list + run->conditions.count; fact++) {
        const struct fact *shown = fact_list_find(&combined->conditions, fact->name);
        char value[FACT_VALUE_MAX];

        text_copy(value, sizeof value, shown ? shown->value : fact->value);
        if (shown && !fact->changed && strcmp(value, fact->value) == 0)
            continue;
        struct fact *condition = run_result_set_condition(combined, fact->name, value);
        if (condition)
            condition->changed = true;
    }
    add_missing(combined->steps, &combined->step_count, RUN_STEPS_MAX, run->steps, run->step_count);
    add_missing(combined->screens, &combined->screen_count, RUN_SCREENS_MAX, run->screens, run->screen_count);
}

/* The middle one by the first of these that all tell. Of two in the middle it is the one with the higher figure. */
static size_t most_typical(const struct run_result *runs, size_t count)
{
    static const enum metric telling[] = {METRIC_MISSED_PERCENT, METRIC_FRAME_TIME_P99, METRIC_FPS_AVERAGE};

    for (const enum metric *metric = telling; metric < telling + ARRAY_LENGTH(telling); metric++) {
        double values[RUN_REPEATS_MAX];
        size_t known = 0;

        while (known < count && !isnan(values[known] = runs[known].whole.metrics[*metric].value))
            known++;
        sort_values(values, known);
        for (size_t i = 0; known == count && i < count; i++) {
            if (runs[i].whole.metrics[*metric].value == values[count / 2])
                return i;
        }
    }
    return 0;
}

void repeats_combine(const struct run_result *runs, size_t count, int64_t min_frames, struct run_result *combined)
{
    const size_t shown = most_typical(runs, count);

    *combined = runs[shown];
    combined->doubt_count = 0;
    combined->repeats.count = count;
    combined->repeats.shown = shown;
    left_out_of(count, &combined->repeats.confidence);
    for (size_t i = 0; i < count; i++)
        take_evidence(&runs[i], i, combined);
    combine_spans(runs, count, min_frames, combined);
}

void repeats_single_out(struct run_result *result, size_t index)
{
    const struct run_repeat *repeat = &result->repeats.list[index];

    text_copy(result->label.id, sizeof result->label.id, repeat->id);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        result->whole.metrics[metric] = figure_exactly(repeat->values[metric]);
}
