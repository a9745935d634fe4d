/* `missed_frames` and `frozen_frame`: from the platform's verdicts, as frames arrive. */
#include <inttypes.h>
#include <math.h>

#include "analysis/rules/rule.h"
#include "base/text.h"
#include "base/units.h"

enum { LATELY_SHARE = 10 };

static bool has_missed(const struct tally *step)
{
    return step->frames.missed > 0;
}

/* Only a missed frame can fire: the share also rises when good frames leave the window. */
static void take_missed(struct watch *watch, const struct frame *frame, const struct late_frame *late)
{
    const struct rule_settings *rules = watch->settings;
    struct window *window = &watch->app->frames;

    if (!window_at(window, late->time_ns))
        return;
    watch_extend(watch, late->time_ns);
    const struct frame_counts frames = window_sum(window).frames;
    const double percent = frame_counts_missed_percent(&frames);
    if (frames.missed < (uint64_t)rules->missed_frames_count || percent < rules->missed_frames_percent)
        return;
    watch_note_peak(watch, "missed_percent", percent);

    struct alert *alert = watch_draft(watch, window_first_ns(window, has_missed), watch->app->seen_ns);
    if (!alert)
        return;
    /* The window's share has only just reached its limit, so it says little of how bad things are now. */
    const int64_t lately_ns = rules->missed_frames_window_ns / LATELY_SHARE;
    const struct frame_counts lately = window_sum_from(window, late->time_ns - lately_ns + window->step_ns).frames;
    alert->source = frame->source;
    alert_add_figure(alert, "missed_percent", percent, rules->missed_frames_percent);
    alert_add_figure(alert, "missed", (double)frames.missed, (double)rules->missed_frames_count);
    alert_add_figure(alert, "frames", (double)frames.judged, NAN);
    alert_add_figure(alert, "recent_missed_percent", frame_counts_missed_percent(&lately), NAN);
    watch_fire(watch, alert, "missed %" PRIu64 " of %" PRIu64 " frames within %g s, and %.0f%% in the last %g s",
               frames.missed, frames.judged, (double)rules->missed_frames_window_ns / 1e9,
               frame_counts_missed_percent(&lately), (double)lately_ns / 1e9);
}

static void review_missed(struct watch *watch, int64_t time_ns)
{
    const struct rule_settings *rules = watch->settings;

    if (!watch->firing || !phone_was_watched(watch->phone, time_ns, rules->missed_frames_window_ns))
        return;
    window_slide(&watch->app->frames, time_ns);

    const struct frame_counts frames = window_sum(&watch->app->frames).frames;
    const double asked = rules->missed_frames_resolve_percent;
    const double limit = isnan(asked) ? rules->missed_frames_percent / 2 : fmin(asked, rules->missed_frames_percent);
    if (frames.judged * 2 < (uint64_t)rules->missed_frames_count)
        watch_resolve(watch, "stopped drawing");
    else if (frame_counts_missed_percent(&frames) < limit)
        watch_resolve(watch, "under %g%% of frames are missed again", limit);
}

const struct rule missed_frames_rule = {.take_missed = take_missed, .review = review_missed};

struct freezes {
    int64_t last_ns;
};

static void reset_frozen(struct watch *watch)
{
    ((struct freezes *)watch->state)->last_ns = UNKNOWN;
}

/* A freeze that lasts comes again, ever longer, and is listed once. */
static void list_frozen(struct alert *alert, const struct late_frame *frozen)
{
    for (struct late_frame *listed = alert->worst; listed < alert->worst + alert->worst_count; listed++) {
        if (!is_known(listed->token) && listed->time_ns - listed->duration_ns == frozen->time_ns - frozen->duration_ns)
            memmove(listed, listed + 1, (size_t)(alert->worst + --alert->worst_count - listed) * sizeof *listed);
    }
    late_frames_rank(alert->worst, &alert->worst_count, ALERT_WORST_MAX, frozen);
}

/* `frame` is NULL for a surface that showed nothing. */
static void take_frozen(struct watch *watch, const struct late_frame *frozen, const struct frame *frame, bool is_over)
{
    struct freezes *freezes = watch->state;
    struct alert *alert = watch_extend(watch, frozen->time_ns);

    freezes->last_ns = max_i64(freezes->last_ns, frozen->time_ns);
    watch_note_peak(watch, "duration_ms", (double)frozen->duration_ns / 1e6);
    if (alert)
        list_frozen(alert, frozen);
    if (!(alert = watch_draft(watch, frozen->time_ns - frozen->duration_ns, frozen->time_ns)))
        return;
    alert->source = frame ? frame->source : alert->source;
    alert->blame = frame ? blame_of_counts(frame_is_late_by_app(frame), (frame->jank_type & JANK_MASK_COMPOSITOR) != 0)
                         : BLAME_UNKNOWN;
    alert->cause = frozen->cause;
    alert->worst[0] = *frozen;
    alert->worst_count = 1;
    alert_add_figure(alert, "duration_ms", (double)frozen->duration_ns / 1e6,
                     (double)watch->settings->frozen_frame_over_ns / 1e6);
    watch_fire(watch, alert, "%s for %s", is_over ? "froze" : "has been frozen",
               units_duration(frozen->duration_ns).text);
}

static void take_frozen_frame(struct watch *watch, const struct frame *frame, const struct late_frame *late)
{
    if (frame_is_frozen(frame, watch->settings->frozen_frame_over_ns))
        take_frozen(watch, late, frame, true);
}

static void take_frozen_surface(struct watch *watch, const struct incident *incident, int64_t time_ns)
{
    struct late_frame wait = late_frame_of_wait(time_ns, known_difference(time_ns, incident->since_ns));

    text_copy(wait.layer, sizeof wait.layer, incident->reason);
    if (incident_is(incident->kind, IS_FREEZE) && wait.duration_ns > watch->settings->frozen_frame_over_ns)
        take_frozen(watch, &wait, NULL, incident->is_over);
}

static void review_frozen(struct watch *watch, int64_t time_ns)
{
    const struct freezes *freezes = watch->state;
    const int64_t calm_ns = watch->settings->frozen_frame_resolve_after_ns;

    if (watch->firing && phone_was_watched(watch->phone, time_ns, calm_ns) && time_ns - calm_ns >= freezes->last_ns)
        watch_resolve(watch, "no frozen frame for %g s", (double)calm_ns / 1e9);
}

const struct rule frozen_frame_rule = {.state_size = sizeof(struct freezes),
                                       .reset = reset_frozen,
                                       .take_missed = take_frozen_frame,
                                       .take_incident = take_frozen_surface,
                                       .review = review_frozen};
