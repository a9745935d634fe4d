#include "capture/android/adb/adb_stream.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* Most answers are short. A buffer that a read fills doubles, up to the second size. */
enum { READ_SIZE_MIN = 2048, READ_SIZE_MAX = 64 * 1024, WORD_SIZE = 4 };

int adb_read(int fd, struct buffer *in, struct error *err)
{
    const size_t most = min_size(max_size(READ_SIZE_MIN, in->capacity - in->size), in->limit - in->size);
    uint8_t *room = most > 0 ? buffer_reserve(in, most) : NULL;

    if (!room)
        return error_set(err, -ENOBUFS, "no room for more than %zu bytes", in->size);
    const ssize_t got = recv(fd, room, most, 0);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? -EAGAIN : error_from_errno(err, "reading");
    if (got == 0)
        return error_set(err, -EPIPE, "the connection was closed");
    in->size += (size_t)got;
    if (in->size == in->capacity && in->capacity < min_size(READ_SIZE_MAX, in->limit))
        buffer_reserve(in, 1);
    return 0;
}

int adb_put_request(struct buffer *out, const char *request, struct error *err)
{
    const size_t size = strlen(request);

    if (size > ADB_REQUEST_MAX || !buffer_printf(out, "%04zx%s", size, request))
        return error_set(err, -E2BIG, "a request of %zu bytes is too long for adb", size);
    return 0;
}

static int not_adb(struct error *err)
{
    return error_set(err, -EBADMSG, "the answer is not in adb's protocol");
}

int adb_take_block(struct bytes *cursor, struct bytes *block, struct error *err)
{
    struct bytes rest = *cursor;
    struct bytes digits;
    size_t size = 0;

    if (!bytes_take(&rest, WORD_SIZE, &digits))
        return -EAGAIN;
    for (size_t i = 0; i < digits.size; i++) {
        const int digit = digits.data[i];

        if (!isxdigit(digit))
            return not_adb(err);
        size = size * 16 + (size_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    if (!bytes_take(&rest, size, block))
        return -EAGAIN;
    *cursor = rest;
    return 0;
}

int adb_take_status(struct bytes *cursor, struct error *err)
{
    struct bytes rest = *cursor;
    struct bytes message = {0};
    struct bytes first_line = {0};
    char text[ERROR_MESSAGE_MAX / 2];

    if (cursor->size < WORD_SIZE)
        return -EAGAIN;
    if (bytes_take_prefix(cursor, "OKAY"))
        return 0;
    if (!bytes_take_prefix(&rest, "FAIL"))
        return not_adb(err);
    const int code = adb_take_block(&rest, &message, err);
    if (code < 0)
        return code;
    *cursor = rest;
    bytes_take_part(&message, '\n', &first_line);
    text_clean(text, sizeof text, first_line);
    return error_set(err, -ENODEV, "adb says \"%s\"", text);
}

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

static void tap(const struct adb_stream *stream, enum chunk_kind kind, struct bytes content)
{
    if (stream->tapped)
        live_tap(stream->live, kind, stream->tapped, content);
}

int adb_stream_send(struct adb_stream *stream, struct bytes content, struct error *err)
{
    tap(stream, CHUNK_TO_PHONE, content);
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
    if (code == 0)
        tap(stream, CHUNK_FROM_PHONE, bytes_of(stream->in.data + before, stream->in.size - before));
    else if (code == -EPIPE)
        tap(stream, CHUNK_HUNG_UP, (struct bytes){0});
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

/* A recording keeps a trace as its packets. Beside one, the shell's answers are worth their memory only in a run. */
static void begin_tap(struct adb_stream *stream, const struct adb_phone *phone, const char *service)
{
    const struct bytes name = bytes_of_text(service);
    const bool is_trace = !bytes_starts_with(name, "shell") || bytes_contains(name, ":perfetto -c ");
    const bool is_polled = phone->is_polled && *phone->is_polled;

    if (!phone->live->is_trial && (is_trace || !(is_polled || phone->live->is_in_run)))
        return;
    stream->tapped = live_tap_open(stream->live, service);
    if (stream->in.size > 0)
        tap(stream, CHUNK_FROM_PHONE, buffer_bytes(&stream->in));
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
        if (code == -ENODEV) {
            live_tap(phone->live, CHUNK_REFUSED, 0, bytes_of_text(service));
            code = error_wrap(err, -EACCES, "the phone refuses it");
        }
    }
    if (code < 0)
        adb_stream_close(stream);
    else
        begin_tap(stream, phone, service);
    return code;
}

void adb_stream_close(struct adb_stream *stream)
{
    if (!adb_stream_is_open(stream))
        return;
    tap(stream, CHUNK_CLOSED, (struct bytes){0});
    close(stream->fd);
    buffer_done(&stream->in);
    *stream = (struct adb_stream){0};
}
