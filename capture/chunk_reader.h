/* Walks a file of chunks. */
#pragma once
#include "capture/input.h"
#include "model/chunk.h"

struct chunk_reader {
    const struct input *input;
    uint64_t offset;
    bool is_damaged; /* At `offset`. */
    uint8_t content[RECORDING_CHUNK_MAX];
};

/* Checks the version. The caller has recognised the magic. */
MUST_CHECK int chunk_reader_open(struct chunk_reader *reader, const struct input *input, struct error *err);

/* 1 for a chunk, which lasts until the next call; 0 at the end, or where the file is damaged. */
MUST_CHECK int chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk, struct error *err);

/* A loss, if it has met damage. */
void chunk_reader_report(const struct chunk_reader *reader, struct event_sink sink);
