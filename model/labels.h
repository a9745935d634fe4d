/* The operator's own names for a rack or a phone, such as site=berlin. Zeroed is none. */
#pragma once
#include "base/error.h"
#include "base/json.h"

enum { LABEL_SET_MAX = 16, LABEL_NAME_MAX = 32, LABEL_VALUE_MAX = 64 };

struct label_set {
    size_t count;
    struct named_label {
        char name[LABEL_NAME_MAX]; /* Fit for Prometheus: a letter, then letters, digits and underscores. */
        char value[LABEL_VALUE_MAX];
    } entries[LABEL_SET_MAX];
};

/* Replaces one of the same name. False if the name is not fit, the value is too long, or there is no room. */
bool label_set_put(struct label_set *labels, const char *name, const char *value);

/* Sets each of "site=berlin, row=3". There may be up to half of LABEL_SET_MAX, so that two such lists always fit. */
MUST_CHECK int label_set_parse(struct label_set *labels, const char *text, struct error *err);

void label_set_write_json(const struct label_set *labels, struct json *json);
