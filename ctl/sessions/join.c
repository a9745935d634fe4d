#include "ctl/sessions/join.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum { PLAIN_MAX = 8 * 1024 * 1024 };

/* A stretch is cut at ticks, so its ends are no more exact than this. */
#define SLACK_NS NS_PER_S

struct joiner {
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

static void note_missing(struct joiner *joiner, struct position until, int64_t until_wall_ns, const char *reason)
{
    struct joined *joined = joiner->joined;
    const int64_t duration_ns = until.stream == joiner->reached.stream ? until.time_ns - joiner->reached.time_ns
                                                                       : until_wall_ns - joiner->reached_wall_ns;

    if (duration_ns <= (joiner->trouble ? 0 : SLACK_NS))
        return;
    if (joined->missing_count < MISSING_LISTED_MAX)
        joined->missing[joined->missing_count] = (struct missing){joiner->trouble ? joiner->trouble : reason,
                                                                  joiner->reached_wall_ns, until_wall_ns, duration_ns};
    joined->missing_count++;
}

/* Where the first block that is wanted lies: after the last tick by the start of the stretch. */
static int64_t start_offset(struct joiner *joiner, int fd, const struct segment *segment)
{
    struct block block;
    int64_t start = 0;

    for (int64_t offset = 0; block_read(fd, offset, &block, NULL) == 0;) {
        offset += BLOCK_HEADER_SIZE + block.size;
        if (position_is_before(joiner->stretch->from, (struct position){segment->stream, block.time_ns}))
            break;
        if (block.kind == BLOCK_TICK && is_known(block.time_ns))
            start = offset;
    }
    return start;
}

static int write_block(struct joiner *joiner, const struct block *block)
{
    const size_t size = ZSTD_decompressDCtx(joiner->zstd, joiner->plain, PLAIN_MAX,
                                            joiner->whole.data + BLOCK_HEADER_SIZE, block->size);

    if (ZSTD_isError(size))
        return -EBADMSG;
    fwrite(joiner->plain, 1, size, joiner->out);
    joiner->joined->bytes += (int64_t)size;
    return 0;
}

static void reach(struct joiner *joiner, const struct segment *segment, const struct block *tick)
{
    struct joined *joined = joiner->joined;
    const struct position position = {segment->stream, tick->time_ns};

    if (joined->ticks++ == 0)
        joined->from_wall_ns = joiner->reached_wall_ns;
    joined->duration_ns += max_i64(0, position.time_ns - joiner->reached.time_ns);
    joined->to_wall_ns = joiner->reached_wall_ns = tick->wall_ns;
    joiner->reached = position;
    joiner->is_done = !position_is_before(position, joiner->stretch->to);
}

static int write_blocks(struct joiner *joiner, int fd, const struct segment *segment, bool needs_head)
{
    const int64_t start = start_offset(joiner, fd, segment);
    struct block block;
    int result = 0;

    for (int64_t offset = 0; result == 0 && offset < segment->size && !joiner->is_done;
         offset += BLOCK_HEADER_SIZE + block.size) {
        if ((result = block_read(fd, offset, &block, &joiner->whole)) < 0)
            return result;
        const bool is_wanted = block.kind == BLOCK_HEAD
                                   ? needs_head
                                   : block.kind == BLOCK_IN_FORCE || (block.kind != BLOCK_LABEL && offset >= start);
        if (is_wanted && (result = write_block(joiner, &block)) == 0 && block.kind == BLOCK_TICK &&
            is_known(block.time_ns) && is_known(block.wall_ns))
            reach(joiner, segment, &block);
    }
    return result;
}

static int take_segment(struct joiner *joiner, int folder_fd, const struct segment *segment)
{
    const struct segment *last = joiner->last_whole;
    const struct position start = {segment->stream, segment->start_ns};
    const bool follows = last && last->stream == segment->stream && last->end_ns == segment->start_ns;
    const int fd = plan_open_segment(folder_fd, segment, O_RDONLY);

    joiner->last_whole = NULL;
    if (fd < 0)
        return 0;
    if (position_is_before(joiner->reached, start)) {
        const bool is_epoch_start = segment->number == 0 && (last || joiner->reached.stream == segment->stream);

        note_missing(joiner, start, segment->start_wall_ns, is_epoch_start ? "not_captured" : "not_kept");
        joiner->reached = start;
        joiner->reached_wall_ns = segment->start_wall_ns;
    }
    const int result = write_blocks(joiner, fd, segment, !follows);
    close(fd);
    joiner->last_whole = result == 0 ? segment : NULL;
    joiner->trouble = result == -EBADMSG || result == -EIO ? "damaged" : NULL;
    return result == -ENOTSUP || result == -ENOMEM ? result : 0;
}

/* A trace has one clock, so it begins where the phone's last went back. */
static size_t first_of_last_boot(const struct plan *plan)
{
    size_t first = 0;

    for (size_t i = 1; i < plan->heading.count; i++) {
        if (plan->segments[i].stream != plan->segments[i - 1].stream &&
            plan->segments[i].start_ns < plan->segments[i - 1].end_ns)
            first = i;
    }
    return first;
}

int join(const struct plan *plan, int folder_fd, FILE *out, struct joined *joined, struct error *err)
{
    const struct stretch *stretch = &plan->heading.stretch;
    const size_t first = first_of_last_boot(plan);
    struct joiner joiner = {.stretch = stretch,
                            .out = out,
                            .joined = joined,
                            .zstd = ZSTD_createDCtx(),
                            .whole.limit = BLOCK_HEADER_SIZE + BLOCK_SIZE_MAX,
                            .plain = malloc(PLAIN_MAX),
                            .reached = stretch->from,
                            .reached_wall_ns = stretch->from_wall_ns,
                            .trouble = first > 0 ? "other_boot" : NULL};
    int result = joiner.zstd && joiner.plain ? 0 : -ENOMEM;

    *joined = (struct joined){.from_wall_ns = UNKNOWN, .to_wall_ns = UNKNOWN};
    if (first == 0) /* Else the marks are on a clock that the trace does not have. */
        joined->bytes = (int64_t)fwrite(plan->heading.preface, 1, plan->heading.preface_size, out);
    for (size_t i = first; result == 0 && i < plan->heading.count && !joiner.is_done; i++)
        result = take_segment(&joiner, folder_fd, &plan->segments[i]);
    if (!joiner.is_done)
        note_missing(&joiner, stretch->to, stretch->to_wall_ns, "not_kept");
    ZSTD_freeDCtx(joiner.zstd);
    buffer_done(&joiner.whole);
    free(joiner.plain);
    if (result == -ENOTSUP)
        return error_set(err, result, "the recording is in a newer format than version %d; upgrade jankctl",
                         SEGMENT_VERSION);
    return result < 0 ? error_set(err, result, "out of memory") : 0;
}
