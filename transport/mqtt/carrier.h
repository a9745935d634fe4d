/* What carries a connection's messages: Paho to a broker, or a socket on this host. All that happens becomes a notice
 * in a queue that one descriptor announces. */
#pragma once
#include "transport/mqtt/broker.h"

enum notice_type {
    NOTICE_CONNECTED,
    NOTICE_NOT_CONNECTED,
    NOTICE_LINK_LOST,
    NOTICE_SUBSCRIBED,
    NOTICE_PUBLISHED,
    NOTICE_MESSAGE,
    NOTICE_OVERRUN,
    NOTICE_CLOSED,
};

struct notice {
    enum notice_type type;
    int code;  /* 0 for success, an MQTT reason of 0x80 or more, or a negative code of the carrier's. */
    int token; /* Of a publish. */
    bool retained;
    uint64_t count;                          /* Of messages that found no room. */
    int64_t receive_max, packet_max, keep_s; /* The broker's limits; negative where it names none. */
    struct bytes text;                       /* A message's topic, or the carrier's words for a failure. */
    struct bytes payload;
};

struct carrier {
    int (*open)(const struct mqtt_settings *settings, void **opened, struct error *err);
    void (*retire)(void *link); /* Stops the notices, and frees what it can. */
    int (*fd)(const void *link);
    bool (*next)(void *link, struct notice *notice); /* The notice's bytes last until the next call. */

    /* On true, a notice follows. */
    bool (*connect)(void *link, int keep_alive_s);
    bool (*subscribe)(void *link, const char *filter);
    bool (*publish)(void *link, const char *topic, struct bytes payload, bool retained, int *token);
    bool (*disconnect)(void *link, bool cancel_will);

    void (*hurry)(void *link); /* Called while a notice is overdue; may be NULL. */
};
