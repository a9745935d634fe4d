/* Makes a run's result from records, in fixed memory. A frame belongs where frame_time_ns() puts it, whenever it
 * comes. Each mark must be placed before any record from after it is taken, and no earlier than the mark before. */
#pragma once
#include "model/result.h"

#define RUN_FIRST_STEP "(start)" /* What comes before the first mark. */

struct run_meter;

/* It fills `result`, which is fresh but for its names, and counts the frames of `result->app`. A file has no marks: all
 * its frames count, and the caller filters them. NULL when out of memory. */
struct run_meter *run_meter_new(struct run_result *result, bool is_file);
void run_meter_free(struct run_meter *meter);

void run_meter_begin(struct run_meter *meter, int64_t time_ns);
void run_meter_end(struct run_meter *meter, int64_t time_ns);

/* Begins a step. At most RUN_STEPS_MAX - 1 times. */
void run_meter_mark(struct run_meter *meter, int64_t time_ns, const char *name);

void run_meter_take(struct run_meter *meter, const struct record *record);

/* What was known before the records began. */
void run_meter_take_fact(struct run_meter *meter, const char *name, const char *value);

/* Call once; a run that has begun must have ended. The result is then whole, but not yet judged. */
void run_meter_finish(struct run_meter *meter);
