/* How packets are laid out in a file, and inside a compressed packet: 0x0a, a varint length, the packet. */
#pragma once
#include "base/bytes.h"

enum framing { FRAMING_WHOLE, FRAMING_NEEDS_MORE, FRAMING_MALFORMED };

/* Takes a packet if it is whole. `framed_size` is its size with the header, or 0 while the header is incomplete. */
enum framing framing_take_packet(struct bytes *cursor, struct bytes *packet, uint64_t *framed_size);

enum packing { PACKING_ZLIB, PACKING_ZSTD };
enum {
    UNPACKED_SIZE_MAX = 128 * 1024 * 1024, /* Of one compressed packet; real ones stay under a tenth of it. */
    UNPACKED_FREE_BYTES = 8 * 1024 * 1024, /* All of them may give this, and so many times their size on top. */
    UNPACKED_RATIO_MAX = 250,
};

/* The bytes of a trace's compressed packets so far. Zeroed is none. */
struct expansion {
    uint64_t packed;
    uint64_t unpacked;
};

static inline bool expansion_is_excessive(const struct expansion *expansion)
{
    return expansion->unpacked > UNPACKED_FREE_BYTES + expansion->packed * UNPACKED_RATIO_MAX;
}

/* Decompresses piece by piece and passes on each packet. False if it stopped early, at damage or at a bound. */
bool framing_unpack(enum packing packing, struct bytes packed, struct expansion *expansion,
                    void (*take)(void *context, struct bytes packet), void *context);
