#include "capture/android/adb/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

static int wait_for_any(struct live *live, struct pollfd *watched, size_t count, struct error *err)
{
    const int ready = live_wait(live, watched, count, clock_mono_ns() + ADB_PATIENCE_NS);

    if (ready == 0)
        return error_set(err, -ETIMEDOUT, "no answer for %" PRId64 " s", ADB_PATIENCE_NS / NS_PER_S);
    return ready < 0 ? error_set(err, ready, "waiting for the phone: %s", strerror(-ready)) : 0;
}

static int wait_for(struct adb_stream *stream, short events, struct error *err)
{
    return wait_for_any(stream->live, &(struct pollfd){.fd = stream->fd, .events = events}, 1, err);
}

int adb_stream_await_either(struct adb_stream *stream, struct adb_stream *other, struct error *err)
{
    struct pollfd watched[] = {{.fd = stream->fd, .events = POLLIN}, {.fd = other->fd, .events = POLLIN}};

    return wait_for_any(stream->live, watched, ARRAY_LENGTH(watched), err);
}

int adb_stream_send(struct adb_stream *stream, struct bytes content, struct error *err)
{
    while (content.size > 0) {
        const ssize_t sent = send(stream->fd, content.data, content.size, MSG_NOSIGNAL);

        if (sent >= 0) {
            bytes_skip(&content, (size_t)sent);
            continue;
        }
        if (errno != EAGAIN && errno != EINTR)
            return error_from_errno(err, "writing to the adb server");
        const int code = wait_for(stream, POLLOUT, err);
        if (code < 0)
            return code;
    }
    return 0;
}

int adb_stream_pump(struct adb_stream *stream, struct error *err)
{
    const size_t before = stream->in.size;
    const int code = adb_read(stream->fd, &stream->in, err);

    stream->live->received_bytes += stream->in.size - before;
    return code;
}

int adb_stream_receive(struct adb_stream *stream, struct error *err)
{
    int code = -EAGAIN;

    while (code == -EAGAIN) {
        code = wait_for(stream, POLLIN, err);
        if (code == 0)
            code = adb_stream_pump(stream, err);
    }
    return code;
}

/* The server misreads whatever is sent before it has answered. */
static int request(struct adb_stream *stream, const char *text, struct error *err)
{
    struct buffer out = {.limit = ADB_BLOCK_MAX};
    int code = adb_put_request(&out, text, err);

    if (code == 0)
        code = adb_stream_send(stream, buffer_bytes(&out), err);
    buffer_done(&out);
    while (code == 0 && (code = adb_stream_receive(stream, err)) == 0) {
        struct bytes answer = buffer_bytes(&stream->in);

        code = adb_take_status(&answer, err);
        adb_stream_keep(stream, answer);
        if (code != -EAGAIN)
            return code;
        code = 0;
    }
    return code;
}

int adb_stream_open(struct adb_stream *stream, const struct adb_phone *phone, const char *service, size_t unit_max,
                    struct error *err)
{
    char selection[64];
    int fd = -1;
    int code = socket_address_connect(&phone->server, &fd, err);

    if (code < 0)
        return error_wrap(err, code, "reaching the adb server");
    *stream = (struct adb_stream){.live = phone->live, .fd = fd, .in.limit = ADB_BLOCK_MAX + unit_max};
    snprintf(selection, sizeof selection, "host:transport-id:%" PRId64, phone->live->phone.handle);
    code = request(stream, selection, err);
    if (code == 0) {
        code = request(stream, service, err);
        if (code == -ENODEV)
            code = error_wrap(err, -EACCES, "the phone refuses it");
    }
    if (code < 0)
        adb_stream_close(stream);
    return code;
}

void adb_stream_close(struct adb_stream *stream)
{
    if (!adb_stream_is_open(stream))
        return;
    close(stream->fd);
    buffer_done(&stream->in);
    *stream = (struct adb_stream){0};
}
