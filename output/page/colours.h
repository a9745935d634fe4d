/* The colours of frames: Perfetto's for each jank tag, and the same for sources that have no tags. */
#pragma once
#include "model/tally.h"

/* In the order of drawing, so that what matters most lies on top. */
enum shade {
    SHADE_UNJUDGED,
    SHADE_ON_TIME,
    SHADE_NON_PERCEIVABLE,
    SHADE_STUFFING,
    SHADE_UNSPECIFIED,
    SHADE_OTHER_JANK,
    SHADE_DROPPED,
    SHADE_SELF_JANK,
    SHADE_MISSED,
    SHADE_COUNT,
};

struct shade_kind {
    const char *style; /* Classes of page.css. */
    const char *name;
};

extern const struct shade_kind shade_kinds[SHADE_COUNT];

/* `frames` says what the source can tell. */
enum shade shade_of(const struct frame_counts *frames, unsigned tag, bool missed);

enum shade shade_of_cause(enum cause cause);

/* How many of `frames` have this shade. */
uint64_t shade_frames(const struct frame_counts *frames, enum shade shade);
