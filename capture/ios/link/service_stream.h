/* A connection to one service of a phone: a socket, TLS on one, or TCP inside our tunnel. Waits go through the worker,
 * which stays responsive. A request to stop ends the wait that it meets with -ECANCELED; later ones may drain. */
#pragma once
#include "base/socket_address.h"
#include "capture/ios/wire/plists.h"
#include "capture/live.h"

enum { STREAM_READ_SIZE = 64 * 1024 };

struct stream;

/* Both transfer what they can at once and give the count, or -EAGAIN after setting what to wait for. */
struct stream_type {
    int (*read)(struct stream *stream, void *out, size_t size, struct error *err);
    int (*write)(struct stream *stream, struct bytes content, struct error *err);
    void (*close)(struct stream *stream);
};

/* Zeroed is closed. */
struct stream {
    const struct stream_type *type;
    void *state;
    struct live *live;
    int64_t patience_ns; /* How long the other side may be silent when it owes something. */
    struct pollfd awaited;
    uint16_t tapped;         /* Its number for live_tap(), or 0. */
    int64_t timer_period_ns; /* UNKNOWN, or how often it must be tried even if nothing comes. */
    struct buffer in;        /* What has arrived; the reader drops what it has used. */
};

void stream_init(struct stream *stream, const struct stream_type *type, struct live *live, int fd);
MUST_CHECK int stream_connect(struct stream *stream, struct live *live, const struct socket_address *address,
                              struct error *err);
void stream_close(struct stream *stream);

MUST_CHECK int stream_send(struct stream *stream, struct bytes content, struct error *err);

/* Sends `out`, if it did not overflow, and frees it. */
MUST_CHECK int stream_send_buffer(struct stream *stream, struct buffer *out, struct error *err);

/* Appends to `in`: the first gives -EAGAIN if nothing has come, the second waits. -EPIPE at the end of the stream. */
MUST_CHECK int stream_receive_ready(struct stream *stream, struct error *err);
MUST_CHECK int stream_receive(struct stream *stream, int64_t deadline_mono_ns, struct error *err);

/* The deadline for an answer that is asked for now. */
int64_t stream_deadline(const struct stream *stream);

/* Takes what it can use from the front of `rest`. -EAGAIN if it needs more. */
typedef int stream_taker(struct bytes *rest, void *context, struct error *err);

/* Receives until `take` has had enough. */
MUST_CHECK int stream_take(struct stream *stream, stream_taker *take, void *context, struct error *err);

/* Sends and frees `request` unless that is NULL, then reads one answer. */
MUST_CHECK int stream_exchange(struct stream *stream, enum plist_framing framing, plist_t request, plist_t *answer,
                               struct error *err);

/* Drops what a cursor over `in` has passed. */
static inline void stream_keep(struct stream *stream, struct bytes rest)
{
    buffer_drop_front(&stream->in, stream->in.size - rest.size);
}

/* For a socket's stream, which is plain again after `stream_leave_tls`. Both are PEM; the phone is not verified. */
MUST_CHECK int stream_start_tls(struct stream *stream, struct bytes certificate, struct bytes key, struct error *err);
void stream_leave_tls(struct stream *stream);
