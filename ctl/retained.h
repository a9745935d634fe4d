/* What the broker retains: the newest payload of each topic, and what follows from them about racks and phones. */
#pragma once
#include "ctl/message.h"

struct retained_topic {
    struct topic topic;
    struct buffer payload; /* Empty once it is cleared. It lasts until the topic's next message. */
    bool is_readable;      /* This and the next four are of statuses and states alone. */
    bool is_present;       /* A rack is online, or a phone attached. */
    int64_t wall_ns;
    int64_t arrived_ns; /* When the phone last turned up on this rack, by the rack's clock; else UNKNOWN. */
    uint64_t identity;  /* Equal for the same phone on two racks; 0 if nothing tells it from others. */

    size_t rank;
    const struct retained_topic *same_phone; /* Its state on another rack. */
};

struct retained;

/* NULL when out of memory. */
struct retained *retained_new(void);
void retained_free(struct retained *retained);

/* False if there was no room. Warns of a status or state that cannot be read. */
MUST_CHECK bool retained_take(struct retained *retained, const struct topic *topic, struct bytes payload);

/* Walks the topics of one kind that are not cleared, by rack and phone. Messages may be taken meanwhile. */
const struct retained_topic *retained_next(struct retained *retained, enum topic_kind kind,
                                           const struct retained_topic *previous);

#define RETAINED_FOR_EACH(entry, retained, kind)                                                                       \
    for (const struct retained_topic *(entry) = NULL; ((entry) = retained_next(retained, kind, entry));)

/* For a kind without a leaf. Empty if there is none. */
struct bytes retained_payload(const struct retained *retained, enum topic_kind kind, const char *rack);

/* A status or state, which lasts until the next call with this store. NULL if it is not readable. */
const struct message *retained_decode(struct retained *retained, const struct retained_topic *entry);

/* NULL if the rack has no readable status. */
const struct retained_topic *retained_status(const struct retained *retained, const char *rack);
bool retained_is_online(const struct retained *retained, const char *rack);

/* Which racks have a state of one serial. Each is NULL if there is none. */
struct whereabouts {
    /* An online rack that has it attached, else the one on which it arrived last. Where racks do not say when, an
     * online one before an offline one, one where it is attached before one that has lost it, then the newest. */
    const char *current;
    const char *twin;   /* A second online rack that has the serial attached. */
    const char *former; /* A rack that it has left. */
};

struct whereabouts retained_locate(const struct retained *retained, const char *device);

/* False for a state that a phone has left behind on a former rack. */
bool retained_is_current(const struct retained *retained, const struct retained_topic *state);

/* The rack on which a phone that `rack` has lost has turned up since; else NULL. */
const char *retained_moved_to(const struct retained *retained, const char *rack, const char *device);
