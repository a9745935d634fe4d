/* Reads all that a decoded tree lends, so that the sanitizers see a pointer that strays. */
#pragma once
#include "capture/ios/wire/value.h"
#include "checked_bytes.h"

/* Returns how many values it holds, counting a shared one each time. */
static inline size_t check_value(const struct value *value) /* NOLINT(misc-no-recursion): a tree. */
{
    const bool has_pairs = value->type == VALUE_DICTIONARY || value->type == VALUE_INSTANCE;
    const size_t items = has_pairs ? 2 * (size_t)value->count : value_length(value);
    size_t count = 1;

    if (value->type == VALUE_TEXT || value->type == VALUE_DATA || value->type == VALUE_UUID)
        check_bytes(value->bytes);
    check_bytes(value_class(value));
    for (size_t i = 0; i < items; i++)
        count += check_value(&value->items[i]);
    return count;
}
