/* Replies that wait for room at the broker, and the queries for stored messages, which are answered in their turn. */
#pragma once
#include "transport/mqtt/send_queue.h"

struct replies;

/* NULL when out of memory. */
struct replies *replies_new(struct outbox *outbox, const struct send_queue *send_queue);
void replies_free(struct replies *replies);

/* A malformed query is counted, and answered with an error if it says where to. */
void replies_take_query(struct replies *replies, struct bytes payload);

/* A Reply for RACK/reply/`id` goes after alerts and states, and a bulk one after summaries too. It is not stored, and
 * is dropped with the connection. False if too many wait. */
bool replies_add(struct replies *replies, const char *id, struct bytes payload, bool is_bulk);

/* The oldest that was added, or else the reply to the oldest query, which passes `size_max` only if a single message
 * does. */
bool replies_next(struct replies *replies, size_t size_max, struct outgoing *outgoing, struct buffer *payload);
bool replies_next_bulk(struct replies *replies, struct outgoing *outgoing, struct buffer *payload);

/* Drops those that were added. */
void replies_drop(struct replies *replies, bool only_bulk);

/* Goes up with each that is added. */
uint64_t replies_news(const struct replies *replies);
