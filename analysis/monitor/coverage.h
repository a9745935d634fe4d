/* Knows up to where an epoch's frames are all counted, and turns each break in that into a gap with exact bounds. */
#pragma once
#include "model/summary.h"

struct coverage {
    /* The gap that would be left if the stream ended now. It has a reason once the stream is known to have broken. */
    struct capture_gap rest;

    /* Where `rest` will begin once frames and watermark have passed it; UNKNOWN while there is no such place. */
    int64_t next_start_ns;
    uint64_t frames_after_next_start;

    int64_t latest_frame_ns;
    uint64_t frames_at_latest;
    int64_t broken_until_ns;
};

/* An epoch begins in a gap. */
void coverage_begin(struct coverage *coverage, uint64_t epoch, enum loss reason);

/* Frames may be missing up to `until_ns`; if that is UNKNOWN, up to the next tick. Breaks that come close together make
 * one gap, with the first one's reason. */
void coverage_break(struct coverage *coverage, enum loss reason, int64_t until_ns);

void coverage_take_frame(struct coverage *coverage, int64_t time_ns);

/* Adds a gap that is now over to `summary`; one that finds no room waits for the next. */
void coverage_take_tick(struct coverage *coverage, int64_t tick_ns, int64_t watermark_ns, struct summary *summary);

/* A summary could not be published, so all since the last one that was, whose `gap_if_last` is `left`, is a gap. */
void coverage_rewind(struct coverage *coverage, struct capture_gap left, struct summary *summary);

/* Adds the epoch's last gap, which has no end. */
void coverage_end(struct coverage *coverage, enum loss reason, struct summary *summary);
