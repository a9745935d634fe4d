/* Cuts a stream of text into lines, wherever its chunks are split. Zeroed is the start of a stream. */
#pragma once
#include "base/bytes.h"

enum { LINE_SIZE_MAX = 16 * 1024 };

struct lines {
    uint64_t number;  /* Of the line last given, from 1. */
    bool is_too_long; /* That line was cut to LINE_SIZE_MAX bytes. */
    size_t held_size;
    uint8_t held[LINE_SIZE_MAX + 1]; /* A line that began in an earlier chunk. */
};

/* Takes the next line from `chunk`, without its LF or the CRs before that. It is valid until the
 * next call. False once the chunk is used up; the start of a line that it ended with is kept. */
bool lines_next(struct lines *lines, struct bytes *chunk, struct bytes *line);

/* At the end of the stream: the last line, if no LF ended it. */
bool lines_last(struct lines *lines, struct bytes *line);

/* Whether control characters are as rare in `head` as they are in text. */
bool lines_look_like_text(struct bytes head);
