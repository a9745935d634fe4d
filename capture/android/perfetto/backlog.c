#include "capture/android/perfetto/backlog.h"

#include <errno.h>
#include <stdlib.h>

enum {
    BLOCK_SIZE = 16 * 1024,
    HELD_BLOCK_SIZE = 8 * 1024,
    FETCH_SIZE = 32 * 1024,
    FETCH_HOLE_MAX = 2048, /* Copying more than this costs more than another read. */
    LANE_MEMORY_MAX = 2 * PACKET_SIZE_MAX,
};

struct stored_entry {
    int64_t time_ns;
    int64_t file_offset; /* UNKNOWN: the payload follows. */
    uint32_t size;
    uint32_t session : 30;
    uint32_t follows_loss : 1;
    uint32_t ends_trace : 1;
};

/* A phone's entries wait in a chain of these, a large one in a block of its own. Busy CPUs take turns, so a buffer for
 * each would keep each one's peak. */
struct held_block {
    struct held_block *next;
    size_t size;
    size_t capacity;
    _Alignas(struct stored_entry) uint8_t entries[];
};

struct block_header {
    uint64_t next_block;
    uint64_t size;
};

/* Rounded up, so that the next entry is aligned. */
static size_t stored_size(size_t copied)
{
    return sizeof(struct stored_entry) + (copied + 7) / 8 * 8;
}

static bool fail_for_memory(struct backlog *backlog)
{
    backlog->failure = error_set(&backlog->error, -ENOMEM, "out of memory");
    return false;
}

static struct stored_entry *room_in_memory(struct backlog *backlog, struct backlog_lane *lane, size_t size)
{
    struct held_block *block = lane->newest;

    if (!block || size > block->capacity - block->size) {
        const size_t capacity = size > HELD_BLOCK_SIZE / 8 ? size : HELD_BLOCK_SIZE;

        if (!(block = malloc(sizeof *block + capacity))) {
            fail_for_memory(backlog);
            return NULL;
        }
        *block = (struct held_block){.capacity = capacity};
        *(lane->newest ? &lane->newest->next : &lane->oldest) = block;
        lane->newest = block;
        backlog->waiting_bytes += capacity;
    }
    block->size += size;
    return (struct stored_entry *)(block->entries + block->size - size);
}

static void drop_oldest_block(struct backlog *backlog, struct backlog_lane *lane)
{
    struct held_block *block = lane->oldest;

    lane->oldest = block->next;
    lane->newest = lane->oldest ? lane->newest : NULL;
    lane->drained = 0;
    backlog->waiting_bytes -= block->capacity;
    free(block);
}

/* The entries of which `lane->drained` bytes have been popped; NULL if all have. */
static const uint8_t *entries_in_memory(struct backlog *backlog, struct backlog_lane *lane)
{
    if (lane->oldest && lane->drained == lane->oldest->size)
        drop_oldest_block(backlog, lane);
    return lane->oldest ? lane->oldest->entries : NULL;
}

static bool spill(struct backlog *backlog, struct backlog_lane *lane)
{
    const struct block_header header = {.size = lane->filling.size};
    const uint64_t block = backlog->spool.size + 1;
    int result = spool_append(&backlog->spool, bytes_of(&header, sizeof header), &backlog->error);

    if (result == 0)
        result = spool_append(&backlog->spool, buffer_bytes(&lane->filling), &backlog->error);
    if (result == 0 && lane->first_block)
        result =
            spool_overwrite(&backlog->spool, lane->last_block - 1, bytes_of(&block, sizeof block), &backlog->error);
    if (result < 0) {
        backlog->failure = result;
        return false;
    }
    if (!lane->first_block)
        lane->first_block = block;
    lane->last_block = block;
    buffer_clear(&lane->filling);
    return true;
}

static struct stored_entry *room_for_file(struct backlog *backlog, struct backlog_lane *lane, size_t size)
{
    lane->filling.limit = lane->draining.limit = lane->fetched.limit = LANE_MEMORY_MAX;
    if (lane->filling.size > 0 && lane->filling.size + size > BLOCK_SIZE && !spill(backlog, lane))
        return NULL;
    uint8_t *room = buffer_reserve(&lane->filling, size);
    if (room)
        lane->filling.size += size;
    else
        fail_for_memory(backlog);
    return (struct stored_entry *)room;
}

bool backlog_push(struct backlog *backlog, unsigned lane_number, const struct backlog_entry *entry, int64_t file_offset)
{
    struct backlog_lane *lane = &backlog->lanes[lane_number];
    const size_t copied = is_known(file_offset) ? 0 : entry->payload.size;
    const size_t size = stored_size(copied);
    struct stored_entry *stored =
        backlog->file ? room_for_file(backlog, lane, size) : room_in_memory(backlog, lane, size);

    if (!stored)
        return false;
    *stored = (struct stored_entry){.time_ns = entry->time_ns,
                                    .file_offset = file_offset,
                                    .size = (uint32_t)entry->payload.size,
                                    .session = entry->session & INT32_MAX >> 1,
                                    .follows_loss = entry->follows_loss,
                                    .ends_trace = entry->ends_trace};
    if (copied > 0)
        memcpy(stored + 1, entry->payload.data, copied);
    return true;
}

static bool load_block(struct backlog *backlog, struct backlog_lane *lane)
{
    struct block_header header = {0};
    const uint64_t offset = lane->first_block - 1;
    int result = spool_read(&backlog->spool, offset, &header, sizeof header, &backlog->error);

    lane->first_block = header.next_block;
    uint8_t *room = buffer_reserve(&lane->draining, (size_t)header.size);
    if (!room)
        return fail_for_memory(backlog);
    if (result == 0)
        result = spool_read(&backlog->spool, offset + sizeof header, room, (size_t)header.size, &backlog->error);
    if (result < 0) {
        backlog->failure = result;
        return false;
    }
    lane->draining.size = (size_t)header.size;
    return true;
}

static bool refill(struct backlog *backlog, struct backlog_lane *lane)
{
    buffer_clear(&lane->draining);
    lane->drained = 0;
    if (lane->first_block)
        return load_block(backlog, lane);
    const struct buffer emptied = lane->draining;
    lane->draining = lane->filling;
    lane->filling = emptied;
    return lane->draining.size > 0;
}

static const uint8_t *entries_for_file(struct backlog *backlog, struct backlog_lane *lane)
{
    return lane->drained < lane->draining.size || refill(backlog, lane) ? lane->draining.data : NULL;
}

/* How much to read at `first`, so as to get the payloads that lie close behind it as well. */
static size_t fetch_size(const struct backlog_lane *lane, const struct stored_entry *first)
{
    const uint8_t *limit = lane->draining.data + lane->draining.size;
    int64_t end = first->file_offset + first->size;

    for (const struct stored_entry *next = first + 1; (const uint8_t *)next < limit; next++) {
        if (next->file_offset < end || next->file_offset > end + FETCH_HOLE_MAX ||
            next->file_offset + next->size > first->file_offset + FETCH_SIZE)
            break;
        end = next->file_offset + next->size;
    }
    return (size_t)(end - first->file_offset);
}

static bool read_ahead(struct backlog *backlog, struct backlog_lane *lane, const struct stored_entry *first)
{
    const size_t size = fetch_size(lane, first);

    buffer_clear(&lane->fetched);
    uint8_t *room = buffer_reserve(&lane->fetched, size);
    if (!room)
        return fail_for_memory(backlog);
    lane->fetched_offset = first->file_offset;
    int result =
        input_read(backlog->file, (uint64_t)first->file_offset, room, size, &lane->fetched.size, &backlog->error);
    if (result == 0 && lane->fetched.size < size)
        result = error_set(&backlog->error, -EIO, "the file became shorter while it was read");
    if (result < 0)
        backlog->failure = result;
    return result == 0;
}

/* A lane's references only go forward in the file. */
static bool fetch(struct backlog *backlog, struct backlog_lane *lane, const struct stored_entry *stored,
                  struct bytes *payload)
{
    const bool is_fetched = stored->file_offset + stored->size <= lane->fetched_offset + (int64_t)lane->fetched.size;

    if (!is_fetched && !read_ahead(backlog, lane, stored))
        return false;
    *payload = bytes_of(lane->fetched.data + (stored->file_offset - lane->fetched_offset), stored->size);
    return true;
}

bool backlog_pop(struct backlog *backlog, unsigned lane_number, struct backlog_entry *entry)
{
    struct backlog_lane *lane = &backlog->lanes[lane_number];
    const uint8_t *entries = backlog->file ? entries_for_file(backlog, lane) : entries_in_memory(backlog, lane);

    if (!entries)
        return false;
    const struct stored_entry *stored = (const struct stored_entry *)(entries + lane->drained);
    const size_t copied = is_known(stored->file_offset) ? 0 : stored->size;
    lane->drained += stored_size(copied);
    *entry = (struct backlog_entry){.time_ns = stored->time_ns,
                                    .session = stored->session,
                                    .follows_loss = stored->follows_loss,
                                    .ends_trace = stored->ends_trace,
                                    .is_from_file = backlog->file != NULL,
                                    .is_from_recording = backlog->is_recording,
                                    .payload = bytes_of(stored + 1, copied)};
    return !is_known(stored->file_offset) || fetch(backlog, lane, stored, &entry->payload);
}

void backlog_done(struct backlog *backlog)
{
    for (size_t i = 0; i < LANE_COUNT; i++) {
        while (backlog->lanes[i].oldest)
            drop_oldest_block(backlog, &backlog->lanes[i]);
        buffer_done(&backlog->lanes[i].filling);
        buffer_done(&backlog->lanes[i].draining);
        buffer_done(&backlog->lanes[i].fetched);
    }
    spool_done(&backlog->spool);
}
