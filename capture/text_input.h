/* What the decoders of text share. */
#pragma once
#include "capture/input.h"

enum { UNREADABLE_DETAIL_MAX = 200 };

/* Zeroed is none. */
struct unreadable_lines {
    uint64_t count;
    char first[UNREADABLE_DETAIL_MAX];
};

void unreadable_lines_add(struct unreadable_lines *unreadable, uint64_t number, struct bytes line);

/* Emits them as the loss `unreadable_lines`, with the first as its detail, and starts again from none. */
void unreadable_lines_report(struct unreadable_lines *unreadable, struct event_sink sink);

enum { TEXT_HEAD_RAW_MAX = 2 * FORMAT_HEAD_MAX + 8 }; /* The most of a file that its text's head comes from. */

/* Hands the whole file to `feed`, a chunk at a time, until that returns false. The first chunk is the head. However it
 * was saved, it comes as UTF-8 with line feeds and plain spaces. */
MUST_CHECK int input_feed(const struct input *input, bool (*feed)(void *context, struct bytes chunk), void *context,
                          struct error *err);

/* Passes events on, with an EVENT_SOURCE before the first frame: a file without frames has none to count, not 0. */
struct source_announcer {
    struct event_sink sink;
    bool has_announced;
};

struct event_sink source_announcer_sink(struct source_announcer *announcer);
