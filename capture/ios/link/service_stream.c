#include "capture/ios/link/service_stream.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/ios/ios_finder.h"

static int socket_result(struct stream *stream, ssize_t count, short events, struct error *err)
{
    stream->awaited.events = events;
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? -EAGAIN : error_from_errno(err, "the connection failed");
    return count > 0 ? (int)count : error_set(err, -EPIPE, "the connection was closed");
}

static int socket_read(struct stream *stream, void *out, size_t size, struct error *err)
{
    return socket_result(stream, recv(stream->awaited.fd, out, size, 0), POLLIN, err);
}

static int socket_write(struct stream *stream, struct bytes content, struct error *err)
{
    return socket_result(stream, send(stream->awaited.fd, content.data, content.size, MSG_NOSIGNAL), POLLOUT, err);
}

static void socket_close(struct stream *stream)
{
    close(stream->awaited.fd);
}

static const struct stream_type socket_stream_type = {socket_read, socket_write, socket_close};

void stream_init(struct stream *stream, const struct stream_type *type, struct live *live, int fd)
{
    const struct ios_settings *settings = live->settings;

    *stream = (struct stream){.type = type,
                              .live = live,
                              .patience_ns = settings->silence_ns,
                              .awaited = {.fd = fd, .events = POLLIN},
                              .timer_period_ns = UNKNOWN,
                              .in = {.limit = STREAM_IN_MAX}};
}

int stream_connect(struct stream *stream, struct live *live, const struct socket_address *address, struct error *err)
{
    int fd = -1;
    const int code = socket_address_connect(address, &fd, err);

    if (code == 0)
        stream_init(stream, &socket_stream_type, live, fd);
    return code;
}

static void tap(const struct stream *stream, enum chunk_kind kind, struct bytes content)
{
    if (stream->tapped)
        live_tap(stream->live, kind, stream->tapped, content);
}

void stream_close(struct stream *stream)
{
    tap(stream, CHUNK_CLOSED, (struct bytes){0});
    if (stream->type)
        stream->type->close(stream);
    buffer_done(&stream->in);
    *stream = (struct stream){0};
}

int64_t stream_deadline(const struct stream *stream)
{
    return clock_mono_ns() + stream->patience_ns;
}

/* Waits for what the stream has set. -ETIMEDOUT once the deadline has passed. */
static int stream_wait(struct stream *stream, int64_t deadline_mono_ns, struct error *err)
{
    struct live *live = stream->live;
    const int64_t now_ns = clock_mono_ns();
    const int64_t timer_ns = is_known(stream->timer_period_ns) ? now_ns + stream->timer_period_ns : INT64_MAX;
    const int64_t wake_ns = min_i64(deadline_mono_ns, timer_ns);

    if (now_ns >= deadline_mono_ns)
        return error_set(err, -ETIMEDOUT, "no answer came");
    const int code =
        live->stopping ? live_wait(live, &stream->awaited, 1, wake_ns) : live_idle(live, &stream->awaited, 1, wake_ns);
    if (code >= 0 || (code == -EINTR && !live->stopping))
        return 0;
    return error_set(err, code == -EINTR ? -ECANCELED : code, "the wait was cut short");
}

int stream_send(struct stream *stream, struct bytes content, struct error *err)
{
    int64_t deadline_ns = stream_deadline(stream);

    if (content.size > 0)
        tap(stream, CHUNK_TO_PHONE, content);
    while (content.size > 0) {
        int code = stream->type->write(stream, bytes_of(content.data, min_size(content.size, STREAM_READ_SIZE)), err);

        if (code > 0) {
            bytes_skip(&content, (uint64_t)code);
            deadline_ns = stream_deadline(stream);
        } else if (code != -EAGAIN || (code = stream_wait(stream, deadline_ns, err)) < 0) {
            return code;
        }
    }
    return 0;
}

int stream_send_buffer(struct stream *stream, struct buffer *out, struct error *err)
{
    const int code = out->overflowed ? error_set(err, -ENOBUFS, "no room for a request")
                                     : stream_send(stream, buffer_bytes(out), err);

    buffer_done(out);
    return code;
}

int stream_receive_ready(struct stream *stream, struct error *err)
{
    uint8_t *room = buffer_reserve(&stream->in, STREAM_READ_SIZE);

    if (!room)
        return error_set(err, -ENOBUFS, "an answer is longer than %zu bytes", stream->in.size);
    const int count = stream->type->read(stream, room, STREAM_READ_SIZE, err);
    if (count == -EPIPE)
        tap(stream, CHUNK_HUNG_UP, (struct bytes){0});
    if (count < 0)
        return count;
    tap(stream, CHUNK_FROM_PHONE, bytes_of(room, (size_t)count));
    stream->in.size += (size_t)count;
    return 0;
}

int stream_receive(struct stream *stream, int64_t deadline_mono_ns, struct error *err)
{
    for (;;) {
        int code = stream_receive_ready(stream, err);

        if (code != -EAGAIN || (code = stream_wait(stream, deadline_mono_ns, err)) < 0)
            return code;
    }
}

int stream_take(struct stream *stream, stream_taker *take, void *context, struct error *err)
{
    const int64_t deadline_ns = stream_deadline(stream);

    for (;;) {
        struct bytes rest = buffer_bytes(&stream->in);
        int code = take(&rest, context, err);

        stream_keep(stream, rest);
        if (code != -EAGAIN || (code = stream_receive(stream, deadline_ns, err)) < 0)
            return code;
    }
}

struct plist_answer {
    enum plist_framing framing;
    plist_t *plist;
};

static int take_plist(struct bytes *rest, void *context, struct error *err)
{
    const struct plist_answer *answer = context;

    return plists_take(rest, answer->framing, answer->plist, err);
}

int stream_exchange(struct stream *stream, enum plist_framing framing, plist_t request, plist_t *answer,
                    struct error *err)
{
    struct buffer out = {.limit = PLIST_MESSAGE_MAX};

    if (request)
        plists_write(&out, framing, request);
    plist_free(request);
    *answer = NULL;
    const int code = stream_send_buffer(stream, &out, err);
    return code < 0 ? code : stream_take(stream, take_plist, &(struct plist_answer){framing, answer}, err);
}

/* libimobiledevice's own TLS drops what it has read whenever a wait times out. */
static int tls_result(struct stream *stream, int count, struct error *err)
{
    if (count > 0)
        return count;
    const int problem = SSL_get_error(stream->state, count);
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    stream->awaited.events = problem == SSL_ERROR_WANT_WRITE ? POLLOUT : POLLIN;
    if (problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE)
        return -EAGAIN;
    if (problem == SSL_ERROR_SSL && reason)
        return error_set(err, -EPROTO, "TLS failed: %s", reason);
    return error_set(err, -EPIPE, "the connection was closed");
}

static int tls_read(struct stream *stream, void *out, size_t size, struct error *err)
{
    return tls_result(stream, SSL_read(stream->state, out, (int)size), err);
}

static int tls_write(struct stream *stream, struct bytes content, struct error *err)
{
    return tls_result(stream, SSL_write(stream->state, content.data, (int)content.size), err);
}

void stream_leave_tls(struct stream *stream)
{
    SSL_free(stream->state);
    stream->state = NULL;
    stream->type = &socket_stream_type;
}

static void tls_close(struct stream *stream)
{
    stream_leave_tls(stream);
    stream->type->close(stream);
}

static const struct stream_type tls_stream_type = {tls_read, tls_write, tls_close};

/* Pair records hold SHA-1 certificates and older phones speak TLS 1.0, hence the lowest security level. */
static SSL *new_client(struct bytes certificate_pem, struct bytes key_pem)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    BIO *certificate_text = BIO_new_mem_buf(certificate_pem.data, (int)certificate_pem.size);
    BIO *key_text = BIO_new_mem_buf(key_pem.data, (int)key_pem.size);
    X509 *certificate = certificate_text ? PEM_read_bio_X509(certificate_text, NULL, NULL, "") : NULL;
    EVP_PKEY *key = key_text ? PEM_read_bio_PrivateKey(key_text, NULL, NULL, "") : NULL;
    SSL *client = NULL;

    if (context && certificate && key) {
        SSL_CTX_set_security_level(context, 0);
        SSL_CTX_set_min_proto_version(context, TLS1_VERSION);
        SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_LEGACY_SERVER_CONNECT);
        if (SSL_CTX_use_certificate(context, certificate) == 1 && SSL_CTX_use_PrivateKey(context, key) == 1)
            client = SSL_new(context);
    }
    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(key_text);
    BIO_free(certificate_text);
    SSL_CTX_free(context);
    ERR_clear_error();
    return client;
}

int stream_start_tls(struct stream *stream, struct bytes certificate, struct bytes key, struct error *err)
{
    const int64_t deadline_ns = stream_deadline(stream);
    SSL *client = new_client(certificate, key);

    if (!client || SSL_set_fd(client, stream->awaited.fd) != 1) {
        SSL_free(client);
        return error_set(err, -EINVAL, "the pair record holds no usable certificate and key");
    }
    stream->state = client;
    stream->type = &tls_stream_type;
    for (;;) {
        int code = tls_result(stream, SSL_connect(client), err);

        if (code > 0)
            return 0;
        if (code != -EAGAIN || (code = stream_wait(stream, deadline_ns, err)) < 0)
            return code;
    }
}
