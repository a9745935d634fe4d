/* Puts the time of the threads that may draw down to causes, and to the slices, servers and rivals that took it. */
#pragma once
#include "analysis/threads/kernel_state.h"

/* Books the time since `thread->since_ns` under the thread's state and, if it is watched, under a cause. */
void charge_thread(struct tracker *tracker, struct thread *thread);

/* The thread has just been given `cpu`, after being runnable since `since_ns`. */
void charge_rivals(struct tracker *tracker, struct thread *thread, uint32_t cpu, int64_t since_ns);

void charge_blocked_reason(struct thread *thread, bool io_wait);
void charge_slice_work(struct thread *thread, const struct open_slice *slice);
