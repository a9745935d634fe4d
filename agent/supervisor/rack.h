/* What all phones of a running agent share. */
#pragma once
#include <systemd/sd-event.h>

#include "agent/config/rack_config.h"
#include "agent/supervisor/open_runs.h"
#include "analysis/monitor/monitor.h"
#include "base/clock.h"
#include "transport/mqtt/phone_states.h"
#include "transport/mqtt/requests.h"
#include "transport/store/kept.h"

struct rack {
    sd_event *loop;
    struct config *config; /* Replaced when it changes, so keep no pointer into it. */
    struct outbox *outbox;
    struct history *history;
    struct phone_states *states;
    struct requests *requests;
    struct runs *runs; /* NULL once the agent is stopping. */
    struct segment_store *segments;
    char workers[PLATFORM_COUNT][PATH_MAX]; /* The programs; empty for a platform that is off. */
    bool clock_synchronised;                /* Asked once a second, as it takes a system call. */
    int64_t worker_restarts;
    struct error folder_problem; /* Why the store is not in the state folder; empty while it is. */
    bool stopping;
};

static inline struct host_time rack_now(const struct rack *rack)
{
    return (struct host_time){clock_mono_ns(), clock_wall_ns(), rack->clock_synchronised};
}
