/* Files of one Instruments connection. A bare stream is the bytes that the phone sent. A recording is all that the
 * decoder was given, with arrival times; lockdown's traffic, and with it the pair record, never passes here.
 *
 * A recording is "JANKDDTX", a 32-bit version, then chunks: 32-bit kind and size, 64-bit monotonic and wall nanoseconds
 * of the host, and the content. Numbers are little-endian. A reader skips kinds that it does not know. */
#pragma once
#include <stdio.h>

#include "capture/input.h"
#include "capture/ios/decode/ios_decoder.h"

enum { RECORDING_HEADER_SIZE = 12 };

extern const struct file_format dtx_format; /* Reads both. */

struct recording {
    FILE *file;
    uint64_t size;
    uint64_t size_limit;
    bool is_full;
    int write_errno;
};

/* Never replaces a file. */
MUST_CHECK int recording_open(struct recording *recording, const char *path, uint64_t size_limit, struct error *err);

/* The first chunk that would pass the limit, or cannot be written, ends the recording: it is then `is_full`. */
void recording_append(struct recording *recording, const struct chunk *chunk);
MUST_CHECK int recording_close(struct recording *recording, struct error *err);
