/* Splits a doFrame's and a DrawFrame's time into stages by the slices inside them. It needs no scheduler events. */
#pragma once
#include "analysis/threads/kernel_state.h"

/* The watched thread's top slice has just begun, or is about to end. */
void stages_begin_slice(struct thread *thread, struct bytes name, int64_t now_ns);
void stages_end_slice(struct thread *thread, int64_t now_ns);

/* A doFrame's stages are those up to where its last DrawFrame begins, on the thread of `render`. */
void stages_hand_over(const struct thread *ui, const struct watch *render, struct thread_frame *frame, int64_t now_ns);

/* For a frame slice that has just begun: sets its `busy_since_ns`, and starts the thread's stages afresh. */
void stages_begin_frame(struct watch *watch, struct thread_frame *frame);
