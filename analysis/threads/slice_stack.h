/* Each thread's open slices: what their names say, and the record of each frame slice from its start to its end. */
#pragma once
#include "analysis/threads/kernel_state.h"

void slices_begin(struct tracker *tracker, struct thread *thread, const struct event *event);
void slices_end(struct tracker *tracker, struct thread *thread);
