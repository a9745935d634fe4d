/* Owned bytes that grow up to a limit. Start one as `{.limit = N}`. */
#pragma once
#include "base/bytes.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    size_t limit;
    bool overflowed; /* Stays set from the first refused append until buffer_clear(), so a writer may check once. */
};

/* The rare part of buffer_reserve(). */
uint8_t *buffer_grow(struct buffer *buffer, size_t size);

/* Room for `size` more bytes at the end; add what was filled to `buffer->size`. NULL past the limit. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    const bool fits = buffer->data && size <= min_size(buffer->capacity, buffer->limit) - buffer->size;

    return fits ? buffer->data + buffer->size : buffer_grow(buffer, size);
}

/* On false, the content is unchanged. */
bool buffer_append(struct buffer *buffer, const void *data, size_t size);
bool buffer_append_le(struct buffer *buffer, uint64_t value, size_t size);
bool buffer_append_be(struct buffer *buffer, uint64_t value, size_t size);

/* The text is followed by a NUL that `size` does not count. */
bool buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer);

/* Frees the memory; the buffer stays usable and keeps its limit. */
void buffer_done(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}
