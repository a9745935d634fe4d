#include "capture/ios/wire/dtx.h"

#include <errno.h>
#include <lz4.h>

#include "capture/ios/wire/keyed_archive.h"

/* The magic number and the header's size. */
static const uint8_t SIGNATURE[] = {0x79, 0x5B, 0x3D, 0x1F, DTX_HEADER_SIZE, 0, 0, 0};

enum { FEED_STEP = 64 * 1024, KEPT_BUFFER_MAX = 256 * 1024, ARGUMENT_BUFFER_SIZE = 0x1F0, LZ4_WINDOW = 64 * 1024 };

struct header {
    struct dtx_address address;
    uint32_t fragment;
    uint32_t fragments;
    uint32_t size;
};

void dtx_parser_init(struct dtx_parser *parser, struct dtx_handler handler)
{
    *parser = (struct dtx_parser){.handler = handler,
                                  .pending = {.limit = DTX_HEADER_SIZE + DTX_MESSAGE_MAX + FEED_STEP},
                                  .unpacked = {.limit = DTX_MESSAGE_MAX}};
}

void dtx_parser_done(struct dtx_parser *parser)
{
    buffer_done(&parser->pending);
    buffer_done(&parser->unpacked);
    for (size_t i = 0; i < DTX_UNFINISHED_MAX; i++)
        buffer_done(&parser->unfinished[i].body);
}

bool dtx_starts_with_header(struct bytes content)
{
    return content.size >= sizeof(SIGNATURE) && memcmp(content.data, SIGNATURE, sizeof(SIGNATURE)) == 0;
}

static uint32_t take_field(struct bytes *cursor, size_t size)
{
    uint64_t field = 0;

    bytes_take_le(cursor, size, &field);
    return (uint32_t)field;
}

static bool read_header(struct bytes content, struct header *header)
{
    if (!dtx_starts_with_header(content))
        return false;
    bytes_skip(&content, sizeof(SIGNATURE));
    header->fragment = take_field(&content, 2);
    header->fragments = take_field(&content, 2);
    header->size = take_field(&content, 4);
    header->address.identifier = take_field(&content, 4);
    header->address.conversation = take_field(&content, 4);
    header->address.channel = (int32_t)take_field(&content, 4);
    header->address.expects_reply = take_field(&content, 4) & 1;
    return header->size <= DTX_MESSAGE_MAX && (header->fragment == 0 || header->fragment < header->fragments);
}

/* False if its lengths disagree. */
static bool read_body(struct bytes body, struct dtx_message *message)
{
    uint64_t type = 0;
    uint64_t arguments_size = 0;
    uint64_t total_size = 0;

    if (!bytes_take_le(&body, 4, &type) || !bytes_take_le(&body, 4, &arguments_size) ||
        !bytes_take_le(&body, 8, &total_size) || total_size != body.size ||
        !bytes_take(&body, arguments_size, &message->arguments))
        return false;
    message->type = (enum dtx_type)(type & 0xFF);
    message->payload = body;
    return true;
}

bool dtx_unpack(struct bytes packed, struct buffer *out)
{
    uint64_t total = 0;

    buffer_clear(out);
    if (!bytes_take_le(&packed, 4, &total) || total == 0 || !buffer_reserve(out, (size_t)total))
        return false;
    while (bytes_take_prefix(&packed, "bv41")) {
        char *next = (char *)out->data + out->size;
        const size_t window = min_size(out->size, LZ4_WINDOW); /* A block refers back into earlier ones. */
        uint64_t raw_size = 0;
        uint64_t packed_size = 0;
        struct bytes block;

        if (!bytes_take_le(&packed, 4, &raw_size) || !bytes_take_le(&packed, 4, &packed_size) ||
            !bytes_take(&packed, packed_size, &block) || raw_size > total - out->size ||
            LZ4_decompress_safe_usingDict((const char *)block.data, next, (int)block.size, (int)raw_size, next - window,
                                          (int)window) != (int)raw_size)
            return false;
        out->size += (size_t)raw_size;
    }
    return bytes_is(packed, "bv4$") && out->size == total;
}

static void report(const struct dtx_parser *parser, enum loss loss, const struct dtx_address *address)
{
    parser->handler.damage(parser->handler.context, loss, address);
}

static void release(struct dtx_unfinished *unfinished)
{
    unfinished->in_use = false;
    buffer_done(&unfinished->body);
}

static void give_up(const struct dtx_parser *parser, struct dtx_unfinished *unfinished)
{
    release(unfinished);
    report(parser, LOSS_DTX_UNFINISHED_MESSAGE, &unfinished->address);
}

/* What a channel pushes comes in order, so a newer message of its own proves that an unfinished one is lost. */
static void overtake(struct dtx_parser *parser, const struct dtx_address *address)
{
    for (size_t i = 0; i < DTX_UNFINISHED_MAX; i++) {
        struct dtx_unfinished *older = &parser->unfinished[i];
        const bool is_superseded = address->conversation == 0 && older->address.conversation == 0 &&
                                   address->channel == older->address.channel &&
                                   address->identifier > older->address.identifier;

        if (older->in_use && (is_superseded || ++older->passed_by > DTX_UNFINISHED_PATIENCE))
            give_up(parser, older);
    }
}

static void deliver(struct dtx_parser *parser, struct dtx_address address, struct bytes body)
{
    struct dtx_message message = {.address = address};

    overtake(parser, &address);
    if (!read_body(body, &message)) {
        report(parser, LOSS_DTX_BAD_LENGTH, &address);
    } else if (message.type != DTX_COMPRESSED) {
        parser->handler.message(parser->handler.context, &message);
    } else if (message.arguments.size == 0 && dtx_unpack(message.payload, &parser->unpacked)) {
        message.payload = buffer_bytes(&parser->unpacked);
        parser->handler.message(parser->handler.context, &message);
    } else {
        report(parser, LOSS_DTX_BAD_COMPRESSION, &address);
    }
    if (parser->unpacked.capacity > KEPT_BUFFER_MAX)
        buffer_done(&parser->unpacked);
}

static void begin_fragments(struct dtx_parser *parser, const struct header *header)
{
    for (;;) {
        struct dtx_unfinished *vacant = NULL;
        struct dtx_unfinished *stalest = NULL;
        size_t promised = header->size;

        for (size_t i = 0; i < DTX_UNFINISHED_MAX; i++) {
            struct dtx_unfinished *slot = &parser->unfinished[i];

            if (!slot->in_use) {
                vacant = slot;
                continue;
            }
            promised += slot->size;
            if (!stalest || slot->passed_by > stalest->passed_by)
                stalest = slot;
        }
        if (stalest && (!vacant || promised > DTX_MESSAGE_MAX)) {
            give_up(parser, stalest);
        } else if (vacant) {
            *vacant = (struct dtx_unfinished){.in_use = true,
                                              .address = header->address,
                                              .next_fragment = 1,
                                              .size = header->size,
                                              .body = {.limit = header->size}};
            return;
        }
    }
}

static struct dtx_unfinished *find_unfinished(struct dtx_parser *parser, const struct dtx_address *address)
{
    for (size_t i = 0; i < DTX_UNFINISHED_MAX; i++) {
        struct dtx_unfinished *slot = &parser->unfinished[i];

        if (slot->in_use && slot->address.identifier == address->identifier &&
            slot->address.conversation == address->conversation)
            return slot;
    }
    return NULL;
}

static void add_fragment(struct dtx_parser *parser, const struct header *header, struct bytes body)
{
    struct dtx_unfinished *unfinished = find_unfinished(parser, &header->address);

    if (!unfinished) {
        report(parser, LOSS_DTX_STRAY_FRAGMENT, &header->address);
        return;
    }
    const bool is_last = header->fragment + 1 == header->fragments;
    if (header->fragment != unfinished->next_fragment++ || !buffer_append(&unfinished->body, body.data, body.size) ||
        (is_last && unfinished->body.size != unfinished->size)) {
        give_up(parser, unfinished);
        return;
    }
    unfinished->passed_by = 0;
    if (is_last) {
        unfinished->in_use = false;
        unfinished->address.expects_reply |= header->address.expects_reply;
        deliver(parser, unfinished->address, buffer_bytes(&unfinished->body));
        release(unfinished);
    }
}

/* False if more bytes are needed. */
static bool take_frame(struct dtx_parser *parser, struct bytes *rest)
{
    struct bytes ahead = *rest;
    struct header header;
    struct bytes body;

    if (!bytes_skip(&ahead, DTX_HEADER_SIZE))
        return false;
    if (!read_header(*rest, &header)) {
        if (!parser->is_searching)
            report(parser, LOSS_DTX_BAD_HEADER, NULL);
        parser->is_searching = true;
        return bytes_skip(rest, 1);
    }
    parser->is_searching = false;
    if (header.fragments > 1 && header.fragment == 0)
        begin_fragments(parser, &header);
    else if (!bytes_take(&ahead, header.size, &body))
        return false;
    else if (header.fragments > 1)
        add_fragment(parser, &header, body);
    else
        deliver(parser, header.address, body);
    *rest = ahead;
    return true;
}

void dtx_parser_feed(struct dtx_parser *parser, struct bytes content)
{
    struct bytes step;

    while (content.size > 0 && bytes_take(&content, min_size(content.size, FEED_STEP), &step)) {
        if (!buffer_append(&parser->pending, step.data, step.size)) {
            buffer_done(&parser->pending);
            report(parser, LOSS_OUT_OF_MEMORY, NULL);
            continue;
        }
        struct bytes rest = buffer_bytes(&parser->pending);
        while (take_frame(parser, &rest))
            continue;
        if (rest.size < parser->pending.size)
            buffer_drop_front(&parser->pending, parser->pending.size - rest.size);
    }
    if (parser->pending.size == 0 && parser->pending.capacity > KEPT_BUFFER_MAX)
        buffer_done(&parser->pending);
}

bool dtx_parser_is_mid_message(const struct dtx_parser *parser)
{
    for (size_t i = 0; i < DTX_UNFINISHED_MAX; i++)
        if (parser->unfinished[i].in_use)
            return true;
    return parser->pending.size > 0 && !parser->is_searching;
}

/* An archive is left as data. */
static bool take_argument(struct bytes *entries, struct dtx_argument *argument)
{
    uint64_t type = 0;
    uint64_t number = 0;

    if (!bytes_take_le(entries, 4, &type))
        return false;
    *argument = (struct dtx_argument){.type = (enum dtx_argument_type)type};
    switch (type) {
    case DTX_NULL:
        return true;
    case DTX_TEXT:
    case DTX_ARCHIVE:
        argument->value.type = type == DTX_TEXT ? VALUE_TEXT : VALUE_DATA;
        return bytes_take_le(entries, 4, &number) && bytes_take(entries, number, &argument->value.bytes);
    case DTX_INT32:
    case DTX_INT64:
    case DTX_REAL:
        if (!bytes_take_le(entries, type == DTX_INT32 ? 4 : 8, &number))
            return false;
        argument->value = value_of_integer(type == DTX_REAL ? VALUE_REAL : VALUE_INTEGER,
                                           type == DTX_INT32 ? (int32_t)number : (int64_t)number);
        return true;
    default:
        return false;
    }
}

int dtx_read_arguments(struct bytes arguments, struct value_arena *arena, struct dtx_argument *out, struct error *err)
{
    struct bytes entries;
    uint64_t size = 0;
    int count = 0;

    if (arguments.size == 0)
        return 0;
    if (!bytes_skip(&arguments, 8) || !bytes_take_le(&arguments, 8, &size) || !bytes_take(&arguments, size, &entries))
        return error_set(err, -EBADMSG, "the arguments of a call are cut short");
    for (; entries.size > 0; count++) {
        struct dtx_argument key;

        if (count == DTX_ARGUMENTS_MAX)
            return error_set(err, -E2BIG, "a call has more than %d arguments", DTX_ARGUMENTS_MAX);
        if (!take_argument(&entries, &key) || !take_argument(&entries, &out[count]))
            return error_set(err, -EBADMSG, "argument %d is cut short or of an unknown type", count + 1);
        if (out[count].type != DTX_ARCHIVE)
            continue;
        const int status = keyed_archive_decode(out[count].value.bytes, arena, &out[count].value, err);
        if (status < 0)
            return status;
    }
    return count;
}

void dtx_write(struct buffer *out, const struct dtx_message *message)
{
    const size_t body_header_size = 16;
    const size_t content_size = message->arguments.size + message->payload.size;

    buffer_append(out, SIGNATURE, sizeof(SIGNATURE));
    buffer_append_le(out, 0, 2);
    buffer_append_le(out, 1, 2);
    buffer_append_le(out, body_header_size + content_size, 4);
    buffer_append_le(out, message->address.identifier, 4);
    buffer_append_le(out, message->address.conversation, 4);
    buffer_append_le(out, (uint32_t)message->address.channel, 4);
    buffer_append_le(out, message->address.expects_reply, 4);
    buffer_append_le(out, message->type, 4);
    buffer_append_le(out, message->arguments.size, 4);
    buffer_append_le(out, content_size, 8);
    buffer_append(out, message->arguments.data, message->arguments.size);
    buffer_append(out, message->payload.data, message->payload.size);
}

void dtx_write_acknowledgement(struct buffer *out, struct dtx_address request)
{
    request.conversation++;
    request.expects_reply = false;
    dtx_write(out, &(struct dtx_message){.address = request, .type = DTX_ACKNOWLEDGEMENT});
}

static void put_argument(struct buffer *entries, const struct dtx_argument *argument)
{
    buffer_append_le(entries, DTX_NULL, 4);
    buffer_append_le(entries, argument->type, 4);
    if (argument->type != DTX_ARCHIVE) {
        buffer_append_le(entries, (uint64_t)argument->value.integer, argument->type == DTX_INT32 ? 4 : 8);
        return;
    }
    struct buffer archive = {.limit = entries->limit};
    keyed_archive_encode(&argument->value, &archive);
    buffer_append_le(entries, archive.size, 4);
    buffer_append(entries, archive.data, archive.size);
    entries->overflowed |= archive.overflowed;
    buffer_done(&archive);
}

void dtx_write_call(struct buffer *out, struct dtx_address address, const char *selector,
                    const struct dtx_argument *arguments, size_t count)
{
    const struct value name = TEXT_VALUE(selector);
    struct buffer entries = {.limit = out->limit};
    struct buffer body = {.limit = out->limit};

    for (size_t i = 0; i < count; i++)
        put_argument(&entries, &arguments[i]);
    if (count > 0) {
        buffer_append_le(&body, ARGUMENT_BUFFER_SIZE, 8);
        buffer_append_le(&body, entries.size, 8);
        buffer_append(&body, entries.data, entries.size);
    }
    const size_t arguments_size = body.size;
    keyed_archive_encode(&name, &body);

    struct dtx_message message = {.address = address, .type = DTX_CALL, .payload = buffer_bytes(&body)};
    bytes_take(&message.payload, arguments_size, &message.arguments);
    dtx_write(out, &message);
    out->overflowed |= entries.overflowed || body.overflowed;
    buffer_done(&entries);
    buffer_done(&body);
}
