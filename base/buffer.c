#include "base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 256 };

static bool grow(struct buffer *buffer, size_t needed)
{
    size_t capacity = buffer->capacity > 0 ? buffer->capacity : FIRST_CAPACITY;

    while (capacity < needed)
        capacity *= 2;
    if (capacity > buffer->limit && buffer->limit > 0)
        capacity = buffer->limit;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

uint8_t *buffer_grow(struct buffer *buffer, size_t size)
{
    if (size > buffer->limit - buffer->size || !grow(buffer, buffer->size + size)) {
        buffer->overflowed = true;
        return NULL;
    }
    return buffer->data + buffer->size;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, size);

    if (room && size > 0) {
        memcpy(room, data, size);
        buffer->size += size;
    }
    return room != NULL;
}

bool buffer_append_le(struct buffer *buffer, uint64_t value, size_t size)
{
    uint8_t encoded[sizeof value] = {0};

    assert(size <= sizeof encoded);
    for (size_t i = 0; i < size; i++)
        encoded[i] = (uint8_t)(value >> (8 * i));
    return buffer_append(buffer, encoded, size);
}

bool buffer_append_be(struct buffer *buffer, uint64_t value, size_t size)
{
    assert(size > 0 && size <= sizeof value);
    return buffer_append_le(buffer, __builtin_bswap64(value) >> (8 * (sizeof value - size)), size);
}

bool buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = length < 0 ? NULL : (char *)buffer_reserve(buffer, (size_t)length + 1);
    if (!room)
        return false;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
    return true;
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    buffer->size -= size;
    if (size > 0 && buffer->size > 0)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->overflowed = false;
}

void buffer_done(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){.limit = buffer->limit};
}
