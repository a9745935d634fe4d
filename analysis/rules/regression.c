/* `regression`: from what the rack's history says of an app's latest version. */
#include "analysis/rules/rule.h"
#include "base/text.h"

static bool is_about(const struct alert *firing, const struct version_change *change)
{
    const struct fact *version = fact_list_find(&firing->context.facts, FACT_APP_VERSION);

    return strcmp(firing->app, change->app) == 0 && (!version || strcmp(version->value, change->version) == 0);
}

static void review(struct watch *watch, int64_t time_ns)
{
    const struct version_change *change = &watch->phone->version_change;

    (void)time_ns;
    if (change->worsening == WORSENING_UNKNOWN ||
        (watch->firing && change->worsening > WORSENING_NONE && is_about(watch->firing, change)))
        return;
    if (watch->firing)
        watch_resolve(watch, "that version of %s is %s", watch->firing->app,
                      change->worsening == WORSENING_CLEAR ? "no longer the latest to be worse than the one before"
                                                           : "no longer in use, or no longer clearly worse");
    struct alert *alert = change->worsening == WORSENING_CLEAR ? watch_draft(watch, UNKNOWN, UNKNOWN) : NULL;
    if (!alert)
        return;
    text_copy(alert->app, sizeof alert->app, change->app);
    fact_list_set(&alert->context.facts, FACT_APP_VERSION, change->version);
    alert_add_figure(alert, "lost_ms_per_1000_frames", change->lost_ms, change->lost_ms_before);
    watch_fire(watch, alert, "%s %s loses %.0f ms in 1,000 frames%s%s, where %s lost %.0f ms", change->app,
               change->version, change->lost_ms, change->screen[0] ? " of " : "", change->screen,
               change->version_before, change->lost_ms_before);
}

const struct rule regression_rule = {.review = review};
