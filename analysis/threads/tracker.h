/* Follows every thread through the kernel's events, and folds each doFrame and DrawFrame into one record. */
#pragma once
#include "analysis/threads/processes.h"
#include "analysis/threads/round_trips.h"
#include "analysis/threads/time_spent.h"
#include "model/losses.h"

struct tracker;

/* NULL when out of memory. Keeps `processes`. */
struct tracker *tracker_new(struct processes *processes, struct tracker_listener listener);
void tracker_free(struct tracker *tracker);

void tracker_listen_to_activity(struct tracker *tracker, struct activity_listener listener);

/* EVENT_THREAD, and the kernel events. */
void tracker_take(struct tracker *tracker, const struct event *event);

/* Moves the counts of what reached a bound into `losses`. */
void tracker_take_losses(struct tracker *tracker, struct losses *losses);

const struct tracker_totals *tracker_totals(const struct tracker *tracker);

/* "RenderThread (com.example)", as far as that is known. */
void tracker_describe_thread(const struct tracker *tracker, int32_t tid, char *out, size_t capacity);
