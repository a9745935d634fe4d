/* What the gauges read near a late frame that nothing explains. It is evidence for the reader, and never a cause. */
#pragma once
#include "model/frame.h"

enum { CIRCUMSTANCE_KINDS = 5, BUSIEST_NAME_MAX = 20 };

/* Zeroed is empty. */
struct circumstances {
    struct circumstance {
        bool is_set;
        int64_t time_ns;
        double value;
    } latest[CIRCUMSTANCE_KINDS];
    char busiest_thread[BUSIEST_NAME_MAX];
};

/* Takes gauges and facts, and passes over the rest. */
void circumstances_take(struct circumstances *circumstances, const struct event *event);

/* Adds to the culprit of a cause that is unknown: "meanwhile GPU 97% busy, battery 41.2 C". */
void circumstances_tell(const struct circumstances *circumstances, struct frame *frame);
