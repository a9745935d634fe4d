/* A TracePacket from the outside: its top level, and how packets are laid out in a file and inside a compressed
 * packet (0x0a, a varint length, the packet). */
#pragma once
#include "base/bytes.h"
#include "model/bounds.h"

enum framing { FRAMING_WHOLE, FRAMING_NEEDS_MORE, FRAMING_MALFORMED };

/* Takes a packet if it is whole. `framed_size` is its size with the header, or 0 while the header is incomplete. */
enum framing framing_take_packet(struct bytes *cursor, struct bytes *packet, uint64_t *framed_size);

enum packing { PACKING_ZLIB, PACKING_ZSTD };
enum { UNPACKED_FREE_BYTES = 8 * 1024 * 1024 }; /* All of them may give this, and UNPACKED_RATIO_MAX on top. */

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

/* Perfetto's field numbers that both the readers and the writers of traces need. */
enum { TRACE_PACKET = 1, PACKET_TIMESTAMP = 8, PACKET_SEQUENCE = 10 };
enum { TREE_PROCESS = 1, TREE_THREAD = 2, TASK_ID = 1, THREAD_NAME = 2, PROCESS_CMDLINE = 3, THREAD_TGID = 3 };
enum { TIMELINE_END = 5, TIMELINE_COOKIE = 1 };

/* The payloads that we read, by field number. */
enum packet_kind {
    PACKET_OTHER = 0,
    PACKET_FTRACE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_CONFIG = 33,
    PACKET_FTRACE_STATS = 34,
    PACKET_SERVICE_STATS = 35,
    PACKET_SYSTEM_INFO = 45,
    PACKET_ZLIB = 50,
    PACKET_GRAPHICS_FRAME = 57,
    PACKET_SERVICE_EVENT = 69,
    PACKET_TIMELINE = 76,
    PACKET_ZSTD = 133,
    PACKET_NOTE = 0x6a6b, /* jankd's own; see note.h. */
};

struct packet {
    enum packet_kind kind;
    struct bytes payload;
    bool has_timestamp;
    bool follows_drop;
    uint64_t timestamp;
    uint64_t clock;         /* 0: the sequence's default. */
    uint64_t default_clock; /* Not 0: the sequence's default from now on. */
    uint64_t sequence;
};

/* False if the bytes are not a protobuf message; `packet` then holds what came before the damage. */
bool packet_parse(struct bytes encoded, struct packet *packet);

/* For a framed packet whose end is missing: sets `kind` and what there is of `payload`, if the cut is in that. */
bool packet_parse_cut(struct bytes framed, struct packet *packet);

static inline bool packet_is_compressed(const struct packet *packet)
{
    return packet->kind == PACKET_ZLIB || packet->kind == PACKET_ZSTD;
}

/* Whether later packets need it. A recording repeats these, and keeps them where it is cut. */
static inline bool packet_stays_in_force(const struct packet *packet)
{
    return packet->kind == PACKET_PROCESS_TREE || packet->kind == PACKET_CLOCK_SNAPSHOT ||
           packet->kind == PACKET_SYSTEM_INFO;
}
