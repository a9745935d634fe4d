/* Which stored message goes out next. Each topic with unsent messages has a lane; lanes take turns, and one that the
 * broker refuses waits by itself. */
#pragma once
#include "transport/mqtt/outgoing.h"
#include "transport/store/outbox.h"

struct send_queue;

/* Starts with what the outbox has not sent. NULL when out of memory. */
struct send_queue *send_queue_new(struct outbox *outbox);
void send_queue_free(struct send_queue *send_queue);

void send_queue_note_unsent(struct send_queue *send_queue, const char *device, enum topic_kind kind, uint64_t seq);

/* Forgets every lane, for a new store. */
void send_queue_reset(struct send_queue *send_queue);

/* Ends all waiting, for a new connection. */
void send_queue_retry_now(struct send_queue *send_queue);

/* Appends the next payload of this kind to `payload`; false if nothing can go now. */
bool send_queue_next(struct send_queue *send_queue, enum topic_kind kind, int64_t now_ns, struct outgoing *outgoing,
                     struct buffer *payload);
void send_queue_take_outcome(struct send_queue *send_queue, const struct outgoing *outgoing,
                             const struct mqtt_event *outcome, int64_t now_ns);

/* When a lane that waits may go on; only times after `now_ns` count. */
int64_t send_queue_deadline_ns(const struct send_queue *send_queue, int64_t now_ns);

/* The first number that the topic has yet to publish, or SEQ_MAX. */
uint64_t send_queue_next_seq(const struct send_queue *send_queue, const char *device, enum topic_kind kind);

bool send_queue_is_refused(const struct send_queue *send_queue);
