/* The text that Android writes to the kernel's trace marker, such as "B|4100|Choreographer#doFrame 9001". */
#pragma once
#include "model/event.h"

enum marker_result { MARKER_DECODED, MARKER_OTHER_TEXT, MARKER_MALFORMED };

/* On MARKER_DECODED, sets `event->type` and `event->marker`, which points into `text`. */
enum marker_result marker_decode(struct bytes text, struct event *event);
