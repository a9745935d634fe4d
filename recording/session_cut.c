#include "recording/session_cut.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"
#include "base/wire.h"
#include "model/chunk.h"

enum { PLAIN_MAX = 8 * 1024 * 1024, CHUNKS_WINDOW_LOG_MAX = 20 };

/* A stretch is cut at ticks, so its ends are no more exact than this. */
#define SLACK_NS NS_PER_S

struct cutter {
    const struct stretch *stretch;
    FILE *out;
    struct joined *joined;
    ZSTD_DCtx *zstd;
    struct buffer whole;
    uint8_t *plain;

    ZSTD_DCtx *chunks_zstd; /* NULL unless the session is raw. */
    int64_t chunks_offset;  /* UNKNOWN until the segment has shown that it keeps any. */
    struct buffer chunks;   /* The start of one that is not whole yet. */

    struct position reached; /* The last tick that was written; at first the start of the stretch. */
    int64_t reached_wall_ns;
    const struct segment *last_whole; /* NULL unless the last segment was written to its end. */
    const char *trouble;              /* Why it was not, if that is known. */
    bool is_done;
};

int session_open_part(int folder_fd, const struct segment *segment, int flags)
{
    char name[STATUS_NAME_MAX];

    text_format(name, sizeof name, "%" PRId64 SESSION_PART_SUFFIX, segment->id);
    return openat(folder_fd, name, flags | O_CLOEXEC | O_NOFOLLOW, 0666);
}

static void note_missing(struct cutter *cutter, struct position until, int64_t until_wall_ns, const char *reason)
{
    struct joined *joined = cutter->joined;
    const int64_t duration_ns = until.stream == cutter->reached.stream ? until.time_ns - cutter->reached.time_ns
                                                                       : until_wall_ns - cutter->reached_wall_ns;

    if (duration_ns <= (cutter->trouble ? 0 : SLACK_NS))
        return;
    if (joined->missing_count < MISSING_LISTED_MAX)
        joined->missing[joined->missing_count] = (struct missing){cutter->trouble ? cutter->trouble : reason,
                                                                  cutter->reached_wall_ns, until_wall_ns, duration_ns};
    joined->missing_count++;
}

/* Where the first block that is wanted lies: after the last tick by the start of the stretch, if it has one. */
static int64_t start_offset(struct cutter *cutter, int fd, const struct segment *segment, int64_t *tick_ns)
{
    struct block block;
    int64_t start = 0;

    for (int64_t offset = 0; block_read(fd, offset, &block, NULL) == 0;) {
        offset += BLOCK_HEADER_SIZE + block.size;
        if (position_is_before(cutter->stretch->from, (struct position){segment->stream, block.time_ns}))
            break;
        if (block.kind == BLOCK_TICK && is_known(block.time_ns)) {
            start = offset;
            *tick_ns = block.time_ns;
        }
    }
    return start;
}

static void write_out(void *context, struct bytes bytes)
{
    struct cutter *cutter = context;

    cutter->joined->bytes += (int64_t)fwrite(bytes.data, 1, bytes.size, cutter->out);
}

static void write_own_chunk(struct cutter *cutter, enum chunk_kind kind, struct bytes content)
{
    chunk_write((struct chunk_writer){write_out, cutter}, &(struct chunk){kind, 0, UNKNOWN, UNKNOWN, content});
}

static void write_packets(struct cutter *cutter, struct bytes packets)
{
    if (packets.size > 0 && cutter->chunks_zstd)
        write_own_chunk(cutter, CHUNK_TRACE, packets);
    else if (packets.size > 0)
        write_out(cutter, packets);
}

static int unpack_chunks(struct cutter *cutter, struct bytes piece, uint64_t offset)
{
    ZSTD_inBuffer in = {piece.data, piece.size, 0};

    if (offset != (uint64_t)max_i64(cutter->chunks_offset, 0))
        return -EBADMSG;
    cutter->chunks_offset = (int64_t)(offset + piece.size);
    for (bool may_have_more = piece.size > 0; may_have_more;) {
        ZSTD_outBuffer out = {buffer_reserve(&cutter->chunks, RECORDING_CHUNK_MAX), RECORDING_CHUNK_MAX, 0};
        struct chunk chunk;

        if (!out.dst || ZSTD_isError(ZSTD_decompressStream(cutter->chunks_zstd, &out, &in)))
            return -EBADMSG;
        cutter->chunks.size += out.pos;
        struct bytes rest = buffer_bytes(&cutter->chunks);
        while (chunk_take(&rest, &chunk))
            chunk_write((struct chunk_writer){write_out, cutter}, &chunk);
        buffer_drop_front(&cutter->chunks, cutter->chunks.size - rest.size);
        may_have_more = in.pos < in.size || out.pos == out.size;
    }
    return 0;
}

/* A raw session has all chunks from the segment's start, since they can be decoded from nowhere else. -ENOMSG if the
 * segment keeps none. */
static int write_block(struct cutter *cutter, const struct block *block, bool is_wanted)
{
    const size_t size = ZSTD_decompressDCtx(cutter->zstd, cutter->plain, PLAIN_MAX,
                                            cutter->whole.data + BLOCK_HEADER_SIZE, block->size);
    size_t kept = 0;
    int result = 0;

    if (ZSTD_isError(size))
        return -EBADMSG;
    for (struct bytes rest = bytes_of(cutter->plain, size); result == 0 && rest.size > 0;) {
        const uint8_t *start = rest.data;
        struct wire_field packet = {0};
        struct wire_field piece;

        if (!wire_next(&rest, &packet))
            bytes_skip(&rest, rest.size);
        if (!wire_next(&packet.bytes, &piece) || piece.number != PACKET_CHUNKS) {
            memmove(cutter->plain + kept, start, (size_t)(rest.data - start));
            kept += (size_t)(rest.data - start);
        } else if (cutter->chunks_zstd) {
            result = unpack_chunks(cutter, piece.bytes, wire_field_of(packet.bytes, PACKET_CHUNKS_OFFSET).value);
        }
    }
    if (result == 0 && cutter->chunks_zstd && !is_known(cutter->chunks_offset))
        return -ENOMSG;
    if (result == 0 && is_wanted)
        write_packets(cutter, bytes_of(cutter->plain, kept));
    return result;
}

static void begin_chunks(struct cutter *cutter, const struct segment *segment, bool follows, int64_t from_ns)
{
    const struct position to = cutter->stretch->to;
    int64_t resume[] = {segment->start_ns, from_ns, to.stream == segment->stream ? to.time_ns : UNKNOWN};

    ZSTD_DCtx_reset(cutter->chunks_zstd, ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(cutter->chunks_zstd, ZSTD_d_windowLogMax, CHUNKS_WINDOW_LOG_MAX);
    buffer_clear(&cutter->chunks);
    cutter->chunks_offset = UNKNOWN;
    if (!follows)
        write_own_chunk(cutter, CHUNK_RESUME, chunk_numbers(resume, ARRAY_LENGTH(resume)));
}

static void reach(struct cutter *cutter, const struct segment *segment, const struct block *tick)
{
    struct joined *joined = cutter->joined;
    struct position position = {segment->stream, tick->time_ns};

    /* A tick that steps back must not make its stretch count twice. */
    if (position.stream == cutter->reached.stream)
        position.time_ns = max_i64(position.time_ns, cutter->reached.time_ns);
    if (joined->ticks++ == 0)
        joined->from_wall_ns = cutter->reached_wall_ns;
    joined->duration_ns += max_i64(0, position.time_ns - cutter->reached.time_ns);
    joined->to_wall_ns = cutter->reached_wall_ns = tick->wall_ns;
    cutter->reached = position;
    cutter->is_done = !position_is_before(position, cutter->stretch->to);
}

static int write_blocks(struct cutter *cutter, int fd, const struct segment *segment, bool needs_head)
{
    int64_t from_ns = UNKNOWN;
    const int64_t start = start_offset(cutter, fd, segment, &from_ns);
    struct block block;
    int result = 0;

    if (cutter->chunks_zstd)
        begin_chunks(cutter, segment, !needs_head, from_ns);
    for (int64_t offset = 0; result == 0 && offset < segment->size && !cutter->is_done;
         offset += BLOCK_HEADER_SIZE + block.size) {
        if ((result = block_read(fd, offset, &block, &cutter->whole)) < 0)
            return result;
        const bool is_wanted = block.kind == BLOCK_HEAD
                                   ? needs_head
                                   : block.kind == BLOCK_IN_FORCE || (block.kind != BLOCK_LABEL && offset >= start);
        if (is_wanted || (cutter->chunks_zstd && block.kind != BLOCK_LABEL))
            result = write_block(cutter, &block, is_wanted);
        if (is_wanted && result == 0 && block.kind == BLOCK_TICK && is_known(block.time_ns) && is_known(block.wall_ns))
            reach(cutter, segment, &block);
    }
    return result;
}

static int take_segment(struct cutter *cutter, int folder_fd, const struct segment *segment)
{
    const struct segment *last = cutter->last_whole;
    const struct position start = {segment->stream, segment->start_ns};
    const bool follows = last && last->stream == segment->stream && last->end_ns == segment->start_ns;
    const int fd = session_open_part(folder_fd, segment, O_RDONLY);

    cutter->last_whole = NULL;
    if (fd < 0)
        return 0;
    if (position_is_before(cutter->reached, start)) {
        const bool is_epoch_start = segment->number == 0 && (last || cutter->reached.stream == segment->stream);

        note_missing(cutter, start, segment->start_wall_ns, is_epoch_start ? "not_captured" : "not_kept");
        cutter->reached = start;
        cutter->reached_wall_ns = segment->start_wall_ns;
    }
    const int result = write_blocks(cutter, fd, segment, !follows);
    close(fd);
    cutter->last_whole = result == 0 ? segment : NULL;
    cutter->trouble = result == -EBADMSG || result == -EIO ? "damaged" : result == -ENOMSG ? "not_raw" : NULL;
    return result == -ENOTSUP || result == -ENOMEM ? result : 0;
}

/* A trace has one clock, so it begins where the phone's last went back. */
static size_t first_of_last_boot(const struct session_parts *parts)
{
    size_t first = 0;

    for (size_t i = 1; i < parts->count; i++) {
        if (parts->segments[i].stream != parts->segments[i - 1].stream &&
            parts->segments[i].start_ns < parts->segments[i - 1].end_ns)
            first = i;
    }
    return first;
}

int session_cut(const struct session_parts *parts, FILE *out, struct joined *joined, struct error *err)
{
    const struct stretch *stretch = &parts->stretch;
    const size_t first = first_of_last_boot(parts);
    struct cutter cutter = {.stretch = stretch,
                            .out = out,
                            .joined = joined,
                            .zstd = ZSTD_createDCtx(),
                            .whole.limit = BLOCK_HEADER_SIZE + BLOCK_SIZE_MAX,
                            .plain = malloc(PLAIN_MAX),
                            .chunks_zstd = parts->is_raw ? ZSTD_createDCtx() : NULL,
                            .chunks.limit = 2 * RECORDING_CHUNK_MAX + CHUNK_HEADER_SIZE,
                            .reached = stretch->from,
                            .reached_wall_ns = stretch->from_wall_ns,
                            .trouble = first > 0 ? "other_boot" : NULL};
    int result = cutter.zstd && cutter.plain && (cutter.chunks_zstd || !parts->is_raw) ? 0 : -ENOMEM;

    *joined = (struct joined){.from_wall_ns = UNKNOWN, .to_wall_ns = UNKNOWN};
    if (parts->is_raw)
        chunk_write_file_header((struct chunk_writer){write_out, &cutter}, RAW_FILE_MAGIC);
    if (first == 0) /* After a restart the marks are on a clock that the trace lacks. */
        write_packets(&cutter, parts->preface);
    for (size_t i = first; result == 0 && i < parts->count && !cutter.is_done; i++)
        result = take_segment(&cutter, parts->folder_fd, &parts->segments[i]);
    if (!cutter.is_done)
        note_missing(&cutter, stretch->to, stretch->to_wall_ns, "not_kept");
    ZSTD_freeDCtx(cutter.zstd);
    ZSTD_freeDCtx(cutter.chunks_zstd);
    buffer_done(&cutter.chunks);
    buffer_done(&cutter.whole);
    free(cutter.plain);
    if (result == -ENOTSUP)
        return error_set(err, result, "the recording is in a newer format than version %d; upgrade jankctl",
                         SEGMENT_VERSION);
    return result < 0 ? error_set(err, result, "out of memory") : 0;
}
