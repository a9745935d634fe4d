/* An MQTT 5 connection, or a local socket in its place, that keeps itself up. Paho's threads only queue events; all
 * else happens in the caller's loop, which calls mqtt_next() until it is false whenever mqtt_fd() is readable or
 * mqtt_deadline_ns() has come. */
#pragma once
#include "base/bytes.h"
#include "model/bounds.h"
#include "transport/mqtt/broker.h"

enum {
    MQTT_REASON_TOO_LARGE = 0x95,
    MQTT_REASON_BAD_PAYLOAD = 0x99,
};

enum mqtt_event_type {
    MQTT_UP,      /* Connected and subscribed. */
    MQTT_DOWN,    /* `text` says why a connection, or an attempt at one, ended. */
    MQTT_MESSAGE, /* `topic`, `payload`, `retained` */
    MQTT_OVERRUN, /* `count` messages found the queue full. */

    /* Exactly one of these follows each mqtt_publish(), with its `ticket`. */
    MQTT_ACCEPTED,
    MQTT_REFUSED, /* `reason` is the broker's code, and `text` its name. */
    MQTT_UNCONFIRMED,
};

/* What it points to lasts until the next mqtt_next(). */
struct mqtt_event {
    enum mqtt_event_type type;
    const char *text;
    struct bytes topic;
    struct bytes payload;
    bool retained;
    uint64_t count;
    int reason;
    int ticket;
};

struct mqtt;

/* Copies the settings, and checks the files that they name; those are read again at each connect. The first attempt to
 * connect is made by mqtt_next(). */
MUST_CHECK int mqtt_open(const struct mqtt_settings *settings, struct mqtt **opened, struct error *err);

/* Says goodbye, for at most `wait_ns`; without `cancel_will` the broker still sends the will. Paho can crash when a
 * handle is destroyed, so this one and the little that its callbacks touch stay allocated. Accepts NULL. */
void mqtt_close(struct mqtt *mqtt, bool cancel_will, int64_t wait_ns);

int mqtt_fd(const struct mqtt *mqtt);
int64_t mqtt_deadline_ns(const struct mqtt *mqtt);
bool mqtt_next(struct mqtt *mqtt, int64_t now_ns, struct mqtt_event *event);

/* For programs without a loop: sleeps until there is work for mqtt_next(), or until `deadline_ns`. */
void mqtt_wait(const struct mqtt *mqtt, int64_t deadline_ns);

bool mqtt_is_up(const struct mqtt *mqtt);
size_t mqtt_in_flight(const struct mqtt *mqtt);

/* How many publishes may start now. Above the broker's own limit, Paho would send only once a second. */
size_t mqtt_room(const struct mqtt *mqtt);

/* The largest payload that the broker has said it takes on `topic`. */
size_t mqtt_payload_max(const struct mqtt *mqtt, const char *topic);

/* Publishes at QoS 1; there must be room. Returns a ticket below MQTT_WINDOW that no other open publish has. */
int mqtt_publish(struct mqtt *mqtt, const char *topic, struct bytes payload, bool retained, int64_t now_ns);
