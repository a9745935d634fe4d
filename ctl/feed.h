/* The fleet's messages, checked, with each phone's summaries and alerts once and in order. Call feed_turn() when the
 * connection's descriptor is readable or the time that it returned has come. */
#pragma once
#include "ctl/client.h"
#include "ctl/sequencer.h"

struct feed_hooks {
    bool (*admit)(void *context, const struct topic *topic); /* Before decoding; NULL admits all. */
    void (*take)(void *context, const struct message *message);
    void (*take_gap)(void *context, const struct topic *topic, const struct gap *gap);
    void (*take_removal)(void *context, const struct topic *topic); /* A retained status or state was cleared. */
    void *context;
};

/* Large: keep it off the stack. */
struct feed {
    struct client *client;
    struct mqtt *mqtt;           /* The client's. */
    struct sequencer *sequencer; /* `admit` may call it, and so may `take` for a status or a state. */
    uint64_t malformed;
    uint64_t overrun; /* Messages that found the queue full. Summaries and alerts among them are fetched again. */

    const struct options *options;
    bool alerts_only;
    struct feed_hooks hooks;
    struct table *presences;
    uint64_t presences_forgotten;
    int64_t started_wall_ns;
    bool has_been_up;
    bool has_ended; /* A jankd without a broker has. */
    bool misses_moves;
    char trouble[ERROR_MESSAGE_MAX]; /* The last that was reported. */
    struct message message;
};

/* For a zeroed feed. Follows the rack, phone and history of `options`, which it borrows. Messages wait for up to
 * `patience_ns` behind one that an online rack has yet to send again. */
MUST_CHECK int feed_open(struct feed *feed, const struct options *options, bool alerts_only, int64_t patience_ns,
                         struct feed_hooks hooks, struct error *err);

/* Also after a failure to open. */
void feed_close(struct feed *feed);

/* Takes a bounded number of waiting messages, and returns when it next has work. */
int64_t feed_turn(struct feed *feed);

/* retained_moved_to() over all racks, those that are not followed too. */
const char *feed_moved_to(const struct feed *feed, const char *rack, const char *device);
