#include "analysis/runs/run_conditions.h"

#include <math.h>

#include "base/text.h"
#include "model/readings.h"

/* By then the phone has been asked about an app that came to the front. */
#define APP_FACTS_SETTLE_NS (2 * NS_PER_S)

enum { COMPOSITIONS_MIN = 10 };

static void set(struct run_conditions *conditions, const char *name, const char *value, bool may_be_change)
{
    if (!value || !value[0] || strcmp(value, FACT_UNAVAILABLE) == 0)
        return;
    const struct fact *before = fact_list_find(&conditions->result->conditions, name);
    const bool is_change = may_be_change && before && strcmp(before->value, value) != 0;

    if (is_change && strcmp(name, FACT_PROFILE) == 0)
        run_result_doubt(
            conditions->result, "profile_changed", "the phone's profile went from %s to %s%s", before->value, value,
            conditions->is_overloaded ? ", as the host could not keep up; later frames have no cause" : "");
    struct fact *condition = run_result_set_condition(conditions->result, name, value);
    if (condition)
        condition->changed |= is_change;
}

/* A condition only of a run that it touched. */
static void note_overload(struct run_conditions *conditions)
{
    if (conditions->is_running && conditions->is_overloaded)
        set(conditions, FACT_OVERLOADED, "yes", false);
}

void conditions_take_fact(struct run_conditions *conditions, const char *name, const char *value)
{
    note_overload(conditions);
    if (strcmp(name, FACT_OVERLOADED) == 0)
        conditions->is_overloaded = strcmp(value, "yes") == 0;
    losses_add(&conditions->result->losses, LOSS_FACTS_NOT_LISTED, !fact_list_set(&conditions->facts, name, value));
    if (fact_is(name, IS_CONDITION) && (conditions->app_is_in_front || !fact_is(name, IS_OF_APP)))
        set(conditions, name, value, conditions->is_running && !fact_is(name, IS_OF_APP));
}

/* Facts that did not change when the app came to the front are its own too. */
static void settle_app_facts(struct run_conditions *conditions, int64_t time_ns)
{
    const int64_t since_ns = conditions->in_front_since_ns;

    if (!conditions->app_is_in_front ||
        (is_known(since_ns) && known_difference(time_ns, since_ns) < APP_FACTS_SETTLE_NS))
        return;
    for (const struct fact *fact = conditions->facts.list; fact < conditions->facts.list + conditions->facts.count;
         fact++) {
        if (fact_is(fact->name, IS_CONDITION) && fact_is(fact->name, IS_OF_APP))
            set(conditions, fact->name, fact->value, false);
    }
}

void conditions_take_front(struct run_conditions *conditions, bool is_the_app, int64_t time_ns)
{
    if (conditions->is_running)
        settle_app_facts(conditions, time_ns);
    conditions->app_is_in_front = is_the_app;
    conditions->in_front_since_ns = time_ns;
}

void conditions_take_source(struct run_conditions *conditions, enum frame_source source)
{
    set(conditions, FACT_SOURCE, frame_source_name(source), conditions->is_running);
}

/* A measured period is a little off, and the same display must always give the same number. */
static size_t nominal_hz(double hz)
{
    static const double usual[] = {24, 30, 48, 50, 60, 72, 80, 90, 96, 120, 144, 165, 240};

    for (size_t i = 0; i < ARRAY_LENGTH(usual); i++) {
        if (fabs(hz - usual[i]) <= usual[i] * 0.03)
            return (size_t)usual[i];
    }
    return hz >= 1 && hz <= REFRESH_HZ_MAX ? (size_t)lround(hz) : 0;
}

void conditions_take_frame(struct run_conditions *conditions, const struct frame *frame)
{
    conditions->frames_from[frame->source]++;
    if (frame->refresh_ns > 0)
        conditions->frames_at_hz[nominal_hz((double)NS_PER_S / (double)frame->refresh_ns)]++;
}

void conditions_take_composition(struct run_conditions *conditions, const struct frame *display_frame)
{
    const int64_t step_ns = known_difference(display_frame->deadline_ns, conditions->last_composition_ns);

    if (step_ns > 0)
        conditions->compositions_at_hz[nominal_hz((double)NS_PER_S / (double)step_ns)]++;
    conditions->last_composition_ns = display_frame->deadline_ns;
}

void conditions_take_gauge(struct run_conditions *conditions, const char *name, double value, bool is_in_span)
{
    if (strcmp(name, GAUGE_REFRESH_HZ) == 0)
        conditions->readings_at_hz[nominal_hz(value)]++;
    else if (strcmp(name, GAUGE_THERMAL_STATUS) == 0)
        conditions->thermal_status = is_in_span ? fmax(conditions->thermal_status, value) : value;
    else if (strcmp(name, GAUGE_BATTERY_CELSIUS) == 0)
        conditions->battery_celsius = is_in_span ? fmax(conditions->battery_celsius, value) : value;
}

/* 0, which both kinds of table keep for "unknown", if no other entry has a count. */
static size_t commonest(const uint64_t *counts, size_t length)
{
    size_t best = 0;

    for (size_t i = 1; i < length; i++) {
        if (counts[i] > (best > 0 ? counts[best] : 0))
            best = i;
    }
    return best;
}

/* The compositor skips refreshes in which nothing is new, so the fastest pace that it often keeps is the display's. */
static size_t composition_hz(const uint64_t counts[REFRESH_HZ_MAX + 1])
{
    const uint64_t most = counts[commonest(counts, REFRESH_HZ_MAX + 1)];
    size_t hz = REFRESH_HZ_MAX;

    while (hz > 0 && (counts[hz] < COMPOSITIONS_MIN || counts[hz] < most / 4))
        hz--;
    return hz;
}

static size_t refresh_hz(const struct run_conditions *conditions)
{
    size_t hz = commonest(conditions->frames_at_hz, REFRESH_HZ_MAX + 1);

    if (hz == 0)
        hz = commonest(conditions->readings_at_hz, REFRESH_HZ_MAX + 1);
    return hz > 0 ? hz : composition_hz(conditions->compositions_at_hz);
}

void conditions_finish(struct run_conditions *conditions, int64_t end_ns)
{
    const enum frame_source source = (enum frame_source)commonest(conditions->frames_from, SOURCE_COUNT);
    const size_t hz = refresh_hz(conditions);
    char text[16];

    settle_app_facts(conditions, end_ns);
    note_overload(conditions);
    run_result_note_heat(conditions->result, conditions->thermal_status, conditions->battery_celsius);
    set(conditions, FACT_SOURCE, frame_source_name(source), false);
    text_format(text, sizeof text, "%zu", hz);
    set(conditions, GAUGE_REFRESH_HZ, hz > 0 ? text : NULL, false);
}
