/* Names the cause of a missed frame, from the platform's verdict and from where its threads' time went. */
#pragma once
#include "analysis/frames/thread_work.h"

/* Any of the pointers may be NULL. */
struct frame_witnesses {
    const struct thread_frame *ui;
    const struct work_group *group;
    const struct display_frame *display;
    bool threads_were_traced;
};

/* Sets `cause` and `second_cause`. */
void explain_frame(struct frame *frame, const struct frame_witnesses *witnesses);
