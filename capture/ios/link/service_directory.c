#include "capture/ios/link/service_directory.h"

#include <errno.h>
#include <sys/random.h>

#include "capture/ios/wire/xpc.h"

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

enum { FRAME_DATA = 0, FRAME_HEADERS = 1, FRAME_SETTINGS = 4, FRAME_GOAWAY = 7, FRAME_WINDOW_UPDATE = 8 };
enum { FLAG_ACKNOWLEDGES = 1, FLAG_ENDS_HEADERS = 4 };
enum { CONNECTION = 0, ROOT_STREAM = 1, REPLY_STREAM = 3 };
enum { SETTING_STREAMS = 3, SETTING_WINDOW = 4, STREAMS_MAX = 100, FIRST_WINDOW = 65535, PROTOCOL_VERSION = 7 };

struct search {
    struct stream *stream;
    const char *udid;
    const char *service;
    uint16_t *port;
    struct buffer root; /* What has come on the root stream. */
    struct value_arena arena;
};

static void put_frame_header(struct buffer *out, size_t size, unsigned type, unsigned flags, unsigned stream)
{
    buffer_append_be(out, size, 3);
    buffer_append_be(out, type << 8 | flags, 2);
    buffer_append_be(out, stream, 4);
}

static void put_message(struct buffer *out, unsigned stream, struct xpc_message message)
{
    struct buffer content = {.limit = out->limit};

    xpc_write(&content, &message);
    put_frame_header(out, content.size, FRAME_DATA, 0, stream);
    buffer_append(out, content.data, content.size);
    out->overflowed |= content.overflowed;
    buffer_done(&content);
}

static int send_opening(struct stream *stream, struct error *err)
{
    const struct value empty = value_of_items(VALUE_DICTIONARY, NULL, 0);
    struct buffer out = {.limit = 4 * KIB};
    uint8_t uuid[16];

    if (getrandom(uuid, sizeof uuid, 0) < 0)
        return error_from_errno(err, "making a UUID");
    const struct value properties =
        DICTIONARY_VALUE(PAIR("RemoteXPCVersionFlags", value_of_integer(VALUE_UNSIGNED, 0x0100000000000006)),
                         PAIR("SensitivePropertiesVisible", BOOL_VALUE(true)));
    const struct value handshake =
        DICTIONARY_VALUE(PAIR("MessageType", TEXT_VALUE("Handshake")),
                         PAIR("MessagingProtocolVersion", value_of_integer(VALUE_UNSIGNED, PROTOCOL_VERSION)),
                         PAIR("UUID", value_of_bytes(VALUE_UUID, bytes_of(uuid, sizeof uuid))),
                         PAIR("Properties", properties), PAIR("Services", empty));

    buffer_append(&out, PREFACE, strlen(PREFACE));
    put_frame_header(&out, 12, FRAME_SETTINGS, 0, CONNECTION);
    buffer_append_be(&out, (uint64_t)SETTING_STREAMS << 32 | STREAMS_MAX, 6);
    buffer_append_be(&out, (uint64_t)SETTING_WINDOW << 32 | XPC_MESSAGE_MAX, 6);
    put_frame_header(&out, 4, FRAME_WINDOW_UPDATE, 0, CONNECTION);
    buffer_append_be(&out, XPC_MESSAGE_MAX - FIRST_WINDOW, 4);
    put_frame_header(&out, 0, FRAME_HEADERS, FLAG_ENDS_HEADERS, ROOT_STREAM);
    put_message(&out, ROOT_STREAM, (struct xpc_message){.flags = XPC_ALWAYS, .body = empty});
    put_frame_header(&out, 0, FRAME_HEADERS, FLAG_ENDS_HEADERS, REPLY_STREAM);
    put_message(&out, ROOT_STREAM, (struct xpc_message){.flags = XPC_ALWAYS | XPC_OPENS_ROOT});
    put_message(&out, REPLY_STREAM, (struct xpc_message){.flags = XPC_ALWAYS | XPC_HANDSHAKE});
    put_message(&out, ROOT_STREAM,
                (struct xpc_message){.flags = XPC_ALWAYS | XPC_HAS_DATA, .id = 1, .body = handshake});
    return stream_send_buffer(stream, &out, err);
}

static int take_frames(struct search *search, struct bytes *rest, struct error *err)
{
    struct buffer out = {.limit = STREAM_IN_MAX};

    for (;;) {
        struct bytes ahead = *rest;
        struct bytes payload;
        uint64_t size = 0;
        uint64_t type = 0;
        uint64_t flags = 0;
        uint64_t stream = 0;

        if (!bytes_take_be(&ahead, 3, &size) || !bytes_take_be(&ahead, 1, &type) || !bytes_take_be(&ahead, 1, &flags) ||
            !bytes_take_be(&ahead, 4, &stream) || !bytes_take(&ahead, size, &payload))
            break;
        *rest = ahead;
        if (type == FRAME_SETTINGS && !(flags & FLAG_ACKNOWLEDGES))
            put_frame_header(&out, 0, FRAME_SETTINGS, FLAG_ACKNOWLEDGES, CONNECTION);
        if (type == FRAME_DATA && stream == ROOT_STREAM)
            buffer_append(&search->root, payload.data, payload.size);
        if (type == FRAME_GOAWAY || search->root.overflowed) {
            buffer_done(&out);
            return error_set(err, -EPROTO, type == FRAME_GOAWAY ? "the phone sent us away" : "the list is too long");
        }
    }
    return stream_send_buffer(search->stream, &out, err);
}

static int read_port(const struct search *search, const struct value *list, struct error *err)
{
    const struct value *entry = value_get(value_get(list, "Services"), search->service);
    int64_t number = 0;

    if (!bytes_is(value_text(value_get(value_get(list, "Properties"), "UniqueDeviceID")), search->udid))
        return error_set(err, -EPROTO, "the tunnel leads to another phone");
    if (!entry)
        return error_set(err, -ENOSYS, "the phone does not offer %s", search->service);
    if (!bytes_to_integer(value_text(value_get(entry, "Port")), &number) || number < 1 || number > UINT16_MAX)
        return error_set(err, -EPROTO, "%s has no port", search->service);
    *search->port = (uint16_t)number;
    return 0;
}

static int take_list(struct bytes *frames, void *context, struct error *err)
{
    struct search *search = context;
    struct xpc_message message;
    int code = take_frames(search, frames, err);

    for (struct bytes rest = buffer_bytes(&search->root); code == 0;) {
        search->arena.used = 0;
        code = xpc_take(&rest, &search->arena, &message, err);
        if (code == 0 && value_get(&message.body, "Services"))
            return read_port(search, &message.body, err);
    }
    return code;
}

int directory_find_port(struct stream *stream, const char *udid, const char *service, uint16_t *port, struct error *err)
{
    struct search search = {stream, udid, service, port, .root.limit = XPC_MESSAGE_MAX};
    int code = value_arena_init(&search.arena, XPC_MESSAGE_MAX) ? send_opening(stream, err)
                                                                : error_set(err, -ENOMEM, "out of memory");

    if (code == 0)
        code = stream_take(stream, take_list, &search, err);
    buffer_done(&search.root);
    value_arena_done(&search.arena);
    stream_close(stream);
    return code < 0 ? error_wrap(err, code, "asking for the list of services") : 0;
}
