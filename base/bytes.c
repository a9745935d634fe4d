#include "base/bytes.h"

bool bytes_take_le(struct bytes *cursor, size_t size, uint64_t *value)
{
    struct bytes taken;

    if (!bytes_take(cursor, size, &taken))
        return false;
    *value = 0;
    for (size_t i = size; i > 0; i--)
        *value = *value << 8 | taken.data[i - 1];
    return true;
}

bool bytes_take_be(struct bytes *cursor, size_t size, uint64_t *value)
{
    struct bytes taken;

    if (!bytes_take(cursor, size, &taken))
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++)
        *value = *value << 8 | taken.data[i];
    return true;
}

bool bytes_take_until(struct bytes *cursor, char separator, struct bytes *taken)
{
    const uint8_t *found = cursor->size > 0 ? memchr(cursor->data, separator, cursor->size) : NULL;

    return found && bytes_take(cursor, (size_t)(found - cursor->data), taken) && bytes_skip(cursor, 1);
}

bool bytes_take_part(struct bytes *cursor, char separator, struct bytes *taken)
{
    return cursor->size > 0 && (bytes_take_until(cursor, separator, taken) || bytes_take(cursor, cursor->size, taken));
}

/* memmem() first builds a table, which takes longer than to look through a name. */
static const uint8_t *find(struct bytes bytes, const char *text, size_t size)
{
    enum { SHORT_MAX = 256 };

    if (size == 0 || bytes.size > SHORT_MAX)
        return memmem(bytes.data, bytes.size, text, size);
    for (size_t at = 0; at + size <= bytes.size; at++) {
        const uint8_t *first = memchr(bytes.data + at, text[0], bytes.size - size + 1 - at);

        if (!first || memcmp(first, text, size) == 0)
            return first;
        at = (size_t)(first - bytes.data);
    }
    return NULL;
}

bool bytes_skip_past(struct bytes *cursor, const char *text)
{
    const size_t size = strlen(text);
    const uint8_t *found = cursor->size > 0 ? find(*cursor, text, size) : NULL;

    return found && bytes_skip(cursor, (size_t)(found - cursor->data) + size);
}

bool bytes_to_integer(struct bytes bytes, int64_t *value)
{
    int64_t parsed = 0;

    if (!bytes_take_integer(&bytes, &parsed) || bytes.size > 0)
        return false;
    *value = parsed;
    return true;
}

bool bytes_contains(struct bytes bytes, const char *text)
{
    return bytes_skip_past(&bytes, text);
}

bool bytes_ends_with(struct bytes bytes, const char *suffix)
{
    const size_t size = strlen(suffix);

    return bytes.size >= size && bytes_skip(&bytes, bytes.size - size) && bytes_is(bytes, suffix);
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n' || byte == '\0';
}

struct bytes bytes_trim(struct bytes bytes)
{
    while (bytes.size > 0 && is_blank(bytes.data[0]))
        bytes_skip(&bytes, 1);
    while (bytes.size > 0 && is_blank(bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

uint64_t bytes_hash(struct bytes bytes)
{
    const size_t tail = bytes.size % 8;
    uint64_t hash = bytes.size;
    uint64_t last = 0;

    for (size_t at = 0; at + 8 <= bytes.size; at += 8)
        hash = mix(hash, word_at(bytes.data + at));
    if (tail == 0)
        return hash;
    if (bytes.size > 8)
        last = word_at(bytes.data + bytes.size - 8) >> (64 - 8 * tail);
    else
        bytes_take_le(&bytes, tail, &last);
    return mix(hash, last);
}
