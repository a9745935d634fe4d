#include "capture/ios/wire/bplist.h"

#include "base/encoding.h"

static bool is_integer_size(uint64_t size)
{
    return size >= 1 && size <= 8;
}

bool bplist_open(struct bplist *list, struct bytes content)
{
    if (!bytes_starts_with(content, BPLIST_MAGIC) || content.size < strlen(BPLIST_MAGIC) + BPLIST_TRAILER_SIZE)
        return false;
    const struct bytes objects = bytes_of(content.data, content.size - BPLIST_TRAILER_SIZE);
    struct bytes trailer = bytes_of(objects.data + objects.size, BPLIST_TRAILER_SIZE);
    struct bytes table = objects;
    uint64_t offset_size = 0;
    uint64_t reference_size = 0;
    uint64_t count = 0;
    uint64_t table_offset = 0;

    if (!bytes_skip(&trailer, 6) || !bytes_take_be(&trailer, 1, &offset_size) ||
        !bytes_take_be(&trailer, 1, &reference_size) || !bytes_take_be(&trailer, 8, &count) ||
        !bytes_take_be(&trailer, 8, &list->top) || !bytes_take_be(&trailer, 8, &table_offset))
        return false;
    list->content = objects;
    list->offset_size = (size_t)offset_size;
    list->reference_size = (size_t)reference_size;
    return is_integer_size(offset_size) && is_integer_size(reference_size) && count <= objects.size &&
           bytes_skip(&table, table_offset) && bytes_take(&table, count * offset_size, &list->offsets);
}

static bool entry_at(struct bytes table, size_t entry_size, uint64_t index, uint64_t *entry)
{
    return index < table.size && bytes_skip(&table, index * entry_size) && bytes_take_be(&table, entry_size, entry);
}

static bool take_counted(struct bytes rest, uint64_t count, size_t unit_size, struct bplist_object *object)
{
    uint64_t head = 0;

    if (count == BPLIST_LONG_COUNT && (!bytes_take_be(&rest, 1, &head) || head >> 4 != BPLIST_INTEGER ||
                                       (head & 0xF) > 3 || !bytes_take_be(&rest, (size_t)1 << (head & 0xF), &count)))
        return false;
    object->number = count;
    return count <= rest.size && bytes_take(&rest, count * unit_size, &object->body);
}

bool bplist_read(const struct bplist *list, uint64_t reference, struct bplist_object *object)
{
    struct bytes rest = list->content;
    uint64_t offset = 0;
    uint64_t head = 0;

    if (!entry_at(list->offsets, list->offset_size, reference, &offset) || !bytes_skip(&rest, offset) ||
        !bytes_take_be(&rest, 1, &head))
        return false;
    const size_t low = head & 0xF;
    *object = (struct bplist_object){.marker = (enum bplist_marker)(head >> 4), .number = head};
    switch (object->marker) {
    case BPLIST_SIMPLE:
        return head == 0 || head == BPLIST_FALSE || head == BPLIST_TRUE;
    case BPLIST_INTEGER:
        return low <= 4 && bytes_take(&rest, (uint64_t)1 << low, &object->body);
    case BPLIST_REAL:
    case BPLIST_DATE:
        return (low == 2 || low == 3) && bytes_take(&rest, (uint64_t)1 << low, &object->body);
    case BPLIST_UID:
        return is_integer_size(low + 1) && bytes_take_be(&rest, low + 1, &object->number);
    case BPLIST_DATA:
    case BPLIST_ASCII:
        return take_counted(rest, low, 1, object);
    case BPLIST_UTF16:
        return take_counted(rest, low, 2, object);
    case BPLIST_ARRAY:
        return take_counted(rest, low, list->reference_size, object);
    case BPLIST_DICTIONARY:
        return take_counted(rest, low, 2 * list->reference_size, object);
    }
    return false;
}

bool bplist_member(const struct bplist *list, const struct bplist_object *container, uint64_t index,
                   struct bplist_object *member)
{
    uint64_t reference = 0;

    return entry_at(container->body, list->reference_size, index, &reference) && bplist_read(list, reference, member);
}

bool bplist_find(const struct bplist *list, const struct bplist_object *dictionary, const char *key,
                 struct bplist_object *member)
{
    for (uint64_t i = 0; dictionary->marker == BPLIST_DICTIONARY && i < dictionary->number; i++)
        if (bplist_member(list, dictionary, i, member) && member->marker == BPLIST_ASCII && bytes_is(member->body, key))
            return bplist_member(list, dictionary, dictionary->number + i, member);
    return false;
}

static bool read_utf16(struct bytes units, struct value_arena *arena, struct value *value)
{
    const size_t count = units.size / 2;
    uint8_t *text = value_arena_take(arena, count, UTF8_CHARACTER_MAX);

    if (!text)
        return false;
    const size_t size = encoding_convert(ENCODING_UTF16BE, &units, text, count * UTF8_CHARACTER_MAX);
    *value = value_of_bytes(VALUE_TEXT, bytes_of(text, size));
    return true;
}

/* The last 8 bytes at most: 16 are only used for unsigned numbers that do not fit a signed 8. */
static uint64_t number_bits(struct bytes body)
{
    uint64_t bits = 0;

    bytes_skip(&body, body.size - min_size(body.size, 8));
    bytes_take_be(&body, body.size, &bits);
    return bits;
}

static double read_real(struct bytes body)
{
    const uint64_t bits = number_bits(body);
    const uint32_t short_bits = (uint32_t)bits;
    float short_real = 0;
    double real = 0;

    memcpy(&short_real, &short_bits, sizeof(short_real));
    memcpy(&real, &bits, sizeof(real));
    return body.size == sizeof(short_real) ? short_real : real;
}

bool bplist_scalar(const struct bplist_object *object, struct value_arena *arena, struct value *value)
{
    switch (object->marker) {
    case BPLIST_SIMPLE:
        *value = value_of_integer(object->number == 0 ? VALUE_NULL : VALUE_BOOL, object->number == BPLIST_TRUE);
        return true;
    case BPLIST_INTEGER:
        *value = value_of_integer(object->body.size > 8 ? VALUE_UNSIGNED : VALUE_INTEGER,
                                  (int64_t)number_bits(object->body));
        return true;
    case BPLIST_REAL:
    case BPLIST_DATE:
        *value = (struct value){.type = VALUE_REAL, .real = read_real(object->body)};
        return true;
    case BPLIST_DATA:
    case BPLIST_ASCII:
        *value = value_of_bytes(object->marker == BPLIST_DATA ? VALUE_DATA : VALUE_TEXT, object->body);
        return true;
    case BPLIST_UTF16:
        return read_utf16(object->body, arena, value);
    default:
        return false;
    }
}
