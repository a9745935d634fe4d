#include "ctl/message.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "output/message_json.h"
#include "output/rack_writer.h"

int message_decode(struct message *message, const struct topic *topic, struct bytes payload, struct error *err)
{
    const int result = stamp_decode(payload, &message->stamp, err);

    message->topic = *topic;
    if (result < 0)
        return result;
    if (topic->kind == TOPIC_STATUS)
        return status_decode(payload, &message->status, err);
    if (message->stamp.store_id == 0)
        return error_set(err, -EBADMSG, "it has no store id");
    if (topic->kind == TOPIC_STATE)
        return state_decode(payload, &message->state, &message->last, err);
    if (message->stamp.seq == 0)
        return error_set(err, -EBADMSG, "it has no sequence number");
    return topic->kind == TOPIC_ALERT ? alert_decode(payload, &message->alert, err)
                                      : summary_decode(payload, &message->summary, err);
}

bool message_read_topic(struct bytes name, struct topic *topic, uint64_t *malformed)
{
    if (topic_parse(name, topic))
        return true;
    message_warn_malformed(malformed, name, "no rack or phone has such a name");
    return false;
}

bool message_read(struct message *message, const struct topic *topic, struct bytes payload, uint64_t *malformed)
{
    struct error err;

    if (message_decode(message, topic, payload, &err) == 0)
        return true;
    message_warn_malformed(malformed, bytes_of_text(topic_name(topic->kind, topic->rack, topic->leaf).text),
                           err.message);
    return false;
}

struct table_key message_key(enum topic_kind kind, const char *rack, const char *leaf)
{
    return (struct table_key){bytes_hash(bytes_of_text(rack)) + kind, bytes_hash(bytes_of_text(leaf))};
}

void message_open_json(const char *type, const struct topic *topic, struct json *json)
{
    json_open_object(json, NULL);
    json_text(json, "type", type);
    json_text(json, "rack", topic->rack);
    if (topic->kind != TOPIC_STATUS)
        json_text(json, "device", topic->leaf);
}

void message_write_store_id(uint64_t store_id, struct json *json)
{
    char hex[STATUS_WORD_MAX];

    text_format(hex, sizeof hex, "%016" PRIx64, store_id);
    json_text(json, "store_id", store_id != 0 ? hex : NULL);
}

void message_write_json(const struct message *message, struct json *json)
{
    const enum topic_kind kind = message->topic.kind;

    message_open_json(topic_kind_name(kind), &message->topic, json);
    if (kind == TOPIC_SUMMARY || kind == TOPIC_ALERT) {
        json_count(json, "seq", message->stamp.seq);
    } else {
        json_int64(json, "wall_ns", message->stamp.wall_ns);
        if (is_known(message->stamp.wall_ns))
            json_bool(json, "clock_synchronised", message->stamp.clock_synchronised);
        else
            json_unknown(json, "clock_synchronised");
    }
    message_write_store_id(message->stamp.store_id, json);
    if (kind == TOPIC_SUMMARY) {
        summary_write_members(&message->summary, json);
    } else if (kind == TOPIC_ALERT) {
        alert_write_members(&message->alert, json);
    } else if (kind == TOPIC_STATUS) {
        rack_status_write_members(&message->status, json);
    } else {
        device_state_write_members(&message->state, json);
        json_count(json, "last_summary_seq", message->last.summary);
        json_count(json, "last_alert_seq", message->last.alert);
    }
}

void message_end_json(struct json *json)
{
    json_close_object(json);
    json_end_line(json);
}

void message_print(const struct message *message, struct feed_text *text)
{
    struct json json = {.out = stdout};

    if (!text) {
        message_write_json(message, &json);
        message_end_json(&json);
        return;
    }
    feed_text_begin(text, message->topic.rack, message->topic.leaf, message->stamp.wall_ns);
    if (message->topic.kind == TOPIC_SUMMARY)
        feed_text_summary(&message->summary);
    else if (message->topic.kind == TOPIC_ALERT)
        feed_text_alert(text, &message->alert);
    else if (message->topic.kind == TOPIC_STATE)
        feed_text_state(text, &message->state);
    else
        feed_text_status(&message->status);
}

void message_warn_malformed(uint64_t *count, struct bytes topic, const char *why)
{
    char name[TOPIC_MAX];

    ++*count;
    text_clean(name, sizeof name, topic);
    if ((*count & (*count - 1)) == 0)
        log_warning("skipped a message on %s: %s (%" PRIu64 " so far)", name, why, *count);
}
