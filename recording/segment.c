#include "recording/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/text.h"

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
    *block = (struct block){(enum block_role)header[KIND_AT], (uint32_t)get(header + SIZE_AT, 4),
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

#define SKIPPABLE_FRAME UINT64_C(0x184d2a5b)

enum { WINDOW_LOG_MAX = 20, BLOCK_PLAIN_MAX = 8 * 1024 * 1024 };

struct segment_name segment_file_name(int64_t id)
{
    struct segment_name name;

    snprintf(name.text, sizeof name.text, "%" PRId64 ".pftrace.zst", id);
    return name;
}

int64_t segment_file_id(const char *name)
{
    struct bytes rest = bytes_of_text(name);
    int64_t id = 0;

    return bytes_take_integer(&rest, &id) && is_valid_time(id) && strcmp(segment_file_name(id).text, name) == 0
               ? id
               : UNKNOWN;
}

void segment_label_write(struct buffer *out, const char *device, const struct segment *segment)
{
    buffer_append_le(out, SKIPPABLE_FRAME, 4);
    buffer_append_le(out, 16 + strlen(device), 4);
    buffer_append_le(out, (uint64_t)segment->stream, 8);
    buffer_append_le(out, (uint64_t)segment->number, 8);
    buffer_append(out, device, strlen(device));
}

static bool read_label(struct bytes label, struct segment *segment, char device[DEVICE_ID_MAX])
{
    uint64_t magic = 0;
    uint64_t stream = 0;
    uint64_t number = 0;

    if (!bytes_take_le(&label, 4, &magic) || magic != SKIPPABLE_FRAME || !bytes_skip(&label, 4) ||
        !bytes_take_le(&label, 8, &stream) || !bytes_take_le(&label, 8, &number) || stream > TIME_MAX_NS ||
        number > TIME_MAX_NS)
        return false;
    segment->stream = (int64_t)stream;
    segment->number = (int64_t)number;
    return text_clean(device, DEVICE_ID_MAX, label);
}

/* Unpacks the block's zstd frame, which ends in a checksum. Without the memory for that, it passes. */
static bool has_sound_content(int fd, int64_t offset, struct buffer *whole)
{
    uint8_t plain[4096];
    struct block block;

    if (block_read(fd, offset, &block, whole) < 0)
        return false;
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    if (!zstd)
        return true;
    ZSTD_inBuffer in = {whole->data + BLOCK_HEADER_SIZE, block.size, 0};
    size_t left = ZSTD_DCtx_setParameter(zstd, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
    for (size_t unpacked = 0; !ZSTD_isError(left) && unpacked < BLOCK_PLAIN_MAX; unpacked += sizeof plain) {
        left = ZSTD_decompressStream(zstd, &(ZSTD_outBuffer){plain, sizeof plain, 0}, &in);
        if (left == 0)
            break;
    }
    ZSTD_freeDCtx(zstd);
    return left == 0;
}

int segment_file_scan(int fd, int64_t id, struct segment *segment, char device[DEVICE_ID_MAX])
{
    struct buffer whole = {.limit = BLOCK_HEADER_SIZE + BLOCK_SIZE_MAX};
    struct segment without_last = {0};
    struct block block;
    int result = 0;

    *segment = segment_empty(id, 0, 0);
    while ((result = block_read(fd, segment->size, &block, &whole)) == 0) {
        const struct bytes content = bytes_of(whole.data + BLOCK_HEADER_SIZE, block.size);

        if (segment->size == 0 && (block.kind != BLOCK_LABEL || !read_label(content, segment, device)))
            break;
        without_last = *segment;
        segment_add_block(segment, &block, buffer_bytes(&whole));
    }
    /* A power cut can leave a file's length without its last bytes, and so a sound header before zeros or noise. */
    if (without_last.size > 0 && !has_sound_content(fd, without_last.size, &whole))
        *segment = without_last;
    buffer_done(&whole);
    if (segment->size > 0)
        return 0;
    return result == -ENOTSUP || result == -EIO || result == -ENOMEM ? result : -EBADMSG;
}

Jankd__V1__Stretch *stretch_put(struct arena *arena, const struct stretch *stretch)
{
    Jankd__V1__Stretch *message = arena_message(arena, &jankd__v1__stretch__descriptor);

    PUT(message, from_stream, stretch->from.stream);
    PUT(message, from_ns, stretch->from.time_ns);
    PUT(message, to_stream, stretch->to.stream);
    PUT(message, to_ns, stretch->to.time_ns);
    PUT_MS(message, from_ms, max_i64(0, stretch->from_wall_ns));
    PUT_MS(message, to_ms, max_i64(0, stretch->to_wall_ns));
    return message;
}

Jankd__V1__Segment *segment_put(struct arena *arena, const struct segment *segment)
{
    Jankd__V1__Segment *message = arena_message(arena, &jankd__v1__segment__descriptor);

    PUT(message, id, segment->id);
    PUT(message, stream, segment->stream);
    PUT(message, number, segment->number);
    PUT(message, start_ns, segment->start_ns);
    PUT(message, end_ns, segment->end_ns);
    PUT_MS(message, start_ms, segment->start_wall_ns);
    PUT_MS(message, end_ms, segment->end_wall_ns);
    PUT(message, size, segment->size);
    PUT(message, checksum, segment->checksum);
    return message;
}

bool stretch_take(const Jankd__V1__Stretch *message, struct stretch *stretch)
{
    *stretch = (struct stretch){{GET_KNOWN(message, from_stream), GET_KNOWN(message, from_ns)},
                                {GET_KNOWN(message, to_stream), GET_KNOWN(message, to_ns)},
                                GET_MS(message, from_ms),
                                GET_MS(message, to_ms)};
    return is_known(stretch->from.stream) && is_known(stretch->from.time_ns) && is_known(stretch->to.stream) &&
           is_known(stretch->to.time_ns) && is_valid_wall_time(stretch->from_wall_ns) &&
           is_valid_wall_time(stretch->to_wall_ns);
}

bool segment_take(const Jankd__V1__Segment *message, struct segment *segment)
{
    *segment = (struct segment){GET_KNOWN(message, id),       GET_KNOWN(message, stream), GET_KNOWN(message, number),
                                GET_KNOWN(message, start_ns), GET_KNOWN(message, end_ns), GET_MS(message, start_ms),
                                GET_MS(message, end_ms),      GET_KNOWN(message, size),   message->checksum};
    return is_valid_time(segment->id) && is_valid_time(segment->stream) && is_valid_time(segment->number) &&
           is_valid_time(segment->start_ns) && is_valid_time(segment->end_ns) &&
           is_valid_wall_time(segment->start_wall_ns) && is_valid_wall_time(segment->end_wall_ns) &&
           segment->size > 0 && segment->size <= INT32_MAX && message->has_checksum;
}
