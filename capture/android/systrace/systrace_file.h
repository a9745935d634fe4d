/* Systrace text in any of its containers, from a file or fed in any pieces: plain, atrace's output, HTML and JSON. */
#pragma once
#include "capture/android/systrace/trace_text.h"
#include "capture/input.h"

enum systrace_container { CONTAINER_NONE, CONTAINER_PLAIN, CONTAINER_HTML, CONTAINER_JSON };

/* From a file's head. Any HTML page or JSON object passes, as the trace may start megabytes in. */
enum systrace_container systrace_container_of(struct bytes head);

struct systrace;

/* NULL when out of memory. `parts` is a mask of enum trace_parts. */
struct systrace *systrace_new(enum systrace_container container, unsigned parts, struct event_sink sink);
void systrace_free(struct systrace *systrace);

void systrace_feed(struct systrace *systrace, struct bytes chunk);

/* False if the stream held no trace. */
bool systrace_finish(struct systrace *systrace);

extern const struct file_format systrace_format;
