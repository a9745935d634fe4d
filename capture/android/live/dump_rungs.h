/* Frames of the foreground app from polled dumps: framestats for its windows, --latency for its layers. They make the
 * two lowest rungs, and stand beside a trace: for the layers that it does not show, and to prove that a screen without
 * frames was still. */
#pragma once
#include "capture/android/live/android_phone.h"

struct poller;

/* NULL when out of memory. Say what the trace has before the first audit. */
struct poller *poller_new_beside_trace(struct android_phone *phone);
void poller_expect_buffer_events(struct poller *poller, bool are_traced);

/* After each read. Lowers the trace's watermark to what is proven. Fails only if the phone does not answer, or with
 * -ENOMSG. */
MUST_CHECK int poller_audit_trace(struct poller *poller, int64_t *complete_ns, struct error *err);

/* Sends the frames that wait for another poll. Takes a struct poller, or NULL. */
void poller_close(void *state);
