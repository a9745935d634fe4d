#include "recording/session_cut.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/text.h"

enum { PLAIN_MAX = 8 * 1024 * 1024 };

/* A stretch is cut at ticks, so its ends are no more exact than this. */
#define SLACK_NS NS_PER_S

struct cutter {
    const struct stretch *stretch;
    FILE *out;
    struct joined *joined;
    ZSTD_DCtx *zstd;
    struct buffer whole;
    uint8_t *plain;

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

/* Where the first block that is wanted lies: after the last tick by the start of the stretch. */
static int64_t start_offset(struct cutter *cutter, int fd, const struct segment *segment)
{
    struct block block;
    int64_t start = 0;

    for (int64_t offset = 0; block_read(fd, offset, &block, NULL) == 0;) {
        offset += BLOCK_HEADER_SIZE + block.size;
        if (position_is_before(cutter->stretch->from, (struct position){segment->stream, block.time_ns}))
            break;
        if (block.kind == BLOCK_TICK && is_known(block.time_ns))
            start = offset;
    }
    return start;
}

static int write_block(struct cutter *cutter, const struct block *block)
{
    const size_t size = ZSTD_decompressDCtx(cutter->zstd, cutter->plain, PLAIN_MAX,
                                            cutter->whole.data + BLOCK_HEADER_SIZE, block->size);

    if (ZSTD_isError(size))
        return -EBADMSG;
    fwrite(cutter->plain, 1, size, cutter->out);
    cutter->joined->bytes += (int64_t)size;
    return 0;
}

static void reach(struct cutter *cutter, const struct segment *segment, const struct block *tick)
{
    struct joined *joined = cutter->joined;
    const struct position position = {segment->stream, tick->time_ns};

    if (joined->ticks++ == 0)
        joined->from_wall_ns = cutter->reached_wall_ns;
    joined->duration_ns += max_i64(0, position.time_ns - cutter->reached.time_ns);
    joined->to_wall_ns = cutter->reached_wall_ns = tick->wall_ns;
    cutter->reached = position;
    cutter->is_done = !position_is_before(position, cutter->stretch->to);
}

static int write_blocks(struct cutter *cutter, int fd, const struct segment *segment, bool needs_head)
{
    const int64_t start = start_offset(cutter, fd, segment);
    struct block block;
    int result = 0;

    for (int64_t offset = 0; result == 0 && offset < segment->size && !cutter->is_done;
         offset += BLOCK_HEADER_SIZE + block.size) {
        if ((result = block_read(fd, offset, &block, &cutter->whole)) < 0)
            return result;
        const bool is_wanted = block.kind == BLOCK_HEAD
                                   ? needs_head
                                   : block.kind == BLOCK_IN_FORCE || (block.kind != BLOCK_LABEL && offset >= start);
        if (is_wanted && (result = write_block(cutter, &block)) == 0 && block.kind == BLOCK_TICK &&
            is_known(block.time_ns) && is_known(block.wall_ns))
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
    cutter->trouble = result == -EBADMSG || result == -EIO ? "damaged" : NULL;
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
                            .reached = stretch->from,
                            .reached_wall_ns = stretch->from_wall_ns,
                            .trouble = first > 0 ? "other_boot" : NULL};
    int result = cutter.zstd && cutter.plain ? 0 : -ENOMEM;

    *joined = (struct joined){.from_wall_ns = UNKNOWN, .to_wall_ns = UNKNOWN};
    if (first == 0 && parts->preface.size > 0) /* After a restart the marks are on a clock that the trace lacks. */
        joined->bytes = (int64_t)fwrite(parts->preface.data, 1, parts->preface.size, out);
    for (size_t i = first; result == 0 && i < parts->count && !cutter.is_done; i++)
        result = take_segment(&cutter, parts->folder_fd, &parts->segments[i]);
    if (!cutter.is_done)
        note_missing(&cutter, stretch->to, stretch->to_wall_ns, "not_kept");
    ZSTD_freeDCtx(cutter.zstd);
    buffer_done(&cutter.whole);
    free(cutter.plain);
    if (result == -ENOTSUP)
        return error_set(err, result, "the recording is in a newer format than version %d; upgrade jankctl",
                         SEGMENT_VERSION);
    return result < 0 ? error_set(err, result, "out of memory") : 0;
}
