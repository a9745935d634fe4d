/* A sink for fuzz targets: aborts on an event that breaks its contract, and reads all text that an event lends. */
#pragma once
#include <stdlib.h>

#include "checked_bytes.h"
#include "model/event.h"

static inline void check_time(int64_t time_ns)
{
    if (is_known(time_ns) && !is_valid_time(time_ns))
        abort();
}

static inline void check_event(void *context, const struct event *event)
{
    (void)context;
    check_time(event->time_ns);
    if (event->cpu >= CPUS_MAX || (event->type == EVENT_FRAME && !is_known(event->time_ns)))
        abort();
    if (event->type == EVENT_FRAME) {
        check_time(event->frame.start_ns);
        check_time(event->frame.deadline_ns);
        check_bytes(event->frame.layer);
    } else if (event->type == EVENT_THREAD || event->type == EVENT_PROCESS) {
        check_bytes(event->task.name);
    } else if (event->type == EVENT_SLICE_BEGIN) {
        check_bytes(event->marker.name);
    } else if (event->type == EVENT_SWITCH) {
        check_bytes(event->sched_switch.next_name);
    }
}

static const struct event_sink CHECKED_SINK = {.take = check_event};
