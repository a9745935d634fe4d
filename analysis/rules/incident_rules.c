/* `app_crash` and `app_hang`: from the platform's own account of what became of the app. */
#include <math.h>

#include "analysis/rules/rule.h"
#include "base/text.h"
#include "base/units.h"

/* How much of the recording before an incident leads up to it. */
#define LEADING_UP_NS (10 * NS_PER_S)

struct incidents {
    int64_t last_ns;
    unsigned crashes;
    char latest[INCIDENT_REASON_MAX + 96]; /* What the platform said last: an ANR follows its hang by seconds. */
};

static void reset(struct watch *watch)
{
    ((struct incidents *)watch->state)->last_ns = UNKNOWN;
}

static void take(struct watch *watch, const struct incident *incident, int64_t time_ns)
{
    struct incidents *seen = watch->state;
    const int64_t duration_ns =
        incident_is(incident->kind, LASTS) ? known_difference(time_ns, incident->since_ns) : UNKNOWN;
    struct alert *alert = watch_draft(watch, time_ns - max_i64(0, duration_ns) - LEADING_UP_NS, time_ns);
    char words[sizeof seen->latest];

    text_format(words, sizeof words, "%s%s%s%s%s", incident_kinds[incident->kind].phrase,
                is_known(duration_ns) ? " for " : "", is_known(duration_ns) ? units_duration(duration_ns).text : "",
                incident->reason[0] ? ": " : "", incident->reason);
    if (alert)
        *seen = (struct incidents){.last_ns = time_ns};
    else if (!incident_is(incident->kind, LASTS))
        memcpy(seen->latest, words, sizeof words);
    seen->last_ns = max_i64(seen->last_ns, time_ns);
    seen->crashes++;
    watch_extend(watch, time_ns);
    watch_note_peak(watch, "duration_ms", is_known(duration_ns) ? (double)duration_ns / 1e6 : NAN);
    if (!alert)
        return;
    alert->episode.duration_ns = max_i64(0, duration_ns);
    alert->blame = incident->kind == INCIDENT_LOW_MEMORY ? BLAME_UNKNOWN : BLAME_APP;
    alert->cause = (struct explanation){.evidence_ns = UNKNOWN};
    if (is_known(duration_ns))
        alert_add_figure(alert, "duration_ms", (double)duration_ns / 1e6, FROZEN_OVER_MS);
    watch_fire(watch, alert, "%s", words);
}

static bool is_calm(const struct watch *watch, int64_t time_ns, int64_t calm_ns)
{
    const struct incidents *seen = watch->state;

    return watch->firing && phone_was_watched(watch->phone, time_ns, calm_ns) && time_ns - calm_ns >= seen->last_ns;
}

static void take_crash(struct watch *watch, const struct incident *incident, int64_t time_ns)
{
    if (incident_is(incident->kind, IS_CRASH))
        take(watch, incident, time_ns);
}

static void review_crash(struct watch *watch, int64_t time_ns)
{
    const struct incidents *seen = watch->state;
    const int64_t calm_ns = watch->settings->app_crash_resolve_after_ns;

    if (is_calm(watch, time_ns, calm_ns) && seen->crashes > 1)
        watch_resolve(watch, "no crash for %g s, after %u; at last it %s", (double)calm_ns / 1e9, seen->crashes,
                      seen->latest);
    else if (is_calm(watch, time_ns, calm_ns))
        watch_resolve(watch, "no crash for %g s", (double)calm_ns / 1e9);
}

static void take_hang(struct watch *watch, const struct incident *incident, int64_t time_ns)
{
    if (incident_is(incident->kind, IS_HANG))
        take(watch, incident, time_ns);
}

static void review_hang(struct watch *watch, int64_t time_ns)
{
    const struct incidents *seen = watch->state;
    const int64_t calm_ns = watch->settings->app_hang_resolve_after_ns;

    if (is_calm(watch, time_ns, calm_ns))
        watch_resolve(watch, "no hang for %g s%s%s", (double)calm_ns / 1e9,
                      seen->latest[0] ? "; the phone had reported that it " : "", seen->latest);
}

const struct rule app_crash_rule = {sizeof(struct incidents), reset, .take_incident = take_crash,
                                    .review = review_crash};
const struct rule app_hang_rule = {sizeof(struct incidents), reset, .take_incident = take_hang, .review = review_hang};
