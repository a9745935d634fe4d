#include "capture/android/perfetto/recent_frames.h"

#include <stdlib.h>

enum { WORD_COUNT = 8192, PROBES = 5 };

/* A Bloom filter that keeps the bits of a key in one word, so that it costs one miss of the cache. */
struct frame_filter {
    uint64_t words[WORD_COUNT];
};

static uint64_t key_of(const struct backlog_entry *entry, uint64_t digest)
{
    const uint64_t parts[] = {(uint64_t)entry->time_ns, digest};

    return bytes_hash(bytes_of(parts, sizeof parts));
}

static size_t word_of(uint64_t key)
{
    return (size_t)(key >> 32) % WORD_COUNT;
}

static uint64_t bits_of(uint64_t key)
{
    uint64_t bits = 0;

    for (unsigned probe = 0; probe < PROBES; probe++)
        bits |= UINT64_C(1) << (key >> (6 * probe) & 63);
    return bits;
}

void recent_frames_add(struct recent_frames *frames, const struct backlog_entry *entry, uint64_t digest)
{
    if (!frames->filters)
        frames->first_ns = entry->time_ns;
    if (!entry->is_from_file || (!frames->filters && !(frames->filters = calloc(2, sizeof *frames->filters))))
        return;
    if (entry->time_ns - frames->since_ns > backlog_overlap_max_ns(entry)) {
        frames->since_ns = entry->time_ns;
        frames->current ^= 1;
        memset(&frames->filters[frames->current], 0, sizeof *frames->filters);
    }
    const uint64_t key = key_of(entry, digest);
    frames->filters[frames->current].words[word_of(key)] |= bits_of(key);
}

static bool filter_has(const struct frame_filter *filter, uint64_t key)
{
    return (filter->words[word_of(key)] & bits_of(key)) == bits_of(key);
}

bool recent_frames_lack(const struct recent_frames *frames, const struct backlog_entry *entry, uint64_t digest)
{
    const uint64_t key = key_of(entry, digest);

    /* A pulled session may begin inside an overlap, without the frames that are then repeated. */
    if (entry->is_from_recording && (!frames->filters || entry->time_ns < frames->first_ns + NS_PER_S))
        return false;
    return entry->is_from_file &&
           !(frames->filters && (filter_has(&frames->filters[0], key) || filter_has(&frames->filters[1], key)));
}

void recent_frames_done(struct recent_frames *frames)
{
    free(frames->filters);
}
