#include "agent/supervisor/feed.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "transport/random.h"

#define KEPT_EPOCH "epoch"
#define KEPT_BEST_RANK "best_rank"
#define KEPT_GAP "gap_if_last"

static void keep_best_rank(struct feed *feed, int32_t rank)
{
    feed->best_rank = rank;
    uplink_put_integer(feed->rack->uplink, feed->subject.device_id, KEPT_BEST_RANK, rank);
}

/* In the summary's own commit, so that the next run knows from where frames are missing, however this one ends. */
static void keep_gap(const struct feed *feed, const struct capture_gap *gap)
{
    char text[UPLINK_VALUE_MAX];

    text_format(text, sizeof text, "%" PRIu64 " %" PRId64 " %" PRIu64 " ", gap->epoch, max_i64(gap->start_ns, -1),
                gap->frames_counted);
    uplink_put_text(feed->rack->uplink, feed->subject.device_id, KEPT_GAP, text);
}

static void restore_gap(const struct feed *feed)
{
    char text[UPLINK_VALUE_MAX];
    int64_t numbers[3];
    struct bytes word;

    uplink_get_text(feed->rack->uplink, feed->subject.device_id, KEPT_GAP, text);
    struct bytes rest = bytes_of_text(text);
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        if (!bytes_take_until(&rest, ' ', &word) || !bytes_to_integer(word, &numbers[i]))
            return;
    }
    struct capture_gap gap = {.epoch = (uint64_t)numbers[0],
                              .start_ns = numbers[1] >= 0 ? numbers[1] : UNKNOWN,
                              .end_ns = UNKNOWN,
                              .frames_counted = (uint64_t)numbers[2]};
    text_copy(gap.reason, sizeof gap.reason, loss_name(LOSS_AGENT_RESTART));
    if (gap.epoch > 0)
        monitor_restore_gap(feed->monitor, &gap);
}

static bool on_summary(void *context, const struct summary *summary)
{
    struct feed *feed = context;

    if (!uplink_send_summary(feed->rack->uplink, feed->subject.device_id, summary))
        return false;
    keep_gap(feed, &summary->gap_if_last);
    return true;
}

static void on_alert(void *context, const struct alert *alert)
{
    struct feed *feed = context;
    const bool is_firing = alert->state == ALERT_FIRING;

    if (is_firing && alert_rule_is_about_frames(alert->rule))
        profile_note_alert(&feed->profile);
    if (alert->rule == RULE_CAPTURE_STALLED)
        feed->is_stalled = is_firing;
    if (alert->rule == RULE_CAPTURE_DEGRADED && !is_firing && feed->rank > 0)
        keep_best_rank(feed, feed->rank); /* Regained, or accepted as the new normal. */
    tape_note_alert(feed->tape, alert, alert->epoch == (uint64_t)feed->epoch && feed->epoch > feed->first_epoch);
    uplink_send_alert(feed->rack->uplink, feed->subject.device_id, alert);
    log_device(LOG_LEVEL_INFO, feed->subject.device_id, "%s %s: %s", alert_rule_name(alert->rule),
               alert_state_name(alert->state), alert->message);
}

static void resolve_rules(void *context, const char *app, struct rule_settings *rules)
{
    const struct feed *feed = context;
    struct config_subject subject = feed->subject;

    subject.app = app;
    config_resolve(feed->rack->config, &rule_setting_table, subject, rules);
}

static void configure_tape(struct feed *feed)
{
    struct recording_settings settings;

    config_resolve(feed->rack->config, &recording_keys, feed->subject, &settings);
    tape_configure(feed->tape, &settings);
}

static struct monitor_settings monitor_settings_of(struct feed *feed)
{
    return (struct monitor_settings){feed->rack->config->summary.period_ns, resolve_rules, feed};
}

void feed_reconfigure(struct feed *feed)
{
    config_resolve(feed->rack->config, &profile_keys, feed->subject, &feed->profile.settings);
    configure_tape(feed);
    monitor_configure(feed->monitor, monitor_settings_of(feed), rack_now(feed->rack));
}

bool feed_init(struct feed *feed, struct rack *rack, struct config_subject subject)
{
    const int64_t best_rank = uplink_get_integer(rack->uplink, subject.device_id, KEPT_BEST_RANK);

    *feed = (struct feed){.rack = rack, .subject = subject, .profile.clock_ns = UNKNOWN};
    feed->epoch = max_i64(0, uplink_get_integer(rack->uplink, subject.device_id, KEPT_EPOCH));
    feed->first_epoch = feed->epoch;
    feed->gap_reason = feed->epoch > 0 ? LOSS_AGENT_RESTART : LOSS_NONE;
    feed->best_rank = (int32_t)max_i64(0, min_i64(best_rank, INT32_MAX));
    config_resolve(rack->config, &profile_keys, subject, &feed->profile.settings);
    if (!(feed->tape = tape_new(rack->archive, subject.device_id)))
        return false;
    configure_tape(feed);
    feed->monitor = monitor_new(subject.device_id, random_id(), monitor_settings_of(feed),
                                (struct monitor_sink){on_summary, on_alert, feed}, rack_now(rack));
    if (!feed->monitor) {
        tape_free(feed->tape);
        return false;
    }
    restore_gap(feed);
    return true;
}

void feed_done(struct feed *feed)
{
    if (feed->monitor)
        monitor_free(feed->monitor);
    feed->monitor = NULL;
    tape_free(feed->tape);
    feed->tape = NULL;
}

static void count_gap(struct feed *feed, enum loss reason, struct host_time now)
{
    struct record gap = {.type = RECORD_GAP, .time_ns = UNKNOWN, .gap.start_ns = UNKNOWN};

    gap.gap.reason = reason;
    monitor_name_break(feed->monitor, reason);
    monitor_take(feed->monitor, &gap, now);
    feed->gap_reason = LOSS_NONE;
}

static void begin_epoch(struct feed *feed, struct host_time now)
{
    if (feed->gap_reason)
        count_gap(feed, feed->gap_reason, now);
    feed->in_epoch = true;
    uplink_put_integer(feed->rack->uplink, feed->subject.device_id, KEPT_EPOCH, ++feed->epoch);
    monitor_begin_epoch(feed->monitor, (uint64_t)feed->epoch, now);
}

bool feed_take(struct feed *feed, const struct record *records, size_t count)
{
    const struct host_time now = rack_now(feed->rack);
    const bool begins = !feed->in_epoch;

    if (begins)
        begin_epoch(feed, now);
    for (size_t i = 0; i < count; i++) {
        if (records[i].type == RECORD_TICK)
            profile_note_time(&feed->profile, records[i].time_ns);
        if (records[i].type == RECORD_SOURCE)
            feed->source = records[i].source;
        monitor_take(feed->monitor, &records[i], now);
    }
    return begins;
}

void feed_break(struct feed *feed, enum loss reason, bool lost_records)
{
    const struct host_time now = rack_now(feed->rack);

    tape_end_epoch(feed->tape);
    if (feed->in_epoch || feed->gap_reason)
        feed->gap_reason = reason;
    if (!feed->in_epoch)
        return;
    if (lost_records)
        count_gap(feed, reason, now);
    feed->in_epoch = false;
    feed->source = SOURCE_NONE;
    runs_break(feed->rack->runs, feed->subject.device_id, reason);
    monitor_name_break(feed->monitor, reason);
    monitor_end_epoch(feed->monitor, now);
    profile_note_time(&feed->profile, UNKNOWN);
}

void feed_set_link(struct feed *feed, struct phone_link link)
{
    feed->rank = link.rank;
    if (link.rank > feed->best_rank)
        keep_best_rank(feed, link.rank);
    link.best_rank = feed->best_rank;
    monitor_set_link(feed->monitor, &link, rack_now(feed->rack));
}

void feed_restore(struct feed *feed, const struct alert *firing)
{
    feed->is_stalled |= firing->rule == RULE_CAPTURE_STALLED;
    monitor_restore(feed->monitor, firing, rack_now(feed->rack));
}
