/* The range of each counter in a trace, CPU and GPU frequencies among them. */
#pragma once
#include "base/table.h"
#include "model/event.h"
#include "model/losses.h"

enum { COUNTERS_MAX = 2048, COUNTER_NAME_MAX = 1024 }; /* As long as a marker can be. */

struct counter {
    int32_t pid; /* 0 for the kernel's own. */
    uint64_t samples;
    int64_t lowest;
    int64_t highest;
    int64_t last;
    char name[COUNTER_NAME_MAX];
};

/* `counters` is a table of COUNTERS_MAX. Takes EVENT_COUNTER and the three kinds of frequency event. */
void counters_take(struct table *counters, const struct event *event, struct losses *losses);
