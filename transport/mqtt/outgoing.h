/* What the parts of the uplink hand to it for publishing, and how they back off when the broker refuses. */
#pragma once
#include "base/buffer.h"
#include "base/text.h"
#include "transport/mqtt/mqtt.h"
#include "transport/topic.h"

/* A message on its way. The uplink keeps it, without the payload, until the broker has answered. */
struct outgoing {
    enum topic_kind kind;
    char leaf[DEVICE_ID_MAX];
    uint64_t seq;
    uint64_t store_id;
    bool is_goodbye; /* The status that ends a run. */
};

#define REFUSED_FIRST_NS NS_PER_S
#define REFUSED_MAX_NS (30 * NS_PER_S)

/* Zeroed is free to publish. */
struct back_off {
    int64_t wait_ns; /* Not 0 while the topic is refused. */
    int64_t resume_ns;
};

/* Each refusal in a row doubles the wait, and any other outcome ends it. */
static inline void back_off_note(struct back_off *back_off, const struct mqtt_event *outcome, int64_t now_ns)
{
    const int64_t longer_ns = min_i64(max_i64(2 * back_off->wait_ns, REFUSED_FIRST_NS), REFUSED_MAX_NS);

    back_off->wait_ns = outcome->type == MQTT_REFUSED ? longer_ns : 0;
    back_off->resume_ns = now_ns + back_off->wait_ns;
}

static inline struct outgoing outgoing_to(enum topic_kind kind, const char *leaf)
{
    struct outgoing outgoing = {.kind = kind};

    text_copy(outgoing.leaf, sizeof outgoing.leaf, leaf);
    return outgoing;
}
