#include "analysis/monitor/thermal.h"

#include <math.h>

#include "base/text.h"
#include "model/readings.h"

#define COOLING_CELSIUS 2.0
#define UNREAD_RESOLVES_NS (300 * NS_PER_S)

/* Comparisons with NAN are false, so a reading or a limit that is absent takes no part. */
static enum heat heat_of(const struct rule_settings *rules, double status, double celsius)
{
    if (status >= (double)rules->thermal_status || celsius >= rules->thermal_battery_celsius)
        return HEAT_HOT;
    if (celsius > rules->thermal_battery_celsius - COOLING_CELSIUS)
        return HEAT_WARM;
    return isnan(status) && isnan(celsius) ? HEAT_UNKNOWN : HEAT_COOL;
}

static const char *status_name(double status)
{
    static const char *const names[] = {"none", "light", "moderate", "severe", "critical", "emergency", "shutdown"};

    return status >= 0 && status <= 6 ? names[(size_t)status] : "unknown";
}

static void fire(struct thermal *thermal, struct watched_phone *phone, int64_t time_ns, double status, double celsius)
{
    struct alert *alert = phone_draft_alert(phone, RULE_THERMAL);
    char status_text[64] = "";
    char celsius_text[64] = "";

    if (!alert)
        return;
    alert->start_ns = thermal->since_ns;
    alert->end_ns = time_ns;
    if (!isnan(status)) {
        alert_add_figure(alert, GAUGE_THERMAL_STATUS, status, (double)phone->rules.thermal_status);
        text_format(status_text, sizeof status_text, "; thermal status %.0f (%s)", status, status_name(status));
    }
    if (!isnan(celsius)) {
        alert_add_figure(alert, GAUGE_BATTERY_CELSIUS, celsius, phone->rules.thermal_battery_celsius);
        text_format(celsius_text, sizeof celsius_text, "; battery at %.1f C", celsius);
    }
    phone_fire(phone, &thermal->firing, alert, "the phone is hot%s%s", status_text, celsius_text);
}

void thermal_review(struct thermal *thermal, struct watched_phone *phone, int64_t time_ns)
{
    const double status = latest_gauge(&phone->latest, GAUGE_THERMAL_STATUS, phone->now.mono_ns);
    const double celsius = latest_gauge(&phone->latest, GAUGE_BATTERY_CELSIUS, phone->now.mono_ns);
    const enum heat heat = heat_of(&phone->rules, status, celsius);

    if (heat != thermal->heat || !is_known(thermal->since_ns)) {
        thermal->heat = heat;
        thermal->since_ns = time_ns;
    }
    if (heat == HEAT_HOT)
        phone_extend_alert(phone, thermal->firing, time_ns);
    if (time_ns - thermal->since_ns < (heat == HEAT_UNKNOWN ? UNREAD_RESOLVES_NS : phone->rules.thermal_after_ns))
        return;
    if (heat == HEAT_HOT && !thermal->firing && phone->rules.thermal)
        fire(thermal, phone, time_ns, status, celsius);
    else if (heat == HEAT_COOL)
        phone_resolve(phone, &thermal->firing, "the phone has cooled down");
    else if (heat == HEAT_UNKNOWN)
        phone_resolve(phone, &thermal->firing, "the phone no longer reports its temperature");
}
