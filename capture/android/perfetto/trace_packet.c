#include "capture/android/perfetto/trace_packet.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/wire.h"

enum { PACKET_TAG = 0x0a, PIECE_SIZE = 64 * 1024, ZSTD_WINDOW_LOG_MAX = 23 };

enum framing framing_take_packet(struct bytes *cursor, struct bytes *packet, uint64_t *framed_size)
{
    struct bytes rest = *cursor;
    uint64_t size = 0;

    *framed_size = 0;
    if (rest.size == 0)
        return FRAMING_NEEDS_MORE;
    if (rest.data[0] != PACKET_TAG)
        return FRAMING_MALFORMED;
    bytes_skip(&rest, 1);
    if (!wire_take_varint(&rest, &size))
        return rest.size < WIRE_VARINT_MAX ? FRAMING_NEEDS_MORE : FRAMING_MALFORMED;
    if (size > UINT32_MAX)
        return FRAMING_MALFORMED;
    *framed_size = cursor->size - rest.size + size;
    if (!bytes_take(&rest, size, packet))
        return FRAMING_NEEDS_MORE;
    *cursor = rest;
    return FRAMING_WHOLE;
}

struct unpacker {
    struct buffer pending;
    size_t consumed;
    size_t total;
    struct expansion *expansion;
    void (*take)(void *context, struct bytes packet);
    void *context;
};

/* `consumed` is how much of the packet has been read by now. */
static bool take_piece(struct unpacker *unpacker, size_t consumed, size_t size)
{
    unpacker->expansion->packed += consumed - unpacker->consumed;
    unpacker->expansion->unpacked += size;
    unpacker->consumed = consumed;
    unpacker->pending.size += size;
    unpacker->total += size;

    struct bytes rest = buffer_bytes(&unpacker->pending);
    struct bytes packet;
    uint64_t framed_size = 0;
    enum framing framing = FRAMING_WHOLE;

    while ((framing = framing_take_packet(&rest, &packet, &framed_size)) == FRAMING_WHOLE)
        unpacker->take(unpacker->context, packet);
    buffer_drop_front(&unpacker->pending, unpacker->pending.size - rest.size);
    return framing == FRAMING_NEEDS_MORE && unpacker->total <= UNPACKED_SIZE_MAX &&
           !expansion_is_excessive(unpacker->expansion);
}

static bool unpack_zlib(struct unpacker *unpacker, struct bytes packed)
{
    z_stream stream = {.next_in = packed.data, .avail_in = (uInt)packed.size};
    int status = inflateInit(&stream);

    while (status == Z_OK && (stream.next_out = buffer_reserve(&unpacker->pending, PIECE_SIZE))) {
        stream.avail_out = PIECE_SIZE;
        status = inflate(&stream, Z_NO_FLUSH);
        if (!take_piece(unpacker, stream.total_in, PIECE_SIZE - stream.avail_out))
            status = Z_DATA_ERROR;
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END || (status == Z_BUF_ERROR && stream.avail_in == 0); /* Some writers only flush. */
}

static bool unpack_zstd(struct unpacker *unpacker, struct bytes packed)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {.src = packed.data, .size = packed.size};
    bool sound = context && !ZSTD_isError(ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX));

    for (bool more = sound; more;) {
        ZSTD_outBuffer out = {.dst = buffer_reserve(&unpacker->pending, PIECE_SIZE), .size = PIECE_SIZE};
        const size_t wanted = out.dst ? ZSTD_decompressStream(context, &out, &in) : 0;

        sound = out.dst && !ZSTD_isError(wanted) && take_piece(unpacker, in.pos, out.pos);
        more = sound && (in.pos < in.size || (wanted > 0 && out.pos == out.size));
        sound = sound && wanted == 0;
    }
    ZSTD_freeDCtx(context);
    return sound;
}

bool framing_unpack(enum packing packing, struct bytes packed, struct expansion *expansion,
                    void (*take)(void *context, struct bytes packet), void *context)
{
    struct unpacker unpacker = {
        .pending.limit = PACKET_SIZE_MAX + PIECE_SIZE, .expansion = expansion, .take = take, .context = context};
    const bool sound = packing == PACKING_ZLIB ? unpack_zlib(&unpacker, packed) : unpack_zstd(&unpacker, packed);
    const bool whole = unpacker.pending.size == 0;

    buffer_done(&unpacker.pending);
    return sound && whole;
}

enum { PREVIOUS_PACKET_DROPPED = 42, CLOCK_ID = 58, DEFAULTS = 59 };
enum { TRUSTED_UID = 3, TRUSTED_PID = 79 };

/* A frame's packet, as SurfaceFlinger writes it and traced adds to it. Other writers put the clock second. */
static void take_usual_fields(struct bytes *encoded, struct packet *packet)
{
    uint64_t unused = 0;

    wire_take_number(encoded, CLOCK_ID, &packet->clock);
    packet->has_timestamp = wire_take_number(encoded, PACKET_TIMESTAMP, &packet->timestamp);
    wire_take_number(encoded, CLOCK_ID, &packet->clock);
    if (wire_take_bytes(encoded, PACKET_TIMELINE, &packet->payload))
        packet->kind = PACKET_TIMELINE;
    else if (wire_take_bytes(encoded, PACKET_GRAPHICS_FRAME, &packet->payload))
        packet->kind = PACKET_GRAPHICS_FRAME;
    wire_take_number(encoded, TRUSTED_UID, &unused);
    wire_take_number(encoded, PACKET_SEQUENCE, &packet->sequence);
    wire_take_number(encoded, TRUSTED_PID, &unused);
}

bool packet_parse(struct bytes encoded, struct packet *packet)
{
    struct wire_field field;

    *packet = (struct packet){.kind = PACKET_OTHER};
    take_usual_fields(&encoded, packet);
    while (wire_next(&encoded, &field)) {
        switch (field.number) {
        case PACKET_TIMESTAMP:
            packet->has_timestamp = field.type == WIRE_VARINT;
            packet->timestamp = field.value;
            break;
        case PACKET_SEQUENCE:
            packet->sequence = field.value;
            break;
        case PREVIOUS_PACKET_DROPPED:
            packet->follows_drop = field.value != 0;
            break;
        case CLOCK_ID:
            packet->clock = field.value;
            break;
        case DEFAULTS:
            packet->default_clock = wire_find(field.bytes, CLOCK_ID, &field) ? field.value : 0;
            break;
        case PACKET_FTRACE:
        case PACKET_PROCESS_TREE:
        case PACKET_CLOCK_SNAPSHOT:
        case PACKET_CONFIG:
        case PACKET_FTRACE_STATS:
        case PACKET_SERVICE_STATS:
        case PACKET_SYSTEM_INFO:
        case PACKET_ZLIB:
        case PACKET_GRAPHICS_FRAME:
        case PACKET_SERVICE_EVENT:
        case PACKET_TIMELINE:
        case PACKET_ZSTD:
        case PACKET_NOTE:
            if (field.type != WIRE_BYTES)
                return false;
            packet->kind = (enum packet_kind)field.number;
            packet->payload = field.bytes;
            break;
        default:
            break;
        }
    }
    return encoded.size == 0;
}

bool packet_parse_cut(struct bytes framed, struct packet *packet)
{
    struct wire_field field;
    uint64_t key = 0;
    uint64_t size = 0;

    if (!bytes_take_prefix(&framed, "\n") || !wire_take_varint(&framed, &size) || size <= framed.size)
        return false;
    while (wire_next(&framed, &field))
        continue;
    if (!wire_take_varint(&framed, &key) || (key & 7) != WIRE_BYTES || !wire_take_varint(&framed, &size))
        return false;
    *packet = (struct packet){.kind = key >> 3 <= PACKET_ZSTD ? (enum packet_kind)(key >> 3) : PACKET_OTHER,
                              .payload = framed};
    return true;
}
