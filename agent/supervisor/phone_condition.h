/* What the finder and the worker say of a phone, and what that means for its published state and for the rules. */
#pragma once
#include "analysis/monitor/monitor.h"
#include "capture/live.h"
#include "model/status.h"

struct condition {
    bool is_listed;
    bool has_captured;      /* Ever. A phone that was only plugged in to charge raises no alerts. */
    bool is_stalled;        /* `capture_stalled` is firing. */
    bool is_stopped;        /* The agent is stopping. */
    const char *left_alone; /* DEVICE_PAUSED or DEVICE_HELD, once its worker has gone for that reason; else NULL. */

    /* As last listed. While it is not, `problem` is the finder's own, if it has one. */
    struct found_phone found;

    struct live_status status;    /* The running worker's; zeroed if there is none. */
    struct phone_problem failure; /* Why the last worker ended, until one captures again. */
};

/* Rewrites all of `state` but the platform, the profile and the facts, and keeps a description that is not known now.
 */
void condition_describe(const struct condition *condition, struct device_state *state);

/* Borrows from both. `state` is what condition_describe() made. */
struct phone_link condition_link(const struct condition *condition, const struct device_state *state);
