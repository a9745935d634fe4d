/* Names the cause of a missed frame, from the platform's verdict and from where its threads' time went. */
#pragma once
#include "analysis/frames/stage_finder.h"

/* Sets `cause` and `second_cause`. */
void explain_frame(struct frame *frame, const struct frame_witnesses *witnesses);
