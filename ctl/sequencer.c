#include "ctl/sequencer.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "ctl/message.h"

#define ASK_AGAIN_NS (2 * NS_PER_S)
#define ASK_AGAIN_MAX_NS (32 * NS_PER_S)
#define BUSY_NS (50 * NS_PER_MS)

struct held {
    struct held *next;
    uint64_t seq;
    size_t size;
    uint8_t payload[];
};

struct position {
    uint64_t store_id;
    uint64_t next_seq; /* 0 until it is known where to begin. */
};

struct stream {
    struct topic topic;
    struct position at;
    struct position before; /* In the store that it had before, which a stale state or a twin rack may bring back. */
    bool has_shown;
    uint64_t last_seq; /* The highest that is known to exist. */
    struct held *held; /* In order. */
    size_t held_count;

    int64_t waiting_since_ns;
    int64_t ask_at_ns;
    int64_t open_until_ns; /* The last query counts as open until then. */
    int64_t ask_wait_ns;   /* 0 until it has asked. */
};

struct sequencer {
    struct sequencer_hooks hooks;
    int64_t from_ns;
    int64_t online_patience_ns;
    struct table *streams;
    size_t held_bytes;
    size_t held_count;
    int64_t poll_at_ns;
    bool has_forgotten;
};

struct sequencer *sequencer_new(struct sequencer_hooks hooks, int64_t from_ns, int64_t online_patience_ns)
{
    struct sequencer *sequencer = malloc(sizeof *sequencer);

    if (!sequencer)
        return NULL;
    *sequencer = (struct sequencer){
        .hooks = hooks, .from_ns = from_ns, .online_patience_ns = online_patience_ns, .poll_at_ns = INT64_MAX};
    sequencer->streams = table_new(SEQUENCER_TOPICS_MAX, sizeof(struct stream));
    if (sequencer->streams)
        return sequencer;
    free(sequencer);
    return NULL;
}

static void release(struct sequencer *sequencer, struct stream *stream, struct held **link)
{
    struct held *held = *link;

    *link = held->next;
    stream->held_count--;
    sequencer->held_count--;
    sequencer->held_bytes -= held->size;
    free(held);
}

static void release_above(struct sequencer *sequencer, struct stream *stream, uint64_t seq)
{
    for (struct held **link = &stream->held; *link;) {
        if ((*link)->seq > seq)
            release(sequencer, stream, link);
        else
            link = &(*link)->next;
    }
}

void sequencer_free(struct sequencer *sequencer)
{
    if (!sequencer)
        return;
    TABLE_FOR_EACH (struct stream, stream, sequencer->streams) {
        release_above(sequencer, stream, 0);
    }
    table_free(sequencer->streams);
    free(sequencer);
}

size_t sequencer_held_count(const struct sequencer *sequencer)
{
    return sequencer->held_count;
}

static bool has_hole(const struct stream *stream)
{
    return stream->at.next_seq <= stream->last_seq;
}

static void wait_afresh(struct sequencer *sequencer, struct stream *stream, int64_t now_ns, int64_t grace_ns)
{
    stream->waiting_since_ns = now_ns;
    stream->ask_at_ns = now_ns + grace_ns;
    stream->ask_wait_ns = 0;
    if (has_hole(stream))
        sequencer->poll_at_ns = min_i64(sequencer->poll_at_ns, stream->ask_at_ns);
}

static void show(struct sequencer *sequencer, struct stream *stream, struct bytes payload)
{
    sequencer->hooks.show(sequencer->hooks.context, &stream->topic, payload);
    stream->at.next_seq++;
    stream->has_shown = true;
}

/* Shows all up to `seq`, the missing as gaps, and then whatever follows on without a hole. */
static void settle(struct sequencer *sequencer, struct stream *stream, uint64_t seq, enum gap_reason reason)
{
    for (;;) {
        const struct held *held = stream->held;

        if (held && held->seq <= stream->at.next_seq) {
            if (held->seq == stream->at.next_seq)
                show(sequencer, stream, bytes_of(held->payload, held->size));
            release(sequencer, stream, &stream->held);
        } else if (stream->at.next_seq <= seq) {
            const struct gap gap = {stream->at.store_id, stream->at.next_seq,
                                    held && held->seq <= seq ? held->seq - 1 : seq, reason};

            sequencer->hooks.show_gap(sequencer->hooks.context, &stream->topic, &gap);
            stream->at.next_seq = gap.last_seq + 1;
            stream->has_shown = true;
        } else {
            return;
        }
    }
}

/* What the broker has delivered is shown even if it is older than `seq`. */
static void begin_at(struct sequencer *sequencer, struct stream *stream, uint64_t seq)
{
    stream->at.next_seq = stream->held && stream->held->seq < seq ? stream->held->seq : seq;
    settle(sequencer, stream, 0, GAP_EXPIRED);
}

static void give_up(struct sequencer *sequencer, struct stream *stream, enum gap_reason reason)
{
    while (stream->held) {
        if (stream->at.next_seq == 0)
            begin_at(sequencer, stream, stream->held->seq);
        else
            settle(sequencer, stream, stream->held->seq, reason);
    }
}

/* The old store is gone, and all that a new one holds is news. */
static void change_store(struct sequencer *sequencer, struct stream *stream, uint64_t store_id, int64_t now_ns)
{
    const bool is_back = store_id == stream->before.store_id;
    const struct position before = stream->before;

    give_up(sequencer, stream, GAP_EXPIRED);
    if (stream->at.next_seq > 0)
        settle(sequencer, stream, stream->last_seq, GAP_EXPIRED);
    stream->before = stream->at;
    stream->at = is_back ? before : (struct position){store_id, stream->at.next_seq > 0};
    stream->last_seq = 0;
    wait_afresh(sequencer, stream, now_ns, SEQUENCER_GRACE_NS);
}

static void forget_oldest(struct sequencer *sequencer)
{
    struct stream *oldest = table_oldest(sequencer->streams);

    if (!sequencer->has_forgotten)
        log_warning("over %d topics: messages of the quietest may repeat; use --rack", SEQUENCER_TOPICS_MAX);
    sequencer->has_forgotten = true;
    give_up(sequencer, oldest, GAP_NO_ANSWER);
    table_remove(sequencer->streams, oldest);
}

/* The topic's stream, in this store, knowing that `seq` exists. */
static struct stream *stream_of(struct sequencer *sequencer, const struct topic *topic, uint64_t store_id, uint64_t seq,
                                int64_t now_ns)
{
    const struct table_key key = message_key(topic->kind, topic->rack, topic->leaf);
    struct stream *stream = table_find(sequencer->streams, key);
    const bool had_hole = stream && stream->at.store_id == store_id && has_hole(stream);

    if (!stream) {
        if (table_is_full(sequencer->streams))
            forget_oldest(sequencer);
        stream = table_add(sequencer->streams, key);
        *stream = (struct stream){.topic = *topic, .at.store_id = store_id};
    }
    table_make_newest(sequencer->streams, stream);
    if (stream->at.store_id != store_id)
        change_store(sequencer, stream, store_id, now_ns);
    if (seq > stream->last_seq)
        stream->last_seq = seq;
    if (!had_hole)
        wait_afresh(sequencer, stream, now_ns, SEQUENCER_GRACE_NS);
    return stream;
}

/* One that finds no room is not lost: `last_seq` covers it, so it is fetched in its turn. */
static void hold(struct sequencer *sequencer, struct stream *stream, uint64_t seq, struct bytes payload)
{
    struct held **link = &stream->held;

    while (*link && (*link)->seq < seq)
        link = &(*link)->next;
    if ((*link && (*link)->seq == seq) || stream->held_count == SEQUENCER_HELD_MAX ||
        sequencer->held_bytes + payload.size > SEQUENCER_HELD_BYTES)
        return;
    struct held *held = malloc(sizeof *held + payload.size);
    if (!held)
        return;
    *held = (struct held){.next = *link, .seq = seq, .size = payload.size};
    memcpy(held->payload, payload.data, payload.size);
    *link = held;
    stream->held_count++;
    sequencer->held_count++;
    sequencer->held_bytes += payload.size;
}

static void offer(struct sequencer *sequencer, struct stream *stream, uint64_t seq, struct bytes payload)
{
    if (seq == stream->at.next_seq) {
        show(sequencer, stream, payload);
        settle(sequencer, stream, 0, GAP_EXPIRED);
    } else if (seq > stream->at.next_seq) {
        hold(sequencer, stream, seq, payload);
    }
}

void sequencer_take_message(struct sequencer *sequencer, const struct topic *topic, struct bytes payload,
                            int64_t now_ns)
{
    struct stamp stamp;

    if (!sequencer->hooks.is_readable(sequencer->hooks.context, topic, payload, &stamp))
        return;
    struct stream *stream = stream_of(sequencer, topic, stamp.store_id, stamp.seq, now_ns);
    const bool was_holding = stream->held != NULL;

    /* A state's last number counts the rack's backlog too, which may only now be arriving. */
    if (!stream->has_shown && (stamp.seq == 1 || stamp.seq < stream->at.next_seq))
        stream->at.next_seq = stamp.seq;
    const uint64_t next_seq = stream->at.next_seq;
    offer(sequencer, stream, stamp.seq, payload);
    if (stream->at.next_seq != next_seq || (stream->held && !was_holding))
        wait_afresh(sequencer, stream, now_ns, SEQUENCER_GRACE_NS);
}

void sequencer_take_last(struct sequencer *sequencer, const struct topic *topic, uint64_t store_id, uint64_t last_seq,
                         bool is_past, int64_t now_ns)
{
    struct stream *stream = stream_of(sequencer, topic, store_id, last_seq, now_ns);

    if (stream->at.next_seq == 0 && (is_past || last_seq == 0))
        begin_at(sequencer, stream, last_seq + 1);
}

void sequencer_resume(struct sequencer *sequencer, const struct topic *topic, uint64_t store_id, uint64_t seq,
                      int64_t now_ns)
{
    const struct stream *known = table_find(sequencer->streams, message_key(topic->kind, topic->rack, topic->leaf));

    if (known && (known->at.next_seq > 0 || known->at.store_id != store_id))
        return;
    struct stream *stream = stream_of(sequencer, topic, store_id, seq, now_ns);
    stream->at.next_seq = seq + 1;
    stream->has_shown = true;
    settle(sequencer, stream, 0, GAP_EXPIRED);
}

static void take_covered(struct sequencer *sequencer, struct stream *stream, struct reply *reply)
{
    const bool follows_on = reply->range.first_seq <= stream->at.next_seq;
    struct bytes payload;
    struct stamp stamp;

    while (reply_take_message(reply, &payload)) {
        if (!sequencer->hooks.is_readable(sequencer->hooks.context, &stream->topic, payload, &stamp) ||
            stamp.store_id != stream->at.store_id || stamp.seq > reply->range.last_seq)
            continue;
        if (follows_on)
            settle(sequencer, stream, stamp.seq - 1, GAP_EXPIRED);
        offer(sequencer, stream, stamp.seq, payload);
    }
    if (follows_on)
        settle(sequencer, stream, reply->range.last_seq, GAP_EXPIRED);
}

void sequencer_take_reply(struct sequencer *sequencer, const char *rack, struct reply reply, int64_t now_ns)
{
    struct topic topic = {.kind = reply.range.kind};

    text_copy(topic.rack, sizeof topic.rack, rack);
    text_copy(topic.leaf, sizeof topic.leaf, reply.range.device);
    struct stream *stream = stream_of(sequencer, &topic, reply.range.store_id, reply.newest_seq, now_ns);
    const uint64_t next_seq = stream->at.next_seq;

    stream->open_until_ns = 0;
    sequencer->poll_at_ns = now_ns;
    if (next_seq == 0 && is_known(reply.range.max_age_ns))
        begin_at(sequencer, stream, reply.range.first_seq);
    if (next_seq == reply.range.first_seq && next_seq > reply.newest_seq) { /* We asked for numbers never given. */
        release_above(sequencer, stream, reply.newest_seq);
        stream->last_seq = reply.newest_seq;
    }
    take_covered(sequencer, stream, &reply);
    if (stream->at.next_seq != next_seq)
        wait_afresh(sequencer, stream, now_ns, 0);
}

void sequencer_try_again(struct sequencer *sequencer, const char *rack, int64_t now_ns)
{
    TABLE_FOR_EACH (struct stream, stream, sequencer->streams) {
        if (!rack || strcmp(rack, stream->topic.rack) == 0)
            wait_afresh(sequencer, stream, now_ns, SEQUENCER_GRACE_NS);
    }
}

static bool ask(struct sequencer *sequencer, struct stream *stream, int64_t now_ns)
{
    struct range range = {.kind = stream->topic.kind, .last_seq = SEQ_MAX, .max_age_ns = UNKNOWN};

    text_copy(range.device, sizeof range.device, stream->topic.leaf);
    if (stream->at.next_seq == 0) {
        range.max_age_ns = now_ns - sequencer->from_ns + ASK_AGAIN_NS / 2; /* Allows for the query's way there. */
    } else {
        range.store_id = stream->at.store_id;
        range.first_seq = stream->at.next_seq;
        range.last_seq = stream->held ? stream->held->seq - 1 : stream->last_seq;
    }
    return sequencer->hooks.ask(sequencer->hooks.context, stream->topic.rack, &range);
}

/* Returns when to look at the stream again. */
static int64_t poll_stream(struct sequencer *sequencer, struct stream *stream, size_t *open, int64_t now_ns)
{
    const enum presence presence = sequencer->hooks.presence(sequencer->hooks.context, stream->topic.rack);
    const bool only_for_history = stream->at.next_seq == 0;
    const int64_t patience_ns = presence == RACK_ONLINE ? sequencer->online_patience_ns
                                : only_for_history      ? ASK_AGAIN_NS
                                                        : SEQUENCER_PATIENCE_NS;

    if (stream->ask_at_ns <= now_ns) {
        if (presence != RACK_OFFLINE) {
            if (*open >= SEQUENCER_ASKS_MAX || !ask(sequencer, stream, now_ns))
                return now_ns + BUSY_NS;
            stream->open_until_ns = now_ns + ASK_AGAIN_NS;
            ++*open;
        }
        if (stream->ask_wait_ns == 0)
            stream->waiting_since_ns = now_ns;
        stream->ask_wait_ns = min_i64(max_i64(2 * stream->ask_wait_ns, ASK_AGAIN_NS), ASK_AGAIN_MAX_NS);
        stream->ask_at_ns = now_ns + stream->ask_wait_ns;
    }
    if (!stream->held || stream->ask_wait_ns == 0)
        return stream->ask_at_ns;
    if (now_ns - stream->waiting_since_ns >= patience_ns) {
        give_up(sequencer, stream, GAP_NO_ANSWER);
        return stream->ask_at_ns;
    }
    return min_i64(stream->ask_at_ns, stream->waiting_since_ns + patience_ns);
}

int64_t sequencer_poll(struct sequencer *sequencer, int64_t now_ns)
{
    size_t open = 0;

    if (sequencer->poll_at_ns > now_ns)
        return sequencer->poll_at_ns;
    sequencer->poll_at_ns = INT64_MAX;
    TABLE_FOR_EACH (const struct stream, stream, sequencer->streams) {
        open += stream->open_until_ns > now_ns;
    }
    TABLE_FOR_EACH (struct stream, stream, sequencer->streams) {
        if (has_hole(stream))
            sequencer->poll_at_ns = min_i64(sequencer->poll_at_ns, poll_stream(sequencer, stream, &open, now_ns));
    }
    /* Each turn walks every topic, so a large fleet must not have one for each message. */
    sequencer->poll_at_ns = max_i64(sequencer->poll_at_ns, now_ns + BUSY_NS);
    return sequencer->poll_at_ns;
}
