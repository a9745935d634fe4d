/* What is gathered for one span of a run, and the metrics that follow from it. Zeroed is empty. */
#pragma once
#include "analysis/fps/statistics.h"
#include "model/result.h"

/* Of frames, in whatever order they come. */
struct frame_tally {
    uint64_t unjudgeable; /* Drawn frames of a source without verdicts, such as a game's. */
    uint64_t timed;
    uint64_t frozen;
    int64_t largest_overrun_ns;
    struct histogram overrun;
};

/* Of pictures, in order of time. Large. */
struct picture_tally {
    uint64_t blind_pauses; /* Still spells that the source cannot tell from freezes. */
    int64_t blind_ns;
    struct fps_statistics statistics;
};

void frame_tally_add(struct frame_tally *tally, struct run_span *span, const struct frame *frame);
void frame_tally_settle(const struct frame_tally *tally, struct run_span *span);

/* `interval` is NULL for the first picture of a chain. */
void picture_tally_add(struct picture_tally *tally, const struct fps_mark *picture,
                       const struct fps_interval *interval);
void picture_tally_settle(const struct picture_tally *tally, struct run_span *span);
