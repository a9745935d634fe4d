#include "analysis/monitor/monitor.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/monitor/epoch_stream.h"

/* However short the grace of `phone_lost`, a phone that is listed gets this long to be heard again. */
#define UNHEARD_MIN_NS (60 * NS_PER_S)

struct monitor {
    bool in_epoch;
    enum loss break_reason;
    struct rule_set rules;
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
    monitor->phone.watched_from_ns = UNKNOWN;
    monitor->phone.link = (struct link_state){
        .counted_mono_ns = now.mono_ns, .absent_from_mono_ns = now.mono_ns, .heard_mono_ns = now.mono_ns};
    apply_settings(&monitor->phone, settings);
    summary_clear(&monitor->summary);
    if (rule_set_init(&monitor->rules, &monitor->phone))
        return monitor;
    monitor_free(monitor);
    return NULL;
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    rule_set_done(&monitor->rules);
    stream_done(&monitor->stream);
    free(monitor);
}

void monitor_pass_time(struct monitor *monitor, struct host_time now)
{
    struct watched_phone *phone = &monitor->phone;

    phone->now = now;
    phone_count_silence(phone);
    rule_set_review_link(&monitor->rules);

    /* The alerts that rest on the phone's data can no longer be upheld. */
    if (phone_is_gone(phone))
        rule_set_resolve_all(&monitor->rules, ABOUT_LINK, "the phone is gone");
    else if (now.mono_ns - phone->link.heard_mono_ns >= max_i64(phone->rules.phone_lost_after_ns, UNHEARD_MIN_NS))
        rule_set_resolve_all(&monitor->rules, ABOUT_LINK, "the phone sends no data");
}

void monitor_configure(struct monitor *monitor, struct monitor_settings settings, struct host_time now)
{
    monitor->phone.now = now;
    apply_settings(&monitor->phone, settings);
    rule_set_configure(&monitor->rules);
    if (monitor->in_epoch)
        stream_configure(&monitor->stream);
    monitor_pass_time(monitor, now);
}

void monitor_restore(struct monitor *monitor, const struct alert *firing, struct host_time now)
{
    monitor->phone.now = now;
    rule_set_restore(&monitor->rules, firing);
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
    phone_forget_readings(phone);
    monitor->in_epoch = true;
    stream_begin(&monitor->stream, phone, &monitor->rules, monitor->break_reason);
}

void monitor_name_break(struct monitor *monitor, enum loss reason)
{
    monitor->break_reason = reason;
}

void monitor_restore_gap(struct monitor *monitor, const struct capture_gap *gap)
{
    monitor->stream.gap_if_last = *gap;
    summary_add_gap(&monitor->summary, gap);
}

static void take_profile(struct monitor *monitor, const char *name)
{
    const enum trace_profile profile = trace_profile_named(name);

    if (monitor->phone.profile != TRACE_PROFILE_UNKNOWN && profile != monitor->phone.profile)
        stream_cut_summary(&monitor->stream);
    monitor->phone.profile = profile;
}

/* Context still arrives from a phone whose capture is stuck, and so do ticks from one whose clock is. Frames come from
 * a worker that gives up on a silent phone and hands over what it held. */
static bool shows_life(const struct monitor *monitor, const struct record *record)
{
    return (record->type == RECORD_TICK && record->time_ns != monitor->stream.live.tick_ns) ||
           (record->type == RECORD_GAUGE && source_can(monitor->phone.source, READS_FPS));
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
    if (shows_life(monitor, record)) {
        phone_note_data(phone);
        if (watch_has_other_alert(&monitor->rules.watches[RULE_UNKNOWN]))
            rule_set_review_link(&monitor->rules);
    }
    stream_take_record(&monitor->stream, record);

    const int64_t clock_ns = monitor->stream.clock_ns;
    if (record->type == RECORD_SOURCE)
        phone->source = record->source;
    if (record->type == RECORD_FACT && strcmp(record->fact.name, FACT_PROFILE) == 0)
        take_profile(monitor, record->fact.value);
    if (record->type == RECORD_FACT)
        phone_take_fact(phone, record->fact.name, record->fact.value,
                        is_known(record->time_ns) ? record->time_ns : clock_ns);
    if (record->type == RECORD_GAUGE)
        phone_take_gauge(phone, record->gauge.name, record->gauge.value, record->time_ns);
    if ((record->type == RECORD_GAUGE || record->type == RECORD_TICK) && is_known(clock_ns))
        rule_set_review_phone(&monitor->rules, clock_ns);
}

void monitor_add_loss(struct monitor *monitor, enum loss loss, uint64_t count)
{
    losses_add(&monitor->summary.losses, loss, count);
}

void monitor_set_link(struct monitor *monitor, const struct phone_link *link, struct host_time now)
{
    monitor->phone.now = now;
    phone_set_link(&monitor->phone, link);
    rule_set_review_link(&monitor->rules);
}

void monitor_set_run(struct monitor *monitor, const struct run_label *run)
{
    monitor->phone.run = run;
}

void monitor_set_version_change(struct monitor *monitor, const struct version_change *change)
{
    monitor->phone.version_change = *change;
}

void monitor_resolve_all(struct monitor *monitor, const char *why, struct host_time now)
{
    monitor->phone.now = now;
    rule_set_resolve_all(&monitor->rules, 0, why);
}

struct fps_point monitor_live_fps(const struct monitor *monitor, struct host_time now)
{
    if (!monitor->in_epoch)
        return (struct fps_point){.start_ns = UNKNOWN, .value = NAN};
    if (source_can(monitor->phone.source, READS_FPS))
        return fps_window_reading(&monitor->stream.window, monitor->phone.scenes[0].front, now.mono_ns);
    return fps_window_value(&monitor->stream.window, now.mono_ns);
}
