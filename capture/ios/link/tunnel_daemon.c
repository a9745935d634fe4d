#include "capture/ios/link/tunnel_daemon.h"

#include <arpa/inet.h>
#include <jansson.h>

#include "base/text.h"

#define DAEMON_FIX                                                                                                     \
    "Run `pymobiledevice3 remote tunneld` or `ios tunnel start` on the rack, and name it in [ios] tunnel_daemon."

static bool is_port(json_int_t port)
{
    return port >= 1 && port <= UINT16_MAX;
}

static bool fill_in(struct daemon_tunnel *tunnel, const char *address, json_int_t port)
{
    tunnel->directory_port = (uint16_t)port;
    return is_port(port) && text_copy(tunnel->address, sizeof tunnel->address, address);
}

static bool read_tunneld(json_t *answer, const char *udid, struct daemon_tunnel *tunnel)
{
    const char *address = NULL;
    json_int_t port = 0;

    return json_unpack(answer, "{s:[{s:s, s:I}]}", udid, "tunnel-address", &address, "tunnel-port", &port) == 0 &&
           fill_in(tunnel, address, port);
}

static bool read_go_ios(json_t *answer, const char *udid, struct daemon_tunnel *tunnel)
{
    for (size_t i = 0; i < json_array_size(answer); i++) {
        const char *listed = NULL;
        const char *address = NULL;
        json_int_t port = 0;
        int is_relayed = 0;
        json_int_t relay_port = 0;

        if (json_unpack(json_array_get(answer, i), "{s:s, s:s, s:I, s?b, s?I}", "udid", &listed, "address", &address,
                        "rsdPort", &port, "userspaceTun", &is_relayed, "userspaceTunPort", &relay_port) < 0 ||
            strcmp(listed, udid) != 0)
            continue;
        tunnel->relay_port = is_relayed ? (uint16_t)relay_port : 0;
        return (!is_relayed || is_port(relay_port)) && fill_in(tunnel, address, port);
    }
    return false;
}

bool daemon_read_answer(struct bytes http, const char *udid, struct daemon_tunnel *tunnel)
{
    if (!bytes_skip_past(&http, "\r\n\r\n"))
        return false;
    json_t *answer = json_loadb((const char *)http.data, http.size, 0, NULL);

    *tunnel = (struct daemon_tunnel){0};
    const bool is_found = answer && (read_tunneld(answer, udid, tunnel) || read_go_ios(answer, udid, tunnel));
    json_decref(answer);
    return is_found;
}

/* HTTP/1.0, so that the answer is not chunked and ends with the connection. */
static int ask(struct phone *phone, const char *path, struct daemon_tunnel *tunnel, bool *is_found, struct error *err)
{
    struct socket_address address;
    struct stream stream = {0};
    struct buffer out = {.limit = KIB};
    int code = socket_address_parse(phone->settings->tunnel_daemon, &address, err);

    if (code == 0)
        code = stream_connect(&stream, phone->live, &address, err);
    if (code < 0)
        return code;
    buffer_printf(&out, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path);
    code = stream_send_buffer(&stream, &out, err);
    const int64_t deadline_ns = stream_deadline(&stream);
    while (code == 0)
        code = stream_receive(&stream, deadline_ns, err);
    if (code == -EPIPE && stream.in.size > 0) {
        *is_found = daemon_read_answer(buffer_bytes(&stream.in), phone->live->phone.serial, tunnel);
        code = 0;
    }
    stream_close(&stream);
    return code;
}

int daemon_find_tunnel(struct phone *phone, struct daemon_tunnel *tunnel, struct error *err)
{
    static const char *const paths[] = {"/", "/tunnels"}; /* tunneld's, and go-ios's. */
    char reason[PHONE_SENTENCE_MAX];
    int code = 0;

    if (ios_setting_is_off(phone->settings->tunnel_daemon))
        return phone_refuses(phone, DEVICE_NO_TUNNEL, "iOS 17.0 to 17.3 can be reached only through a tunnel daemon",
                             "Update the phone to 17.4 or later. Or: " DAEMON_FIX, err);
    for (size_t i = 0; i < ARRAY_LENGTH(paths) && code == 0; i++) {
        bool is_found = false;

        code = ask(phone, paths[i], tunnel, &is_found, err);
        if (is_found)
            return 0;
    }
    if (code == -ECANCELED)
        return code;
    text_format(reason, sizeof reason, "tunnel daemon at %s: %s", phone->settings->tunnel_daemon,
                code < 0 ? err->message : "it has no tunnel to this phone");
    return phone_refuses(phone, DEVICE_NO_TUNNEL, reason, DAEMON_FIX, err);
}

int daemon_connect(struct phone *phone, const struct daemon_tunnel *tunnel, uint16_t port, struct stream *stream,
                   struct error *err)
{
    struct socket_address address;
    struct buffer target = {.limit = KIB};
    struct in6_addr inner;
    int code = tunnel->relay_port ? socket_address_of_host("localhost", tunnel->relay_port, &address, err)
                                  : socket_address_of_host(tunnel->address, port, &address, err);

    if (code == 0 && tunnel->relay_port && inet_pton(AF_INET6, tunnel->address, &inner) != 1)
        code = error_set(err, -EPROTO, "the daemon names no IPv6 address");
    if (code == 0)
        code = stream_connect(stream, phone->live, &address, err);
    if (code == 0 && tunnel->relay_port) {
        buffer_append(&target, &inner, sizeof inner);
        buffer_append_le(&target, port, 4);
        code = stream_send_buffer(stream, &target, err);
    }
    if (code == 0)
        return 0;
    stream_close(stream);
    return error_wrap(err, code, "the daemon's tunnel");
}
