#include "capture/ios/link/tunnel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <jansson.h>
#include <lwip/init.h>
#include <lwip/ip6.h>
#include <lwip/netif.h>
#include <lwip/tcp.h>
#include <lwip/timeouts.h>
#include <stdlib.h>

#include "base/text.h"

#define PROXY_SERVICE "com.apple.internal.devicecompute.CoreDeviceProxy"
#define HANDSHAKE_MAGIC "CDTunnel"
#define TIMER_PERIOD_NS (250 * NS_PER_MS) /* lwIP's fastest TCP timer. */

enum { IPV6_HEADER_SIZE = 40, IPV6_LENGTH_OFFSET = 4, HANDSHAKE_MTU = 1280 };

struct tunnel {
    struct stream proxy;
    struct netif interface;
    bool has_interface;
    ip_addr_t phone_address;
    int failure; /* Of a write made inside lwIP. */
    struct error error;
};

struct connection {
    struct tunnel *tunnel;
    struct tcp_pcb *pcb; /* NULL once lwIP has given it up. */
    bool has_ended;
    struct buffer received; /* TCP's window bounds it. */
};

/* A phone has been seen to drop a tunnel in which one TLS write held several packets. */
static err_t send_packet(struct netif *interface, struct pbuf *packet, const ip6_addr_t *next_hop)
{
    struct tunnel *tunnel = interface->state;
    uint8_t whole[HANDSHAKE_MTU];

    (void)next_hop;
    if (packet->tot_len > sizeof whole)
        return ERR_BUF;
    if (tunnel->failure == 0)
        tunnel->failure = stream_send(
            &tunnel->proxy, bytes_of(whole, pbuf_copy_partial(packet, whole, sizeof whole, 0)), &tunnel->error);
    return ERR_OK;
}

static int take_packets(struct tunnel *tunnel, struct error *err)
{
    struct bytes rest = buffer_bytes(&tunnel->proxy.in);

    for (;;) {
        struct bytes header = rest;
        struct bytes packet;
        uint64_t payload_size = 0;

        if (!bytes_skip(&header, IPV6_LENGTH_OFFSET) || !bytes_take_be(&header, 2, &payload_size))
            break;
        if (rest.data[0] >> 4 != 6 || payload_size > UINT16_MAX - IPV6_HEADER_SIZE)
            return error_set(err, -EPROTO, "the tunnel carries something other than IPv6");
        if (!bytes_take(&rest, IPV6_HEADER_SIZE + payload_size, &packet))
            break;
        struct pbuf *copy = pbuf_alloc(PBUF_RAW, (u16_t)packet.size, PBUF_RAM);
        if (!copy)
            return error_set(err, -ENOMEM, "out of memory");
        pbuf_take(copy, packet.data, (u16_t)packet.size);
        ip6_input(copy, &tunnel->interface);
    }
    stream_keep(&tunnel->proxy, rest);
    return 0;
}

/* Hands lwIP one read's worth of packets, or gives -EAGAIN. */
static int run(struct tunnel *tunnel, struct error *err)
{
    int code = stream_receive_ready(&tunnel->proxy, err);

    if (code == 0)
        code = take_packets(tunnel, err);
    sys_check_timeouts();
    return tunnel->failure < 0 ? error_set(err, tunnel->failure, "%s", tunnel->error.message) : code;
}

static err_t on_received(void *argument, struct tcp_pcb *pcb, struct pbuf *data, err_t problem)
{
    struct connection *connection = argument;

    (void)pcb;
    connection->has_ended |= !data || problem != ERR_OK;
    if (!data)
        return ERR_OK;
    uint8_t *room = buffer_reserve(&connection->received, data->tot_len);
    if (!room)
        return ERR_MEM; /* lwIP offers it again. */
    connection->received.size += pbuf_copy_partial(data, room, data->tot_len, 0);
    pbuf_free(data);
    return ERR_OK;
}

static void on_given_up(void *argument, err_t problem)
{
    struct connection *connection = argument;

    (void)problem;
    connection->pcb = NULL;
    connection->has_ended = true;
}

static int ended(struct error *err)
{
    return error_set(err, -EPIPE, "the connection inside the tunnel was closed");
}

static int connection_read(struct stream *stream, void *out, size_t size, struct error *err)
{
    struct connection *connection = stream->state;

    while (connection->received.size == 0) {
        const int code = connection->has_ended ? ended(err) : run(connection->tunnel, err);

        if (code < 0)
            return code;
    }
    const size_t count = min_size(min_size(size, connection->received.size), UINT16_MAX);
    memcpy(out, connection->received.data, count);
    buffer_drop_front(&connection->received, count);
    if (connection->pcb)
        tcp_recved(connection->pcb, (u16_t)count);
    return (int)count;
}

static int connection_write(struct stream *stream, struct bytes content, struct error *err)
{
    struct connection *connection = stream->state;

    while (connection->pcb) {
        const size_t count = min_size(content.size, tcp_sndbuf(connection->pcb));

        if (count > 0 && tcp_write(connection->pcb, content.data, (u16_t)count, TCP_WRITE_FLAG_COPY) == ERR_OK) {
            tcp_output(connection->pcb);
            return (int)count;
        }
        const int code = run(connection->tunnel, err);
        if (code < 0)
            return code;
    }
    return ended(err);
}

static void connection_close(struct stream *stream)
{
    struct connection *connection = stream->state;

    if (connection->pcb) {
        tcp_recv(connection->pcb, NULL);
        tcp_err(connection->pcb, NULL);
        if (tcp_close(connection->pcb) != ERR_OK)
            tcp_abort(connection->pcb);
    }
    buffer_done(&connection->received);
    free(connection);
}

/* What is written before the handshake has finished waits in lwIP. */
int tunnel_connect(struct tunnel *tunnel, uint16_t port, struct stream *stream, struct error *err)
{
    static const struct stream_type type = {connection_read, connection_write, connection_close};
    struct connection *connection = calloc(1, sizeof *connection);

    if (!connection)
        return error_set(err, -ENOMEM, "out of memory");
    *connection =
        (struct connection){.tunnel = tunnel, .pcb = tcp_new_ip_type(IPADDR_TYPE_V6), .received.limit = 4 * TCP_WND};
    stream_init(stream, &type, tunnel->proxy.live, tunnel->proxy.awaited.fd);
    stream->state = connection;
    stream->timer_period_ns = TIMER_PERIOD_NS;
    if (connection->pcb) {
        tcp_arg(connection->pcb, connection);
        tcp_recv(connection->pcb, on_received);
        tcp_err(connection->pcb, on_given_up);
        tcp_nagle_disable(connection->pcb);
        if (tcp_connect(connection->pcb, &tunnel->phone_address, port, NULL) == ERR_OK)
            return 0;
    }
    stream_close(stream);
    return error_set(err, -EIO, "lwIP cannot open a connection inside the tunnel");
}

static bool read_answer(struct bytes text, struct handshake *handshake)
{
    json_t *answer = json_loadb((const char *)text.data, text.size, 0, NULL);
    const char *phone = NULL;
    const char *own = NULL;
    json_int_t port = 0;
    const bool is_whole = json_unpack(answer, "{s:s, s:I, s:{s:s}}", "serverAddress", &phone, "serverRSDPort", &port,
                                      "clientParameters", "address", &own) == 0 &&
                          port >= 1 && port <= UINT16_MAX &&
                          inet_pton(AF_INET6, phone, handshake->phone_address) == 1 &&
                          inet_pton(AF_INET6, own, handshake->own_address) == 1;

    handshake->directory_port = (uint16_t)port;
    json_decref(answer);
    return is_whole;
}

int handshake_take(struct bytes *stream, void *handshake, struct error *err)
{
    struct bytes rest = *stream;
    struct bytes text;
    uint64_t size = 0;

    if (rest.size >= strlen(HANDSHAKE_MAGIC) && !bytes_starts_with(rest, HANDSHAKE_MAGIC))
        return error_set(err, -EPROTO, "the answer is no tunnel handshake");
    if (!bytes_take_prefix(&rest, HANDSHAKE_MAGIC) || !bytes_take_be(&rest, 2, &size) ||
        !bytes_take(&rest, size, &text))
        return -EAGAIN;
    if (!read_answer(text, handshake))
        return error_set(err, -EPROTO, "the handshake names no addresses and port");
    *stream = rest;
    return 0;
}

static int shake_hands(struct stream *proxy, struct handshake *handshake, struct error *err)
{
    struct buffer out = {.limit = KIB};
    char request[64];

    text_format(request, sizeof request, "{\"type\":\"clientHandshakeRequest\",\"mtu\":%d}", HANDSHAKE_MTU);
    buffer_append(&out, HANDSHAKE_MAGIC, strlen(HANDSHAKE_MAGIC));
    buffer_append_be(&out, strlen(request), 2);
    buffer_append(&out, request, strlen(request));
    const int code = stream_send_buffer(proxy, &out, err);
    return code < 0 ? code : stream_take(proxy, handshake_take, handshake, err);
}

static err_t set_up_interface(struct netif *interface)
{
    interface->output_ip6 = send_packet;
    interface->mtu = HANDSHAKE_MTU;
    return ERR_OK;
}

static int bring_up(struct tunnel *tunnel, const struct handshake *handshake, struct error *err)
{
    static bool has_lwip; /* Its state is the process's, and it cannot be shut down. */
    ip6_addr_t own_address = {0};
    s8_t slot = 0;

    memcpy(own_address.addr, handshake->own_address, sizeof own_address.addr);
    memcpy(ip_2_ip6(&tunnel->phone_address)->addr, handshake->phone_address, sizeof own_address.addr);
    IP_SET_TYPE_VAL(tunnel->phone_address, IPADDR_TYPE_V6);
    if (!has_lwip)
        lwip_init();
    has_lwip = true;
    sys_restart_timeouts();
    tunnel->has_interface = netif_add_noaddr(&tunnel->interface, tunnel, set_up_interface, ip6_input) != NULL;
    if (!tunnel->has_interface || netif_add_ip6_address(&tunnel->interface, &own_address, &slot) != ERR_OK)
        return error_set(err, -EIO, "lwIP cannot add the interface");
    netif_ip6_addr_set_state(&tunnel->interface, slot, IP6_ADDR_PREFERRED);
    netif_set_default(&tunnel->interface);
    netif_set_link_up(&tunnel->interface);
    netif_set_up(&tunnel->interface);
    tunnel->interface.rs_count = 0; /* There is no router to solicit. */
    return 0;
}

int tunnel_open(struct phone *phone, struct tunnel **tunnel, uint16_t *directory_port, struct error *err)
{
    struct tunnel *opened = calloc(1, sizeof *opened);
    struct handshake handshake = {0};

    if (!opened)
        return error_set(err, -ENOMEM, "out of memory");
    int code = lockdown_open_service(phone, PROXY_SERVICE, TLS_STAYS_ON, &opened->proxy, err);
    if (code == 0)
        code = shake_hands(&opened->proxy, &handshake, err);
    if (code == 0)
        code = bring_up(opened, &handshake, err);
    if (code < 0) {
        tunnel_close(opened);
        return error_wrap(err, code, "opening the tunnel");
    }
    *tunnel = opened;
    *directory_port = handshake.directory_port;
    return 0;
}

void tunnel_close(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    tunnel->failure = -ESHUTDOWN; /* Removing the interface resets what is still closing; none of that need be sent. */
    if (tunnel->has_interface)
        netif_remove(&tunnel->interface);
    stream_close(&tunnel->proxy);
    free(tunnel);
}
