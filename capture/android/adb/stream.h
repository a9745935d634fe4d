/* A stream to one service of one phone, through the adb server. Waits go through the worker, which stays responsive. */
#pragma once
#include "base/socket_address.h"
#include "capture/android/adb/server.h"
#include "capture/live.h"

/* How long a phone may stay silent when it owes an answer. */
#define ADB_PATIENCE_NS (30 * NS_PER_S)

struct adb_phone {
    struct live *live; /* Its `phone.handle` is the transport id. */
    struct socket_address server;
};

/* Zeroed is closed. */
struct adb_stream {
    struct live *live; /* NULL while closed. */
    int fd;
    struct buffer in; /* What has arrived; the reader drops what it has used. */
};

/* `unit_max` is the most that the reader needs to see at once. Gives -EACCES if the phone refuses the service. */
MUST_CHECK int adb_stream_open(struct adb_stream *stream, const struct adb_phone *phone, const char *service,
                               size_t unit_max, struct error *err);
void adb_stream_close(struct adb_stream *stream);

MUST_CHECK int adb_stream_send(struct adb_stream *stream, struct bytes content, struct error *err);

/* Adds to `in` what has arrived, without waiting; -EAGAIN if there is nothing. */
MUST_CHECK int adb_stream_pump(struct adb_stream *stream, struct error *err);

/* Waits until one of the two has more. */
MUST_CHECK int adb_stream_await_either(struct adb_stream *stream, struct adb_stream *other, struct error *err);

/* Waits for more in `in`. Gives -ETIMEDOUT after ADB_PATIENCE_NS, and -EPIPE at the end of the stream. */
MUST_CHECK int adb_stream_receive(struct adb_stream *stream, struct error *err);

static inline bool adb_stream_is_open(const struct adb_stream *stream)
{
    return stream->live != NULL;
}

/* Drops what a cursor over `in` has passed. */
static inline void adb_stream_keep(struct adb_stream *stream, struct bytes rest)
{
    buffer_drop_front(&stream->in, stream->in.size - rest.size);
}
