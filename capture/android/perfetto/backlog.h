/* Packets that wait to be merged, in one first-in-first-out lane for each stream that is ordered in itself.
 * For a phone they wait in memory. For a file they wait on disk, so that any skew between lanes costs no memory. */
#pragma once
#include "base/buffer.h"
#include "base/spool.h"
#include "capture/input.h"

/* Lanes before these are CPUs. */
enum lane { LANE_TIMELINE = CPUS_MAX, LANE_PRESENTS, LANE_NAMES, LANE_NOTES, LANE_STAGES, LANE_COUNT };

struct backlog_entry {
    int64_t time_ns;
    uint32_t session;
    bool follows_loss;
    bool ends_trace;   /* No packet: frames that follow it and lie no later belong to a gap between rungs. */
    bool is_from_file; /* Set by backlog_pop(), like the next. */
    bool is_from_recording;
    struct bytes payload;
};

/* A session that starts further back than this repeats nothing, as a file may hold unrelated ones. A phone's clock
 * never goes back, and its sessions overlap for as long as a slow read lasts. */
static inline int64_t backlog_overlap_max_ns(const struct backlog_entry *entry)
{
    return entry->is_from_file ? 60 * NS_PER_S : TIME_MAX_NS;
}

/* Zeroed, then `file` set if there is one. */
struct backlog {
    const struct input *file;
    bool is_recording; /* The file has had a head of jankd's. */
    struct spool spool;
    size_t waiting_bytes; /* A phone's. */
    int failure;          /* The first I/O or memory error; `error` has its message. */
    struct error error;
    struct backlog_lane {
        size_t drained;
        struct held_block *oldest; /* These two are a phone's, and those below a file's. */
        struct held_block *newest;
        struct buffer filling;
        struct buffer draining;
        struct buffer fetched;
        int64_t fetched_offset; /* In the file. */
        uint64_t first_block;   /* Offsets in the spool plus one; 0 is none. */
        uint64_t last_block;
    } lanes[LANE_COUNT];
};

/* `file_offset` is where the payload lies in the file, or UNKNOWN. False if the entry could not be kept. */
bool backlog_push(struct backlog *backlog, unsigned lane, const struct backlog_entry *entry, int64_t file_offset);

/* The payload stays valid until the lane's next pop. */
bool backlog_pop(struct backlog *backlog, unsigned lane, struct backlog_entry *entry);

void backlog_done(struct backlog *backlog);
