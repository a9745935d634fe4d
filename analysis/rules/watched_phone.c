#include "analysis/rules/watched_phone.h"

#include <math.h>

#include "analysis/tally/moment.h"
#include "base/text.h"

#define STREAMED_FRESH_NS (10 * NS_PER_S)
#define POLLED_FRESH_NS (120 * NS_PER_S)

/* A fact is sent when it changes. If none has come by then, the app that came to the front has the same version. */
#define VERSION_SETTLES_NS (5 * NS_PER_S)

/* Silence is counted every second. A longer wait is jankd's own, as on a stuck disk, and says nothing about the phone.
 */
#define COUNT_OVERDUE_NS (2 * NS_PER_S)

void phone_rules_for(const struct watched_phone *phone, const char *app, struct rule_settings *rules)
{
    settings_init(&rule_setting_table, rules);
    if (phone->settings.rules_for)
        phone->settings.rules_for(phone->settings.context, app, rules);
}

bool phone_was_watched(const struct watched_phone *phone, int64_t time_ns, int64_t duration_ns)
{
    return known_difference(time_ns, phone->watched_from_ns) >= duration_ns;
}

void phone_forget_readings(struct watched_phone *phone)
{
    phone->latest.facts.count = phone->latest.gauge_count = phone->scene_count = 0;
    phone->scenes[0] = (struct scene){.front = PACKAGE_UNKNOWN};
    phone->app_version[0] = '\0';
}

/* It starts as a copy of the one before, unless that began at the same time. */
static struct scene *begin_scene(struct watched_phone *phone, int64_t time_ns)
{
    if (phone->scene_count == 0 || time_ns > phone->scenes[0].from_ns) {
        phone->scene_count = min_size(phone->scene_count + 1, SCENES_KEPT);
        memmove(&phone->scenes[1], &phone->scenes[0], (SCENES_KEPT - 1) * sizeof phone->scenes[0]);
    }
    phone->scenes[0].from_ns = time_ns;
    return &phone->scenes[0];
}

const struct scene *phone_scene_at(const struct watched_phone *phone, int64_t time_ns)
{
    size_t index = 0;

    while (index + 1 < phone->scene_count && phone->scenes[index].from_ns > time_ns)
        index++;
    return &phone->scenes[index];
}

void phone_take_fact(struct watched_phone *phone, const char *name, const char *value, int64_t time_ns)
{
    struct fact_list *facts = &phone->latest.facts;

    if (strcmp(name, FACT_FOREGROUND_APP) == 0) {
        struct scene *scene = begin_scene(phone, time_ns);

        scene->front = package_of(value);
        text_copy(scene->front_name, sizeof scene->front_name, value);
        phone->app_version_from_ns = is_known(time_ns) ? time_ns + VERSION_SETTLES_NS : INT64_MAX;
    } else if (strcmp(name, FACT_APP_VERSION) == 0) {
        text_copy(phone->app_version, sizeof phone->app_version, strcmp(value, FACT_UNAVAILABLE) == 0 ? "" : value);
        phone->app_version_from_ns = time_ns;
    } else if (strcmp(name, FACT_SCREEN) == 0) {
        begin_scene(phone, time_ns)->is_dark = strcmp(value, "off") == 0 || strcmp(value, "locked") == 0;
    }
    const bool is_kept = fact_list_set(facts, name, value);
    losses_add(&phone->summary->losses, LOSS_ALERT_CONTEXT_OVER_LIMIT,
               !is_kept || fact_list_find(facts, name) >= &facts->list[ALERT_FACTS_MAX]);
}

const char *phone_version_of(const struct watched_phone *phone, const struct frame *frame)
{
    const bool is_known_now = phone->app_version[0] && frame_time_ns(frame) >= phone->app_version_from_ns;

    return is_known_now && package_of(frame->app) == phone->scenes[0].front ? phone->app_version : NULL;
}

static bool is_fresh(const struct watched_phone *phone, size_t index)
{
    const int64_t age_ns = phone->now.mono_ns - phone->gauge_mono_ns[index];

    return age_ns >= 0 &&
           age_ns <= (gauge_is(phone->latest.gauges[index].name, IS_STREAMED) ? STREAMED_FRESH_NS : POLLED_FRESH_NS);
}

static size_t find_gauge(const struct watched_phone *phone, const char *name)
{
    size_t index = 0;

    while (index < phone->latest.gauge_count && strcmp(phone->latest.gauges[index].name, name) != 0)
        index++;
    return index;
}

/* A stale gauge gives up its place to any other, and a fresh one to those that the rules need. */
static size_t place_for_gauge(const struct watched_phone *phone, const char *name)
{
    size_t place = ALERT_GAUGES_MAX;

    for (size_t i = 0; i < ALERT_GAUGES_MAX; i++) {
        if (!is_fresh(phone, i))
            return i;
        if (gauge_is(name, IS_JUDGED) && !gauge_is(phone->latest.gauges[i].name, IS_JUDGED))
            place = i;
    }
    return place;
}

void phone_take_gauge(struct watched_phone *phone, const char *name, double value, int64_t time_ns)
{
    struct alert_context *latest = &phone->latest;
    size_t index = find_gauge(phone, name);

    if (!isfinite(value))
        return;
    if (index == ALERT_GAUGES_MAX && (index = place_for_gauge(phone, name)) == ALERT_GAUGES_MAX) {
        losses_add(&phone->summary->losses, LOSS_ALERT_CONTEXT_OVER_LIMIT, 1);
        return;
    }
    latest->gauge_count += index == latest->gauge_count;
    text_copy(latest->gauges[index].name, READING_NAME_MAX, name);
    latest->gauges[index].value = value;
    phone->gauge_mono_ns[index] = phone->now.mono_ns;
    phone->gauge_phone_ns[index] = time_ns;
}

double phone_gauge(const struct watched_phone *phone, const char *name)
{
    const size_t index = find_gauge(phone, name);

    return index < phone->latest.gauge_count && is_fresh(phone, index) ? phone->latest.gauges[index].value : NAN;
}

int64_t phone_gauge_read_ns(const struct watched_phone *phone, const char *name)
{
    const size_t index = find_gauge(phone, name);

    return index < phone->latest.gauge_count ? phone->gauge_phone_ns[index] : UNKNOWN;
}

void phone_copy_context(const struct watched_phone *phone, struct alert_context *out)
{
    out->facts = phone->latest.facts;
    out->facts.count = min_size(out->facts.count, ALERT_FACTS_MAX);
    out->gauge_count = 0;
    for (size_t i = 0; i < phone->latest.gauge_count; i++) {
        if (is_fresh(phone, i))
            out->gauges[out->gauge_count++] = phone->latest.gauges[i];
    }
}

void phone_count_silence(struct watched_phone *phone)
{
    struct link_state *link = &phone->link;

    if (link->presence == PHONE_EXPECTED)
        link->overdue_ns += min_i64(max_i64(0, phone->now.mono_ns - link->counted_mono_ns), COUNT_OVERDUE_NS);
    link->counted_mono_ns = phone->now.mono_ns;
}

void phone_set_link(struct watched_phone *phone, const struct phone_link *link)
{
    struct link_state *state = &phone->link;

    phone_count_silence(phone);
    if (link->presence == PHONE_ABSENT && state->presence != PHONE_ABSENT)
        state->absent_from_mono_ns = phone->now.mono_ns;
    if (link->usb_port && link->usb_port[0])
        text_copy(phone->usb_port, sizeof phone->usb_port, link->usb_port);
    if (state->best_rank == 0)
        state->best_rank = link->best_rank;
    state->presence = link->presence;
    state->reads_slowly = link->reads_slowly;
    state->rank = link->rank;
    text_copy(state->rung, sizeof state->rung, link->rung);
    text_copy(state->reason, sizeof state->reason, link->reason);
}

void phone_note_data(struct watched_phone *phone)
{
    phone->link.heard_mono_ns = phone->link.counted_mono_ns = phone->now.mono_ns;
    phone->link.overdue_ns = 0;
}

bool phone_is_gone(const struct watched_phone *phone)
{
    return phone->link.presence == PHONE_ABSENT &&
           phone->now.mono_ns - phone->link.absent_from_mono_ns >= phone->rules.phone_lost_after_ns;
}
