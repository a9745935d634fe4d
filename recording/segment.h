/* A segment: about 20 s of one phone's trace, as a run of blocks. Each block is a skippable zstd frame that describes
 * it, and one zstd frame of whole packets, so that `zstd -d` reads a segment and jankctl can cut one at any tick.
 * This is its layout, its file, and how a rack describes it to jankctl. */
#pragma once
#include "base/buffer.h"
#include "model/bounds.h"
#include "model/status.h"
#include "transport/codec/fields.h"

enum { SEGMENT_VERSION = 1, BLOCK_HEADER_SIZE = 40 };

/* A run's session begins with packets that are in no segment. This is room for as many marks as a run can have. */
enum { PREFACE_MAX = 20 * 1024 };

/* The numbers are part of the format. */
enum block_role {
    BLOCK_LABEL = 1, /* The first of a file. It is a skippable frame too, and says whose segment this is. */
    BLOCK_HEAD,      /* What earlier segments said and still holds. Needless right after the segment before. */
    BLOCK_IN_FORCE,  /* Names, clocks and facts, which later blocks need. */
    BLOCK_DATA,
    BLOCK_TICK, /* Data that ends in a tick. */
};

struct block {
    enum block_role kind;
    uint32_t size;
    int64_t time_ns; /* The latest tick, its own included, on the phone's clock and the host's. UNKNOWN before one. */
    int64_t wall_ns;
};

/* Between a segment's packets lie its chunks, as one zstd stream in pieces: polls repeat each other, which blocks that
 * are packed alone cannot use. A piece is a packet that begins with the first of these fields, and has its offset in
 * the second. A head holds an empty one, unless it is from 0.1.0. */
enum { PACKET_CHUNKS = 0x6a6c, PACKET_CHUNKS_OFFSET = 0x6a6d };

enum { RECORDER_PIECE_MAX = 16 * 1024 };

/* A worker hands blocks to the supervisor in these. */
struct recorder_piece {
    struct block block; /* Its kind is 0 unless this piece ends one. Its size is of the piece. */
    uint8_t content[RECORDER_PIECE_MAX];
};

void block_write_header(const struct block *block, uint8_t header[BLOCK_HEADER_SIZE]);

/* Reads the header at `offset` of a file and, unless `whole` is NULL, replaces that with the header and the content.
 * -ENODATA if the file ends first, -EBADMSG for anything but a sound header, and -ENOTSUP for a newer version. */
MUST_CHECK int block_read(int fd, int64_t offset, struct block *block, struct buffer *whole);

/* FNV-1a, 64 bits. Start from SEGMENT_CHECKSUM_START. */
#define SEGMENT_CHECKSUM_START UINT64_C(0xcbf29ce484222325)
uint64_t segment_checksum(uint64_t so_far, struct bytes more);

/* A moment of one phone's capture. A stream is one epoch, under a number that grows and is never used again. */
struct position {
    int64_t stream;
    int64_t time_ns;
};

static inline bool position_is_before(struct position a, struct position b)
{
    return a.stream != b.stream ? a.stream < b.stream : a.time_ns < b.time_ns;
}

/* All that came from a phone after the last tick by `from`, up to the first tick from `to` on. */
struct stretch {
    struct position from;
    struct position to;
    int64_t from_wall_ns; /* About the same moments on the rack's clock, for people. */
    int64_t to_wall_ns;
};

/* What the index knows of a segment. It holds what came after the tick at its start, up to that at its end. */
struct segment {
    int64_t id;
    int64_t stream;
    int64_t number; /* From 0 in its stream. */
    int64_t start_ns;
    int64_t end_ns;
    int64_t start_wall_ns;
    int64_t end_wall_ns;
    int64_t size;
    uint64_t checksum;
};

/* Nothing but its identity is known yet. */
struct segment segment_empty(int64_t id, int64_t stream, int64_t number);

/* Accounts for one more block in all but the checksum, which is slow and which only a file needs. */
void segment_extend(struct segment *segment, const struct block *block);

/* The same with the checksum; `whole` is the block's header and content. */
void segment_add_block(struct segment *segment, const struct block *block, struct bytes whole);

bool segment_reaches_into(const struct segment *segment, const struct stretch *stretch);

/* From one clock to the other, for a segment that has had a tick. Outside it they are taken to run alike. */
int64_t segment_wall_at(const struct segment *segment, int64_t time_ns);
int64_t segment_time_at(const struct segment *segment, int64_t wall_ns);

enum { LABEL_MAX = 32 + DEVICE_ID_MAX };

struct segment_name {
    char text[40];
};

struct segment_name segment_file_name(int64_t id);

/* UNKNOWN if `name` is not a segment's. */
int64_t segment_file_id(const char *name);

/* Appends the content of a BLOCK_LABEL. */
void segment_label_write(struct buffer *out, const char *device, const struct segment *segment);

/* Describes the whole blocks at the front of the file. -ENOTSUP for a newer version, and -EBADMSG if not even its label
 * can be read. */
MUST_CHECK int segment_file_scan(int fd, int64_t id, struct segment *segment, char device[DEVICE_ID_MAX]);

enum { CHUNK_BYTES = 31 * 1024 };

Jankd__V1__Stretch *stretch_put(struct arena *arena, const struct stretch *stretch);
Jankd__V1__Segment *segment_put(struct arena *arena, const struct segment *segment);

/* False unless every field is there, and safe to compute with. */
MUST_CHECK bool stretch_take(const Jankd__V1__Stretch *message, struct stretch *stretch);
MUST_CHECK bool segment_take(const Jankd__V1__Segment *message, struct segment *segment);
