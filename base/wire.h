/* The protobuf wire format: walked in place for reading, appended to a buffer for writing. */
#pragma once
#include "base/buffer.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum { WIRE_VARINT_MAX = 10 };

/* `value` is 0 for WIRE_BYTES and `bytes` is empty for the rest, so a field of the wrong type reads as a default. */
struct wire_field {
    uint32_t number;
    enum wire_type type;
    uint64_t value;
    struct bytes bytes;
};

/* The low seven bits of each byte, side by side. */
static inline uint64_t wire_squeeze(uint64_t word)
{
    word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
    word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
    return (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4;
}

/* For times and ids, whose length a branch would often guess wrong. Takes any varint. */
ALWAYS_INLINE bool wire_take_long_varint(struct bytes *cursor, uint64_t *value)
{
    const uint8_t *data = cursor->data;
    const uint64_t last_bytes = cursor->size >= 8 ? ~word_at(data) & 0x8080808080808080U : 0;

    if (last_bytes) {
        const size_t size = (size_t)__builtin_ctzll(last_bytes) / 8 + 1;

        *value = wire_squeeze(word_at(data) & (last_bytes ^ (last_bytes - 1)));
        *cursor = bytes_of(data + size, cursor->size - size);
        return true;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < cursor->size && i < WIRE_VARINT_MAX; i++) {
        sum |= (uint64_t)(data[i] & 0x7f) << (7 * i);
        if (data[i] < 0x80) {
            *value = sum;
            *cursor = bytes_of(data + i + 1, cursor->size - i - 1);
            return true;
        }
    }
    return false;
}

ALWAYS_INLINE bool wire_take_varint(struct bytes *cursor, uint64_t *value)
{
    const uint8_t *data = cursor->data;

    if (cursor->size > 0 && data[0] < 0x80) {
        *value = data[0];
        *cursor = bytes_of(data + 1, cursor->size - 1);
        return true;
    }
    if (cursor->size > 1 && data[1] < 0x80) {
        *value = (data[0] & 0x7fU) | (unsigned)data[1] << 7;
        *cursor = bytes_of(data + 2, cursor->size - 2);
        return true;
    }
    return wire_take_long_varint(cursor, value);
}

/* A length, and that many bytes. Perfetto pads most lengths to four bytes. On false, the cursor is of no more use. */
ALWAYS_INLINE bool wire_take_content(struct bytes *cursor, struct bytes *content)
{
    const uint8_t *data = cursor->data;
    uint64_t size = 0;

    if (cursor->size >= 4 && data[0] >= 0x80 && memcmp(data + 1, "\x80\x80", 3) == 0) {
        size = data[0] & 0x7fU;
        *cursor = bytes_of(data + 4, cursor->size - 4);
    } else if (!wire_take_varint(cursor, &size)) {
        return false;
    }
    if (size > cursor->size)
        return false;
    *content = bytes_of(cursor->data, (size_t)size);
    *cursor = bytes_of(cursor->data + size, cursor->size - (size_t)size);
    return true;
}

ALWAYS_INLINE bool wire_take_key(struct bytes *cursor, uint32_t number, enum wire_type type)
{
    const uint32_t key = number << 3 | type;
    const uint8_t encoded[] = {(uint8_t)(key < 0x80 ? key : key | 0x80), (uint8_t)(key >> 7)};
    const size_t size = key < 0x80 ? 1 : 2;

    if (key >= 0x4000 || cursor->size < size || memcmp(cursor->data, encoded, size) != 0)
        return false;
    *cursor = bytes_of(cursor->data + size, cursor->size - size);
    return true;
}

/* Writers put fields in a fixed order, so the busiest messages are first tried in that order, at a third of the cost of
 * wire_next(). These two take the next field only if it is the one named; what they leave is for wire_next(). */
ALWAYS_INLINE bool wire_take_number(struct bytes *message, uint32_t number, uint64_t *value)
{
    struct bytes rest = *message;

    if (!wire_take_key(&rest, number, WIRE_VARINT) || !wire_take_varint(&rest, value))
        return false;
    *message = rest;
    return true;
}

ALWAYS_INLINE bool wire_take_bytes(struct bytes *message, uint32_t number, struct bytes *content)
{
    struct bytes rest = *message;

    if (!wire_take_key(&rest, number, WIRE_BYTES) || !wire_take_content(&rest, content))
        return false;
    *message = rest;
    return true;
}

/* Takes one field. After false, an empty `message` has ended; one with bytes left is malformed or cut short there. */
ALWAYS_INLINE bool wire_next(struct bytes *message, struct wire_field *field)
{
    struct bytes rest = *message;
    struct bytes content = {0};
    uint64_t key = 0;
    uint64_t value = 0;

    if (!wire_take_varint(&rest, &key) || key < 8 || key > UINT32_MAX)
        return false;
    const enum wire_type type = (enum wire_type)(key & 7);
    if (type == WIRE_VARINT) {
        if (!wire_take_varint(&rest, &value))
            return false;
    } else if (type == WIRE_BYTES) {
        if (!wire_take_content(&rest, &content))
            return false;
    } else {
        const size_t size = type == WIRE_FIXED64 ? 8 : 4;

        if ((type != WIRE_FIXED64 && type != WIRE_FIXED32) || rest.size < size)
            return false;
        for (size_t i = size; i > 0; i--)
            value = value << 8 | rest.data[i - 1];
        bytes_skip(&rest, size);
    }
    *field = (struct wire_field){.number = (uint32_t)(key >> 3), .type = type, .value = value, .bytes = content};
    *message = rest;
    return true;
}

/* The first field with this number. */
bool wire_find(struct bytes message, uint32_t number, struct wire_field *field);

/* The same, where an absent field reads as its default: 0, or no bytes. */
struct wire_field wire_field_of(struct bytes message, uint32_t number);

/* Writers report a full buffer through `out->overflowed`. */
void wire_put_varint(struct buffer *out, uint64_t value);
void wire_put_number(struct buffer *out, uint32_t number, uint64_t value);
void wire_put_bytes(struct buffer *out, uint32_t number, struct bytes content);
void wire_put_text(struct buffer *out, uint32_t number, const char *text);

/* What is put between these two becomes the nested message `number`, of under 256 MiB. */
size_t wire_open(struct buffer *out, uint32_t number);
void wire_close(struct buffer *out, size_t opened);
