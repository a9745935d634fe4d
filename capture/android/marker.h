/* The text that Android writes to the kernel's trace marker, such as "B|4100|Choreographer#doFrame 9001". */
#pragma once
#include "model/event.h"

/* What became of a kernel event. One that is unused is sound, but tells nothing that we need. */
enum decoding { DECODING_DONE, DECODING_UNUSED, DECODING_MALFORMED };

/* On DECODING_DONE, sets `event->type` and `event->marker`, which points into `text`. */
enum decoding marker_decode(struct bytes text, struct event *event);

/* When the finger did what this slice delivers, on MONOTONIC; UNKNOWN unless it delivers a touch. */
int64_t marker_touch_ns(struct bytes slice_name);
