#include "analysis/monitor/monitor.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/monitor/link_rules.h"
#include "analysis/monitor/stream.h"
#include "analysis/monitor/thermal.h"
#include "base/text.h"
#include "model/readings.h"

struct monitor {
    bool in_epoch;
    enum loss break_reason;
    struct link_rules link;
    struct thermal thermal;
    struct watched_apps apps;
    struct watched_phone phone;
    struct epoch_stream stream;
    struct summary summary;
};

static void apply_settings(struct watched_phone *phone, struct monitor_settings settings)
{
    settings.summary_period_ns =
        min_i64(max_i64(settings.summary_period_ns, SUMMARY_PERIOD_MIN_NS), SUMMARY_PERIOD_MAX_NS);
    phone->settings = settings;
    phone_rules_for(phone, NULL, &phone->rules);
}

struct monitor *monitor_new(const char *serial, uint64_t id_seed, struct monitor_settings settings,
                            struct monitor_sink sink, struct host_time now)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);

    if (!monitor)
        return NULL;
    monitor->break_reason = LOSS_FIRST_CAPTURE;
    monitor->phone.sink = sink;
    monitor->phone.now = now;
    monitor->phone.next_id = id_seed ^ bytes_hash(bytes_of_text(serial));
    monitor->phone.summary = &monitor->summary;
    monitor->phone.watched_from_ns = monitor->thermal.since_ns = UNKNOWN;
    monitor->apps.phone = &monitor->phone;
    apply_settings(&monitor->phone, settings);
    summary_clear(&monitor->summary);
    link_rules_init(&monitor->link, now.mono_ns);
    return monitor;
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    apps_done(&monitor->apps);
    link_rules_done(&monitor->link);
    free(monitor->thermal.firing);
    free(monitor);
}

static void resolve_data_alerts(struct monitor *monitor, const char *why)
{
    apps_resolve_all(&monitor->apps, why);
    phone_resolve(&monitor->phone, &monitor->thermal.firing, "%s", why);
}

void monitor_pass_time(struct monitor *monitor, struct host_time now)
{
    struct watched_phone *phone = &monitor->phone;

    phone->now = now;
    link_rules_review(&monitor->link, phone);
    if (!phone->rules.thermal)
        phone_resolve(phone, &monitor->thermal.firing, "the rule is switched off");

    const char *why = link_rules_why_unheard(&monitor->link, phone);
    if (why)
        resolve_data_alerts(monitor, why);
}

void monitor_configure(struct monitor *monitor, struct monitor_settings settings, struct host_time now)
{
    monitor->phone.now = now;
    apply_settings(&monitor->phone, settings);
    apps_configure(&monitor->apps);
    if (monitor->in_epoch)
        stream_configure(&monitor->stream);
    monitor_pass_time(monitor, now);
}

void monitor_restore(struct monitor *monitor, const struct alert *firing, struct host_time now)
{
    monitor->phone.now = now;
    if (alert_rule_is_about_frames(firing->rule))
        apps_restore(&monitor->apps, firing);
    else if (firing->rule == RULE_THERMAL)
        phone_adopt(&monitor->phone, &monitor->thermal.firing, firing);
    else
        link_rules_restore(&monitor->link, &monitor->phone, firing);
}

void monitor_end_epoch(struct monitor *monitor, struct host_time now)
{
    monitor->phone.now = now;
    if (monitor->in_epoch)
        stream_end(&monitor->stream, monitor->break_reason);
    monitor->in_epoch = false;
}

void monitor_begin_epoch(struct monitor *monitor, uint64_t epoch, struct host_time now)
{
    struct watched_phone *phone = &monitor->phone;

    monitor_end_epoch(monitor, now);
    phone->epoch = epoch;
    phone->source = SOURCE_NONE;
    phone->profile = TRACE_PROFILE_UNKNOWN;
    phone->front = PACKAGE_UNKNOWN;
    phone->screen_is_dark = false;
    phone->latest.values.fact_count = phone->latest.values.gauge_count = 0;
    monitor->thermal.since_ns = UNKNOWN;
    monitor->in_epoch = true;
    stream_begin(&monitor->stream, phone, &monitor->apps, monitor->break_reason);
}

void monitor_name_break(struct monitor *monitor, enum loss reason)
{
    monitor->break_reason = reason;
}

void monitor_restore_gap(struct monitor *monitor, const struct capture_gap *gap)
{
    monitor->phone.gap_if_last = *gap;
    summary_add_gap(&monitor->summary, gap);
}

static void take_profile(struct monitor *monitor, const char *name)
{
    enum trace_profile profile = TRACE_PROFILE_COUNT - 1;

    while (profile > TRACE_PROFILE_UNKNOWN && strcmp(trace_profile_name(profile), name) != 0)
        profile--;
    if (monitor->phone.profile != TRACE_PROFILE_UNKNOWN && profile != monitor->phone.profile)
        stream_cut_summary(&monitor->stream);
    monitor->phone.profile = profile;
}

static void take_fact(struct monitor *monitor, const char *name, const char *value)
{
    struct watched_phone *phone = &monitor->phone;

    if (strcmp(name, FACT_PROFILE) == 0) {
        take_profile(monitor, value);
    } else if (strcmp(name, FACT_FOREGROUND_APP) == 0) {
        phone->front = fps_package_of(value);
        text_copy(phone->front_name, sizeof phone->front_name, value);
    } else if (strcmp(name, FACT_SCREEN) == 0) {
        phone->screen_is_dark = strcmp(value, "off") == 0 || strcmp(value, "locked") == 0;
    }
    if (!latest_set_fact(&phone->latest, name, value))
        monitor_add_loss(monitor, LOSS_ALERT_CONTEXT_OVER_LIMIT, 1);
}

static void take_gauge(struct monitor *monitor, const char *name, double value)
{
    if (isfinite(value) && !latest_set_gauge(&monitor->phone.latest, name, value, monitor->phone.now.mono_ns))
        monitor_add_loss(monitor, LOSS_ALERT_CONTEXT_OVER_LIMIT, 1);
}

/* Context still arrives from a phone whose capture is stuck, and so do ticks from one whose clock is. */
static bool shows_life(const struct monitor *monitor, const struct record *record)
{
    return record->type == RECORD_FRAME ||
           (record->type == RECORD_TICK && record->time_ns != monitor->stream.live.tick_ns) ||
           (record->type == RECORD_GAUGE && monitor->phone.source == SOURCE_GRAPHICS_GAUGE);
}

void monitor_take(struct monitor *monitor, const struct record *record, struct host_time now)
{
    struct watched_phone *phone = &monitor->phone;

    phone->now = now;
    if (record->type == RECORD_LOSS)
        monitor_add_loss(monitor, record->loss.kind, record->loss.count);
    if (record->type == RECORD_GAP)
        monitor_add_loss(monitor, record->gap.reason, 1);
    if (!monitor->in_epoch) {
        monitor_add_loss(monitor, LOSS_FRAMES_BETWEEN_EPOCHS, record->type == RECORD_FRAME);
        return;
    }
    if (shows_life(monitor, record))
        link_rules_note_data(&monitor->link, phone);

    const int64_t first_ns = monitor->stream.first_ns;
    stream_take(&monitor->stream, record);
    if (first_ns != monitor->stream.first_ns)
        monitor->thermal.since_ns = UNKNOWN;
    if (record->type == RECORD_SOURCE)
        phone->source = record->source;
    if (record->type == RECORD_FACT)
        take_fact(monitor, record->fact.name, record->fact.value);
    if (record->type == RECORD_GAUGE)
        take_gauge(monitor, record->gauge.name, record->gauge.value);
    if ((record->type == RECORD_GAUGE || record->type == RECORD_TICK) && is_known(monitor->stream.clock_ns))
        thermal_review(&monitor->thermal, phone, monitor->stream.clock_ns);
}

void monitor_add_loss(struct monitor *monitor, enum loss loss, uint64_t count)
{
    losses_add(&monitor->summary.losses, loss, count);
}

void monitor_set_link(struct monitor *monitor, const struct phone_link *link, struct host_time now)
{
    monitor->phone.now = now;
    link_rules_set(&monitor->link, &monitor->phone, link);
}

void monitor_set_run(struct monitor *monitor, const struct run_label *run)
{
    monitor->phone.run = run;
}

void monitor_resolve_all(struct monitor *monitor, const char *why, struct host_time now)
{
    monitor->phone.now = now;
    resolve_data_alerts(monitor, why);
    link_rules_resolve_all(&monitor->link, &monitor->phone, why);
}

struct fps_point monitor_live_fps(const struct monitor *monitor, struct host_time now)
{
    if (!monitor->in_epoch)
        return (struct fps_point){.start_ns = UNKNOWN, .value = NAN};
    return fps_live_value(&monitor->stream.live, monitor->stream.last_point, now.mono_ns - monitor->link.heard_mono_ns);
}
