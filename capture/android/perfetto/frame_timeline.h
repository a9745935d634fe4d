/* Pairs FrameTimeline's starts with their ends, and drops what an overlapping session repeats. */
#pragma once
#include "capture/android/perfetto/backlog.h"

struct timeline_decoder;

/* NULL when out of memory. */
struct timeline_decoder *timeline_decoder_new(struct event_sink sink);
void timeline_decoder_free(struct timeline_decoder *decoder);

/* The entry's payload is a FrameTimelineEvent. */
void timeline_decoder_take(struct timeline_decoder *decoder, const struct backlog_entry *entry);

/* Emits the starts that still wait, as unfinished rows. */
void timeline_decoder_finish(struct timeline_decoder *decoder);
