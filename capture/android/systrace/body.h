/* The bodies of the kernel events that analysis uses. */
#pragma once
#include "capture/android/systrace/line.h"
#include "model/event.h"

enum body_result { BODY_DECODED, BODY_UNUSED, BODY_MALFORMED };

/* Sets `event->type` and its member; `event->tid` comes in as the line's. A body that knows the thread better than the
 * line's columns do corrects `line`. */
enum body_result trace_body_decode(struct trace_line *line, struct event *event);
