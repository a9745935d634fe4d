/* What a bridge keeps across restarts, in SQLite: how far each topic was taken, the alerts that fire, and those still
 * to be delivered. Changes gather in one transaction until bridge_store_commit(), which reports any failure since the
 * last.
 */
#pragma once
#include "ctl/bridge/fleet.h"

/* One change of an alert. Its times are on the bridge's wall clock. Large: keep it off the stack. */
struct notification {
    int64_t row;
    int64_t began_ns;
    int64_t changed_ns;
    struct message message;
};

/* All that is needed to judge a firing alert without reading it. */
struct firing {
    int64_t row;
    char rack[RACK_NAME_MAX];
    char device[DEVICE_ID_MAX];
    uint64_t store_id;
    unsigned rule;
    int64_t taken_ns;
};

struct bridge_store;

/* Makes the folder if need be. */
MUST_CHECK int bridge_store_open(const char *folder, struct bridge_store **opened, struct error *err);
void bridge_store_close(struct bridge_store *store);
MUST_CHECK int bridge_store_commit(struct bridge_store *store, struct error *err);

bool bridge_store_read_cursor(struct bridge_store *store, const struct topic *topic, struct cursor *cursor,
                              int64_t *saved_ns);
void bridge_store_save_cursor(struct bridge_store *store, struct bridged_phone *phone, enum topic_kind kind,
                              int64_t wall_ns);

/* Cursors outlast their phone, which may come back. This keeps those of the latest 2 * FLEET_PHONES_MAX phones. */
void bridge_store_prune_cursors(struct bridge_store *store);

/* A firing alert is `held` until it has been announced. Adding is false when the table is full. */
bool bridge_store_add_firing(struct bridge_store *store, const struct notification *notification, bool is_held,
                             int64_t wall_ns);
bool bridge_store_find_firing(struct bridge_store *store, const struct message *message, int64_t *row, bool *is_held);
bool bridge_store_read_firing(struct bridge_store *store, int64_t row, struct notification *notification,
                              bool *is_held);
void bridge_store_release_firing(struct bridge_store *store, int64_t row);
void bridge_store_remove_firing(struct bridge_store *store, int64_t row);

/* The first after `firing->row`, of the held ones or of all. */
bool bridge_store_next_firing(struct bridge_store *store, bool only_held, struct firing *firing);

/* `take` must not call the store. */
typedef void bridge_store_take_count(void *context, const char *rack, const char *device, unsigned rule,
                                     const char *app, uint64_t count);
void bridge_store_count_firing(struct bridge_store *store, bridge_store_take_count *take, void *context);

void bridge_store_enqueue(struct bridge_store *store, const char *receiver, const struct notification *notification,
                          int64_t wall_ns);

/* The first after `notification->row`. One that no longer decodes is passed over, and counted in `*damaged`. */
bool bridge_store_next_queued(struct bridge_store *store, const char *receiver, struct notification *notification,
                              uint64_t *damaged);

/* Removes all up to `row`, or only the oldest; returns how many. */
int64_t bridge_store_dequeue(struct bridge_store *store, const char *receiver, int64_t row);
int64_t bridge_store_dequeue_oldest(struct bridge_store *store, const char *receiver);

int64_t bridge_store_queue_length(struct bridge_store *store, const char *receiver);
int64_t bridge_store_queued_since_ns(struct bridge_store *store,
                                     const char *receiver); /* UNKNOWN for an empty queue. */

/* The time before which a receiver asked not to be called; 0 for none. */
int64_t bridge_store_read_pause(struct bridge_store *store, const char *receiver);
void bridge_store_save_pause(struct bridge_store *store, const char *receiver, int64_t until_ns);

/* Removes what was queued before `wall_ns`, for receivers that are gone too; returns how many. */
int64_t bridge_store_drop_queued_before(struct bridge_store *store, int64_t wall_ns);
