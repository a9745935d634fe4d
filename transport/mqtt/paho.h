/* The Paho client and its threads. Every callback becomes a notice in a queue that one descriptor announces. */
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
    int code;  /* 0 for success, an MQTT reason of 0x80 or more, or one of Paho's negative codes. */
    int token; /* Of a publish. */
    bool retained;
    uint64_t count;                          /* Of messages that found no room. */
    int64_t receive_max, packet_max, keep_s; /* The broker's limits; negative where it names none. */
    struct bytes text;                       /* A message's topic, or Paho's words for a failure. */
    struct bytes payload;
};

struct paho;

MUST_CHECK int paho_open(const struct mqtt_settings *settings, struct paho **opened, struct error *err);

/* Stops the notices and frees their queue. */
void paho_retire(struct paho *paho);

int paho_fd(const struct paho *paho);

/* The notice's bytes last until the next call. */
bool paho_next(struct paho *paho, struct notice *notice);

/* On true, a notice follows. */
bool paho_connect(struct paho *paho, int keep_alive_s);
bool paho_subscribe(struct paho *paho, const char *filter);
bool paho_publish(struct paho *paho, const char *topic, struct bytes payload, bool retained, int *token);
bool paho_disconnect(struct paho *paho, bool cancel_will);

/* "Not authorized", "Packet too large", ... */
const char *paho_reason_name(int code);
