#include "agent/recordings/segment_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"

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
