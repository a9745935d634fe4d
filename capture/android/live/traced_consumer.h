/* One connection to traced's consumer socket, which holds at most one tracing session. Closing it ends the session,
 * so that none outlives the worker. */
#pragma once
#include "capture/android/adb/adb_stream.h"
#include "capture/android/live/trace_config.h"
#include "capture/android/live/traced_wire.h"

struct read_sink {
    struct packet_sink packets;

    /* Told of each part of a read, once its packets have been taken. True makes consumer_read() return early. */
    bool (*has_enough)(void *context, size_t part_size);
};

/* Zeroed is closed. */
struct consumer {
    struct adb_stream stream;
    struct ipc_port port;
    struct packet_joiner joiner;
    uint64_t last_request;
    uint64_t enable_request;
    uint64_t read_request; /* Of a read that is under way, else 0. It goes on during every other call. */
    struct read_sink sink;
    bool has_enough;

    /* While traced cannot send to one consumer it answers none, so this one's read goes on too. Or NULL. */
    struct consumer *beside;

    bool has_ended; /* The session was refused or has stopped. Its data can still be read. */
    char end_reason[PHONE_SENTENCE_MAX];
};

MUST_CHECK int consumer_open(struct consumer *consumer, const struct adb_phone *phone, struct consumer *beside,
                             struct error *err);
void consumer_close(struct consumer *consumer);

MUST_CHECK int consumer_query(struct consumer *consumer, struct traced_state *state, struct error *err);

/* Does not wait: a refusal shows as `has_ended` after the next call. */
MUST_CHECK int consumer_enable(struct consumer *consumer, const struct trace_config *config, struct error *err);

/* `*is_whole` says whether every data source has started and handed over all that it had. */
MUST_CHECK int consumer_flush(struct consumer *consumer, bool *is_whole, struct error *err);

/* Takes what the session's buffers hold, one buffer after the other. No read may be under way. */
MUST_CHECK int consumer_read(struct consumer *consumer, struct read_sink sink, struct error *err);

static inline bool consumer_is_reading(const struct consumer *consumer)
{
    return consumer->read_request != 0;
}

/* Stops the session, and lets a read that is under way end. One more read takes the rest. */
MUST_CHECK int consumer_stop(struct consumer *consumer, struct error *err);

/* Frees a stopped session, so that traced no longer counts it. */
MUST_CHECK int consumer_free_session(struct consumer *consumer, struct error *err);
