/* Puts launches, CPU time, memory and heat into the tallies of a run and of its steps, and lists the launches and the
 * busiest threads. */
#pragma once
#include "analysis/runs/run_timeline.h"

/* Start one zeroed, with `timeline` set. Until vitals_finish(), a launch's offset holds its time on the phone's clock.
 */
struct run_vitals {
    struct run_timeline *timeline;
    int64_t cpu_until_ns; /* The latest reading of any app's CPU time; 0 before the first. */
    size_t thread_count;
    struct run_thread threads[RUN_THREADS_FOLLOWED_MAX];
};

/* Only what lies within the span counts. CPU time is shared in proportion where it reaches across a bound. */
void vitals_take(struct run_vitals *vitals, const struct vital *vital, int64_t time_ns);

/* `time_ns` is within the span. */
void vitals_take_gauge(struct run_vitals *vitals, const char *name, double value, int64_t time_ns);

/* Whether the reading of CPU time that reaches across the span's end may still come. */
bool vitals_await_reading(const struct run_vitals *vitals, int64_t now_ns);

/* After the timeline has finished. */
void vitals_finish(struct run_vitals *vitals);
