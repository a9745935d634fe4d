/* A segment's file: its name, its label, and what is left of it after a crash. */
#pragma once
#include "model/status.h"
#include "transport/segment.h"

enum { LABEL_MAX = 32 + DEVICE_ID_MAX };

struct segment_name {
    char text[40];
};

struct segment_name segment_file_name(int64_t id);

/* UNKNOWN if `name` is not a segment's. */
int64_t segment_file_id(const char *name);

/* Appends the content of a BLOCK_LABEL. */
void segment_label_write(struct buffer *out, const char *device, const struct segment *segment);

/* Describes the whole blocks at the front of the file. -ENOTSUP for a newer version, and -EBADMSG if not even its label
 * can be read. */
MUST_CHECK int segment_file_scan(int fd, int64_t id, struct segment *segment, char device[DEVICE_ID_MAX]);
