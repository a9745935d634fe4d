/* Counts of frames. They add up exactly over any span of time or set of phones. Zeroed means that nothing is known. */
#pragma once
#include "model/frame.h"

struct frame_counts {
    unsigned abilities; /* enum source_ability: a count whose ability is absent is unknown, not 0. */

    /* KNOWS_FRAMES */
    uint64_t total;
    uint64_t unfinished;
    uint64_t drawn;

    /* KNOWS_MISSED */
    uint64_t judged; /* Frames with a verdict: what `missed` is a share of. */
    uint64_t missed;
    uint64_t causes[CAUSE_COUNT];

    /* KNOWS_OVERRUN */
    uint64_t overrun_positive;

    /* KNOWS_JANK_TYPES */
    uint64_t app;
    uint64_t compositor;
    uint64_t dropped;
    uint64_t jank_types[JANK_TYPE_COUNT];
    uint64_t present_types[PRESENT_TYPE_COUNT];
    uint64_t jank_tags[JANK_TAG_COUNT];
};

/* Says that `source` was being watched, so that no frames means 0 frames. */
void frame_counts_expect(struct frame_counts *counts, enum frame_source source);

void frame_counts_add(struct frame_counts *counts, const struct frame *frame);
void frame_counts_merge(struct frame_counts *into, const struct frame_counts *from);

/* `jank_type` is one bit. */
uint64_t frame_counts_of_jank_type(const struct frame_counts *counts, uint32_t jank_type);

/* NAN if no frame was judged. */
double frame_counts_missed_percent(const struct frame_counts *counts);

/* The most frequent cause, a known one if there is any; CAUSE_NONE if nothing was missed. */
enum cause frame_counts_top_cause(const struct frame_counts *counts);

/* The `frames` object of `jankd analyze` and `jankctl watch`; null without KNOWS_FRAMES. */
void frame_counts_write_json(const struct frame_counts *counts, struct json *json, const char *key);
