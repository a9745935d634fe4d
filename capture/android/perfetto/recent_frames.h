/* The frames of a file's last minute or two. Where sessions overlap, it tells a frame that is repeated from one of an
 * unrelated trace. It never misses a frame that it was given, and takes about one other in a thousand for one. */
#pragma once
#include "capture/android/perfetto/backlog.h"

/* Start one zeroed. It stays empty for a phone, whose sessions can only repeat each other. */
struct recent_frames {
    struct frame_filter *filters; /* Two: the one that is being filled, and the one before. */
    size_t current;
    int64_t since_ns; /* Of the current one. */
    int64_t first_ns;
};

/* `digest` is of what tells the frame from another at the entry's time. */
void recent_frames_add(struct recent_frames *frames, const struct backlog_entry *entry, uint64_t digest);
bool recent_frames_lack(const struct recent_frames *frames, const struct backlog_entry *entry, uint64_t digest);

void recent_frames_done(struct recent_frames *frames);
