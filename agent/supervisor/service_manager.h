/* What systemd expects of the agent: a stop in bounded time, and the line that `systemctl status jankd` shows. */
#pragma once
#include "agent/supervisor/roster.h"
#include "transport/mqtt/uplink.h"

/* Well beyond the 3 s that a stop takes, so that a slow disk still gets the last summaries, and within the unit's
 * TimeoutStopSec. */
enum { STOP_CUT_OFF_S = 8 };

/* Takes SIGTERM and SIGINT on a thread of its own, which ends the process if the main thread is stuck, as on a disk
 * that hangs. Like a power cut, that loses nothing that was committed.
 * Blocks both signals; call it once, before any other thread starts. Returns a descriptor that is readable from the
 * first of them on, or a negative errno. */
int stop_signal_open(void);

enum { STATUS_LINE_MAX = 768 };

/* Start one zeroed. */
struct status_line {
    char shown[STATUS_LINE_MAX];
    int64_t next_ns;
};

/* Tells systemd of a change, at most once a second. Returns when to call again; INT64_MAX for never. */
int64_t status_line_tend(struct status_line *line, const struct roster *roster, struct uplink *uplink,
                         int64_t now_mono_ns);
