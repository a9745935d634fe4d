/* `low_fps`. The rate that is judged is that of the frame times within a second, so the start or end of an animation
 * is not low. */
#include <math.h>
#include <stdlib.h>

#include "analysis/rules/rule.h"

enum { RATE_HISTORY_MAX = 60 }; /* The longest `low_fps_window`, in seconds. */

enum { STEADY_SECONDS = 5 }; /* A rate must hold this long to be an app's steady one, or to count as recovered. */
enum {
    FIRST_STEADY_SECONDS = 3
}; /* Less will do for its first: the seconds in which it came to the front are exempt. */
enum { LOW_SECONDS_PERCENT = 80 }; /* Of the window. */

#define USUAL_HZ 60.0
#define STEADY_SPREAD 0.1
#define CAP_TOLERANCE 0.03

/* Where only present times are known, typing or a blinking cursor looks the same as anything slower. */
#define SLOWEST_ANIMATION_FPS 10

struct rate_history {
    size_t count;
    struct drawn_second {
        double rate;
        bool missed;             /* The platform found a frame late. */
        bool excused;            /* The app asked for no more: it said so, or every frame was on time. */
    } seconds[RATE_HISTORY_MAX]; /* Consecutive seconds of drawing, newest first. */
    double steady;               /* 0 until the app has shown one. A reset keeps it. */
    uint32_t layer;
    int64_t drawing_ns; /* The end of the last such second, or UNKNOWN. */
    int64_t low_from_ns;
};

struct rate_limits {
    double expected;
    double low;       /* Under this. */
    double recovered; /* From this on. */
};

static void reset(struct watch *watch)
{
    struct rate_history *rates = watch->state;

    rates->count = 0;
    rates->drawing_ns = rates->low_from_ns = UNKNOWN;
}

static void restore(struct watch *watch)
{
    ((struct rate_history *)watch->state)->steady = fmax(0, alert_find_figure(watch->firing, "steady_fps").value);
}

/* What the phone shows that the app in front asked for; empty if it does not say. */
static const char *asked_fps(const struct watch *watch)
{
    const struct fact *asked = fact_list_find(&watch->phone->latest.facts, FACT_ASKED_FPS);

    return asked ? asked->value : "";
}

static bool has_target(const struct watch *watch)
{
    return !isnan(watch->settings->low_fps_target);
}

/* NAN if the app was not drawing for most of the second. */
static double drawing_rate(const struct watch *watch, const struct fps_second *second)
{
    if (second->point.quality != FPS_VALID || second->tally.pacing.drawing_ns < NS_PER_S / 2 ||
        second->exempt * 2 > second->tally.pacing.pictures)
        return NAN;
    const double rate = tally_drawing_fps(&second->tally);
    return rate >= SLOWEST_ANIMATION_FPS || second->judged > 0 || has_target(watch) ? rate : NAN;
}

static struct rate_limits limits_of(const struct watch *watch, const struct fps_second *second)
{
    const struct rate_history *rates = watch->state;
    const double target = watch->settings->low_fps_target;

    if (has_target(watch))
        return (struct rate_limits){target, target - 0.5, target - 0.5};

    /* No app outruns its display, or the rate that it asked for. fmin() passes over what is unknown. */
    const double gauge_hz = phone_gauge(watch->phone, GAUGE_REFRESH_HZ);
    const double display_hz =
        fmin(gauge_hz > 0 ? gauge_hz : NAN, second->refresh_ns > 0 ? 1e9 / second->refresh_ns : NAN);
    const double asked = strtod(asked_fps(watch), NULL);
    const double expected = rates->steady > 0 ? fmin(fmin(rates->steady, display_hz), asked > 0 ? asked : NAN) : NAN;
    const double low = expected * watch->settings->low_fps_percent / 100;
    return (struct rate_limits){expected, low, (low + expected) / 2};
}

static double mean_of_latest(const struct rate_history *rates, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += rates->seconds[i].rate;
    return sum / (double)count;
}

/* Whether the second this long ago was under `limit`, and not by the app's own choice. */
static bool is_under(const struct watch *watch, size_t ago, double limit)
{
    const struct drawn_second *second = &((const struct rate_history *)watch->state)->seconds[ago];

    return second->rate < limit && (has_target(watch) || !second->excused);
}

static size_t count_under(const struct watch *watch, size_t count, double limit)
{
    size_t under = 0;

    for (size_t i = 0; i < count; i++)
        under += is_under(watch, i, limit);
    return under;
}

static bool holds_near(const struct rate_history *rates, size_t seconds, double rate, double tolerance)
{
    for (size_t i = 0; i < seconds; i++) {
        if (i == rates->count || fabs(rates->seconds[i].rate - rate) > rate * tolerance)
            return false;
    }
    return true;
}

/* The rates at which video plays and games cap themselves; NAN if the app holds none of them. */
static double chosen_cap(const struct rate_history *rates)
{
    static const double caps[] = {24, 25, 30, 48, 50, 60, 90};

    for (size_t i = 0; i < ARRAY_LENGTH(caps) && !rates->seconds[0].missed; i++) {
        if (holds_near(rates, STEADY_SECONDS, caps[i], CAP_TOLERANCE))
            return caps[i];
    }
    return NAN;
}

/* The steady rate does not follow a decline, or a phone that throttles little by little would never be noticed. */
static void learn_steady_rate(struct watch *watch)
{
    struct rate_history *rates = watch->state;
    const size_t seconds = rates->steady > 0 ? STEADY_SECONDS : FIRST_STEADY_SECONDS;

    if (rates->count < seconds)
        return;
    const double mean = mean_of_latest(rates, seconds);
    const bool may_choose = watch->settings->low_fps_accept_caps || strcmp(asked_fps(watch), ASKED_FPS_VIDEO) == 0;
    if (may_choose && !isnan(chosen_cap(rates)))
        rates->steady = chosen_cap(rates);
    else if (holds_near(rates, seconds, mean, STEADY_SPREAD / 2))
        rates->steady = fmax(rates->steady, mean);
}

static void add_second(struct watch *watch, const struct fps_second *second, double rate)
{
    struct rate_history *rates = watch->state;

    /* Another surface, such as a video in a list, has a rate of its own. */
    if (second->layer != rates->layer && !watch->firing && !has_target(watch)) {
        rates->count = 0;
        rates->steady = 0;
    }
    rates->layer = second->layer;
    rates->drawing_ns = second->point.start_ns + NS_PER_S;
    rates->count = min_size(rates->count + 1, RATE_HISTORY_MAX);
    memmove(&rates->seconds[1], &rates->seconds[0], (rates->count - 1) * sizeof rates->seconds[0]);

    /* The screen's frames are all on time even when a throttled game feeds it too few. */
    const bool is_unasked =
        source_can(second->point.source, SEES_WHOLE_SCREEN) && strcmp(asked_fps(watch), ASKED_FPS_NONE) == 0;
    const double asked = strtod(asked_fps(watch), NULL);
    const bool is_as_asked = asked > 0 && rate * 100 >= asked * watch->settings->low_fps_percent;
    const bool is_on_time = second->judged == second->tally.pacing.pictures && second->missed == 0;
    rates->seconds[0] = (struct drawn_second){rate, second->missed > 0, (is_on_time && !is_unasked) || is_as_asked};
}

static void fire(struct watch *watch, struct rate_limits limits, size_t window)
{
    const struct rate_history *rates = watch->state;
    struct alert *alert = watch_draft(watch, rates->drawing_ns - (int64_t)window * NS_PER_S, rates->drawing_ns);
    const size_t low_seconds = count_under(watch, window, limits.low);
    double low_rate = 0;

    if (!alert)
        return;
    for (size_t i = 0; i < window; i++)
        low_rate += is_under(watch, i, limits.low) ? rates->seconds[i].rate / (double)low_seconds : 0;
    alert_add_figure(alert, "fps", low_rate, has_target(watch) ? limits.expected : limits.low);
    for (size_t i = 0; i < window; i++)
        alert_note_peak(alert, "fps", is_under(watch, i, limits.low) ? rates->seconds[i].rate : NAN);
    if (!has_target(watch))
        alert_add_figure(alert, "steady_fps", limits.expected, NAN);
    const struct heat_clause heat = watch_add_heat(watch, alert, NAN, NAN);
    watch_fire(watch, alert, "drew %.0f FPS in %zu of the last %zu s, against %s of %.0f%s", low_rate, low_seconds,
               window, has_target(watch) ? "a target" : "its steady rate", limits.expected, heat.text);
}

/* A faster panel may have fallen to 60 Hz since its rate was read, and then that is all that the app can draw. */
static bool awaits_refresh_rate(const struct watch *watch, size_t window)
{
    const struct rate_history *rates = watch->state;

    return !has_target(watch) && phone_gauge(watch->phone, GAUGE_REFRESH_HZ) > USUAL_HZ * (1 + CAP_TOLERANCE) &&
           phone_gauge_read_ns(watch->phone, GAUGE_REFRESH_HZ) <
               rates->drawing_ns - (int64_t)window * NS_PER_S * LOW_SECONDS_PERCENT / 100 &&
           rates->seconds[0].rate * 100 >= USUAL_HZ * watch->settings->low_fps_percent &&
           rates->seconds[0].rate < USUAL_HZ * (1 + STEADY_SPREAD);
}

static void consider_firing(struct watch *watch, struct rate_limits limits)
{
    const size_t window = min_size((size_t)(watch->settings->low_fps_window_ns / NS_PER_S), RATE_HISTORY_MAX);

    if (((const struct rate_history *)watch->state)->count >= window && is_under(watch, 0, limits.low) &&
        count_under(watch, window, limits.low) * 100 >= LOW_SECONDS_PERCENT * window &&
        !awaits_refresh_rate(watch, window))
        fire(watch, limits, window);
}

static void consider_resolving(struct watch *watch, struct rate_limits limits)
{
    struct rate_history *rates = watch->state;
    const int64_t accept_after_ns = watch->settings->low_fps_accept_after_ns;

    if (is_under(watch, 0, limits.low)) {
        watch_extend(watch, rates->drawing_ns);
        watch_note_peak(watch, "fps", rates->seconds[0].rate);
    }
    if (!is_known(rates->low_from_ns))
        rates->low_from_ns = rates->drawing_ns;
    if (rates->count < STEADY_SECONDS)
        return;

    const double mean = mean_of_latest(rates, STEADY_SECONDS);
    if (count_under(watch, STEADY_SECONDS, limits.low) == 0 &&
        (mean >= limits.recovered || count_under(watch, STEADY_SECONDS, limits.recovered) == 0)) {
        watch_resolve(watch, "draws steadily again, at %.0f FPS", mean);
    } else if (!has_target(watch) && is_known(accept_after_ns) &&
               rates->drawing_ns - rates->low_from_ns >= accept_after_ns) {
        rates->steady = mean;
        watch_resolve(watch, "%.0f FPS now counts as its steady rate", mean);
    }
}

static void take_second(struct watch *watch, const struct fps_second *second)
{
    const double rate = drawing_rate(watch, second);

    if (isnan(rate)) {
        ((struct rate_history *)watch->state)->count = 0;
        return;
    }
    add_second(watch, second, rate);
    learn_steady_rate(watch);
    if (watch->firing)
        consider_resolving(watch, limits_of(watch, second));
    else
        consider_firing(watch, limits_of(watch, second));
}

static void review(struct watch *watch, int64_t time_ns)
{
    const struct rate_history *rates = watch->state;
    const int64_t window_ns = watch->settings->low_fps_window_ns;

    if (watch->firing && phone_was_watched(watch->phone, time_ns, window_ns) &&
        time_ns - window_ns >= rates->drawing_ns)
        watch_resolve(watch, "stopped drawing");
}

const struct rule low_fps_rule = {sizeof(struct rate_history), reset, restore, .take_second = take_second,
                                  .review = review};
