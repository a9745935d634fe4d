#include "transport/mqtt/local_socket.h"

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/socket_address.h"
#include "base/text.h"
#include "model/bounds.h"
#include "transport/topic.h"

enum { READ_BYTES = 64 * KIB, LAST_WORDS_MS = 200, QUOTA_EXCEEDED = 0x97 };
enum { RETAINED_MAX = 2 * RACK_PHONES_MAX };
enum packet_kind { PACKET_MESSAGE, PACKET_RETAINED, PACKET_SUBSCRIBE, PACKET_SUBSCRIBED };

/* On the socket, a packet is the three numbers of its kind and sizes, its topic and its payload. */
struct packet {
    uint32_t kind;
    struct bytes topic;
    struct bytes payload;
};

struct filters {
    size_t count;
    char patterns[MQTT_FILTERS_MAX][TOPIC_MAX];
};

struct peer {
    int fd; /* -1 while the place is free. */
    struct buffer in;
    size_t read; /* Of `in`. */
    struct buffer out;
    struct filters filters;
};

struct local_link {
    bool is_rack;
    char path[BROKER_URL_MAX];
    int epoll_fd;
    int notice_fd;
    int listener_fd;
    int token;
    struct buffer notices;
    struct error why;
    struct filters filters;
    struct peer peers[LOCAL_READERS_MAX]; /* A command has one, the rack. */
    struct buffer retained[RETAINED_MAX]; /* A packet each. */
};

static bool packet_put(struct buffer *out, struct packet packet)
{
    const uint32_t head[] = {packet.kind, (uint32_t)packet.topic.size, (uint32_t)packet.payload.size};

    return buffer_reserve(out, sizeof head + packet.topic.size + packet.payload.size) &&
           buffer_append(out, head, sizeof head) && buffer_append(out, packet.topic.data, packet.topic.size) &&
           buffer_append(out, packet.payload.data, packet.payload.size);
}

static bool packet_take(struct bytes *rest, struct packet *packet)
{
    uint32_t head[3];
    struct bytes bytes;

    if (!bytes_take(rest, sizeof head, &bytes))
        return false;
    memcpy(head, bytes.data, sizeof head);
    packet->kind = head[0];
    return bytes_take(rest, head[1], &packet->topic) && bytes_take(rest, head[2], &packet->payload);
}

/* Names are escaped in topics, so they hold nothing that a shell pattern would take for its own. */
static const char *filters_add(struct filters *filters, struct bytes filter)
{
    if (filters->count == MQTT_FILTERS_MAX)
        return "";
    char *pattern = filters->patterns[filters->count++];
    text_clean(pattern, TOPIC_MAX, filter);
    for (char *any = pattern; (any = strchr(any, '+'));)
        *any = '*';
    return pattern;
}

static bool matches(const char *pattern, struct bytes topic)
{
    char name[TOPIC_MAX];

    return text_clean(name, sizeof name, topic) && fnmatch(pattern, name, FNM_PATHNAME) == 0;
}

static bool filters_take(const struct filters *filters, struct bytes topic)
{
    for (size_t i = 0; i < filters->count; i++) {
        if (matches(filters->patterns[i], topic))
            return true;
    }
    return false;
}

static bool post(struct local_link *local, struct notice notice)
{
    eventfd_write(local->notice_fd, 1);
    return buffer_append(&local->notices, &notice, sizeof notice);
}

static int watch(const struct local_link *local, int how, int fd, uint32_t events)
{
    return epoll_ctl(local->epoll_fd, how, fd, &(struct epoll_event){.events = events, .data.fd = fd});
}

static struct peer *peer_with(struct local_link *local, int fd)
{
    for (struct peer *peer = local->peers; peer < local->peers + LOCAL_READERS_MAX; peer++) {
        if (peer->fd == fd)
            return peer;
    }
    return NULL;
}

static void peer_add(struct local_link *local, int fd)
{
    struct peer *peer = peer_with(local, -1);

    if (peer && watch(local, EPOLL_CTL_ADD, fd, EPOLLIN) == 0)
        *peer = (struct peer){fd, .in.limit = LOCAL_QUEUE_BYTES, .out.limit = LOCAL_QUEUE_BYTES};
    else
        close(fd);
}

static void peer_drop(const struct local_link *local, struct peer *peer)
{
    watch(local, EPOLL_CTL_DEL, peer->fd, 0); /* A process that was forked may have the socket open too. */
    close(peer->fd);
    buffer_done(&peer->in);
    buffer_done(&peer->out);
    peer->fd = -1;
}

/* A peer that is gone shows when it is read. False if nothing was taken. */
static bool peer_flush(const struct local_link *local, struct peer *peer)
{
    const ssize_t sent = peer->out.size > 0 ? send(peer->fd, peer->out.data, peer->out.size, MSG_NOSIGNAL) : 0;

    if (sent > 0)
        buffer_drop_front(&peer->out, (size_t)sent);
    watch(local, EPOLL_CTL_MOD, peer->fd, EPOLLIN | (peer->out.size > 0 ? EPOLLOUT : 0));
    return sent > 0;
}

static bool peer_send(const struct local_link *local, struct peer *peer, struct packet packet)
{
    const bool has_room = peer->fd >= 0 && packet_put(&peer->out, packet);

    if (has_room)
        peer_flush(local, peer);
    return has_room;
}

static void peer_read(struct local_link *local, struct peer *peer)
{
    if (peer->read > 0)
        buffer_drop_front(&peer->in, peer->read);
    peer->read = 0;

    uint8_t *room = buffer_reserve(&peer->in, READ_BYTES);
    const ssize_t size = room ? recv(peer->fd, room, READ_BYTES, 0) : 0;
    if (size > 0) {
        peer->in.size += (size_t)size;
    } else if (size == 0 || errno != EAGAIN) {
        peer_drop(local, peer);
        if (!local->is_rack)
            post(local,
                 (struct notice){.type = NOTICE_LINK_LOST, .code = -1, .text = bytes_of_text("jankd has ended")});
    }
}

static void subscribe_peer(struct local_link *local, struct peer *peer, struct bytes filter)
{
    const char *pattern = filters_add(&peer->filters, filter);
    struct packet packet;

    for (size_t i = 0; i < RETAINED_MAX; i++) {
        struct bytes kept = buffer_bytes(&local->retained[i]);

        if (packet_take(&kept, &packet) && matches(pattern, packet.topic))
            peer_send(local, peer, packet);
    }
    peer_send(local, peer, (struct packet){.kind = PACKET_SUBSCRIBED});
}

static bool peer_next(struct local_link *local, struct peer *peer, struct notice *notice)
{
    struct bytes rest = buffer_bytes(&peer->in);
    struct packet packet;

    if (peer->read == peer->in.size || !bytes_skip(&rest, peer->read))
        return false;
    while (packet_take(&rest, &packet)) {
        peer->read = peer->in.size - rest.size;
        *notice = (struct notice){.type = packet.kind == PACKET_SUBSCRIBED ? NOTICE_SUBSCRIBED : NOTICE_MESSAGE,
                                  .retained = packet.kind == PACKET_RETAINED,
                                  .text = packet.topic,
                                  .payload = packet.payload};
        if (!local->is_rack || (packet.kind <= PACKET_RETAINED && filters_take(&local->filters, packet.topic)))
            return true;
        if (packet.kind == PACKET_SUBSCRIBE)
            subscribe_peer(local, peer, packet.topic);
    }
    return false;
}

static bool local_next(void *link, struct notice *notice)
{
    struct local_link *local = link;

    for (struct epoll_event event;;) {
        if (local->notices.size > 0) {
            memcpy(notice, local->notices.data, sizeof *notice);
            buffer_drop_front(&local->notices, sizeof *notice);
            return true;
        }
        for (size_t i = 0; i < LOCAL_READERS_MAX; i++) {
            if (local->peers[i].fd >= 0 && peer_next(local, &local->peers[i], notice))
                return true;
        }
        if (epoll_wait(local->epoll_fd, &event, 1, 0) != 1)
            return false;
        struct peer *peer = peer_with(local, event.data.fd);
        if (peer) {
            peer_flush(local, peer);
            peer_read(local, peer);
        } else if (event.data.fd == local->notice_fd) {
            eventfd_read(local->notice_fd, &(eventfd_t){0});
        } else {
            const int fd = accept4(local->listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

            if (fd < 0)
                return false;
            peer_add(local, fd);
        }
    }
}

static bool local_connect(void *link, int keep_alive_s)
{
    struct local_link *local = link;
    const int fd = local->is_rack ? 0 : socket_open_path(local->path, false, &local->why);

    (void)keep_alive_s;
    local->filters.count = 0;
    if (fd < 0) {
        error_set(&local->why, fd, "no jankd answers there (%s)", strerror(-fd));
        return post(local, (struct notice){NOTICE_NOT_CONNECTED, -1, .text = bytes_of_text(local->why.message)});
    }
    if (!local->is_rack)
        peer_add(local, fd);
    return post(local, (struct notice){.type = NOTICE_CONNECTED});
}

static bool local_subscribe(void *link, const char *filter)
{
    struct local_link *local = link;

    if (!local->is_rack)
        return peer_send(local, local->peers, (struct packet){PACKET_SUBSCRIBE, .topic = bytes_of_text(filter)});
    filters_add(&local->filters, bytes_of_text(filter));
    return post(local, (struct notice){.type = NOTICE_SUBSCRIBED});
}

static bool retain(struct local_link *local, const char *topic, struct packet packet)
{
    struct buffer *place = NULL;
    struct packet old;

    for (struct buffer *slot = local->retained; slot < local->retained + RETAINED_MAX; slot++) {
        struct bytes kept = buffer_bytes(slot);

        if (packet_take(&kept, &old) ? bytes_is(old.topic, topic) : !place)
            place = slot;
    }
    if (!place)
        return false;
    buffer_done(place);
    place->limit = LOCAL_QUEUE_BYTES;
    return packet.payload.size == 0 || packet_put(place, packet);
}

static bool local_publish(void *link, const char *topic, struct bytes payload, bool retained, int *token)
{
    struct local_link *local = link;
    struct packet packet = {retained ? PACKET_RETAINED : PACKET_MESSAGE, bytes_of_text(topic), payload};
    const bool is_taken =
        local->is_rack ? !retained || retain(local, topic, packet) : peer_send(local, local->peers, packet);

    packet.kind = PACKET_MESSAGE;
    for (size_t i = 0; local->is_rack && i < LOCAL_READERS_MAX; i++) {
        if (local->peers[i].fd >= 0 && filters_take(&local->peers[i].filters, packet.topic))
            peer_send(local, &local->peers[i], packet);
    }
    *token = local->token = local->token % INT16_MAX + 1;
    return (is_taken || local->is_rack) &&
           post(local, (struct notice){NOTICE_PUBLISHED, is_taken ? 0 : QUOTA_EXCEEDED, .token = *token});
}

static bool local_disconnect(void *link, bool cancel_will)
{
    struct local_link *local = link;

    (void)cancel_will;
    for (struct peer *peer = local->peers; peer < local->peers + LOCAL_READERS_MAX; peer++) {
        if (peer->fd < 0)
            continue;
        while (peer->out.size > 0 && poll(&(struct pollfd){peer->fd, POLLOUT, 0}, 1, LAST_WORDS_MS) > 0 &&
               peer_flush(local, peer))
            continue;
        peer_drop(local, peer);
    }
    return post(local, (struct notice){.type = NOTICE_CLOSED});
}

static void local_retire(void *link)
{
    struct local_link *local = link;
    const int fds[] = {local->epoll_fd, local->notice_fd, local->listener_fd};

    local_disconnect(local, true);
    if (local->listener_fd >= 0)
        unlink(local->path);
    for (size_t i = 0; i < ARRAY_LENGTH(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    for (size_t i = 0; i < RETAINED_MAX; i++)
        buffer_done(&local->retained[i]);
    buffer_done(&local->notices);
    free(local);
}

static int local_open(const struct mqtt_settings *settings, void **opened, struct error *err)
{
    struct local_link *local = calloc(1, sizeof *local);
    int code = 0;

    if (!local)
        return error_set(err, -ENOMEM, "out of memory");
    text_copy(local->path, sizeof local->path, settings->url + strlen(LOCAL_SCHEME));
    local->is_rack = settings->is_rack;
    local->notices.limit = READ_BYTES;
    for (size_t i = 0; i < LOCAL_READERS_MAX; i++)
        local->peers[i].fd = -1;
    local->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    local->notice_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    local->listener_fd = -1;
    if (local->is_rack)
        code = local->listener_fd = socket_open_path(local->path, true, err);
    if (code >= 0 && (watch(local, EPOLL_CTL_ADD, local->notice_fd, EPOLLIN) < 0 ||
                      (local->is_rack && watch(local, EPOLL_CTL_ADD, local->listener_fd, EPOLLIN) < 0)))
        code = error_from_errno(err, "watching %s", local->path);
    if (code < 0) {
        local_retire(local);
        return code;
    }
    *opened = local;
    return 0;
}

static int local_fd(const void *link)
{
    return ((const struct local_link *)link)->epoll_fd;
}

const struct carrier local_carrier = {local_open,      local_retire,  local_fd,         local_next, local_connect,
                                      local_subscribe, local_publish, local_disconnect, NULL};

int local_socket_url(const char *state_dir, char url[BROKER_URL_MAX], struct error *err)
{
    char here[PATH_MAX] = "";

    if (state_dir[0] != '/' && !getcwd(here, sizeof here))
        return error_from_errno(err, "finding the working folder");
    if (!text_format(url, BROKER_URL_MAX, LOCAL_SCHEME "%s%s%s/jankd.sock", here, here[0] ? "/" : "", state_dir))
        return error_set(err, -ENAMETOOLONG, "the path of the state folder is too long for its socket");
    return 0;
}

int user_state_dir(char *path, size_t capacity, struct error *err)
{
    const char *folder = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const bool has_folder = folder && folder[0] == '/';

    if (!has_folder && (!home || !home[0]))
        return error_set(err, -ENOENT, "there is no folder for jankd's state: set HOME or XDG_STATE_HOME");
    if (!text_format(path, capacity, "%s%s/jankd", has_folder ? folder : home, has_folder ? "" : "/.local/state"))
        return error_set(err, -ENAMETOOLONG, "the path of the state folder is over %zu bytes", capacity - 1);
    return 0;
}
