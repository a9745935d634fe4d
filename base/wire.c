#include "base/wire.h"

enum { PADDED_LENGTH_SIZE = 4 };

bool wire_find(struct bytes message, uint32_t number, struct wire_field *field)
{
    while (wire_next(&message, field)) {
        if (field->number == number)
            return true;
    }
    return false;
}

struct wire_field wire_field_of(struct bytes message, uint32_t number)
{
    struct wire_field field;

    return wire_find(message, number, &field) ? field : (struct wire_field){0};
}

static size_t encode_varint(uint8_t *encoded, uint64_t value)
{
    size_t size = 0;

    for (; value >= 0x80; value >>= 7)
        encoded[size++] = (uint8_t)(value | 0x80);
    encoded[size++] = (uint8_t)value;
    return size;
}

void wire_put_varint(struct buffer *out, uint64_t value)
{
    uint8_t encoded[WIRE_VARINT_MAX];

    buffer_append(out, encoded, encode_varint(encoded, value));
}

static void put_key_and_varint(struct buffer *out, uint64_t key, uint64_t value)
{
    uint8_t encoded[2 * WIRE_VARINT_MAX];
    const size_t size = encode_varint(encoded, key);

    buffer_append(out, encoded, size + encode_varint(encoded + size, value));
}

void wire_put_number(struct buffer *out, uint32_t number, uint64_t value)
{
    put_key_and_varint(out, (uint64_t)number << 3 | WIRE_VARINT, value);
}

void wire_put_bytes(struct buffer *out, uint32_t number, struct bytes content)
{
    put_key_and_varint(out, (uint64_t)number << 3 | WIRE_BYTES, content.size);
    buffer_append(out, content.data, content.size);
}

void wire_put_text(struct buffer *out, uint32_t number, const char *text)
{
    wire_put_bytes(out, number, bytes_of_text(text));
}

size_t wire_open(struct buffer *out, uint32_t number)
{
    wire_put_varint(out, (uint64_t)number << 3 | WIRE_BYTES);
    buffer_append_le(out, 0, PADDED_LENGTH_SIZE);
    return out->size;
}

void wire_close(struct buffer *out, size_t opened)
{
    if (out->overflowed)
        return;
    const size_t length = out->size - opened;
    uint8_t *padded = out->data + opened - PADDED_LENGTH_SIZE;
    for (size_t i = 0; i < PADDED_LENGTH_SIZE; i++)
        padded[i] = (uint8_t)((length >> (7 * i) & 0x7f) | (i + 1 < PADDED_LENGTH_SIZE ? 0x80 : 0));
}
