/* Turns one stream's events into records: joins frames with their deadlines, names and threads, and explains the late
 * ones. The same for a live phone and a file. */
#pragma once
#include "analysis/frames/thread_work.h"
#include "model/record.h"

struct assembler;

/* NULL when out of memory. All memory is reserved here. */
struct assembler *assembler_new(struct record_sink records);
void assembler_free(struct assembler *assembler);

struct event_sink assembler_sink(struct assembler *assembler);

/* The stream has ended: sends every frame that still waits. A new epoch needs a new assembler. */
void assembler_finish(struct assembler *assembler);

/* The rest is for a report on a file; a live worker needs only records.
 * Call this before the first event; a listener may be zeroed. False when out of memory. */
bool assembler_inspect(struct assembler *assembler, struct thread_row_listener rows, struct activity_listener activity);

/* Perfetto's standard-library figures, flaws included; UNKNOWN where the trace lacks what they are made from. */
struct stdlib_figures {
    int64_t overrun_rows;
    int64_t overrun_positive;
    int64_t frames;
};

/* Whole only after assembler_finish(). */
struct stdlib_figures assembler_stdlib_figures(const struct assembler *assembler);

const struct tracker *assembler_tracker(const struct assembler *assembler);
const struct processes *assembler_processes(const struct assembler *assembler);
