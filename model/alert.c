#include "model/alert.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

/* The figures whose worst value is followed, and the words around it. */
static const struct peak_kind {
    const char *name, *before, *after;
    bool is_worse_low;
} peak_kinds[] = {
    {"missed_percent", "", "% of a whole window", false},
    {"stutter_percent", "", "% stutter in a whole window", false},
    {"fps", "", " FPS", true},
    {"duration_ms", "", " ms at once", false},
    {GAUGE_THERMAL_STATUS, "thermal status ", "", false},
    {GAUGE_BATTERY_CELSIUS, "the battery at ", " C", false},
};

static const struct peak_kind *peak_kind_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(peak_kinds); i++) {
        if (strcmp(peak_kinds[i].name, name) == 0)
            return &peak_kinds[i];
    }
    return NULL;
}

void alert_init(struct alert *alert, enum alert_rule rule)
{
    memset(alert, 0, sizeof *alert);
    alert->rule = rule;
    alert->state = ALERT_FIRING;
    alert->wall_ns = alert->fired_wall_ns = alert->start_ns = alert->end_ns = UNKNOWN;
    alert->cause.evidence_ns = UNKNOWN;
    alert->episode = (struct alert_episode){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, false};
}

void alert_add_figure(struct alert *alert, const char *name, double value, double threshold)
{
    if (alert->figure_count == ALERT_FIGURES_MAX)
        return;
    struct alert_figure *figure = &alert->figures[alert->figure_count++];
    text_copy(figure->name, sizeof figure->name, name);
    figure->value = value;
    figure->threshold = threshold;
    figure->peak = peak_kind_of(figure->name) && !isnan(threshold) ? value : NAN;
}

void alert_note_peak(struct alert *alert, const char *name, double value)
{
    const struct peak_kind *kind = peak_kind_of(name);

    for (struct alert_figure *figure = alert->figures; kind && figure < alert->figures + alert->figure_count;
         figure++) {
        if (strcmp(figure->name, name) == 0)
            figure->peak = kind->is_worse_low ? fmin(figure->peak, value) : fmax(figure->peak, value);
    }
}

int64_t alert_duration_ns(const struct alert *alert)
{
    const int64_t fired_ns = known_difference(alert->wall_ns, alert->fired_wall_ns);

    return is_known(alert->episode.duration_ns) ? alert->episode.duration_ns : fired_ns >= 0 ? fired_ns : UNKNOWN;
}

struct episode_text alert_episode_text(const struct alert *alert)
{
    const struct alert_episode *episode = &alert->episode;
    const char *joint = ", at worst ";
    struct episode_text words;
    char *text = words.text;

    text_format(text, sizeof words.text, "it lasted %s%s", episode->is_partial ? "at least " : "",
                units_duration(alert_duration_ns(alert)).text);
    if (is_known(episode->missed))
        text_format(text + strlen(text), sizeof words.text - strlen(text),
                    ", missed %" PRId64 " of %" PRId64 " frames (%.0f%%) and lost %s", episode->missed, episode->frames,
                    100 * (double)episode->missed / (double)max_i64(1, episode->frames),
                    units_duration(episode->lost_ns).text);
    else if (episode->frames > 0)
        text_format(text + strlen(text), sizeof words.text - strlen(text), " and %" PRId64 " frames", episode->frames);
    for (const struct alert_figure *figure = alert->figures; figure < alert->figures + alert->figure_count; figure++) {
        const struct peak_kind *kind = peak_kind_of(figure->name);

        if (!kind || isnan(figure->peak))
            continue;
        text_format(text + strlen(text), sizeof words.text - strlen(text), "%s%s%.0f%s", joint, kind->before,
                    figure->peak, kind->after);
        joint = " and ";
    }
    return words;
}

struct alert_figure alert_find_figure(const struct alert *alert, const char *name)
{
    for (size_t i = 0; i < alert->figure_count; i++) {
        if (strcmp(alert->figures[i].name, name) == 0)
            return alert->figures[i];
    }
    return (struct alert_figure){.value = NAN, .threshold = NAN, .peak = NAN};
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
