#include "ctl/feed.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum { PRESENCES_MAX = 16384, EVENTS_PER_TURN = 1024 };

static void report_once(struct feed *feed, const char *subject, const char *trouble)
{
    if (strcmp(feed->trouble, trouble) != 0)
        log_warning("%s: %s; trying again", subject, trouble);
    text_copy(feed->trouble, sizeof feed->trouble, trouble);
}

static bool decode(struct feed *feed, const struct topic *topic, struct bytes payload)
{
    return message_read(&feed->message, topic, payload, &feed->malformed);
}

static bool is_readable(void *context, const struct topic *topic, struct bytes payload, struct stamp *stamp)
{
    struct feed *feed = context;
    const bool readable = decode(feed, topic, payload);

    *stamp = feed->message.stamp;
    return readable;
}

static void show(void *context, const struct topic *topic, struct bytes payload)
{
    struct feed *feed = context;

    if (decode(feed, topic, payload))
        feed->hooks.take(feed->hooks.context, &feed->message);
}

static void show_gap(void *context, const struct topic *topic, const struct gap *gap)
{
    const struct feed *feed = context;

    feed->hooks.take_gap(feed->hooks.context, topic, gap);
}

static bool ask(void *context, const char *rack, const struct range *range)
{
    return client_ask_resend(((struct feed *)context)->client, rack, range);
}

static enum presence presence_of(void *context, const char *rack)
{
    const enum presence *presence =
        table_find(((struct feed *)context)->presences, message_key(TOPIC_STATUS, rack, ""));

    return presence ? *presence : RACK_UNKNOWN;
}

static void set_presence(struct feed *feed, const char *rack, enum presence presence)
{
    const struct table_key key = message_key(TOPIC_STATUS, rack, "");
    enum presence *kept = table_find(feed->presences, key);

    if (!kept)
        kept = table_add_evicting(feed->presences, key, &feed->presences_forgotten);
    table_make_newest(feed->presences, kept);
    *kept = presence;
}

static void take_status(struct feed *feed, const char *rack, int64_t now_ns)
{
    const enum presence before = presence_of(feed, rack);
    const bool is_online = feed->message.status.online;

    set_presence(feed, rack, is_online ? RACK_ONLINE : RACK_OFFLINE);
    feed->hooks.take(feed->hooks.context, &feed->message);
    if (is_online && before != RACK_ONLINE)
        sequencer_try_again(feed->sequencer, rack, now_ns);
}

static void take_state(struct feed *feed, struct topic topic, int64_t now_ns)
{
    const struct stamp stamp = feed->message.stamp;
    const struct last_numbers last = feed->message.last;

    /* A state that waited at the broker says where the feed begins, which saves a query for each phone. */
    const bool is_past = !feed->has_been_up && feed->options->since_ns == 0 && stamp.wall_ns < feed->started_wall_ns;

    feed->hooks.take(feed->hooks.context, &feed->message);
    topic.kind = TOPIC_ALERT;
    sequencer_take_last(feed->sequencer, &topic, stamp.store_id, last.alert, is_past, now_ns);
    topic.kind = TOPIC_SUMMARY;
    if (!feed->alerts_only)
        sequencer_take_last(feed->sequencer, &topic, stamp.store_id, last.summary, is_past, now_ns);
}

static void take_reply(struct feed *feed, const struct topic *topic, const struct mqtt_event *event, int64_t now_ns)
{
    struct reply reply;
    struct error err;
    const int result = reply_decode(event->payload, &reply, &err);

    if (result == -EREMOTE)
        report_once(feed, topic->rack, err.message);
    else if (result < 0)
        message_warn_malformed(&feed->malformed, event->topic, err.message);
    else
        sequencer_take_reply(feed->sequencer, topic->rack, reply, now_ns);
}

static void take_removal(struct feed *feed, const struct topic *topic)
{
    if (topic->kind == TOPIC_STATUS)
        set_presence(feed, topic->rack, RACK_UNKNOWN);
    feed->hooks.take_removal(feed->hooks.context, topic);
}

static void note_whereabouts(struct feed *feed, const struct topic *topic, struct bytes payload)
{
    if (retained_take(client_retained(feed->client), topic, payload) || feed->misses_moves)
        return;
    feed->misses_moves = true;
    log_warning("the fleet is too large to keep track of: a phone that has moved may be reported as lost");
}

static bool is_followed(const struct feed *feed, const struct topic *topic)
{
    return (!feed->options->rack || strcmp(feed->options->rack, topic->rack) == 0) &&
           (!feed->hooks.admit || feed->hooks.admit(feed->hooks.context, topic));
}

static void take_retained(struct feed *feed, const struct topic *topic, struct bytes payload, int64_t now_ns)
{
    const bool is_ours = is_followed(feed, topic);

    if (is_ours && payload.size > 0 && !decode(feed, topic, payload))
        return;
    note_whereabouts(feed, topic, payload);
    if (!is_ours)
        return;
    if (payload.size == 0)
        take_removal(feed, topic);
    else if (topic->kind == TOPIC_STATUS)
        take_status(feed, topic->rack, now_ns);
    else
        take_state(feed, *topic, now_ns);
}

static void take_message(struct feed *feed, const struct mqtt_event *event, int64_t now_ns)
{
    struct topic topic;

    if (!message_read_topic(event->topic, &topic, &feed->malformed))
        return;
    if (topic.kind == TOPIC_STATUS || topic.kind == TOPIC_STATE)
        take_retained(feed, &topic, event->payload, now_ns);
    else if (event->payload.size == 0 || !is_followed(feed, &topic))
        return;
    else if (topic.kind == TOPIC_REPLY)
        take_reply(feed, &topic, event, now_ns);
    else if (topic.kind == TOPIC_SUMMARY || topic.kind == TOPIC_ALERT)
        sequencer_take_message(feed->sequencer, &topic, event->payload, now_ns);
}

static void take_event(struct feed *feed, const struct mqtt_event *event, int64_t now_ns)
{
    if (event->type == MQTT_MESSAGE) {
        take_message(feed, event, now_ns);
    } else if (event->type == MQTT_UP) {
        if (!broker_is_local(feed->options->broker))
            log_info("watching %s", feed->options->broker);
        feed->trouble[0] = '\0';
        feed->has_been_up = true;
        sequencer_try_again(feed->sequencer, NULL, now_ns);
    } else if (event->type == MQTT_DOWN && feed->has_been_up && broker_is_local(feed->options->broker)) {
        feed->has_ended = true;
    } else if (event->type == MQTT_DOWN) {
        report_once(feed, feed->options->broker, event->text);
    } else if (event->type == MQTT_REFUSED) {
        report_once(feed, "the broker refused a query for missed messages", event->text);
    } else if (event->type == MQTT_OVERRUN) {
        feed->overrun += event->count;
        log_warning("the output fell %" PRIu64 " messages behind; summaries and alerts will be fetched again",
                    event->count);
        sequencer_try_again(feed->sequencer, NULL, now_ns);
    }
}

int64_t feed_turn(struct feed *feed)
{
    struct mqtt *mqtt = feed->mqtt;
    struct mqtt_event event;
    unsigned events = 0;

    for (; events < EVENTS_PER_TURN && mqtt_next(mqtt, clock_mono_ns(), &event); events++)
        take_event(feed, &event, clock_mono_ns());
    const int64_t now_ns = clock_mono_ns();
    if (events == EVENTS_PER_TURN)
        return now_ns; /* Giving up on a rack now could be wrong: its reply may be among those that wait. */
    const int64_t due_ns = mqtt_is_up(mqtt) ? sequencer_poll(feed->sequencer, now_ns) : INT64_MAX;
    return min_i64(due_ns, mqtt_deadline_ns(mqtt));
}

const char *feed_moved_to(const struct feed *feed, const char *rack, const char *device)
{
    return retained_moved_to(client_retained(feed->client), rack, device);
}

int feed_open(struct feed *feed, const struct options *options, bool alerts_only, int64_t patience_ns,
              struct feed_hooks hooks, struct error *err)
{
    const unsigned kinds =
        HEAR(TOPIC_ALERT) | HEAR(TOPIC_STATE) | HEAR_OTHER_RACKS | (alerts_only ? 0 : HEAR(TOPIC_SUMMARY));

    feed->alerts_only = alerts_only;
    feed->options = options;
    feed->hooks = hooks;
    feed->started_wall_ns = clock_wall_ns();
    feed->presences = table_new(PRESENCES_MAX, sizeof(enum presence));
    feed->sequencer = sequencer_new((struct sequencer_hooks){show, show_gap, is_readable, ask, presence_of, feed},
                                    clock_mono_ns() - min_i64(options->since_ns, TIME_MAX_NS), patience_ns);
    if (!feed->presences || !feed->sequencer)
        return error_set(err, -ENOMEM, "out of memory");
    const int result = client_new(options, kinds, &feed->client, err);
    if (result == 0)
        feed->mqtt = client_mqtt(feed->client);
    return result;
}

void feed_close(struct feed *feed)
{
    client_close(feed->client);
    sequencer_free(feed->sequencer);
    table_free(feed->presences);
}
