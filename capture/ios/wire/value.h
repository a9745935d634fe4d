/* The tree that keyed archives, XPC messages and activity-trace cells decode to, and the arena that holds it. */
#pragma once
#include "base/bytes.h"
#include "model/bounds.h"

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INTEGER,
    VALUE_UNSIGNED, /* XPC tells the two apart. */
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_DATA,
    VALUE_UUID,
    VALUE_ARRAY,
    VALUE_DICTIONARY,
    VALUE_INSTANCE, /* An archived object of any other class: its fields, as in a dictionary. */
};

/* Text and data may point into the bytes that were decoded. */
struct value {
    enum value_type type;
    uint32_t count; /* Of an array's items, or of the pairs of the other two, whose items are key, value, key... */
    union {
        int64_t integer;
        double real;
        struct bytes bytes;
        struct {
            const struct value *items;
            const struct value *class_name;
        };
    };
};

/* Memory is reserved once and touched only as far as it is used. Lowering `used` frees the newest part. */
struct value_arena {
    uint8_t *memory;
    size_t size;
    size_t used;
};

MUST_CHECK bool value_arena_init(struct value_arena *arena, size_t size);
void value_arena_done(struct value_arena *arena);

/* Zeroed; NULL when full. */
void *value_arena_take(struct value_arena *arena, uint64_t count, size_t size);

/* Readers accept NULL, and give NULL, UNKNOWN, NAN, 0 or no bytes for whatever is absent or of another type. */
const struct value *value_get(const struct value *container, const char *key);
const struct value *value_get_numbered(const struct value *dictionary, int64_t key);
const struct value *value_at(const struct value *array, size_t index);
size_t value_length(const struct value *array);
int64_t value_integer(const struct value *value); /* Also of a real, whose fraction is dropped. */
double value_number(const struct value *value);
bool value_is_true(const struct value *value);
struct bytes value_text(const struct value *value);
struct bytes value_class(const struct value *value);

static inline bool value_is(const struct value *value, enum value_type type)
{
    return value && value->type == type;
}

static inline struct value value_of_integer(enum value_type type, int64_t integer)
{
    return (struct value){.type = type, .integer = integer};
}

static inline struct value value_of_bytes(enum value_type type, struct bytes bytes)
{
    return (struct value){.type = type, .bytes = bytes};
}

static inline struct value value_of_items(enum value_type type, const struct value *items, size_t item_count)
{
    const size_t count = type == VALUE_ARRAY ? item_count : item_count / 2;

    return (struct value){.type = type, .count = (uint32_t)count, .items = items};
}

/* For messages written in place. They live until the end of the enclosing block. */
#define BOOL_VALUE(flag) value_of_integer(VALUE_BOOL, flag)
#define INTEGER_VALUE(integer) value_of_integer(VALUE_INTEGER, integer)
#define TEXT_VALUE(text) value_of_bytes(VALUE_TEXT, bytes_of_text(text))
#define ITEMS_VALUE(type, ...)                                                                                         \
    value_of_items(type, (struct value[]){__VA_ARGS__}, sizeof((struct value[]){__VA_ARGS__}) / sizeof(struct value))
#define ARRAY_VALUE(...) ITEMS_VALUE(VALUE_ARRAY, __VA_ARGS__)
#define DICTIONARY_VALUE(...) ITEMS_VALUE(VALUE_DICTIONARY, __VA_ARGS__)
#define PAIR(key, value) TEXT_VALUE(key), value
