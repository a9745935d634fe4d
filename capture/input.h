/* A capture file as bytes that can be read at any offset, or as text, and what the formats that read one share. */
#pragma once
#include "base/error.h"
#include "model/event.h"

struct input {
    int fd; /* Seekable. A pipe or a compressed file has been spooled. */
    uint64_t size;
};

/* Reads up to `size` bytes; fewer only at the end of the file. */
MUST_CHECK int input_read(const struct input *input, uint64_t offset, void *out, size_t size, size_t *got,
                          struct error *err);

enum table_values { VALUES_UNSTATED, VALUES_PRESENT_TIMES, VALUES_FRAME_TIMES };

/* What the user says of a table that does not say it itself. Zeroed is "nothing". */
struct read_options {
    int64_t unit_ns; /* Nanoseconds in one unit of its times. */
    enum table_values values;
};

enum { FORMAT_HEAD_MAX = 64 * 1024 };

struct file_format {
    const char *kind; /* `source.kind` of `jankd analyze`. */

    /* `head` is the file's first FORMAT_HEAD_MAX bytes, or all of it. */
    bool (*recognises)(struct bytes head);

    /* Emits the whole file, and may be called again. Damage that leaves something to read is an EVENT_LOSS with a
     * detail, not an error. */
    int (*read)(const struct input *input, const struct read_options *options, struct event_sink sink,
                struct error *err);

    const char *no_frames_advice; /* What was not recorded if a file of this kind holds no frames. */
};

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
