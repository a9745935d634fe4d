/* A borrowed run of bytes, which is also the bounded cursor that parsers read through. */
#pragma once
#include <endian.h>
#include <string.h>

#include "base/basics.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){.data = data, .size = size};
}

static inline struct bytes bytes_of_text(const char *text)
{
    return bytes_of(text, strlen(text));
}

/* Inlined, so that most bytes are told from a literal without a call. */
ALWAYS_INLINE bool bytes_starts_with(struct bytes bytes, const char *prefix)
{
    const size_t size = strlen(prefix);

    return size == 0 ||
           (bytes.size >= size && bytes.data[0] == (uint8_t)prefix[0] && memcmp(bytes.data, prefix, size) == 0);
}

ALWAYS_INLINE bool bytes_is(struct bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && bytes_starts_with(bytes, text);
}

/* The bytes_take functions consume from the front. On false, nothing was consumed. */
ALWAYS_INLINE bool bytes_take(struct bytes *cursor, uint64_t size, struct bytes *taken)
{
    if (size > cursor->size)
        return false;
    *taken = bytes_of(cursor->data, (size_t)size);
    if (size > 0)
        *cursor = bytes_of(cursor->data + size, cursor->size - (size_t)size);
    return true;
}

ALWAYS_INLINE bool bytes_skip(struct bytes *cursor, uint64_t size)
{
    struct bytes skipped;

    return bytes_take(cursor, size, &skipped);
}

ALWAYS_INLINE bool bytes_take_prefix(struct bytes *cursor, const char *prefix)
{
    return bytes_starts_with(*cursor, prefix) && bytes_skip(cursor, strlen(prefix));
}

/* The eight bytes at `data`, the first one lowest. */
static inline uint64_t word_at(const uint8_t *data)
{
    uint64_t word = 0;

    memcpy(&word, data, sizeof word);
    return le64toh(word);
}

/* An unsigned integer of `size` bytes (1 to 8), little- or big-endian. */
bool bytes_take_le(struct bytes *cursor, size_t size, uint64_t *value);
bool bytes_take_be(struct bytes *cursor, size_t size, uint64_t *value);

/* Decimal digits with an optional minus sign; false also on overflow. */
static inline bool bytes_take_integer(struct bytes *cursor, int64_t *value)
{
    const size_t first = cursor->size > 0 && cursor->data[0] == '-' ? 1 : 0;
    size_t at = first;
    uint64_t magnitude = 0;

    for (unsigned digit = 0; at < cursor->size && (digit = cursor->data[at] - (unsigned)'0') <= 9; at++) {
        if (magnitude > INT64_MAX / 10)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    if (at == first || magnitude > INT64_MAX)
        return false;
    *value = first ? -(int64_t)magnitude : (int64_t)magnitude;
    *cursor = bytes_of(cursor->data + at, cursor->size - at);
    return true;
}

/* Takes what stands before the first `separator`, and consumes the separator too. */
bool bytes_take_until(struct bytes *cursor, char separator, struct bytes *taken);

/* The same, but takes all that is left where there is no separator. False only when nothing is left. */
bool bytes_take_part(struct bytes *cursor, char separator, struct bytes *taken);

/* Consumes up to the end of the first occurrence of `text`. */
bool bytes_skip_past(struct bytes *cursor, const char *text);

/* The whole run as one decimal integer. */
bool bytes_to_integer(struct bytes bytes, int64_t *value);

bool bytes_contains(struct bytes bytes, const char *text);
bool bytes_ends_with(struct bytes bytes, const char *suffix);

/* Without leading and trailing spaces, tabs, CRs, LFs and NULs. */
struct bytes bytes_trim(struct bytes bytes);

/* Not cryptographic: for table keys. */
uint64_t bytes_hash(struct bytes bytes);
