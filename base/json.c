#include "base/json.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Takes `value` over. Half a document must not pass for a whole one, so a lack of memory ends the program. */
static void put(FILE *out, json_t *value, size_t flags)
{
    if (!value)
        abort();
    json_dumpf(value, out, JSON_ENCODE_ANY | flags);
    json_decref(value);
}

/* jansson refuses what is not UTF-8, and lets the controls above ASCII through to a terminal unless told otherwise. */
static void put_string(FILE *out, const char *text)
{
    json_t *string = json_string(text);
    struct buffer mended = {.limit = SIZE_MAX / 2};

    for (struct bytes rest = bytes_of_text(text); !string && rest.size > 0;) {
        uint32_t code_point = 0;
        const size_t size = text_character(rest, &code_point);

        if (size > 0)
            buffer_append(&mended, rest.data, size);
        else
            buffer_append(&mended, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
        bytes_skip(&rest, size > 0 ? size : 1);
    }
    put(out, string ? string : json_stringn((const char *)mended.data, mended.size),
        !string || strchr(text, '\xc2') ? JSON_ENSURE_ASCII : 0);
    buffer_done(&mended);
}

/* A whole number is written as one, 60 and not 60.0, which typed readers tell apart. */
static void put_number(FILE *out, double value, size_t digits)
{
    if (!isfinite(value))
        put(out, json_null(), 0);
    else if (fabs(value) < 1e15 && value == trunc(value))
        put(out, json_integer((json_int_t)value), 0);
    else
        put(out, json_real(value), JSON_REAL_PRECISION(digits));
}

static FILE *begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc(',', json->out);
    if (key) {
        put_string(json->out, key);
        putc(':', json->out);
    }
    json->needs_comma = true;
    return json->out;
}

void json_open_object(struct json *json, const char *key)
{
    putc('{', begin_value(json, key));
    json->needs_comma = false;
}

void json_close_object(struct json *json)
{
    putc('}', json->out);
    json->needs_comma = true;
}

void json_open_array(struct json *json, const char *key)
{
    putc('[', begin_value(json, key));
    json->needs_comma = false;
}

void json_close_array(struct json *json)
{
    putc(']', json->out);
    json->needs_comma = true;
}

void json_unknown(struct json *json, const char *key)
{
    put(begin_value(json, key), json_null(), 0);
}

void json_bool(struct json *json, const char *key, bool value)
{
    put(begin_value(json, key), json_boolean(value), 0);
}

void json_count(struct json *json, const char *key, uint64_t value)
{
    json_int64(json, key, value > INT64_MAX ? INT64_MAX : (int64_t)value);
}

void json_int64(struct json *json, const char *key, int64_t value)
{
    put(begin_value(json, key), is_known(value) ? json_integer(value) : json_null(), 0);
}

void json_number(struct json *json, const char *key, double value)
{
    put_number(begin_value(json, key), fabs(value) < 1e12 ? round(value * 1000) / 1000 : value, DBL_DIG);
}

void json_exact_number(struct json *json, const char *key, double value)
{
    char text[32];

    snprintf(text, sizeof text, "%.*g", DBL_DIG, value);
    put_number(begin_value(json, key), value, strtod(text, NULL) == value ? DBL_DIG : DBL_DECIMAL_DIG);
}

void json_text(struct json *json, const char *key, const char *value)
{
    if (value)
        put_string(begin_value(json, key), value);
    else
        json_unknown(json, key);
}

void json_name(struct json *json, const char *key, const char *value)
{
    json_text(json, key, value && value[0] ? value : NULL);
}

void json_end_line(struct json *json)
{
    putc('\n', json->out);
    json->needs_comma = false;
}

int json_parse(struct bytes document, json_t **value, struct error *err)
{
    json_error_t problem;
    size_t values = 0;

    for (size_t i = 0; i < document.size; i++)
        values += document.data[i] == ',' || document.data[i] == '[' || document.data[i] == '{';
    if (values > JSON_VALUES_MAX)
        return error_set(err, -EBADMSG, "the JSON has over %d values", JSON_VALUES_MAX);
    *value = json_loadb((const char *)document.data, document.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (*value)
        return 0;
    if (document.size == 0 || json_error_code(&problem) == json_error_premature_end_of_input)
        return error_set(err, -EBADMSG, "the JSON ends early, after %zu bytes", document.size);
    if (json_error_code(&problem) == json_error_stack_overflow)
        return error_set(err, -EBADMSG, "the JSON is nested too deep at byte %d", problem.position);
    return error_set(err, -EBADMSG, "not JSON at byte %d", problem.position);
}

bool json_next(struct json_items *items)
{
    json_t *container = items->container;

    items->member = items->count == 0 ? json_object_iter(container) : json_object_iter_next(container, items->member);
    items->value = items->member ? json_object_iter_value(items->member) : json_array_get(container, items->count);
    text_copy(items->key, sizeof items->key, json_object_iter_key(items->member));
    items->count++;
    return items->value != NULL;
}

double json_to_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t json_to_integer(const json_t *value)
{
    const double number = json_to_number(value);

    if (json_is_integer(value))
        return json_integer_value(value);
    /* Tools that hold numbers as doubles write large ones with an exponent. */
    return fabs(number) < 9e18 && number == trunc(number) ? (int64_t)number : UNKNOWN;
}

void json_to_text(const json_t *value, char *out, size_t capacity)
{
    text_clean(out, capacity, bytes_of(json_string_value(value), json_string_length(value)));
}
