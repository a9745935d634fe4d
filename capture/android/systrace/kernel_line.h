/* One line of kernel trace text, TASK-TID (TGID) [CPU] FLAGS SECONDS: EVENT: BODY, and the bodies that analysis uses.
 */
#pragma once
#include "base/bytes.h"
#include "capture/android/marker.h"

struct trace_line {
    struct bytes task; /* Empty where the kernel did not know the name. */
    int32_t tid;
    int32_t pid; /* 0 if unknown. */
    uint32_t cpu;
    int64_t time_ns;
    struct bytes event; /* Empty on the lines of tracers that print no "EVENT:". */
    struct bytes body;
};

bool trace_line_parse(struct bytes text, struct trace_line *line);

/* Sets `event->type` and its member; `event->tid` comes in as the line's. A body that knows the thread better than the
 * line's columns do corrects `line`. */
enum decoding trace_body_decode(struct trace_line *line, struct event *event);
