#include "base/json_reader.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/utf16.h"

enum { NUMBER_MAX = 64, TEXT_MAX = 1024 };

static bool take_any(struct bytes *cursor, const char *letters)
{
    return cursor->size > 0 && cursor->data[0] && strchr(letters, cursor->data[0]) && bytes_skip(cursor, 1);
}

static bool skip_all(struct bytes *cursor, const char *letters)
{
    const size_t before = cursor->size;

    while (take_any(cursor, letters))
        continue;
    return cursor->size < before;
}

static void skip_blanks(struct bytes *cursor)
{
    skip_all(cursor, " \t\r\n");
}

static bool take_token(struct bytes *cursor, const char *token)
{
    skip_blanks(cursor);
    return bytes_take_prefix(cursor, token);
}

/* What follows a backslash, as a UTF-16 code unit. */
static bool take_escape(struct bytes *cursor, uint32_t *unit)
{
    static const char escapes[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const struct bytes start = *cursor;
    char digits[5] = "";

    if (take_any(cursor, escapes)) {
        *unit = (uint8_t)meanings[strchr(escapes, start.data[0]) - escapes];
        return true;
    }
    if (!bytes_take_prefix(cursor, "u"))
        return false;
    for (size_t i = 0; i < 4; i++) {
        if (!take_any(cursor, "0123456789abcdefABCDEF"))
            return false;
        digits[i] = (char)start.data[1 + i];
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

static bool skip_string(struct bytes *cursor)
{
    uint32_t unit = 0;

    if (!take_token(cursor, "\""))
        return false;
    while (cursor->size > 0 && cursor->data[0] >= ' ') {
        const uint8_t letter = cursor->data[0];

        bytes_skip(cursor, 1);
        if (letter == '"')
            return true;
        if (letter == '\\' && !take_escape(cursor, &unit))
            return false;
    }
    return false;
}

static bool skip_number(struct bytes *cursor)
{
    static const char digits[] = "0123456789";

    take_any(cursor, "-");
    if (!skip_all(cursor, digits) || (take_any(cursor, ".") && !skip_all(cursor, digits)))
        return false;
    if (!take_any(cursor, "eE"))
        return true;
    take_any(cursor, "+-");
    return skip_all(cursor, digits);
}

static bool skip_scalar(struct bytes *cursor)
{
    if (bytes_starts_with(*cursor, "\""))
        return skip_string(cursor);
    return bytes_take_prefix(cursor, "null") || bytes_take_prefix(cursor, "true") ||
           bytes_take_prefix(cursor, "false") || skip_number(cursor);
}

static bool skip_key(struct bytes *cursor)
{
    return skip_string(cursor) && take_token(cursor, ":");
}

static const char *closer(bool is_object)
{
    return is_object ? "}" : "]";
}

/* -E2BIG if it is nested too deep. */
static int take_value(struct bytes *cursor, struct bytes *value)
{
    bool in_object[JSON_DEPTH_MAX];
    size_t depth = 0;

    skip_blanks(cursor);
    *value = *cursor;
    do {
        if (depth > 0 && in_object[depth - 1] && !skip_key(cursor))
            return -EBADMSG;
        const bool opens_object = take_token(cursor, "{");
        if (opens_object || take_token(cursor, "[")) {
            if (depth == JSON_DEPTH_MAX)
                return -E2BIG;
            if (!take_token(cursor, closer(opens_object))) {
                in_object[depth++] = opens_object;
                continue;
            }
        } else if (!skip_scalar(cursor)) {
            return -EBADMSG;
        }
        while (depth > 0 && take_token(cursor, closer(in_object[depth - 1])))
            depth--;
        if (depth > 0 && !take_token(cursor, ","))
            return -EBADMSG;
    } while (depth > 0);
    value->size -= cursor->size;
    return 0;
}

int json_parse(struct bytes document, struct bytes *value, struct error *err)
{
    struct bytes rest = document;

    bytes_take_prefix(&rest, "\xef\xbb\xbf");
    const int code = take_value(&rest, value);
    skip_blanks(&rest);
    if (code == 0 && rest.size == 0)
        return 0;
    if (rest.size == 0)
        return error_set(err, -EBADMSG, "the JSON ends early, after %zu bytes", document.size);
    if (code == -E2BIG)
        return error_set(err, -EBADMSG, "the JSON is nested more than %d deep at byte %zu", JSON_DEPTH_MAX,
                         document.size - rest.size);
    return error_set(err, -EBADMSG, "not JSON at byte %zu", document.size - rest.size);
}

bool json_next(struct json_items *items)
{
    struct bytes key;

    if (!items->has_begun)
        items->is_object = bytes_starts_with(items->rest, "{");
    if (!take_token(&items->rest, items->has_begun ? "," : items->is_object ? "{" : "["))
        return false;
    items->has_begun = true;
    if (items->is_object) {
        if (take_value(&items->rest, &key) < 0 || !take_token(&items->rest, ":"))
            return false;
        json_to_text(key, items->key, sizeof items->key);
    }
    return take_value(&items->rest, &items->value) == 0;
}

struct bytes json_member(struct bytes object, const char *key)
{
    for (struct json_items items = {.rest = object}; json_next(&items) && items.is_object;) {
        if (strcmp(items.key, key) == 0)
            return items.value;
    }
    return (struct bytes){0};
}

struct bytes json_item(struct bytes array, size_t index)
{
    for (struct json_items items = {.rest = array}; json_next(&items) && !items.is_object;) {
        if (index-- == 0)
            return items.value;
    }
    return (struct bytes){0};
}

double json_to_number(struct bytes value)
{
    char text[NUMBER_MAX];

    if (value.size == 0 || (value.data[0] != '-' && !isdigit(value.data[0])) || !text_clean(text, sizeof text, value))
        return NAN;
    const double number = strtod(text, NULL);
    return isfinite(number) ? number : NAN;
}

int64_t json_to_integer(struct bytes value)
{
    int64_t integer = 0;

    if (bytes_to_integer(value, &integer))
        return integer;
    /* Tools that hold numbers as doubles write large ones with an exponent. */
    const double number = json_to_number(value);
    return fabs(number) < 9e18 && number == trunc(number) ? (int64_t)number : UNKNOWN;
}

void json_to_text(struct bytes value, char *out, size_t capacity)
{
    uint8_t text[TEXT_MAX + UTF8_CHARACTER_MAX];
    size_t size = 0;
    uint32_t high_surrogate = 0;
    uint32_t unit = 0;
    const bool is_string = bytes_take_prefix(&value, "\"");

    while (is_string && value.size > 0 && value.data[0] != '"' && size < TEXT_MAX) {
        const uint8_t letter = value.data[0];

        bytes_skip(&value, 1);
        if (letter != '\\')
            text[size++] = letter;
        else if (take_escape(&value, &unit))
            size += utf16_unit_to_utf8(unit, &high_surrogate, text + size);
    }
    text_clean(out, capacity, bytes_of(text, size));
}
