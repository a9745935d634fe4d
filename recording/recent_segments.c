#include "recording/recent_segments.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "recording/segment.h"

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

static void update_index(struct recent_segments *recent, struct held_segment *segment)
{
    struct segment_index *index =
        segment->last_written && !segment->is_indexed ? segment_store_index(recent->store) : NULL;

    if (!index)
        return;
    segment_index_put(index, recent->device, &segment->written, segment->want > WANT_ALWAYS,
                      segment == recent->newest && recent->is_growing);
    segment_store_check(recent->store);
    segment->is_indexed = true;
}

static void forget_file(struct held_segment *segment)
{
    segment->last_written = NULL;
    segment->written = segment_empty(segment->held.id, segment->held.stream, segment->held.number);
}

/* What a full disk refuses stays in memory, and is tried again with the next block or pin. */
static void write_rest(struct recent_segments *recent, struct held_segment *segment)
{
    const bool had_file = segment->last_written;

    for (struct held_block *next = had_file ? segment->last_written->next : segment->first; next; next = next->next) {
        const int result = segment_store_write(recent->store, segment->held.id, segment->written.size, whole_of(next));

        if (result == -ENOENT)
            forget_file(segment);
        if (result < 0)
            break;
        if (segment->want == WANT_FOR_ALERT)
            segment_store_charge_alerts(recent->store, (int64_t)whole_of(next).size);
        segment_add_block(&segment->written, &next->block, whole_of(next));
        segment->last_written = next;
        segment->is_indexed = false;
    }
    if (!had_file)
        update_index(recent, segment);
}

static void raise_want(struct recent_segments *recent, struct held_segment *segment, enum want want)
{
    if (want <= segment->want)
        return;
    if (want == WANT_FOR_ALERT && !segment_store_allows_alerts(recent->store, clock_mono_ns())) {
        segment_store_count(recent->store, LOSS_SEGMENTS_OVER_DAILY_WRITES, !segment->is_over_allowance);
        segment->is_over_allowance = true;
        return;
    }
    segment->want = want;
    segment->is_indexed = false;
}

static void append(struct recent_segments *recent, const struct block *block, struct bytes content)
{
    struct held_segment *segment = recent->newest;
    const size_t size = BLOCK_HEADER_SIZE + content.size;
    const bool fits = !segment->is_cut && (size_t)segment->held.size + size <= SEGMENT_SIZE_MAX;
    struct held_block *held = fits ? malloc(sizeof *held + size) : NULL;

    if (!held) {
        segment->is_cut = true;
        segment_store_count(recent->store, LOSS_RECORDING_BLOCKS_DROPPED, 1);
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
    recent->bytes += (int64_t)size;
}

void recent_segments_add(struct recent_segments *recent, const struct block *block, struct bytes content,
                         enum want want)
{
    if (!recent->is_growing) {
        segment_store_count(recent->store, LOSS_RECORDING_BLOCKS_DROPPED, 1);
        return;
    }
    append(recent, block, content);
    raise_want(recent, recent->newest, want);
    if (recent->newest->want != WANT_NOT)
        write_rest(recent, recent->newest);
}

void recent_segments_end_segment(struct recent_segments *recent)
{
    struct held_segment *segment = recent->newest;

    if (!recent->is_growing)
        return;
    recent->is_growing = segment->is_indexed = false;
    update_index(recent, segment);
    if (segment->want != WANT_NOT && segment->last_written != segment->last)
        segment_store_count(recent->store, LOSS_SEGMENTS_NOT_WRITTEN, 1);
}

void recent_segments_begin_segment(struct recent_segments *recent, int64_t stream, int64_t number)
{
    struct held_segment *segment = calloc(1, sizeof *segment);
    struct buffer label = {.limit = LABEL_MAX};

    recent_segments_end_segment(recent);
    if (!segment)
        return;
    segment->held = segment_empty(segment_store_new_id(recent->store), stream, number);
    forget_file(segment);
    *(recent->newest ? &recent->newest->newer : &recent->oldest) = segment;
    recent->newest = segment;
    recent->is_growing = true;
    segment_label_write(&label, recent->device, &segment->held);
    segment->is_cut = label.overflowed;
    append(recent, &(struct block){BLOCK_LABEL, 0, UNKNOWN, UNKNOWN}, buffer_bytes(&label));
    buffer_done(&label);
}

static void forget_oldest(struct recent_segments *recent)
{
    struct held_segment *segment = recent->oldest;

    recent->oldest = segment->newer;
    recent->newest = recent->oldest ? recent->newest : NULL;
    recent->bytes -= segment->held.size;
    while (segment->first) {
        struct held_block *next = segment->first->next;

        free(segment->first);
        segment->first = next;
    }
    free(segment);
}

void recent_segments_done(struct recent_segments *recent)
{
    recent_segments_end_segment(recent);
    while (recent->oldest)
        forget_oldest(recent);
}

/* The time that the segments after the oldest cover. Gaps count for nothing, so a phone's last minute outlives an
 * outage. */
static int64_t span_without_oldest(const struct recent_segments *recent)
{
    int64_t span_ns = 0;

    for (const struct held_segment *segment = recent->oldest->newer; segment; segment = segment->newer)
        span_ns += max_i64(known_difference(segment->held.end_ns, segment->held.start_ns), NS_PER_S / 2);
    return span_ns;
}

void recent_segments_trim(struct recent_segments *recent, int64_t span_ns, int64_t bytes)
{
    while (recent->oldest != recent->newest &&
           (recent->bytes - recent->newest->held.size > bytes || span_without_oldest(recent) >= span_ns))
        forget_oldest(recent);
}

void recent_segments_keep(struct recent_segments *recent, const struct stretch *stretch, enum want want)
{
    for (struct held_segment *segment = recent->oldest; segment; segment = segment->newer) {
        if (!segment_reaches_into(&segment->held, stretch))
            continue;
        if (segment->last_written && !segment_store_holds(recent->store, segment->held.id))
            forget_file(segment);
        raise_want(recent, segment, want);
        if (segment->want != WANT_NOT)
            write_rest(recent, segment);
        update_index(recent, segment);
    }
}

const struct segment *recent_segments_near_wall(const struct recent_segments *recent, int64_t wall_ns)
{
    const struct segment *near = NULL;

    for (const struct held_segment *segment = recent->oldest; segment; segment = segment->newer) {
        if (is_known(segment->held.start_ns) && (!near || segment->held.start_wall_ns <= wall_ns))
            near = &segment->held;
    }
    return near;
}

const struct segment *recent_segments_near(const struct recent_segments *recent, struct position position)
{
    const struct segment *near = NULL;

    for (const struct held_segment *segment = recent->oldest; segment; segment = segment->newer) {
        if (is_known(segment->held.start_ns) && segment->held.stream == position.stream &&
            (!near || segment->held.start_ns <= position.time_ns))
            near = &segment->held;
    }
    return near;
}
