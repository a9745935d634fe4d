#include "model/alert.h"

#include <math.h>

#include "base/text.h"

void alert_init(struct alert *alert, enum alert_rule rule)
{
    memset(alert, 0, sizeof *alert);
    alert->rule = rule;
    alert->state = ALERT_FIRING;
    alert->wall_ns = alert->fired_wall_ns = alert->start_ns = alert->end_ns = UNKNOWN;
    alert->cause.evidence_ns = UNKNOWN;
}

void alert_add_figure(struct alert *alert, const char *name, double value, double threshold)
{
    if (alert->figure_count == ALERT_FIGURES_MAX)
        return;
    struct alert_figure *figure = &alert->figures[alert->figure_count++];
    text_copy(figure->name, sizeof figure->name, name);
    figure->value = value;
    figure->threshold = threshold;
}

struct alert_figure alert_find_figure(const struct alert *alert, const char *name)
{
    for (size_t i = 0; i < alert->figure_count; i++) {
        if (strcmp(alert->figures[i].name, name) == 0)
            return alert->figures[i];
    }
    return (struct alert_figure){.value = NAN, .threshold = NAN};
}

const char *alert_state_name(unsigned state)
{
    return state == ALERT_FIRING ? "firing" : state == ALERT_RESOLVED ? "resolved" : "unknown";
}

const char *blame_name(unsigned blame)
{
    static const char *const names[BLAME_COUNT] = {"unknown", "app", "compositor", "both"};

    return names[blame < BLAME_COUNT ? blame : BLAME_UNKNOWN];
}
