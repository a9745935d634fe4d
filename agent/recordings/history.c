#include "agent/recordings/history.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/recordings/segment_file.h"
#include "base/clock.h"

struct held_block {
    struct held_block *next;
    struct block block;
    uint8_t whole[]; /* Header and content, as in the file. */
};

struct held_segment {
    struct held_segment *newer;
    struct held_block *first;
    struct held_block *last;
    struct held_block *last_written; /* NULL while it has no file. */
    struct segment held;             /* Without a checksum. */
    struct segment written;
    enum want want;
    bool is_cut;
    bool is_over_allowance;
    bool is_indexed; /* Its row is up to date. */
};

static struct bytes whole_of(const struct held_block *held)
{
    return bytes_of(held->whole, BLOCK_HEADER_SIZE + (size_t)held->block.size);
}

static void update_index(struct history *history, struct held_segment *segment)
{
    struct index *index = segment->last_written && !segment->is_indexed ? archive_index(history->archive) : NULL;

    if (!index)
        return;
    index_put_segment(index, history->device, &segment->written, segment->want > WANT_ALWAYS,
                      segment == history->newest && history->is_growing);
    archive_check(history->archive);
    segment->is_indexed = true;
}

static void forget_file(struct held_segment *segment)
{
    segment->last_written = NULL;
    segment->written = segment_empty(segment->held.id, segment->held.stream, segment->held.number);
}

/* What a full disk refuses stays in memory, and is tried again with the next block or pin. */
static void write_rest(struct history *history, struct held_segment *segment)
{
    const bool had_file = segment->last_written;

    for (struct held_block *next = had_file ? segment->last_written->next : segment->first; next; next = next->next) {
        const int result = archive_write(history->archive, segment->held.id, segment->written.size, whole_of(next));

        if (result == -ENOENT)
            forget_file(segment);
        if (result < 0)
            break;
        if (segment->want == WANT_FOR_ALERT)
            archive_charge_alerts(history->archive, (int64_t)whole_of(next).size);
        segment_add_block(&segment->written, &next->block, whole_of(next));
        segment->last_written = next;
        segment->is_indexed = false;
    }
    if (!had_file)
        update_index(history, segment);
}

static void raise_want(struct history *history, struct held_segment *segment, enum want want)
{
    if (want <= segment->want)
        return;
    if (want == WANT_FOR_ALERT && !archive_allows_alerts(history->archive, clock_mono_ns())) {
        archive_count(history->archive, LOSS_SEGMENTS_OVER_DAILY_WRITES, !segment->is_over_allowance);
        segment->is_over_allowance = true;
        return;
    }
    segment->want = want;
    segment->is_indexed = false;
}

static void append(struct history *history, const struct block *block, struct bytes content)
{
    struct held_segment *segment = history->newest;
    const size_t size = BLOCK_HEADER_SIZE + content.size;
    const bool fits = !segment->is_cut && (size_t)segment->held.size + size <= HISTORY_SEGMENT_MAX;
    struct held_block *held = fits ? malloc(sizeof *held + size) : NULL;

    if (!held) {
        segment->is_cut = true;
        archive_count(history->archive, LOSS_RECORDING_BLOCKS_DROPPED, 1);
        return;
    }
    held->next = NULL;
    held->block = *block;
    held->block.size = (uint32_t)content.size;
    block_write_header(&held->block, held->whole);
    memcpy(held->whole + BLOCK_HEADER_SIZE, content.data, content.size);
    *(segment->last ? &segment->last->next : &segment->first) = held;
    segment->last = held;
    segment_extend(&segment->held, &held->block);
    history->bytes += (int64_t)size;
}

void history_add(struct history *history, const struct block *block, struct bytes content, enum want want)
{
    if (!history->is_growing) {
        archive_count(history->archive, LOSS_RECORDING_BLOCKS_DROPPED, 1);
        return;
    }
    append(history, block, content);
    raise_want(history, history->newest, want);
    if (history->newest->want != WANT_NOT)
        write_rest(history, history->newest);
}

void history_end_segment(struct history *history)
{
    struct held_segment *segment = history->newest;

    if (!history->is_growing)
        return;
    history->is_growing = segment->is_indexed = false;
    update_index(history, segment);
    if (segment->want != WANT_NOT && segment->last_written != segment->last)
        archive_count(history->archive, LOSS_SEGMENTS_NOT_WRITTEN, 1);
}

void history_begin_segment(struct history *history, int64_t stream, int64_t number)
{
    struct held_segment *segment = calloc(1, sizeof *segment);
    struct buffer label = {.limit = LABEL_MAX};

    history_end_segment(history);
    if (!segment)
        return;
    segment->held = segment_empty(archive_new_id(history->archive), stream, number);
    forget_file(segment);
    *(history->newest ? &history->newest->newer : &history->oldest) = segment;
    history->newest = segment;
    history->is_growing = true;
    segment_label_write(&label, history->device, &segment->held);
    segment->is_cut = label.overflowed;
    append(history, &(struct block){BLOCK_LABEL, 0, UNKNOWN, UNKNOWN}, buffer_bytes(&label));
    buffer_done(&label);
}

static void forget_oldest(struct history *history)
{
    struct held_segment *segment = history->oldest;

    history->oldest = segment->newer;
    history->newest = history->oldest ? history->newest : NULL;
    history->bytes -= segment->held.size;
    while (segment->first) {
        struct held_block *next = segment->first->next;

        free(segment->first);
        segment->first = next;
    }
    free(segment);
}

void history_done(struct history *history)
{
    history_end_segment(history);
    while (history->oldest)
        forget_oldest(history);
}

/* The time that the segments after the oldest cover. Gaps count for nothing, so a phone's last minute outlives an
 * outage. */
static int64_t span_without_oldest(const struct history *history)
{
    int64_t span_ns = 0;

    for (const struct held_segment *segment = history->oldest->newer; segment; segment = segment->newer)
        span_ns += max_i64(known_difference(segment->held.end_ns, segment->held.start_ns), NS_PER_S / 2);
    return span_ns;
}

void history_trim(struct history *history, int64_t span_ns, int64_t bytes)
{
    while (history->oldest != history->newest &&
           (history->bytes - history->newest->held.size > bytes || span_without_oldest(history) >= span_ns))
        forget_oldest(history);
}

void history_keep(struct history *history, const struct stretch *stretch, enum want want)
{
    for (struct held_segment *segment = history->oldest; segment; segment = segment->newer) {
        if (!segment_reaches_into(&segment->held, stretch))
            continue;
        if (segment->last_written && !archive_holds(history->archive, segment->held.id))
            forget_file(segment);
        raise_want(history, segment, want);
        if (segment->want != WANT_NOT)
            write_rest(history, segment);
        update_index(history, segment);
    }
}

const struct segment *history_near_wall(const struct history *history, int64_t wall_ns)
{
    const struct segment *near = NULL;

    for (const struct held_segment *segment = history->oldest; segment; segment = segment->newer) {
        if (is_known(segment->held.start_ns) && (!near || segment->held.start_wall_ns <= wall_ns))
            near = &segment->held;
    }
    return near;
}

const struct segment *history_near(const struct history *history, struct position position)
{
    const struct segment *near = NULL;

    for (const struct held_segment *segment = history->oldest; segment; segment = segment->newer) {
        if (is_known(segment->held.start_ns) && segment->held.stream == position.stream &&
            (!near || segment->held.start_ns <= position.time_ns))
            near = &segment->held;
    }
    return near;
}
