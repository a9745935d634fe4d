#include "ctl/bridge/metrics_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/bounds.h"

enum { IDLE_S = 45, GZIP_WINDOW = 15 + 16 };

struct server {
    struct MHD_Daemon *daemon;
    server_write *write;
    void *context;
    unsigned scrapes; /* Being read. */
    unsigned waiting_count;
    struct MHD_Connection *waiting[SCRAPES_MAX];
    int64_t rested_ns;
    struct exposition exposition;
};

/* A response on its way out. */
struct scrape {
    struct server *server;
    struct buffer gzip;
    z_stream stream; /* For a client that takes no gzip. */
};

static void free_scrape(void *context)
{
    struct scrape *scrape = context;

    scrape->server->scrapes--;
    inflateEnd(&scrape->stream);
    buffer_done(&scrape->gzip);
    free(scrape);
}

static ssize_t read_compressed(void *context, uint64_t position, char *out, size_t room)
{
    const struct scrape *scrape = context;
    const size_t size = min_size(room, scrape->gzip.size - (size_t)position);

    memcpy(out, scrape->gzip.data + position, size);
    return (ssize_t)size;
}

static ssize_t read_plain(void *context, uint64_t position, char *out, size_t room)
{
    z_stream *stream = &((struct scrape *)context)->stream;

    (void)position;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)room;
    const int code = inflate(stream, Z_NO_FLUSH);
    if (stream->avail_out < room)
        return (ssize_t)(room - stream->avail_out);
    return code == Z_STREAM_END ? (ssize_t)MHD_CONTENT_READER_END_OF_STREAM
                                : (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool takes_gzip(struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    struct bytes codings = bytes_of_text(header ? header : "");
    struct bytes coding;

    while (bytes_take_part(&codings, ',', &coding)) { /* One with a weight is passed over: plain text is never wrong. */
        if (bytes_is(bytes_trim(coding), "gzip"))
            return true;
    }
    return false;
}

static struct MHD_Response *new_scrape(struct server *server, struct bytes gzip, bool compressed)
{
    struct scrape *scrape = malloc(sizeof *scrape);
    struct MHD_Response *response = NULL;

    if (!scrape)
        return NULL;
    *scrape = (struct scrape){.server = server, .gzip.limit = SCRAPE_BYTES_MAX};
    server->scrapes++;
    if (buffer_append(&scrape->gzip, gzip.data, gzip.size) && inflateInit2(&scrape->stream, GZIP_WINDOW) == Z_OK) {
        scrape->stream.next_in = scrape->gzip.data;
        scrape->stream.avail_in = (uInt)gzip.size;
        response = MHD_create_response_from_callback(compressed ? gzip.size : MHD_SIZE_UNKNOWN, EXPOSITION_CHUNK,
                                                     compressed ? read_compressed : read_plain, scrape, free_scrape);
    }
    if (!response)
        free_scrape(scrape);
    else if (compressed)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    return response;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status,
                   MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT));
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **request)
{
    struct server *server = context;

    (void)version, (void)upload, (void)upload_size, (void)request;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is answered.\n");
    if (strcmp(path, "/metrics") != 0)
        return say(connection, strcmp(path, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                   "jankctl bridge: see /metrics.\n");
    if (server->scrapes + server->waiting_count == SCRAPES_MAX)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "Too many scrapes are being read at once.\n");
    server->waiting[server->waiting_count++] = connection;
    MHD_suspend_connection(connection);
    return MHD_YES;
}

/* One writing serves all who asked before it began. */
static void answer_waiting(struct server *server)
{
    struct buffer gzip = {.limit = SCRAPE_BYTES_MAX};
    bool is_whole = exposition_begin(&server->exposition, &gzip);

    if (is_whole) {
        server->write(server->context, &server->exposition);
        is_whole = exposition_end(&server->exposition);
    }
    while (server->waiting_count > 0) {
        struct MHD_Connection *connection = server->waiting[--server->waiting_count];
        struct MHD_Response *scrape = is_whole ? new_scrape(server, buffer_bytes(&gzip), takes_gzip(connection)) : NULL;

        if (scrape)
            respond(connection, MHD_HTTP_OK, scrape);
        else
            say(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "The metrics do not fit; split with --shard.\n");
        MHD_resume_connection(connection);
    }
    buffer_done(&gzip);
}

/* Not left to libmicrohttpd, which would not say why it failed. */
static int listen_on(const struct socket_address *address, struct error *err)
{
    const int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int yes = 1;

    if (fd < 0)
        return error_from_errno(err, "opening a socket");
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(fd, &address->any, address->size) == 0 && listen(fd, SCRAPE_CONNECTIONS_MAX) == 0)
        return fd;
    const int code = error_from_errno(err, "cannot listen");
    close(fd);
    return code;
}

int server_open(const struct socket_address *address, server_write *write, void *context, struct server **opened,
                struct error *err)
{
    const int fd = listen_on(address, err);

    if (fd < 0)
        return fd;
    struct server *server = calloc(1, sizeof *server);
    if (server) {
        server->write = write;
        server->context = context;
        server->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, server,
                                          MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
                                          (unsigned)SCRAPE_CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
                                          (unsigned)IDLE_S, MHD_OPTION_END);
    }
    if (!server || !server->daemon) {
        free(server);
        return error_set(err, -ENOMEM, "the HTTP server did not start");
    }
    *opened = server;
    return 0;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    while (server->waiting_count > 0) /* The library aborts on one that is still suspended. */
        MHD_resume_connection(server->waiting[--server->waiting_count]);
    MHD_stop_daemon(server->daemon);
    free(server);
}

int server_fd(const struct server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int64_t server_turn(struct server *server, int64_t now_ns)
{
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;

    MHD_run(server->daemon);
    if (server->waiting_count > 0 && now_ns >= server->rested_ns) {
        const int64_t began_ns = clock_mono_ns();

        answer_waiting(server);
        server->rested_ns = now_ns + 2 * (clock_mono_ns() - began_ns);
        return now_ns;
    }
    const int64_t due_ns = server->waiting_count > 0 ? server->rested_ns : INT64_MAX;
    return MHD_get_timeout(server->daemon, &wait_ms) == MHD_YES ? min_i64(due_ns, now_ns + (int64_t)wait_ms * NS_PER_MS)
                                                                : due_ns;
}
