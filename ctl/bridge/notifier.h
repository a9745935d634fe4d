/* Delivers each receiver's queue, in order and at least once. A receiver that fails holds up no other. */
#pragma once
#include "ctl/bridge/bridge_store.h"
#include "ctl/bridge/exposition.h"
#include "ctl/bridge/receivers.h"

enum { NOTIFIER_WAIT_FDS = 3 };

struct notifier;

/* Borrows both. NULL when out of memory. */
struct notifier *notifier_new(const struct receivers *receivers, struct bridge_store *store, struct moment now);
void notifier_free(struct notifier *notifier);

/* Queues it for every receiver that wants it. The end of an alert that was never announced is for the record, and
 * does not go to Slack. */
void notifier_send(struct notifier *notifier, const struct notification *notification, bool is_for_the_record,
                   int64_t wall_ns);

/* Call it only after bridge_store_commit(), so that nothing goes out that a restart would not know of. Returns when to
 * call it again. */
int64_t notifier_turn(struct notifier *notifier, struct moment now);

/* Sleeps until a request moves, one of `fds` is readable or `wait_ns` have passed. Returns a mask of the readable. */
unsigned notifier_wait(struct notifier *notifier, const int fds[NOTIFIER_WAIT_FDS], int64_t wait_ns);

/* Lets the requests that are under way end, for a moment, so that a restart does not repeat them. */
void notifier_drain(struct notifier *notifier);

void notifier_write_metrics(struct notifier *notifier, int64_t wall_ns, struct exposition *out);
