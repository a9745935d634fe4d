/* The rate that is judged is that of the frame times within a second, so the start or end of an animation is not low.
 */
#include "analysis/monitor/frame_rules.h"

#include <math.h>

#include "model/readings.h"

enum { STEADY_SECONDS = 5 };       /* A rate must hold this long to be an app's steady one, or to count as recovered. */
enum { LOW_SECONDS_PERCENT = 80 }; /* Of the window. */

#define STEADY_SPREAD 0.1
#define CAP_TOLERANCE 0.03

/* Where only present times are known, typing or a blinking cursor looks the same as anything slower. */
#define SLOWEST_ANIMATION_FPS 10

struct rate_limits {
    double expected;
    double low;       /* Under this. */
    double recovered; /* From this on. */
};

void low_fps_reset(struct watched_app *app)
{
    app->rates.count = 0;
    app->rates.drawing_ns = app->rates.low_from_ns = UNKNOWN;
}

void low_fps_restore(struct watched_app *app, const struct alert *firing)
{
    app->rates.steady = alert_find_figure(firing, "steady_fps").value;
}

static bool has_target(const struct watched_app *app)
{
    return !isnan(app->rules.low_fps_target);
}

/* NAN if the app was not drawing for most of the second. */
static double drawing_rate(const struct watched_app *app, const struct fps_second *second)
{
    if (second->point.quality != FPS_VALID || second->pacing.drawing_ns < NS_PER_S / 2 ||
        second->exempt * 2 > second->pictures)
        return NAN;
    const double rate = second->frame_times * 1e9 / (double)second->pacing.drawing_ns;
    return rate >= SLOWEST_ANIMATION_FPS || second->judged > 0 || has_target(app) ? rate : NAN;
}

static struct rate_limits limits_of(const struct watched_app *app, const struct fps_second *second)
{
    const double target = app->rules.low_fps_target;

    if (has_target(app))
        return (struct rate_limits){target, target - 0.5, target - 0.5};

    /* No app outruns its display. fmin() passes over what is unknown. */
    const double gauge_hz = latest_gauge(&app->phone->latest, GAUGE_REFRESH_HZ, app->phone->now.mono_ns);
    const double display_hz =
        fmin(gauge_hz > 0 ? gauge_hz : NAN, second->refresh_ns > 0 ? 1e9 / second->refresh_ns : NAN);
    const double expected = isnan(app->rates.steady) ? NAN : fmin(app->rates.steady, display_hz);
    const double low = expected * app->rules.low_fps_percent / 100;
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
static bool is_under(const struct watched_app *app, size_t ago, double limit)
{
    return app->rates.seconds[ago].rate < limit && (has_target(app) || !app->rates.seconds[ago].excused);
}

static size_t count_under(const struct watched_app *app, size_t count, double limit)
{
    size_t under = 0;

    for (size_t i = 0; i < count; i++)
        under += is_under(app, i, limit);
    return under;
}

static bool holds_near(const struct rate_history *rates, double rate, double tolerance)
{
    for (size_t i = 0; i < STEADY_SECONDS; i++) {
        if (i == rates->count || fabs(rates->seconds[i].rate - rate) > rate * tolerance)
            return false;
    }
    return true;
}

/* The rates at which video plays and games cap themselves; NAN if the app holds none of them. */
static double chosen_cap(const struct rate_history *rates)
{
    static const double caps[] = {24, 25, 30, 60, 90};

    for (size_t i = 0; i < ARRAY_LENGTH(caps) && !rates->seconds[0].missed; i++) {
        if (holds_near(rates, caps[i], CAP_TOLERANCE))
            return caps[i];
    }
    return NAN;
}

/* The steady rate does not follow a decline, or a phone that throttles little by little would never be noticed. */
static void learn_steady_rate(struct watched_app *app)
{
    struct rate_history *rates = &app->rates;

    if (rates->count < STEADY_SECONDS)
        return;
    const double mean = mean_of_latest(rates, STEADY_SECONDS);
    if (app->rules.low_fps_accept_caps && !isnan(chosen_cap(rates)))
        rates->steady = chosen_cap(rates);
    else if (holds_near(rates, mean, STEADY_SPREAD / 2))
        rates->steady = fmax(rates->steady, mean);
}

static void add_second(struct watched_app *app, const struct fps_second *second, double rate)
{
    struct rate_history *rates = &app->rates;

    /* Another surface, such as a video in a list, has a rate of its own. */
    if (second->layer != rates->layer && !app->firing[RULE_LOW_FPS] && !has_target(app)) {
        rates->count = 0;
        rates->steady = NAN;
    }
    rates->layer = second->layer;
    rates->drawing_ns = second->point.start_ns + NS_PER_S;
    rates->count = min_size(rates->count + 1, RATE_HISTORY_MAX);
    memmove(&rates->seconds[1], &rates->seconds[0], (rates->count - 1) * sizeof rates->seconds[0]);
    rates->seconds[0] =
        (struct drawn_second){rate, second->missed > 0, second->judged == second->pictures && second->missed == 0};
}

static void fire(struct watched_app *app, struct rate_limits limits, size_t window)
{
    const struct rate_history *rates = &app->rates;
    struct alert *alert =
        app_draft_alert(app, RULE_LOW_FPS, rates->drawing_ns - (int64_t)window * NS_PER_S, rates->drawing_ns);
    const size_t low_seconds = count_under(app, window, limits.low);
    double low_rate = 0;

    if (!alert)
        return;
    for (size_t i = 0; i < window; i++)
        low_rate += is_under(app, i, limits.low) ? rates->seconds[i].rate / (double)low_seconds : 0;
    alert_add_figure(alert, "fps", low_rate, has_target(app) ? limits.expected : limits.low);
    if (!has_target(app))
        alert_add_figure(alert, "steady_fps", limits.expected, NAN);
    phone_fire(app->phone, &app->firing[RULE_LOW_FPS], alert,
               "%s drew %.0f FPS in %zu of the last %zu s, against %s of %.0f%s", alert_app_label(alert).text, low_rate,
               low_seconds, window, has_target(app) ? "a target" : "its steady rate", limits.expected,
               alert_cause_clause(alert).text);
}

static void consider_firing(struct watched_app *app, struct rate_limits limits)
{
    const size_t window = min_size((size_t)(app->rules.low_fps_window_ns / NS_PER_S), RATE_HISTORY_MAX);

    if (app->rates.count >= window && is_under(app, 0, limits.low) &&
        count_under(app, window, limits.low) * 100 >= LOW_SECONDS_PERCENT * window && app_has_rule(app, RULE_LOW_FPS) &&
        !app_has_other_alert(app, RULE_LOW_FPS))
        fire(app, limits, window);
}

static void consider_resolving(struct watched_app *app, struct rate_limits limits)
{
    struct rate_history *rates = &app->rates;
    struct alert **slot = &app->firing[RULE_LOW_FPS];
    const int64_t accept_after_ns = app->rules.low_fps_accept_after_ns;

    if (is_under(app, 0, limits.low))
        phone_extend_alert(app->phone, *slot, rates->drawing_ns);
    if (!is_known(rates->low_from_ns))
        rates->low_from_ns = rates->drawing_ns;
    if (rates->count < STEADY_SECONDS)
        return;

    const double mean = mean_of_latest(rates, STEADY_SECONDS);
    if (count_under(app, STEADY_SECONDS, limits.low) == 0 &&
        (mean >= limits.recovered || count_under(app, STEADY_SECONDS, limits.recovered) == 0)) {
        phone_resolve(app->phone, slot, "draws steadily again, at %.0f FPS", mean);
    } else if (!has_target(app) && is_known(accept_after_ns) &&
               rates->drawing_ns - rates->low_from_ns >= accept_after_ns) {
        rates->steady = mean;
        phone_resolve(app->phone, slot, "%.0f FPS now counts as its steady rate", mean);
    }
    if (!*slot) {
        low_fps_reset(app);
        stutter_reset(app);
    }
}

void low_fps_take(struct watched_app *app, const struct fps_second *second)
{
    const double rate = drawing_rate(app, second);

    if (isnan(rate)) {
        app->rates.count = 0;
        return;
    }
    add_second(app, second, rate);
    learn_steady_rate(app);
    if (app->firing[RULE_LOW_FPS])
        consider_resolving(app, limits_of(app, second));
    else
        consider_firing(app, limits_of(app, second));
}

void low_fps_review(struct watched_app *app, int64_t time_ns)
{
    const int64_t window_ns = app->rules.low_fps_window_ns;

    if (app->firing[RULE_LOW_FPS] && phone_was_watched(app->phone, time_ns, window_ns) &&
        time_ns - window_ns >= app->rates.drawing_ns) {
        phone_resolve(app->phone, &app->firing[RULE_LOW_FPS], "stopped drawing");
        low_fps_reset(app);
    }
}
