/* A run's figures and plots over time: one span meter for the whole, and one that goes from step to step. */
#pragma once
#include "analysis/runs/run_screens.h"
#include "analysis/tally/span_meter.h"
#include "analysis/tally/vital_tally.h"
#include "model/result.h"

/* Large, and it must not move. It reads the spans' bounds in `result` as they are placed. */
struct run_timeline {
    struct run_result *result;
    struct fps_sink observer;
    bool is_file;
    bool has_target;
    bool has_plotted;        /* The moment that is being taken. */
    bool has_unseen_stretch; /* Of several seconds without a value. */
    unsigned unseen_seconds;
    int64_t last_frame_ns;
    size_t steps_begun;
    struct span_meter whole;
    struct span_meter step;
    struct run_screens screens;
    struct vital_tally vitals;
    struct step_frames { /* Frames come ahead of their moments, and in any order. */
        struct tally tally;
        struct tally_spread spread;
        struct vital_tally vitals;
    } steps[RUN_STEPS_MAX];
};

/* `timeline` is zeroed. */
void run_timeline_init(struct run_timeline *timeline, struct run_result *result, bool is_file,
                       struct fps_sink observer);

/* A step beyond RUN_STEPS_MAX is part of the one before. */
void run_timeline_add_step(struct run_timeline *timeline, const char *name, int64_t start_ns);

/* These come in any order, and lie within the span. A freeze may come several times, ever longer. */
void run_timeline_add_frame(struct run_timeline *timeline, const struct frame *frame);
void run_timeline_add_freeze(struct run_timeline *timeline, int64_t since_ns, int64_t until_ns, bool is_new);

/* Up to `count` frames that followed the one at `after_ns` have not come. Call it before the timeline is finished. */
void run_timeline_hold_back(struct run_timeline *timeline, int64_t after_ns, uint64_t count);

/* In order of time. */
void run_timeline_take(struct run_timeline *timeline, const struct moment *moment);

/* A span without an end gets one just after `last_counted_ns`. */
void run_timeline_finish(struct run_timeline *timeline, int64_t last_counted_ns);
