/* Makes a result from records, in fixed memory: the same for a live run, its session and any other file. A frame
 * belongs where frame_time_ns() puts it, whenever it comes. A mark must come before any record from after it. */
#pragma once
#include "analysis/tally/span_meter.h"
#include "model/result.h"

/* Which records count. Zeroed is those between the marks of a live run. */
struct run_scope {
    bool is_file; /* All of it counts, unless it has marks. Its run's app counts, unless `result->app` names one. */

    /* Another span of a file, in place of its run's. Each may be UNKNOWN, for no bound. */
    bool is_chosen;
    int64_t history_ns; /* Pictures from here on are heard, so that the span's first frame time is not lost. */
    int64_t from_ns;
    int64_t to_ns;

    /* A file's seconds end with its last picture, which is known only at its end. So its moments go here, in order,
     * and must be handed back with run_meter_take_moment(). */
    struct moment_sink detour;
    struct fps_sink observer; /* Of the whole span. */
};

struct run_meter;

/* It fills `result`, which is fresh but for its names, and counts the frames of `result->app`. NULL when out of memory.
 */
struct run_meter *run_meter_new(struct run_result *result, const struct run_scope *scope);
void run_meter_free(struct run_meter *meter);

/* Before the first mark: drops all that it has taken but the source, so that the clock may begin anew. */
void run_meter_forget(struct run_meter *meter);

void run_meter_take(struct run_meter *meter, const struct record *record);

/* The same for a frame, in two halves, for a caller that keeps the frames that count too. `app` goes into its moment.
 */
bool run_meter_counts(struct run_meter *meter, int64_t time_ns, int32_t pid, const char *app);
void run_meter_take_frame(struct run_meter *meter, const struct frame *frame, bool counts, uint32_t app);

/* What was known before the records began. */
void run_meter_take_fact(struct run_meter *meter, const char *name, const char *value);

/* All that the phone has not confirmed, up to `until_ns`, is a gap. */
void run_meter_take_break(struct run_meter *meter, enum loss reason, int64_t until_ns);

bool run_meter_is_within(const struct run_meter *meter, int64_t time_ns);

/* Whether the span has ended, and the phone has confirmed that it sent all frames and incidents up to there. */
bool run_meter_has_all(const struct run_meter *meter);

/* The same, and the last reading of the app has come too. */
bool run_meter_is_closed(const struct run_meter *meter);

/* The records have ended: the last moments go to the detour. */
void run_meter_flush(struct run_meter *meter);
void run_meter_take_moment(struct run_meter *meter, const struct moment *moment);

/* Call once; a run that has begun must have ended. The result is then whole, but not yet judged. */
void run_meter_finish(struct run_meter *meter);

const struct span_meter *run_meter_whole(const struct run_meter *meter);
const struct fact_list *run_meter_facts(const struct run_meter *meter);

/* Some of the apps that drew, but do not count; empty if none did. */
const char *run_meter_other_apps(const struct run_meter *meter);
