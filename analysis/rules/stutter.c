/* `stutter`: from the times between pictures. */
#include <inttypes.h>

#include "analysis/rules/rule.h"

struct stutter {
    int64_t from_ns; /* Since when the window has been over its limits; UNKNOWN while it is not. */
};

static void reset(struct watch *watch)
{
    window_init(&watch->app->pictures, watch->settings->stutter_window_ns);
    ((struct stutter *)watch->state)->from_ns = UNKNOWN;
}

static bool has_stall(const struct tally *step)
{
    return step->pacing.jank > 0;
}

/* With many frames missed besides the stalls, `missed_frames` is about to fire, and says more. */
static bool yields_to_missed_frames(const struct watch *watch, int64_t stuttering_ns)
{
    const struct rule_settings *rules = watch->settings;

    return rule_is_on(rules, RULE_MISSED_FRAMES) && stuttering_ns < rules->missed_frames_window_ns &&
           window_sum(&watch->app->frames).frames.missed >= (uint64_t)rules->missed_frames_count;
}

static void take_interval(struct watch *watch, int64_t time_ns, const struct frame_interval *interval)
{
    const struct rule_settings *rules = watch->settings;
    const struct window *window = &watch->app->pictures;
    struct stutter *stutter = watch->state;

    if (!interval->is_jank)
        return;
    const struct pacing_counts stalls = window_sum(window).pacing;
    const double percent = pacing_stutter_percent(&stalls);
    watch_extend(watch, time_ns);
    if (stalls.jank < (uint64_t)rules->stutter_count || percent < rules->stutter_percent) {
        stutter->from_ns = UNKNOWN;
        return;
    }
    watch_note_peak(watch, "stutter_percent", percent);
    if (!is_known(stutter->from_ns))
        stutter->from_ns = time_ns;
    if (yields_to_missed_frames(watch, time_ns - stutter->from_ns))
        return;

    struct alert *alert = watch_draft(watch, window_first_ns(window, has_stall), time_ns);
    if (!alert)
        return;
    alert_add_figure(alert, "stutter_percent", percent, rules->stutter_percent);
    alert_add_figure(alert, "stalls", (double)stalls.jank, (double)rules->stutter_count);
    watch_fire(watch, alert, "stalled %" PRIu64 " times within %g s, for %.0f%% of its drawing time", stalls.jank,
               (double)rules->stutter_window_ns / 1e9, percent);
}

static void review(struct watch *watch, int64_t time_ns)
{
    if (!watch->firing || !phone_was_watched(watch->phone, time_ns, watch->settings->stutter_window_ns))
        return;
    const struct pacing_counts stalls = window_sum(&watch->app->pictures).pacing;

    if (stalls.drawing_ns == 0)
        watch_resolve(watch, "stopped drawing");
    else if (pacing_stutter_percent(&stalls) < watch->settings->stutter_percent / 2)
        watch_resolve(watch, "no longer stutters");
}

const struct rule stutter_rule = {sizeof(struct stutter), reset, .take_interval = take_interval, .review = review};
