#include "agent/supervisor/phone_stream.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "transport/random.h"

void profile_note_alert(struct profile_chooser *chooser)
{
    if (chooser->deep_left_ns > 0 || chooser->cooldown_left_ns > 0)
        return;
    chooser->deep_left_ns = chooser->settings.deep_duration_ns;
    chooser->cooldown_left_ns = chooser->settings.deep_cooldown_ns;
}

void profile_note_time(struct profile_chooser *chooser, int64_t phone_ns)
{
    const int64_t passed_ns = max_i64(0, known_difference(phone_ns, chooser->clock_ns));
    const int64_t while_deep_ns = min_i64(passed_ns, chooser->deep_left_ns);

    chooser->clock_ns = is_known(phone_ns) ? max_i64(phone_ns, chooser->clock_ns) : UNKNOWN;
    chooser->deep_left_ns -= while_deep_ns;
    chooser->cooldown_left_ns -= min_i64(passed_ns - while_deep_ns, chooser->cooldown_left_ns);
}

enum live_profile profile_wanted(const struct profile_chooser *chooser)
{
    const enum profile_choice choice = chooser->settings.choice;

    return choice == CHOICE_DEEP || (choice == CHOICE_AUTO && chooser->deep_left_ns > 0) ? LIVE_PROFILE_DEEP
                                                                                         : LIVE_PROFILE_LIGHT;
}

#define KEPT_EPOCH "epoch"
#define KEPT_BEST_RANK "best_rank"
#define KEPT_GAP "gap_if_last"

static void keep_best_rank(struct phone_stream *stream, int32_t rank)
{
    stream->best_rank = rank;
    kept_put_integer(stream->kept, KEPT_BEST_RANK, rank);
}

/* In the summary's own commit, so that the next run knows from where frames are missing, however this one ends. */
static void keep_gap(const struct phone_stream *stream, const struct capture_gap *gap)
{
    char text[KEPT_TEXT_MAX];

    text_format(text, sizeof text, "%" PRIu64 " %" PRId64 " %" PRIu64 " ", gap->epoch, max_i64(gap->start_ns, -1),
                gap->frames_counted);
    kept_put_text(stream->kept, KEPT_GAP, text);
}

static void restore_gap(const struct phone_stream *stream)
{
    char text[KEPT_TEXT_MAX];
    int64_t numbers[3];
    struct bytes word;

    kept_get_text(stream->kept, KEPT_GAP, text);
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
        monitor_restore_gap(stream->monitor, &gap);
}

static bool on_summary(void *context, const struct summary *summary)
{
    struct phone_stream *stream = context;

    if (!kept_add_summary(stream->kept, summary))
        return false;
    keep_gap(stream, &summary->gap_if_last);
    return true;
}

static void on_alert(void *context, const struct alert *alert)
{
    struct phone_stream *stream = context;
    const bool is_firing = alert->state == ALERT_FIRING;

    if (is_firing && alert_rule_is(alert->rule, ABOUT_APP))
        profile_note_alert(&stream->profile);
    if (alert->rule == RULE_CAPTURE_STALLED)
        stream->is_stalled = is_firing;
    if (alert->rule == RULE_CAPTURE_DEGRADED && !is_firing && stream->rank > 0)
        keep_best_rank(stream, stream->rank); /* Regained, or accepted as the new normal. */
    phone_recording_note_alert(stream->recording, alert,
                               alert->epoch == (uint64_t)stream->epoch && stream->epoch > stream->first_epoch);
    kept_add_alert(stream->kept, alert);
    log_device(LOG_LEVEL_INFO, stream->subject.device_id, "%s %s: %s", alert_rule_name(alert->rule),
               alert_state_name(alert->state), alert->message);
}

static void resolve_rules(void *context, const char *app, struct rule_settings *rules)
{
    const struct phone_stream *stream = context;
    struct config_subject subject = stream->subject;

    subject.app = app;
    config_resolve(stream->rack->config, &rule_setting_table, subject, rules);
}

static void configure_recording(struct phone_stream *stream)
{
    struct recording_settings settings;

    config_resolve(stream->rack->config, &recording_keys, stream->subject, &settings);
    phone_recording_configure(stream->recording, &settings);
}

static struct monitor_settings monitor_settings_of(struct phone_stream *stream)
{
    return (struct monitor_settings){stream->rack->config->summary.period_ns, resolve_rules, stream};
}

void phone_stream_reconfigure(struct phone_stream *stream)
{
    config_resolve(stream->rack->config, &profile_keys, stream->subject, &stream->profile.settings);
    configure_recording(stream);
    monitor_configure(stream->monitor, monitor_settings_of(stream), rack_now(stream->rack));
}

bool phone_stream_init(struct phone_stream *stream, struct rack *rack, struct config_subject subject)
{
    const struct kept kept = {rack->outbox, subject.device_id};
    const int64_t best_rank = kept_get_integer(kept, KEPT_BEST_RANK);

    *stream = (struct phone_stream){.rack = rack, .subject = subject, .kept = kept, .profile.clock_ns = UNKNOWN};
    stream->epoch = max_i64(0, kept_get_integer(kept, KEPT_EPOCH));
    stream->first_epoch = stream->epoch;
    stream->gap_reason = stream->epoch > 0 ? LOSS_AGENT_RESTART : LOSS_NONE;
    stream->best_rank = (int32_t)max_i64(0, min_i64(best_rank, INT32_MAX));
    config_resolve(rack->config, &profile_keys, subject, &stream->profile.settings);
    if (!(stream->recording = phone_recording_new(rack->segments, subject.device_id)))
        return false;
    configure_recording(stream);
    stream->monitor = monitor_new(subject.device_id, random_id(), monitor_settings_of(stream),
                                  (struct monitor_sink){on_summary, on_alert, stream}, rack_now(rack));
    if (!stream->monitor) {
        phone_recording_free(stream->recording);
        return false;
    }
    restore_gap(stream);
    return true;
}

void phone_stream_done(struct phone_stream *stream)
{
    if (stream->monitor)
        monitor_free(stream->monitor);
    stream->monitor = NULL;
    phone_recording_free(stream->recording);
    stream->recording = NULL;
}

static void count_gap(struct phone_stream *stream, enum loss reason, struct host_time now)
{
    struct record gap = {.type = RECORD_GAP, .time_ns = UNKNOWN, .gap.start_ns = UNKNOWN};

    gap.gap.reason = reason;
    monitor_name_break(stream->monitor, reason);
    monitor_take(stream->monitor, &gap, now);
    stream->gap_reason = LOSS_NONE;
}

static void begin_epoch(struct phone_stream *stream, struct host_time now)
{
    if (stream->gap_reason)
        count_gap(stream, stream->gap_reason, now);
    stream->in_epoch = true;
    kept_put_integer(stream->kept, KEPT_EPOCH, ++stream->epoch);
    monitor_begin_epoch(stream->monitor, (uint64_t)stream->epoch, now);
}

bool phone_stream_take(struct phone_stream *stream, const struct record *records, size_t count)
{
    const struct host_time now = rack_now(stream->rack);
    const bool begins = !stream->in_epoch;

    if (begins)
        begin_epoch(stream, now);
    for (size_t i = 0; i < count; i++) {
        if (records[i].type == RECORD_TICK)
            profile_note_time(&stream->profile, records[i].time_ns);
        if (records[i].type == RECORD_SOURCE)
            stream->source = records[i].source;
        monitor_take(stream->monitor, &records[i], now);
        if (records[i].type == RECORD_TICK)
            phone_recording_pass_tick(stream->recording);
    }
    return begins;
}

void phone_stream_break(struct phone_stream *stream, enum loss reason, bool lost_records)
{
    const struct host_time now = rack_now(stream->rack);

    phone_recording_end_epoch(stream->recording);
    if (stream->in_epoch || stream->gap_reason)
        stream->gap_reason = reason;
    if (!stream->in_epoch)
        return;
    if (lost_records)
        count_gap(stream, reason, now);
    stream->in_epoch = false;
    stream->source = SOURCE_NONE;
    runs_break(stream->rack->runs, stream->subject.device_id, reason);
    monitor_name_break(stream->monitor, reason);
    monitor_end_epoch(stream->monitor, now);
    profile_note_time(&stream->profile, UNKNOWN);
}

void phone_stream_set_link(struct phone_stream *stream, struct phone_link link)
{
    stream->rank = link.rank;
    if (link.rank > stream->best_rank)
        keep_best_rank(stream, link.rank);
    link.best_rank = stream->best_rank;
    monitor_set_link(stream->monitor, &link, rack_now(stream->rack));
}

void phone_stream_restore(struct phone_stream *stream, const struct alert *firing)
{
    stream->is_stalled |= firing->rule == RULE_CAPTURE_STALLED;
    monitor_restore(stream->monitor, firing, rack_now(stream->rack));
}
