/* The stamps that number messages, and the queries and replies for a range of them. */
#include <errno.h>

#include "base/wire.h"
#include "transport/codec/fields.h"

/* Fields of Reply. Its messages are passed along as the bytes that were stored, so they are never unpacked here. */
enum { REPLY_ERROR = 1, REPLY_RANGE = 2, REPLY_NEWEST_SEQ = 3, REPLY_SUMMARIES = 4, REPLY_ALERTS = 5 };

void stamp_encode(const struct stamp *stamp, struct buffer *out)
{
    Jankd__V1__Stamp message = JANKD__V1__STAMP__INIT;

    PUT_IF(&message, store_id, stamp->store_id != 0, stamp->store_id);
    PUT_IF(&message, seq, stamp->seq != 0, stamp->seq);
    PUT_MS(&message, time_ms, stamp->wall_ns);
    PUT_IF(&message, clock_synchronised, is_known(stamp->wall_ns), stamp->clock_synchronised);
    message_pack(&message.base, out);
}

int stamp_decode(struct bytes payload, struct stamp *stamp, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Stamp *message = message_unpack(&arena, &jankd__v1__stamp__descriptor, payload, err);
    int result = message ? 0 : -EBADMSG;

    if (message && message->seq > SEQ_MAX)
        result = error_set(err, -EBADMSG, "its sequence number is out of range");
    else if (message)
        *stamp = (struct stamp){message->store_id, message->seq, GET_MS(message, time_ms), message->clock_synchronised};
    arena_done(&arena);
    return result;
}

static Jankd__V1__Range put_range(const struct range *range)
{
    Jankd__V1__Range message = JANKD__V1__RANGE__INIT;

    PUT_TEXT(&message, device, range->device);
    PUT_ENUM(&message, stream, range->kind);
    PUT_IF(&message, store_id, range->store_id != 0, range->store_id);
    PUT_IF(&message, first_seq, range->first_seq != 0, range->first_seq);
    PUT_IF(&message, last_seq, range->last_seq != SEQ_MAX, range->last_seq);
    PUT_MS(&message, max_age_ms, range->max_age_ns);
    return message;
}

static int take_range(struct range *range, const Jankd__V1__Range *message, struct error *err)
{
    const unsigned kind = message->stream;

    if (!message->device || !topic_leaf_is_valid(message->device))
        return error_set(err, -EBADMSG, "it names no valid device");
    if (kind != TOPIC_SUMMARY && kind != TOPIC_ALERT)
        return error_set(err, -EBADMSG, "its stream is neither summaries nor alerts");
    *range = (struct range){
        .kind = kind,
        .store_id = message->store_id,
        .first_seq = message->first_seq,
        .last_seq = message->has_last_seq && message->last_seq < SEQ_MAX ? message->last_seq : SEQ_MAX,
        .max_age_ns = GET_MS(message, max_age_ms),
    };
    GET_TEXT(range->device, message, device);
    if (range->first_seq > SEQ_MAX || (range->first_seq == 0 && !is_known(range->max_age_ns)))
        return error_set(err, -EBADMSG, "it needs a first_seq from 1 on, or a max_age_ms");
    return 0;
}

void query_encode(const struct query *query, struct buffer *out)
{
    Jankd__V1__Query message = JANKD__V1__QUERY__INIT;
    Jankd__V1__Range range = put_range(&query->range);

    PUT_TEXT(&message, id, query->id);
    message.messages = &range;
    message_pack(&message.base, out);
}

static int take_query(struct query *query, const Jankd__V1__Query *message, struct error *err)
{
    if (!message->id || !topic_leaf_is_valid(message->id))
        return error_set(err, -EBADMSG, "it has no valid id");
    GET_TEXT(query->id, message, id);
    if (!message->messages)
        return error_set(err, -EBADMSG, "it asks for nothing that this rack knows");
    return take_range(&query->range, message->messages, err);
}

int query_decode(struct bytes payload, struct query *query, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Query *message = message_unpack(&arena, &jankd__v1__query__descriptor, payload, err);

    *query = (struct query){.id = ""};
    const int result = message ? take_query(query, message, err) : -EBADMSG;
    arena_done(&arena);
    return result;
}

static uint32_t field_of(enum topic_kind kind)
{
    return kind == TOPIC_ALERT ? REPLY_ALERTS : REPLY_SUMMARIES;
}

void reply_encode_message(enum topic_kind kind, struct bytes payload, struct buffer *out)
{
    wire_put_bytes(out, field_of(kind), payload);
}

void reply_encode_head(const struct reply *reply, struct buffer *out)
{
    Jankd__V1__Reply message = JANKD__V1__REPLY__INIT;
    Jankd__V1__Range range = put_range(&reply->range);

    message.range = &range;
    PUT(&message, newest_seq, reply->newest_seq);
    message_pack(&message.base, out);
}

void reply_encode_error(const char *error, struct buffer *out)
{
    wire_put_text(out, REPLY_ERROR, error);
}

static bool is_whole(struct bytes message)
{
    struct wire_field field;

    while (wire_next(&message, &field))
        continue;
    return message.size == 0;
}

int reply_decode(struct bytes payload, struct reply *reply, struct error *err)
{
    struct wire_field range;
    struct wire_field field;
    struct arena arena = {0};

    if (wire_find(payload, REPLY_ERROR, &field)) {
        text_clean(err->message, sizeof err->message, field.bytes);
        return -EREMOTE;
    }
    if (!is_whole(payload) || !wire_find(payload, REPLY_RANGE, &range) || !wire_find(payload, REPLY_NEWEST_SEQ, &field))
        return error_set(err, -EBADMSG, "its %zu bytes are not a valid Reply", payload.size);
    *reply = (struct reply){.newest_seq = field.value, .rest = payload};
    const Jankd__V1__Range *message = message_unpack(&arena, &jankd__v1__range__descriptor, range.bytes, err);
    const int result = message ? take_range(&reply->range, message, err) : -EBADMSG;
    arena_done(&arena);
    if (result == 0 && (reply->range.store_id == 0 || reply->range.first_seq == 0 || reply->newest_seq > SEQ_MAX ||
                        reply->range.last_seq > reply->newest_seq))
        return error_set(err, -EBADMSG, "the range that it covers cannot be right");
    return result;
}

bool reply_take_message(struct reply *reply, struct bytes *payload)
{
    struct wire_field field;

    while (wire_next(&reply->rest, &field)) {
        if (field.number == field_of(reply->range.kind)) {
            *payload = field.bytes;
            return true;
        }
    }
    return false;
}
