/* Joins the segments of a pull into one Perfetto trace: cut to the stretch, with a head only where one is needed, and
 * with every block's checksum checked. Or into a raw session: the segments' chunks, with that trace among them. */
#pragma once
#include <stdio.h>

#include "recording/segment.h"

#define SESSION_PART_SUFFIX ".segment"

enum { MISSING_LISTED_MAX = 64 };

/* The segments that reach into a stretch, in order, as files in a folder. A file may be short or absent. */
struct session_parts {
    struct stretch stretch;
    struct bytes preface;
    const struct segment *segments;
    size_t count;
    int folder_fd;
    bool is_raw;
};

/* The file in such a folder for a segment's bytes. */
int session_open_part(int folder_fd, const struct segment *segment, int flags);

struct joined {
    int64_t bytes;
    uint64_t ticks;
    int64_t from_wall_ns;
    int64_t to_wall_ns;
    int64_t duration_ns; /* Of the phone's time that it covers. */

    size_t missing_count; /* May be more than are listed. */
    struct missing {
        const char *reason; /* "not_kept", "not_captured", "damaged", "other_boot" or "not_raw" */
        int64_t from_wall_ns;
        int64_t to_wall_ns;
        int64_t duration_ns;
    } missing[MISSING_LISTED_MAX];
};

MUST_CHECK int session_cut(const struct session_parts *parts, FILE *out, struct joined *joined, struct error *err);
