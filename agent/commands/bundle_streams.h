/* The streams of a bundle in memory: puts one together, and takes serials and account names out of all. */
#pragma once
#include "model/chunk.h"

/* A trial begins the stream of Instruments, which is empty on Android. */
bool chunk_begins_stream(const struct chunk *chunk);

/* One direction of the stream that begins before `chunks`. */
struct stream_cursor {
    struct bytes chunks;
    uint16_t stream;
    enum chunk_kind kind;
};

/* Replaces the content of `out`. */
void stream_gather(struct stream_cursor cursor, struct buffer *out);

/* Overwrites each of `serials`, whatever is labelled as a serial, the names of accounts and users, and mail addresses,
 * also where framing parts them. Lengths stay, so every protocol still reads. `serials` ends in NULL. False when out of
 * memory, and the chunks must then not be kept. */
MUST_CHECK bool bundle_scrub(struct buffer *chunks, size_t offset, const char *const *serials);
