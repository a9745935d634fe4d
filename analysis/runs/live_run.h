/* A run on a live stream. Its marks come on the host's clock; the ticks on either side of one put it on the phone's,
 * and records wait meanwhile. It also knows when capture flows, and when every frame before the end has come. */
#pragma once
#include "analysis/runs/run_meter.h"

/* How long after its end a run waits for its last frames. */
#define RUN_SETTLE_MAX_NS (20 * NS_PER_S)

struct live_run;

/* Fills `result` as run_meter_new() does. NULL when out of memory. */
struct live_run *live_run_new(struct run_result *result);
void live_run_free(struct live_run *run);

/* For what was known before the first record. */
struct run_meter *live_run_meter(struct live_run *run);

void live_run_take(struct live_run *run, const struct record *record, struct host_time now);

/* The stream has ended; what comes next may be on another clock. `reason` names the gap. */
void live_run_break(struct live_run *run, enum loss reason);

/* Whether the latest ticks show a source that is delivering. */
bool live_run_is_flowing(const struct live_run *run);

/* In this order, and only once it is flowing. live_run_mark() is false if the run has no room for another step. */
void live_run_begin(struct live_run *run, int64_t now_mono_ns);
MUST_CHECK bool live_run_mark(struct live_run *run, const char *name, int64_t now_mono_ns);
void live_run_end(struct live_run *run, int64_t now_mono_ns);

/* It has ended, and there is nothing more to wait for. */
bool live_run_is_settled(const struct live_run *run);

/* Call once, after live_run_end() if it has begun. What has not come by now is a gap. */
void live_run_finish(struct live_run *run);
