#include "capture/android/perfetto/framing.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/wire.h"
#include "capture/android/perfetto/backlog.h"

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
