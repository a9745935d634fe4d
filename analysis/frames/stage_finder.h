/* Finds the stage of a traced frame: in its threads' slices, or else in what was fetched from its app for it. */
#pragma once
#include "analysis/frames/thread_work.h"

/* Any of the pointers may be NULL. */
struct frame_witnesses {
    const struct thread_frame *ui;
    const struct work_group *group;
    const struct display_frame *display;
    bool threads_were_traced;
};

struct stage_finder {
    struct table *usual;   /* By layer. */
    struct table *fetched; /* By process and token. */
};

bool stage_finder_init(struct stage_finder *finder);
void stage_finder_done(struct stage_finder *finder);

void stage_finder_take(struct stage_finder *finder, const struct fetched_stage *fetched);

/* Whether the frame's stage is being fetched. */
bool stage_finder_awaits(const struct stage_finder *finder, const struct frame *frame);

/* Learns from an on-time frame, and sets `stage` of a missed one. */
void stage_finder_see(struct stage_finder *finder, struct frame *frame, const struct frame_witnesses *witnesses);

/* The frame's stage, unless that lies on another thread than its cause: then the longest stage of that thread. */
enum cause stage_of_cause(const struct frame *frame, const struct frame_witnesses *witnesses);

/* The slice that holds most of the time of the frame's stage; "" if none is known. */
const char *stage_slice(const struct frame *frame, const struct frame_witnesses *witnesses);
