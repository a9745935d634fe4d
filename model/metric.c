#include "model/metric.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define SENSE_OF(flags)                                                                                                \
    ((flags)&HAS_NO_BETTER ? NEITHER_IS_BETTER : (flags)&IS_BETTER_HIGH ? HIGHER_IS_BETTER : LOWER_IS_BETTER)

const struct metric_kind metric_kinds[METRIC_COUNT] = {
#define METRIC(constant, name, label, unit, flags, help) [constant] = {name, label, unit, SENSE_OF(flags), flags, help},
#include "model/metric_table.h"
};

struct figure figure_exactly(double value)
{
    return (struct figure){value, value, value};
}

enum metric metric_named(const char *name)
{
    enum metric metric = 0;

    while (metric < METRIC_COUNT && strcmp(metric_kinds[metric].name, name) != 0)
        metric++;
    return metric;
}

const char *metric_why_untold(enum metric metric)
{
    if (metric == METRIC_LAUNCH_TIME)
        return "the phone reported no launch of the app";
    if (metric == METRIC_FULLY_DRAWN_TIME)
        return "the phone reported no launch after which the app called reportFullyDrawn()";
    if (metric_kinds[metric].flags & NEEDS_TOUCHES)
        return "no frame is known to answer a touch, which on Android takes the deep profile";
    return metric_kinds[metric].flags & NEEDS_NO_FRAMES ? "the phone gave too few readings" : NULL;
}

struct metric_text metric_format(enum metric metric, double value)
{
    static const struct {
        int decimals;
        const char *suffix;
    } units[] = {
        [UNIT_COUNT] = {0, ""},         [UNIT_PERCENT] = {2, "%"}, [UNIT_MS] = {2, " ms"},     [UNIT_FPS] = {1, " fps"},
        [UNIT_MS_PER_S] = {1, " ms/s"}, [UNIT_MIB] = {1, " MiB"},  [UNIT_CELSIUS] = {1, " C"},
    };
    const enum metric_unit unit = metric_kinds[metric].unit;
    struct metric_text result = {"-"};

    if (!isnan(value))
        snprintf(result.text, sizeof result.text, "%.*f%s", units[unit].decimals, value, units[unit].suffix);
    return result;
}
