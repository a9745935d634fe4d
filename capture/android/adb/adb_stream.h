/* The adb server's framing, and a stream through it to one service of one phone. Only streams wait, and they do so
 * through the worker, which stays responsive. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "base/socket_address.h"
#include "capture/live.h"

enum {
    ADB_REQUEST_MAX = 4000, /* A request beyond an old phone's 4096-byte payload aborts the whole shared server. */
    ADB_BLOCK_MAX = 4 + 0xffff,
};

/* Appends what has arrived, as far as `in` has room. Gives -EAGAIN for nothing yet, and -EPIPE at the end. */
MUST_CHECK int adb_read(int fd, struct buffer *in, struct error *err);

MUST_CHECK int adb_put_request(struct buffer *out, const char *request, struct error *err);

/* These two give -EAGAIN, and consume nothing, until enough has arrived, and -EBADMSG for what is not adb. */

/* Four hex digits, then that many bytes. */
MUST_CHECK int adb_take_block(struct bytes *cursor, struct bytes *block, struct error *err);

/* 0 for OKAY. For FAIL, -ENODEV and the server's message. */
MUST_CHECK int adb_take_status(struct bytes *cursor, struct error *err);

#define ADB_PATIENCE_NS (ADB_PATIENCE_S * NS_PER_S)

struct adb_phone {
    struct live *live; /* Its `phone.handle` is the transport id. */
    struct socket_address server;
    const bool *is_polled; /* Whether frames come from the shell just now. May be NULL. */

    /* If set, shell lines are answered from a recording, by appending to `out`. */
    void (*recall)(const struct adb_phone *phone, struct bytes command, struct buffer *out);
};

/* Zeroed is closed. */
struct adb_stream {
    struct live *live; /* NULL while closed. */
    int fd;
    uint16_t tapped;  /* Its number for live_tap(), or 0. */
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
