/* One phone's latest segments, in memory, of which those that are wanted are also written to the store. */
#pragma once
#include "recording/segment_store.h"

/* Why a segment is written. A later one outranks an earlier. */
enum want { WANT_NOT, WANT_ALWAYS, WANT_FOR_ALERT, WANT_ASKED };

struct held_segment;

/* Zeroed, then `store` and `device` set. */
struct recent_segments {
    struct segment_store *store;
    const char *device;
    struct held_segment *oldest;
    struct held_segment *newest;
    bool is_growing; /* The newest has not ended. */
    int64_t bytes;
};

void recent_segments_done(struct recent_segments *recent);

/* Ends the last segment, and begins one whose first block is yet to be added. */
void recent_segments_begin_segment(struct recent_segments *recent, int64_t stream, int64_t number);
void recent_segments_add(struct recent_segments *recent, const struct block *block, struct bytes content,
                         enum want want);
void recent_segments_end_segment(struct recent_segments *recent);

/* Forgets the segments that are too old or too many, but never the newest. */
void recent_segments_trim(struct recent_segments *recent, int64_t span_ns, int64_t bytes);

/* Writes the segments that reach into `stretch`, and brings their rows in the index up to date. */
void recent_segments_keep(struct recent_segments *recent, const struct stretch *stretch, enum want want);

/* The newest segment that began by then, else the oldest; NULL if none has had a tick. */
const struct segment *recent_segments_near_wall(const struct recent_segments *recent, int64_t wall_ns);
const struct segment *recent_segments_near(const struct recent_segments *recent, struct position position);
