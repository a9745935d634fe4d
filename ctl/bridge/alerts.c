#include "ctl/bridge/alerts.h"

#include "base/text.h"
#include "ctl/bridge/fleet_metrics.h"
#include "ctl/bridge/notification_body.h"

#define HOLD_NS (5 * NS_PER_S)
#define HOLD_MAX_NS (120 * NS_PER_S) /* For a backlog whose rest does not come. */
#define REVIEW_NS (5 * NS_PER_S)
#define DOUBT_NS (120 * NS_PER_S) /* Long enough for an end that is merely on its way. */
#define UNHEARD_OF_NS (600 * NS_PER_S)

static void take_firing(struct alerts *alerts, bool is_late, struct moment now)
{
    if (!bridge_store_add_firing(alerts->store, &alerts->notification, is_late, now.wall_ns))
        alerts->refused++;
    else if (is_late)
        return;
    notifier_send(alerts->notifier, &alerts->notification, false, now.wall_ns);
}

/* Alertmanager knows an alert by its labels, and receivers choose by app, so the end must match the start. */
static void match_start(struct notification *end, const struct notification *start)
{
    end->began_ns = start->began_ns;
    end->message.alert.rule = start->message.alert.rule;
    memcpy(end->message.alert.app, start->message.alert.app, APP_NAME_MAX);
}

/* A phone may be met late, as after an outage. What it raised while this bridge was running is news all the same. */
static bool is_from_before(const struct alerts *alerts, const struct bridged_phone *phone, const struct stamp *stamp,
                           int64_t age_ns, struct moment now)
{
    const bool has_age = is_known(stamp->wall_ns) && (stamp->clock_synchronised || age_ns > 0);

    return stamp->store_id == phone->store_id && stamp->seq <= phone->history_seq &&
           !(has_age && now.wall_ns - age_ns >= alerts->started_wall_ns);
}

void alerts_take(struct alerts *alerts, struct bridged_phone *phone, const struct message *message, struct moment now)
{
    const int64_t age_ns = fleet_age_ns(alerts->fleet, message, now);
    const int64_t lasted_ns = max_i64(known_difference(message->alert.wall_ns, message->alert.fired_wall_ns), 0);
    const bool is_history = is_from_before(alerts, phone, &message->stamp, age_ns, now);
    struct notification *notification = &alerts->notification;
    bool is_held = false;
    int64_t row = 0;
    const bool is_firing = bridge_store_find_firing(alerts->store, message, &row, &is_held);

    notification->message.topic = message->topic;
    notification->message.stamp = message->stamp;
    notification->message.alert = message->alert;
    notification->changed_ns = now.wall_ns - age_ns;
    notification->began_ns = max_i64(notification->changed_ns - lasted_ns, NS_PER_S);
    if (!is_firing && phone->has_moved && message->alert.rule == RULE_PHONE_LOST)
        return;
    if (message->alert.state == ALERT_FIRING) {
        const bool is_new_incident = alert_rule_is(message->alert.rule, IS_INCIDENT) && !is_history;

        if (is_firing)
            return;
        if (is_new_incident)
            phone->incidents[message->alert.rule]++;
        take_firing(alerts, !is_new_incident && (age_ns > LATE_NS || message->stamp.seq < phone->history_seq), now);
        return;
    }
    if (is_firing && bridge_store_read_firing(alerts->store, row, &alerts->kept, &is_held))
        match_start(notification, &alerts->kept);
    if (is_firing)
        bridge_store_remove_firing(alerts->store, row);
    const bool was_announced = is_firing && !is_held;
    if (was_announced || !is_history) {
        alerts->over_before_heard += !was_announced;
        notifier_send(alerts->notifier, notification, !was_announced, now.wall_ns);
    }
}

static void end_here(struct alerts *alerts, int64_t row, const char *why, struct moment now)
{
    struct notification *notification = &alerts->kept;
    struct alert *alert = &notification->message.alert;
    bool is_held = false;

    if (bridge_store_read_firing(alerts->store, row, notification, &is_held) && !is_held) {
        alert->state = ALERT_RESOLVED;
        alert->episode.is_partial = is_known(alert->episode.duration_ns);
        alert->wall_ns = notification->changed_ns = now.wall_ns;
        text_format(alert->message, sizeof alert->message, "ended by the bridge: %s", why);
        notifier_send(alerts->notifier, notification, false, now.wall_ns);
    }
    bridge_store_remove_firing(alerts->store, row);
    alerts->ended_by_bridge++;
}

void alerts_end_all(struct alerts *alerts, const char *rack, const char *device, struct moment now)
{
    for (struct firing firing = {0}; bridge_store_next_firing(alerts->store, false, &firing);) {
        if (strcmp(firing.rack, rack) == 0 && (!device || strcmp(firing.device, device) == 0))
            end_here(alerts, firing.row, device ? "the phone was removed" : "the rack was removed", now);
    }
}

static bool is_behind(const struct bridged_phone *phone)
{
    return !phone || (phone->alerts.store_id == phone->store_id && phone->alerts.seq < phone->last_alert_seq);
}

static void release_held(struct alerts *alerts, struct moment now)
{
    bool is_held = false;

    for (struct firing firing = {0}; bridge_store_next_firing(alerts->store, true, &firing);) {
        const int64_t held_ns = now.wall_ns - firing.taken_ns;
        const int64_t hold_ns =
            is_behind(fleet_phone(alerts->fleet, firing.rack, firing.device)) ? HOLD_MAX_NS : HOLD_NS;

        if ((held_ns >= 0 && held_ns < hold_ns) || now.mono_ns - alerts->connected_ns < HOLD_NS)
            continue;
        bridge_store_release_firing(alerts->store, firing.row);
        if (bridge_store_read_firing(alerts->store, firing.row, &alerts->kept, &is_held))
            notifier_send(alerts->notifier, &alerts->kept, false, now.wall_ns);
    }
}

/* NULL unless the alert's end can no longer come. */
static const char *why_orphaned(const struct alerts *alerts, const struct firing *firing, struct moment now)
{
    const struct bridged_phone *phone = fleet_phone(alerts->fleet, firing->rack, firing->device);
    const struct bridged_rack *rack = fleet_rack(alerts->fleet, firing->rack);
    const bool is_rack_up = rack && rack_is_up(rack, now.mono_ns);

    if (!phone)
        return now.mono_ns - alerts->connected_ns > UNHEARD_OF_NS ? "the phone is no longer listed" : NULL;
    if (phone->has_moved && firing->rule == RULE_PHONE_LOST)
        return "the phone is now on another rack";
    if (is_rack_up && rack->stamp.store_id == phone->store_id && phone->store_id != 0 &&
        phone->store_id != firing->store_id && now.wall_ns - firing->taken_ns > HOLD_NS)
        return "the rack has a new store";
    if (is_rack_up && !is_behind(phone) && is_known(rack->without_alerts_ns) &&
        now.mono_ns - rack->without_alerts_ns > DOUBT_NS && now.wall_ns - firing->taken_ns > DOUBT_NS)
        return "the rack says that nothing is firing";
    return NULL;
}

void alerts_review(struct alerts *alerts, bool is_connected, struct moment now)
{
    if (!is_connected || !is_known(alerts->connected_ns))
        alerts->connected_ns = is_connected ? now.mono_ns : UNKNOWN;
    if (!is_connected)
        return;
    release_held(alerts, now);
    if (now.mono_ns < alerts->review_ns)
        return;
    alerts->review_ns = now.mono_ns + REVIEW_NS;
    for (struct firing firing = {0}; bridge_store_next_firing(alerts->store, false, &firing);) {
        const char *why = why_orphaned(alerts, &firing, now);

        if (why)
            end_here(alerts, firing.row, why, now);
    }
}

static void write_firing(void *out, const char *rack, const char *device, unsigned rule, const char *app,
                         uint64_t count)
{
    struct labels labels;

    metrics_label_phone(&labels, rack, device);
    labels_add(&labels, "rule", alert_rule_name(rule));
    labels_add(&labels, "kind", alert_kind_name(rule));
    labels_add(&labels, "app", app);
    exposition_count(out, &labels, count);
}

void alerts_write_metrics(struct alerts *alerts, struct exposition *out)
{
    exposition_family(out, "jankd_alerts_firing", "gauge", "Alerts that have fired and not resolved.");
    bridge_store_count_firing(alerts->store, write_firing, out);
    exposition_family(out, "jankd_bridge_alerts_already_over_total", "counter",
                      "Alerts that had resolved before they could be announced.");
    exposition_count(out, NULL, alerts->over_before_heard);
    exposition_family(out, "jankd_bridge_alerts_orphaned_total", "counter", "Alerts that the bridge had to end.");
    exposition_count(out, NULL, alerts->ended_by_bridge);
}
