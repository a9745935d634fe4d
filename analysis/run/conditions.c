#include "analysis/run/conditions.h"

#include <math.h>

#include "base/text.h"
#include "model/readings.h"

/* By then the phone has been asked about an app that came to the front. */
#define APP_FACTS_SETTLE_NS (2 * NS_PER_S)

enum { COMPOSITIONS_MIN = 10 };

static const char *const app_fact_names[APP_FACT_COUNT] = {"app_version", "app_debuggable"};

static void set(struct conditions *conditions, const char *name, const char *value, bool may_be_change)
{
    if (!value || !value[0] || strcmp(value, FACT_UNAVAILABLE) == 0)
        return;
    struct run_condition *condition = run_result_add_condition(conditions->result, name);

    if (!condition)
        return;
    if (may_be_change && condition->value[0] && strcmp(condition->value, value) != 0) {
        condition->changed = true;
        if (strcmp(name, FACT_PROFILE) == 0)
            run_result_doubt(
                conditions->result, "profile_changed", "the phone's profile went from %s to %s%s", condition->value,
                value, conditions->is_overloaded ? ", as the host could not keep up; later frames have no cause" : "");
    }
    text_copy(condition->value, sizeof condition->value, value);
}

/* A condition only of a run that it touched. */
static void note_overload(struct conditions *conditions)
{
    if (conditions->is_running && conditions->is_overloaded)
        set(conditions, FACT_OVERLOADED, "yes", false);
}

void conditions_take_fact(struct conditions *conditions, const char *name, const char *value)
{
    note_overload(conditions);
    if (strcmp(name, FACT_OVERLOADED) == 0)
        conditions->is_overloaded = strcmp(value, "yes") == 0;
    if (fact_is(name, IS_CONDITION) && !fact_is(name, IS_OF_APP))
        set(conditions, name, value, conditions->is_running);
    for (size_t i = 0; i < APP_FACT_COUNT; i++) {
        if (strcmp(name, app_fact_names[i]) != 0)
            continue;
        text_copy(conditions->app_facts[i], FACT_VALUE_MAX, value);
        if (conditions->app_is_in_front)
            set(conditions, name, value, false);
    }
}

/* Facts that did not change when the app came to the front are its own too. */
static void settle_app_facts(struct conditions *conditions, int64_t time_ns)
{
    const int64_t since_ns = conditions->in_front_since_ns;

    if (!conditions->app_is_in_front ||
        (is_known(since_ns) && known_difference(time_ns, since_ns) < APP_FACTS_SETTLE_NS))
        return;
    for (size_t i = 0; i < APP_FACT_COUNT; i++)
        set(conditions, app_fact_names[i], conditions->app_facts[i], false);
}

void conditions_take_front(struct conditions *conditions, bool is_the_app, int64_t time_ns)
{
    if (conditions->is_running)
        settle_app_facts(conditions, time_ns);
    conditions->app_is_in_front = is_the_app;
    conditions->in_front_since_ns = time_ns;
}

void conditions_take_source(struct conditions *conditions, enum frame_source source)
{
    set(conditions, "source", frame_source_name(source), conditions->is_running);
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

void conditions_take_frame(struct conditions *conditions, const struct frame *frame)
{
    conditions->frames_from[frame->source]++;
    if (frame->refresh_ns > 0)
        conditions->frames_at_hz[nominal_hz((double)NS_PER_S / (double)frame->refresh_ns)]++;
}

void conditions_take_composition(struct conditions *conditions, const struct frame *display_frame)
{
    const int64_t step_ns = known_difference(display_frame->deadline_ns, conditions->last_composition_ns);

    if (step_ns > 0)
        conditions->compositions_at_hz[nominal_hz((double)NS_PER_S / (double)step_ns)]++;
    conditions->last_composition_ns = display_frame->deadline_ns;
}

void conditions_take_refresh(struct conditions *conditions, double hz)
{
    conditions->readings_at_hz[nominal_hz(hz)]++;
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

static size_t refresh_hz(const struct conditions *conditions)
{
    size_t hz = commonest(conditions->frames_at_hz, REFRESH_HZ_MAX + 1);

    if (hz == 0)
        hz = commonest(conditions->readings_at_hz, REFRESH_HZ_MAX + 1);
    return hz > 0 ? hz : composition_hz(conditions->compositions_at_hz);
}

void conditions_finish(struct conditions *conditions, int64_t end_ns)
{
    const enum frame_source source = (enum frame_source)commonest(conditions->frames_from, SOURCE_COUNT);
    const size_t hz = refresh_hz(conditions);
    char text[16];

    settle_app_facts(conditions, end_ns);
    note_overload(conditions);
    set(conditions, "source", frame_source_name(source), false);
    text_format(text, sizeof text, "%zu", hz);
    set(conditions, GAUGE_REFRESH_HZ, hz > 0 ? text : NULL, false);
}
