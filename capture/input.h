/* A capture file as plain bytes that can be read at any offset, and what a format needs to read one. */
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
