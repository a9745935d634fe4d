/* The rack's phones, and when the retained state of each is due at the broker. */
#pragma once
#include "transport/mqtt/outgoing.h"
#include "transport/store/outbox.h"

struct phone_states;

/* Starts with the stored states; one that was capturing is published as stopped. NULL when out of memory. */
struct phone_states *phone_states_new(struct outbox *outbox);
void phone_states_free(struct phone_states *phones);

/* Returns whether it changed. A full table forgets the phone that has been out of use longest, and counts that. */
bool phone_states_set(struct phone_states *phones, const char *device, const struct device_state *state);

/* Removes all that is kept of a phone but its messages, and clears its retained state. */
void phone_states_forget(struct phone_states *phones, const char *device);

/* The phone's last numbers have changed. */
void phone_states_note_message(struct phone_states *phones, const char *device, enum topic_kind kind);

/* For a new connection: the broker may have lost what it retained. */
void phone_states_publish_again(struct phone_states *phones);

/* For a new store. */
void phone_states_keep_again(struct phone_states *phones);

/* For the end of the run: no phone is capturing, and no state waits any longer. */
void phone_states_stop(struct phone_states *phones);

/* On a busy link, a state whose only news is a summary's number gives way for a while: sent for each new summary, such
 * states would keep a backlog from ever shrinking. */
bool phone_states_next(struct phone_states *phones, int64_t now_ns, bool is_link_busy, struct outgoing *outgoing,
                       struct buffer *payload);
void phone_states_take_outcome(struct phone_states *phones, const struct outgoing *outgoing,
                               const struct mqtt_event *outcome, int64_t now_ns);

/* Only times after `now_ns` count. */
int64_t phone_states_deadline_ns(const struct phone_states *phones, int64_t now_ns);

/* Goes up with each state that changes. */
uint64_t phone_states_news(const struct phone_states *phones);

bool phone_states_are_refused(const struct phone_states *phones);

/* Fills `devices` and `capturing`. */
void phone_states_describe(const struct phone_states *phones, struct rack_status *status);
