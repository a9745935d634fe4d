/* One message from the broker: decoded, checked and printed. */
#pragma once
#include "base/json.h"
#include "base/table.h"
#include "output/feed_text.h"
#include "transport/codec/codec.h"

/* Large: keep it off the stack. */
struct message {
    struct topic topic;
    struct stamp stamp;
    struct last_numbers last; /* Of a state. */
    union {
        struct rack_status status;
        struct device_state state;
        struct summary summary;
        struct alert alert;
    };
};

/* A status, state, summary or alert. Returns 0 or -EBADMSG. */
MUST_CHECK int message_decode(struct message *message, const struct topic *topic, struct bytes payload,
                              struct error *err);

/* These two count what cannot be read in `*malformed`, as message_warn_malformed() does. */
MUST_CHECK bool message_read_topic(struct bytes name, struct topic *topic, uint64_t *malformed);
MUST_CHECK bool message_read(struct message *message, const struct topic *topic, struct bytes payload,
                             uint64_t *malformed);

/* A table key for a topic. */
struct table_key message_key(enum topic_kind kind, const char *rack, const char *leaf);

/* Its line of the feed, on stdout: for people, or as JSON if `text` is NULL. */
void message_print(const struct message *message, struct feed_text *text);

/* Opens the line's object, with `type`, `rack` and any `device`. */
void message_open_json(const char *type, const struct topic *topic, struct json *json);
void message_write_store_id(uint64_t store_id, struct json *json);

/* Opens the line's object and writes all of the message; the caller may add members, and then ends the line. */
void message_write_json(const struct message *message, struct json *json);
void message_end_json(struct json *json);

/* Counts a message that cannot be read, and warns of the 1st, 2nd, 4th, 8th and so on. */
void message_warn_malformed(uint64_t *count, struct bytes topic, const char *why);
