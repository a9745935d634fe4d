/* Writes one epoch's events as a Perfetto trace: an Android phone's own packets, each once, and notes and track events
 * for everything else. */
#pragma once
#include "base/buffer.h"
#include "model/event.h"

struct trace_output {
    /* Whole framed packets. What `stays_in_force` is needed by what follows, even if the rest is cut away. */
    void (*take)(void *context, struct bytes packets, bool stays_in_force);
    void *context;
};

struct run_result;
struct trace_writer;

/* NULL when out of memory. */
struct trace_writer *trace_writer_new(struct trace_output output);
void trace_writer_free(struct trace_writer *writer);

void trace_writer_take(struct trace_writer *writer, const struct event *event);

/* The stream has ended: writes what was held back. */
void trace_writer_finish(struct trace_writer *writer);

/* Writes all that a reader needs to start here, after the tick at `after_ns`, which is UNKNOWN before the first. */
void trace_writer_head(struct trace_writer *writer, int64_t after_ns);

/* Appends what a run's session begins with: its bounds, app and marks, and the facts that the rack knew of the phone.
 * Nothing for a run that never began. */
void trace_write_preface(struct buffer *out, const struct run_result *run);
