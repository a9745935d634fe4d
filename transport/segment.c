#include "transport/segment.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"

/* A skippable frame's magic number and size, and "jk". */
#define SIGNATURE "\x5a\x2a\x4d\x18\x20\0\0\0jk"

enum { VERSION_AT = 10, KIND_AT = 11, SIZE_AT = 12, TIME_AT = 16, WALL_AT = 24, CHECKSUM_AT = 32 };

uint64_t segment_checksum(uint64_t so_far, struct bytes more)
{
    for (size_t i = 0; i < more.size; i++)
        so_far = (so_far ^ more.data[i]) * UINT64_C(0x100000001b3);
    return so_far;
}

static void put(uint8_t *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static uint64_t get(const uint8_t *at, size_t size)
{
    struct bytes cursor = bytes_of(at, size);
    uint64_t value = 0;

    bytes_take_le(&cursor, size, &value);
    return value;
}

void block_write_header(const struct block *block, uint8_t header[BLOCK_HEADER_SIZE])
{
    for (size_t i = 0; i < VERSION_AT; i++)
        header[i] = (uint8_t)SIGNATURE[i];
    header[VERSION_AT] = SEGMENT_VERSION;
    header[KIND_AT] = (uint8_t)block->kind;
    put(header + SIZE_AT, block->size, 4);
    put(header + TIME_AT, (uint64_t)block->time_ns, 8);
    put(header + WALL_AT, (uint64_t)block->wall_ns, 8);
    put(header + CHECKSUM_AT, segment_checksum(SEGMENT_CHECKSUM_START, bytes_of(header, CHECKSUM_AT)), 8);
}

static int64_t get_time(const uint8_t *at, uint64_t most_ns)
{
    const uint64_t time_ns = get(at, 8);

    return time_ns <= most_ns ? (int64_t)time_ns : UNKNOWN;
}

static int read_header(const uint8_t header[BLOCK_HEADER_SIZE], struct block *block)
{
    if (memcmp(header, SIGNATURE, VERSION_AT) != 0 ||
        get(header + CHECKSUM_AT, 8) != segment_checksum(SEGMENT_CHECKSUM_START, bytes_of(header, CHECKSUM_AT)))
        return -EBADMSG;
    if (header[VERSION_AT] > SEGMENT_VERSION)
        return -ENOTSUP;
    *block = (struct block){(enum block_kind)header[KIND_AT], (uint32_t)get(header + SIZE_AT, 4),
                            get_time(header + TIME_AT, TIME_MAX_NS), get_time(header + WALL_AT, WALL_MAX_NS)};
    return block->kind >= BLOCK_LABEL && block->kind <= BLOCK_TICK && block->size <= BLOCK_SIZE_MAX ? 0 : -EBADMSG;
}

static int read_exactly(int fd, int64_t offset, uint8_t *out, size_t size)
{
    const ssize_t got = pread(fd, out, size, offset);

    return got < 0 ? -EIO : (size_t)got < size ? -ENODATA : 0;
}

int block_read(int fd, int64_t offset, struct block *block, struct buffer *whole)
{
    uint8_t header[BLOCK_HEADER_SIZE];
    int result = read_exactly(fd, offset, header, sizeof header);

    if (result < 0 || (result = read_header(header, block)) < 0 || !whole)
        return result;
    buffer_clear(whole);
    uint8_t *room = buffer_reserve(whole, sizeof header + block->size);
    if (!room)
        return -ENOMEM;
    whole->size = sizeof header + block->size;
    return read_exactly(fd, offset, room, whole->size);
}

struct segment segment_empty(int64_t id, int64_t stream, int64_t number)
{
    return (struct segment){id, stream, number, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 0, SEGMENT_CHECKSUM_START};
}

void segment_extend(struct segment *segment, const struct block *block)
{
    segment->size += BLOCK_HEADER_SIZE + (int64_t)block->size;
    if (!is_known(block->time_ns) || !is_known(block->wall_ns))
        return;
    if (!is_known(segment->start_ns)) {
        segment->start_ns = block->time_ns;
        segment->start_wall_ns = block->wall_ns;
    }
    segment->end_ns = max_i64(segment->end_ns, block->time_ns);
    segment->end_wall_ns = block->wall_ns;
}

void segment_add_block(struct segment *segment, const struct block *block, struct bytes whole)
{
    segment_extend(segment, block);
    segment->checksum = segment_checksum(segment->checksum, whole);
}

bool segment_reaches_into(const struct segment *segment, const struct stretch *stretch)
{
    return is_known(segment->end_ns) &&
           position_is_before(stretch->from, (struct position){segment->stream, segment->end_ns}) &&
           !position_is_before(stretch->to, (struct position){segment->stream, segment->start_ns});
}

static int64_t convert(int64_t value, int64_t from_start, int64_t from_end, int64_t to_start, int64_t to_end)
{
    if (value >= from_end)
        return to_end + (value - from_end);
    if (value <= from_start)
        return to_start - (from_start - value);
    return to_start +
           (int64_t)((double)(value - from_start) / (double)(from_end - from_start) * (double)(to_end - to_start));
}

int64_t segment_wall_at(const struct segment *segment, int64_t time_ns)
{
    return convert(time_ns, segment->start_ns, segment->end_ns, segment->start_wall_ns, segment->end_wall_ns);
}

int64_t segment_time_at(const struct segment *segment, int64_t wall_ns)
{
    return convert(wall_ns, segment->start_wall_ns, segment->end_wall_ns, segment->start_ns, segment->end_ns);
}
