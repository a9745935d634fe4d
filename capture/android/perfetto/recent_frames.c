#include "capture/android/perfetto/recent_frames.h"

#include <stdlib.h>

enum { INDEX_BITS = 20, FILTER_BITS = 1 << INDEX_BITS, PROBES = 3 };

/* A Bloom filter. */
struct frame_filter {
    uint8_t bits[FILTER_BITS / 8];
};

static uint64_t key_of(const struct backlog_entry *entry, uint64_t digest)
{
    const uint64_t parts[] = {(uint64_t)entry->time_ns, digest};

    return bytes_hash(bytes_of(parts, sizeof parts));
}

static size_t bit_of(uint64_t key, unsigned probe)
{
    return (size_t)(key >> (probe * INDEX_BITS) & (FILTER_BITS - 1));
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
    for (unsigned probe = 0; probe < PROBES; probe++)
        frames->filters[frames->current].bits[bit_of(key, probe) / 8] |= (uint8_t)(1U << bit_of(key, probe) % 8);
}

static bool filter_has(const struct frame_filter *filter, uint64_t key)
{
    for (unsigned probe = 0; probe < PROBES; probe++) {
        if (!(filter->bits[bit_of(key, probe) / 8] >> bit_of(key, probe) % 8 & 1))
            return false;
    }
    return true;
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
