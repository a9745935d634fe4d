/* Turns what a broker delivers, with its repeats and holes, into each topic's messages once and in order. It asks the
 * rack for what is missing. Pure: it is told the time, and acts through callbacks. */
#pragma once
#include "model/bounds.h"
#include "transport/codec/codec.h"

enum { SEQUENCER_ASKS_MAX = 32 }; /* Open queries, which bounds the replies that can come at once. */

#define SEQUENCER_GRACE_NS (250 * NS_PER_MS)  /* A hole often fills by itself. */
#define SEQUENCER_PATIENCE_NS (15 * NS_PER_S) /* How long messages wait behind a hole that no rack answers for. */

enum presence { RACK_UNKNOWN, RACK_ONLINE, RACK_OFFLINE };
enum gap_reason { GAP_EXPIRED, GAP_NO_ANSWER };

struct gap {
    uint64_t store_id;
    uint64_t first_seq;
    uint64_t last_seq;
    enum gap_reason reason;
};

/* None of these may call the sequencer. */
struct sequencer_hooks {
    void (*show)(void *context, const struct topic *topic, struct bytes payload);
    void (*show_gap)(void *context, const struct topic *topic, const struct gap *gap);
    bool (*is_readable)(void *context, const struct topic *topic, struct bytes payload, struct stamp *stamp);
    bool (*ask)(void *context, const char *rack, const struct range *range); /* False for "not just now". */
    enum presence (*presence)(void *context, const char *rack);
    void *context;
};

struct sequencer;

/* A topic is shown from `from_ns` on, which may lie before now. `online_patience_ns` takes the place of
 * SEQUENCER_PATIENCE_NS while a rack is online. NULL when out of memory. */
struct sequencer *sequencer_new(struct sequencer_hooks hooks, int64_t from_ns, int64_t online_patience_ns);
void sequencer_free(struct sequencer *sequencer);

void sequencer_take_message(struct sequencer *sequencer, const struct topic *topic, struct bytes payload,
                            int64_t now_ns);

/* A topic's last number, from a phone's state. If `is_past`, all up to it came before `from_ns`. */
void sequencer_take_last(struct sequencer *sequencer, const struct topic *topic, uint64_t store_id, uint64_t last_seq,
                         bool is_past, int64_t now_ns);

/* An earlier reader has shown all up to `seq`. Does nothing if the topic has begun already. */
void sequencer_resume(struct sequencer *sequencer, const struct topic *topic, uint64_t store_id, uint64_t seq,
                      int64_t now_ns);

void sequencer_take_reply(struct sequencer *sequencer, const char *rack, struct reply reply, int64_t now_ns);

/* The way to `rack`, or with NULL to all racks, is open again: ask at once, and wait afresh. */
void sequencer_try_again(struct sequencer *sequencer, const char *rack, int64_t now_ns);

/* Asks, and gives up, where it is time to; returns when to call again. Call it only while the broker is connected. */
int64_t sequencer_poll(struct sequencer *sequencer, int64_t now_ns);

size_t sequencer_held_count(const struct sequencer *sequencer);
