#include "transport/mqtt/send_queue.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"
#include "transport/codec/codec.h"

enum { LANES_MAX = 1024 }; /* Further topics wait in the store until lanes are free. */
#define SET_ASIDE_NS (600 * NS_PER_S)

struct lane {
    char device[DEVICE_ID_MAX];
    enum topic_kind kind;
    uint64_t next_seq;
    bool is_drained;
    unsigned in_flight;
    struct back_off back_off; /* While the topic is refused, it sends one message at a time. */
    uint64_t set_aside_seq;   /* The first message that was refused for its own sake and passed over, or 0. */
    int64_t set_aside_until_ns;
};

struct send_queue {
    struct outbox *outbox;
    struct table *lanes;
    bool has_overflowed;
};

static struct table_key lane_key(const char *device, enum topic_kind kind)
{
    return table_key((int64_t)bytes_hash(bytes_of_text(device)), kind);
}

static void rewind_to(struct lane *lane, uint64_t seq)
{
    lane->next_seq = seq < lane->next_seq ? seq : lane->next_seq;
    lane->is_drained = false;
}

static void open_lane(void *context, const char *device, enum topic_kind kind, uint64_t seq)
{
    struct send_queue *send_queue = context;
    struct lane *lane = table_find(send_queue->lanes, lane_key(device, kind));

    if (lane) {
        lane->is_drained = false;
    } else if ((lane = table_add(send_queue->lanes, lane_key(device, kind)))) {
        *lane = (struct lane){.kind = kind, .next_seq = seq};
        text_copy(lane->device, sizeof lane->device, device);
    } else {
        send_queue->has_overflowed = true;
    }
}

static void open_lanes_from_store(struct send_queue *send_queue)
{
    send_queue->has_overflowed = false;
    outbox_each_unsent(send_queue->outbox, (struct outbox_observer){open_lane, send_queue});
}

void send_queue_note_unsent(struct send_queue *send_queue, const char *device, enum topic_kind kind, uint64_t seq)
{
    /* After an overflow, a topic without a lane may have older messages too. */
    open_lane(send_queue, device, kind, send_queue->has_overflowed ? 1 : seq);
}

struct send_queue *send_queue_new(struct outbox *outbox)
{
    struct send_queue *send_queue = calloc(1, sizeof *send_queue);

    if (!send_queue || !(send_queue->lanes = table_new(LANES_MAX, sizeof(struct lane)))) {
        free(send_queue);
        return NULL;
    }
    send_queue->outbox = outbox;
    open_lanes_from_store(send_queue);
    return send_queue;
}

void send_queue_free(struct send_queue *send_queue)
{
    if (send_queue)
        table_free(send_queue->lanes);
    free(send_queue);
}

void send_queue_reset(struct send_queue *send_queue)
{
    table_clear(send_queue->lanes);
    open_lanes_from_store(send_queue);
}

void send_queue_retry_now(struct send_queue *send_queue)
{
    TABLE_FOR_EACH (struct lane, lane, send_queue->lanes)
        lane->back_off.resume_ns = lane->set_aside_until_ns = 0;
}

static bool take_from_lane(struct send_queue *send_queue, struct lane *lane, int64_t now_ns,
                           struct stored_message *message)
{
    if (lane->set_aside_seq > 0 && lane->set_aside_until_ns <= now_ns) {
        rewind_to(lane, lane->set_aside_seq);
        lane->set_aside_seq = 0;
    }
    if (lane->is_drained || lane->back_off.resume_ns > now_ns || (lane->back_off.wait_ns > 0 && lane->in_flight > 0))
        return false;
    const int found = outbox_read(send_queue->outbox, lane->device, lane->kind, lane->next_seq, true, message);
    if (found < 0)
        lane->back_off.resume_ns = now_ns + REFUSED_FIRST_NS;
    lane->is_drained = found == 0;
    return found > 0;
}

bool send_queue_next(struct send_queue *send_queue, enum topic_kind kind, int64_t now_ns, struct outgoing *outgoing,
                     struct buffer *payload)
{
    struct stored_message message;
    struct lane *newer = NULL;

    if (send_queue->has_overflowed && table_count(send_queue->lanes) < LANES_MAX / 2 &&
        outbox_waiting_bytes(send_queue->outbox) == 0)
        open_lanes_from_store(send_queue);
    for (struct lane *lane = table_oldest(send_queue->lanes); lane; lane = newer) {
        newer = table_newer(send_queue->lanes, lane);
        if (lane->kind == kind && take_from_lane(send_queue, lane, now_ns, &message)) {
            *outgoing = outgoing_to(kind, lane->device);
            outgoing->seq = message.seq;
            buffer_append(payload, message.payload.data, message.payload.size);
            lane->next_seq = message.seq + 1;
            lane->in_flight++;
            table_make_newest(send_queue->lanes, lane);
            return true;
        }
        if (lane->is_drained && lane->in_flight == 0 && lane->set_aside_seq == 0)
            table_remove(send_queue->lanes, lane);
    }
    return false;
}

static void take_refusal(struct lane *lane, uint64_t seq, const struct mqtt_event *outcome, int64_t now_ns)
{
    if (outcome->reason == MQTT_REASON_TOO_LARGE || outcome->reason == MQTT_REASON_BAD_PAYLOAD) {
        if (lane->set_aside_seq == 0)
            lane->set_aside_until_ns = now_ns + SET_ASIDE_NS;
        if (lane->set_aside_seq == 0 || seq < lane->set_aside_seq)
            lane->set_aside_seq = seq;
        return;
    }
    rewind_to(lane, seq);
    if (lane->back_off.resume_ns <= now_ns) /* Several in flight are refused together, and count as one try. */
        back_off_note(&lane->back_off, outcome, now_ns);
}

void send_queue_take_outcome(struct send_queue *send_queue, const struct outgoing *outgoing,
                             const struct mqtt_event *outcome, int64_t now_ns)
{
    struct lane *lane = table_find(send_queue->lanes, lane_key(outgoing->leaf, outgoing->kind));

    if (!lane || outgoing->store_id != outbox_store_id(send_queue->outbox))
        return;
    lane->in_flight--;
    if (outcome->type == MQTT_ACCEPTED) {
        outbox_mark_sent(send_queue->outbox, outgoing->leaf, outgoing->kind, outgoing->seq);
        lane->back_off.wait_ns = 0;
    } else if (outcome->type == MQTT_REFUSED) {
        take_refusal(lane, outgoing->seq, outcome, now_ns);
    } else {
        rewind_to(lane, outgoing->seq);
    }
}

int64_t send_queue_deadline_ns(const struct send_queue *send_queue, int64_t now_ns)
{
    int64_t deadline_ns = INT64_MAX;

    TABLE_FOR_EACH (const struct lane, lane, send_queue->lanes) {
        if (lane->back_off.resume_ns > now_ns)
            deadline_ns = min_i64(deadline_ns, lane->back_off.resume_ns);
        if (lane->set_aside_seq > 0 && lane->set_aside_until_ns > now_ns)
            deadline_ns = min_i64(deadline_ns, lane->set_aside_until_ns);
    }
    return deadline_ns;
}

uint64_t send_queue_next_seq(const struct send_queue *send_queue, const char *device, enum topic_kind kind)
{
    const struct lane *lane = table_find(send_queue->lanes, lane_key(device, kind));

    return lane ? lane->next_seq : SEQ_MAX;
}

bool send_queue_is_refused(const struct send_queue *send_queue)
{
    TABLE_FOR_EACH (const struct lane, lane, send_queue->lanes) {
        if (lane->back_off.wait_ns > 0 || lane->set_aside_seq > 0)
            return true;
    }
    return false;
}
