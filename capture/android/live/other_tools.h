/* Whether another tool needs ftrace left to it. traced shares ftrace among its sessions, so most do no harm: but a tool
 * that is run through adb, as Macrobenchmark is, may take ftrace being on for the sign that its own trace has begun. */
#pragma once
#include "capture/android/live/android_phone.h"
#include "capture/android/live/traced_wire.h"

/* `own_sessions` are among those of `state`; `uses_ftrace` says whether one of them keeps ftrace on. */
MUST_CHECK int other_tools_look(struct android_phone *phone, const struct traced_state *state, uint64_t own_sessions,
                                bool uses_ftrace, bool *need_ftrace, struct error *err);
