/* Measures the display's refresh period, for sources that do not state one. */
#pragma once
#include "model/event.h"

enum { REFRESH_SAMPLES = 15 };

/* Zeroed is empty. */
struct refresh_meter {
    struct refresh_samples {
        uint64_t source; /* Which counter or thread the last beat came from. */
        int64_t last_ns;
        uint64_t count;
        int64_t intervals_ns[REFRESH_SAMPLES];
    } vsyncs, frames;
};

/* Uses SurfaceFlinger's VSYNC counters, and passes over the rest. */
void refresh_meter_take_counter(struct refresh_meter *meter, const struct event *event);

/* Without such counters, the starts of one thread's frames stand in for them. */
void refresh_meter_take_frame(struct refresh_meter *meter, int32_t tid, int64_t start_ns);

/* UNKNOWN until there are a few intervals. */
int64_t refresh_meter_period_ns(const struct refresh_meter *meter);
