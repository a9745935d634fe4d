/* Takes SIGTERM and SIGINT on a thread of its own, which ends the process if the main thread is stuck, as on a disk
 * that hangs. Like a power cut, that loses nothing that was committed. */
#pragma once

/* Well beyond the 3 s that a stop takes, so that a slow disk still gets the last summaries, and within the unit's
 * TimeoutStopSec. */
enum { STOP_CUT_OFF_S = 8 };

/* Blocks both signals; call it once, before any other thread starts. Returns a descriptor that is readable from the
 * first of them on, or a negative errno. */
int stop_signal_open(void);
