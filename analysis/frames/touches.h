/* Finds the frame that answers a touch: the first that draws on the thread that the touch was delivered to. */
#pragma once
#include "analysis/threads/time_spent.h"

enum { TOUCHED_THREADS_MAX = 4 }; /* A touch goes to one window, so the one touched longest ago can make room. */

/* Zeroed is empty. */
struct touches {
    struct touched_thread {
        int32_t tid;
        bool is_waiting;
        bool was_passed_over; /* A frame has come since and drew nothing, so the next touch takes its place. */
        bool ends_drag;
        int64_t touched_ns;   /* Of the oldest of those that came together. */
        int64_t delivered_ns; /* Of the newest. */
        int64_t dragged_ns;   /* When a touch was last delivered within a frame, as the moves of a drag are. */
    } threads[TOUCHED_THREADS_MAX];
};

void touches_take(struct touches *touches, const struct event *touch);

/* Takes a doFrame that has ended. Gives when the finger did what it answers; UNKNOWN if it answers nothing. */
int64_t touches_answer(struct touches *touches, const struct thread_frame *frame, bool drew);
