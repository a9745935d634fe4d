#include "transport/rack/answers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "transport/codec/codec.h"

enum { QUERIES_MAX = 256, COMPLAINT_MAX = 96, REPLY_HEAD_MAX = DEVICE_ID_MAX + 80 };

struct waiting_query {
    struct query query;
    char complaint[COMPLAINT_MAX];
};

struct answers {
    struct outbox *outbox;
    const struct sender *sender;
    struct table *waiting;
};

struct answers *answers_new(struct outbox *outbox, const struct sender *sender)
{
    struct answers *answers = malloc(sizeof *answers);

    if (!answers)
        return NULL;
    *answers = (struct answers){outbox, sender, table_new(QUERIES_MAX, sizeof(struct waiting_query))};
    if (answers->waiting)
        return answers;
    free(answers);
    return NULL;
}

void answers_free(struct answers *answers)
{
    if (answers)
        table_free(answers->waiting);
    free(answers);
}

void answers_take_query(struct answers *answers, struct bytes payload)
{
    const struct table_key key = table_key((int64_t)bytes_hash(payload), 0);
    struct waiting_query taken = {.complaint = ""};
    struct error err;

    if (query_decode(payload, &taken.query, &err) < 0) {
        outbox_count_loss(answers->outbox, LOSS_QUERIES_MALFORMED, 1);
        text_format(taken.complaint, sizeof taken.complaint, "bad query: %s", err.message);
    }
    if (!taken.query.id[0] || table_find(answers->waiting, key))
        return;
    struct waiting_query *waiting = table_add(answers->waiting, key);
    if (waiting)
        *waiting = taken;
    else
        outbox_count_loss(answers->outbox, LOSS_QUERIES_DROPPED, 1);
}

/* History takes in the backlog too, or a reader would pass over messages that are about to reach it. */
static uint64_t first_of_history(const struct answers *answers, const struct range *range)
{
    const int64_t since_ns = max_i64(clock_wall_ns() - range->max_age_ns, NS_PER_MS);
    const uint64_t by_age = outbox_first_seq_since(answers->outbox, range->device, range->kind, since_ns);
    const uint64_t backlog = sender_next_seq(answers->sender, range->device, range->kind);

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

static void answer(struct answers *answers, const struct range *asked, size_t size_max, struct buffer *payload)
{
    struct reply reply = {.range = *asked, .newest_seq = outbox_last_seq(answers->outbox, asked->device, asked->kind)};
    struct range *range = &reply.range;

    range->store_id = outbox_store_id(answers->outbox);
    if (is_known(asked->max_age_ns))
        range->first_seq = first_of_history(answers, asked);
    if (range->last_seq > reply.newest_seq)
        range->last_seq = reply.newest_seq;
    if (asked->store_id != 0 && asked->store_id != range->store_id) {
        range->first_seq = 1;
        range->last_seq = 0;
    }
    if (add_messages(answers->outbox, range, size_max, payload) < 0 || outbox_is_corrupt(answers->outbox)) {
        buffer_clear(payload);
        reply_encode_error("the rack cannot read its store", payload);
    } else {
        reply_encode_head(&reply, payload);
    }
}

bool answers_next(struct answers *answers, size_t size_max, struct letter *letter, struct buffer *payload)
{
    struct waiting_query *waiting = table_oldest(answers->waiting);

    if (!waiting)
        return false;
    *letter = (struct letter){.kind = TOPIC_REPLY};
    text_copy(letter->leaf, sizeof letter->leaf, waiting->query.id);
    if (waiting->complaint[0])
        reply_encode_error(waiting->complaint, payload);
    else
        answer(answers, &waiting->query.range, size_max, payload);
    table_remove(answers->waiting, waiting);
    return true;
}
