/* Named interactions (CUJs): the J<NAME> and L<NAME> slices of Android's FrameTracker and LatencyTracker. */
#pragma once
#include "base/error.h"
#include "model/frame.h"
#include "model/losses.h"

enum { INTERACTION_NAME_MAX = 96 };

struct interaction {
    char name[INTERACTION_NAME_MAX]; /* With its J<> or L<>. */
    int32_t pid;
    int64_t start_ns;
    int64_t end_ns;
    int64_t frames; /* These two are UNKNOWN without a range of vsyncs, or without frames in the trace. */
    int64_t missed;
    int64_t reported_frames; /* The platform's own counters, or UNKNOWN. */
    int64_t reported_missed;
    uint64_t missed_hwui_callbacks; /* Frames on which the platform got only one of its two reports: not jank. */
    uint64_t missed_sf_callbacks;
};

struct interactions;

/* NULL when out of memory. Keeps `losses`. */
struct interactions *interactions_new(struct losses *losses);
void interactions_free(struct interactions *interactions);

/* EVENT_ASYNC_BEGIN, EVENT_ASYNC_END, EVENT_INSTANT, EVENT_COUNTER or EVENT_KERNEL_GAP. */
void interactions_take_event(struct interactions *interactions, const struct event *event);
void interactions_take_frame(struct interactions *interactions, const struct frame *frame);

/* The finished ones wait in a temporary file, which is all that can fail. */
MUST_CHECK int interactions_finish(struct interactions *interactions, struct error *err);
uint64_t interactions_count(const struct interactions *interactions);
MUST_CHECK int interactions_get(const struct interactions *interactions, uint64_t index, struct interaction *out,
                                struct error *err);
