/* A run's figures for each activity or window. A screen has its own frames, and the waits that they end. */
#pragma once
#include "analysis/tally/span_meter.h"
#include "model/result.h"

/* Zeroed is empty. Screens count from 1. */
struct run_screens {
    struct screen_meter *list[RUN_SCREENS_MAX]; /* As many as the result's screens. */
    uint8_t latest;                             /* That of the last frame; 0 if it had none. */
    uint64_t latest_layer_id;
};

void run_screens_done(struct run_screens *screens);

void run_screens_add_frame(struct run_screens *screens, struct run_result *result, const struct frame *frame);
void run_screens_add_picture(struct run_screens *screens, const struct moment *picture,
                             const struct frame_interval *interval);

/* That of the screen which drew last, for what happens while nothing is drawn; NULL if there is none. */
struct tally *run_screens_latest_tally(struct run_screens *screens);

/* After the whole run's span is settled. */
void run_screens_finish(const struct run_screens *screens, struct run_result *result);
