/* JSON, which jansson encodes and parses. */
#pragma once
#include <jansson.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"

/* Writes a value at a time, so that output of any length needs no memory. Start one as `{.out = stdout}`.
 * `key` is NULL inside an array and at the top. Write errors show in ferror(out). */
struct json {
    FILE *out;
    bool needs_comma;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

void json_unknown(struct json *json, const char *key);
void json_bool(struct json *json, const char *key, bool value);
void json_count(struct json *json, const char *key, uint64_t value); /* At most INT64_MAX is written. */

/* UNKNOWN, NAN and NULL are written as null. Numbers keep three decimals. */
void json_int64(struct json *json, const char *key, int64_t value);
void json_number(struct json *json, const char *key, double value);
void json_text(struct json *json, const char *key, const char *value);

/* With as many digits as it takes to read the same double back. */
void json_exact_number(struct json *json, const char *key, double value);

/* For fixed-size names, where empty means unknown. */
void json_name(struct json *json, const char *key, const char *value);

/* Ends the line after a top-level value. */
void json_end_line(struct json *json);

/* Reading */

enum { JSON_VALUES_MAX = 256 * 1024, JSON_NAME_MAX = 128 };

/* One value in UTF-8. An error names the byte, and quotes nothing. The caller calls json_decref(). */
MUST_CHECK int json_parse(struct bytes document, json_t **value, struct error *err);

/* Start one as `{.container = object_or_array}`. Any other value, and NULL, has no items. */
struct json_items {
    json_t *container;
    size_t count; /* So far. */
    void *member;
    char key[JSON_NAME_MAX]; /* Clean; empty in an array. */
    json_t *value;
};

bool json_next(struct json_items *items);

/* Over the array or object that `object` has under `key`. */
#define JSON_FOR_EACH(items, object, key)                                                                              \
    for (struct json_items(items) = {.container = json_object_get(object, key)}; json_next(&(items));)

/* UNKNOWN, NAN and empty text for a value that is absent, null or of another type. */
int64_t json_to_integer(const json_t *value);
double json_to_number(const json_t *value);
void json_to_text(const json_t *value, char *out, size_t capacity); /* Cleaned, and cut to fit. */
