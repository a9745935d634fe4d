/* The fleet's MQTT topics, under jankd/v1/. */
#pragma once
#include "base/error.h"
#include "model/status.h"

enum { TOPIC_MAX = 96 + 3 * DEVICE_ID_MAX };

/* The numbers of the two sequenced kinds are stored, and are those of `Stream` in the schema. */
enum topic_kind {
    TOPIC_STATUS,
    TOPIC_SUMMARY,
    TOPIC_ALERT,
    TOPIC_STATE,
    TOPIC_QUERY,
    TOPIC_REPLY,
    TOPIC_COMMAND,
    TOPIC_DESIRED, /* Its rack may be FLEET. */
    TOPIC_REPORTED,
    TOPIC_KIND_COUNT
};

#define FLEET "fleet"

struct topic {
    enum topic_kind kind;
    char rack[RACK_NAME_MAX];
    char leaf[DEVICE_ID_MAX]; /* The phone's id, or a reply's, unescaped; empty for the other kinds. */
};

/* Returned by value, so that it can stand in a call: `topic_name(...).text`. */
struct topic_text {
    char text[TOPIC_MAX];
};

/* `leaf` is escaped, and ignored by kinds that have none. A NULL `rack` or `leaf` gives a filter that matches any. */
struct topic_text topic_name(enum topic_kind kind, const char *rack, const char *leaf);

/* False unless `text` is exactly what topic_name() gives for a valid rack and a leaf of clean text. */
MUST_CHECK bool topic_parse(struct bytes text, struct topic *topic);

/* "status", "summary", ... */
const char *topic_kind_name(enum topic_kind kind);

/* 1 to 63 letters, digits, '.', '_' and '-', starting with a letter or digit, and not "fleet". */
MUST_CHECK int rack_name_check(const char *name, struct error *err);

/* Clean text of 1 to 127 bytes. */
bool topic_leaf_is_valid(const char *leaf);
