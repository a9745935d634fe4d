/* `thermal`: from the phone's thermal status and its battery's temperature. */
#include <math.h>

#include "analysis/rules/rule.h"

#define COOLING_CELSIUS 2.0
#define UNREAD_RESOLVES_NS (300 * NS_PER_S)

enum heat { HEAT_UNKNOWN, HEAT_COOL, HEAT_WARM, HEAT_HOT };

struct thermal {
    enum heat heat;
    int64_t since_ns;
};

/* Comparisons with NAN are false, so a reading or a limit that is absent takes no part. */
static enum heat heat_of(const struct rule_settings *rules, double status, double celsius)
{
    if (status >= (double)rules->thermal_status || celsius >= rules->thermal_battery_celsius)
        return HEAT_HOT;
    if (celsius > rules->thermal_battery_celsius - COOLING_CELSIUS)
        return HEAT_WARM;
    return isnan(status) && isnan(celsius) ? HEAT_UNKNOWN : HEAT_COOL;
}

static void reset(struct watch *watch)
{
    ((struct thermal *)watch->state)->since_ns = UNKNOWN;
}

static void review(struct watch *watch, int64_t time_ns)
{
    const struct rule_settings *rules = watch->settings;
    struct thermal *thermal = watch->state;
    const enum heat heat = heat_of(rules, phone_gauge(watch->phone, GAUGE_THERMAL_STATUS),
                                   phone_gauge(watch->phone, GAUGE_BATTERY_CELSIUS));

    if (heat != thermal->heat || !is_known(thermal->since_ns))
        *thermal = (struct thermal){heat, time_ns};
    if (heat == HEAT_HOT) {
        watch_extend(watch, time_ns);
        watch_note_peak(watch, GAUGE_THERMAL_STATUS, phone_gauge(watch->phone, GAUGE_THERMAL_STATUS));
        watch_note_peak(watch, GAUGE_BATTERY_CELSIUS, phone_gauge(watch->phone, GAUGE_BATTERY_CELSIUS));
    }
    if (time_ns - thermal->since_ns < (heat == HEAT_UNKNOWN ? UNREAD_RESOLVES_NS : rules->thermal_after_ns))
        return;

    struct alert *alert = heat == HEAT_HOT ? watch_draft(watch, thermal->since_ns, time_ns) : NULL;
    if (alert)
        watch_fire(watch, alert, "the phone is hot%s",
                   watch_add_heat(watch, alert, (double)rules->thermal_status, rules->thermal_battery_celsius).text);
    else if (heat == HEAT_COOL)
        watch_resolve(watch, "the phone has cooled down");
    else if (heat == HEAT_UNKNOWN)
        watch_resolve(watch, "the phone no longer reports its temperature");
}

const struct rule thermal_rule = {sizeof(struct thermal), reset, .review = review};
