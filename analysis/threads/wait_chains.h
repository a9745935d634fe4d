/* Follows a drawing thread's wait to the lock's owner or the server's thread, and on to what that one waits for. */
#pragma once
#include "analysis/threads/kernel_state.h"

/* The watched thread has just left its CPU. */
void chains_note_wait(struct tracker *tracker, const struct thread *thread);

/* Books the time since the last call to the chains as they stand. Call it before an event changes anything. */
void chains_sample(struct tracker *tracker);

/* The kernel has told why this thread was blocked. */
void chains_take_blocked_reason(struct tracker *tracker, int32_t tid, bool io_wait);

/* Whom the thread, whose top slice waits for a lock, is waiting for. Returns an id for that. `name` may be NULL. */
uint64_t chains_lock_owner(const struct tracker *tracker, const struct thread *thread, char *name, size_t capacity);
