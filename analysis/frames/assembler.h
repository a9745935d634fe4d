/* Turns one stream's events into records: joins frames with their deadlines, names and threads, and explains the late
 * ones. The same for a live phone and a file. */
#pragma once
#include "model/record.h"

struct assembler;

/* NULL when out of memory. All memory is reserved here. */
struct assembler *assembler_new(struct record_sink records);
void assembler_free(struct assembler *assembler);

struct event_sink assembler_sink(struct assembler *assembler);

/* The stream has ended: sends every frame that still waits. A new epoch needs a new assembler. */
void assembler_finish(struct assembler *assembler);
