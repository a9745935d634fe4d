#include "transport/mqtt/replies.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "transport/codec/codec.h"

enum { COMPLAINT_MAX = 96, REPLY_HEAD_MAX = DEVICE_ID_MAX + 80 };

struct waiting_query {
    struct query query;
    char complaint[COMPLAINT_MAX];
};

struct replies {
    struct outbox *outbox;
    const struct send_queue *send_queue;
    struct table *waiting; /* Of queries. */
    struct buffer ready;   /* Each a struct reply_head, and then its bytes. */
    struct buffer bulk;
    uint64_t news;
};

struct reply_head {
    char id[DEVICE_ID_MAX];
    size_t size;
};

struct replies *replies_new(struct outbox *outbox, const struct send_queue *send_queue)
{
    struct replies *replies = malloc(sizeof *replies);

    if (!replies)
        return NULL;
    *replies = (struct replies){outbox, send_queue, table_new(WAITING_QUERIES_MAX, sizeof(struct waiting_query)),
                                .ready.limit = REPLIES_BYTES_MAX, .bulk.limit = REPLIES_BYTES_MAX};
    if (replies->waiting)
        return replies;
    free(replies);
    return NULL;
}

void replies_free(struct replies *replies)
{
    if (!replies)
        return;
    table_free(replies->waiting);
    replies_drop(replies, false);
    free(replies);
}

void replies_take_query(struct replies *replies, struct bytes payload)
{
    const struct table_key key = table_key((int64_t)bytes_hash(payload), 0);
    struct waiting_query taken = {.complaint = ""};
    struct error err;

    if (query_decode(payload, &taken.query, &err) < 0) {
        outbox_count_loss(replies->outbox, LOSS_QUERIES_MALFORMED, 1);
        text_format(taken.complaint, sizeof taken.complaint, "bad query: %s", err.message);
    }
    if (!taken.query.id[0] || table_find(replies->waiting, key))
        return;
    struct waiting_query *waiting = table_add(replies->waiting, key);
    if (waiting)
        *waiting = taken;
    else
        outbox_count_loss(replies->outbox, LOSS_QUERIES_DROPPED, 1);
}

/* History takes in the backlog too, or a reader would pass over messages that are about to reach it. */
static uint64_t first_of_history(const struct replies *replies, const struct range *range)
{
    const int64_t since_ns = max_i64(clock_wall_ns() - range->max_age_ns, NS_PER_MS);
    const uint64_t by_age = outbox_first_seq_since(replies->outbox, range->device, range->kind, since_ns);
    const uint64_t backlog = send_queue_next_seq(replies->send_queue, range->device, range->kind);

    return backlog < by_age ? backlog : by_age;
}

/* Ends the range early where the reply is full. */
static int add_messages(struct outbox *outbox, struct range *range, size_t size_max, struct buffer *payload)
{
    struct stored_message message;

    for (uint64_t seq = range->first_seq; seq <= range->last_seq; seq = message.seq + 1) {
        const int found = outbox_read(outbox, range->device, range->kind, seq, false, &message);

        if (found <= 0 || message.seq > range->last_seq)
            return found;
        if (payload->size > 0 && payload->size + message.payload.size + REPLY_HEAD_MAX > size_max) {
            range->last_seq = message.seq - 1;
            break;
        }
        reply_encode_message(range->kind, message.payload, payload);
    }
    return 0;
}

static void answer(struct replies *replies, const struct range *asked, size_t size_max, struct buffer *payload)
{
    struct reply reply = {.range = *asked, .newest_seq = outbox_last_seq(replies->outbox, asked->device, asked->kind)};
    struct range *range = &reply.range;

    range->store_id = outbox_store_id(replies->outbox);
    if (is_known(asked->max_age_ns))
        range->first_seq = first_of_history(replies, asked);
    if (range->last_seq > reply.newest_seq)
        range->last_seq = reply.newest_seq;
    if (asked->store_id != 0 && asked->store_id != range->store_id) {
        range->first_seq = 1;
        range->last_seq = 0;
    }
    if (add_messages(replies->outbox, range, size_max, payload) < 0 || outbox_is_corrupt(replies->outbox)) {
        buffer_clear(payload);
        reply_encode_error("the rack cannot read its store", payload);
    } else {
        reply_encode_head(&reply, payload);
    }
}

bool replies_add(struct replies *replies, const char *id, struct bytes payload, bool is_bulk)
{
    struct buffer *queue = is_bulk ? &replies->bulk : &replies->ready;
    struct reply_head head = {.size = payload.size};

    text_copy(head.id, sizeof head.id, id);
    replies->news++;
    return buffer_reserve(queue, sizeof head + payload.size) && buffer_append(queue, &head, sizeof head) &&
           buffer_append(queue, payload.data, payload.size);
}

static bool take_first(struct buffer *queue, struct outgoing *outgoing, struct buffer *payload)
{
    struct reply_head head;

    if (queue->size == 0)
        return false;
    memcpy(&head, queue->data, sizeof head);
    *outgoing = outgoing_to(TOPIC_REPLY, head.id);
    buffer_append(payload, queue->data + sizeof head, head.size);
    buffer_drop_front(queue, sizeof head + head.size);
    return true;
}

bool replies_next(struct replies *replies, size_t size_max, struct outgoing *outgoing, struct buffer *payload)
{
    struct waiting_query *waiting = table_oldest(replies->waiting);

    if (replies->ready.size > 0 || !waiting)
        return take_first(&replies->ready, outgoing, payload);
    *outgoing = outgoing_to(TOPIC_REPLY, waiting->query.id);
    if (waiting->complaint[0])
        reply_encode_error(waiting->complaint, payload);
    else
        answer(replies, &waiting->query.range, size_max, payload);
    table_remove(replies->waiting, waiting);
    return true;
}

bool replies_next_bulk(struct replies *replies, struct outgoing *outgoing, struct buffer *payload)
{
    return take_first(&replies->bulk, outgoing, payload);
}

void replies_drop(struct replies *replies, bool only_bulk)
{
    buffer_done(&replies->bulk);
    if (!only_bulk)
        buffer_done(&replies->ready);
}

uint64_t replies_news(const struct replies *replies)
{
    return replies->news;
}
