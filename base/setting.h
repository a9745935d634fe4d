/* Key tables: one row for each setting drives its default, its parsing and its checks. The values live in a plain
 * struct without pointers, which the table's owner defines. */
#pragma once
#include "base/error.h"
#include "base/ini.h"

enum setting_type {
    SETTING_SWITCH,   /* bool: on/off, also yes/no, true/false and 1/0. */
    SETTING_INTEGER,  /* int64_t */
    SETTING_NUMBER,   /* double */
    SETTING_DURATION, /* int64_t nanoseconds: "700ms", "10s". */
    SETTING_SIZE,     /* int64_t bytes: "64MiB". */
    SETTING_CHOICE,   /* An int or enum: the index in `choices`. */
    SETTING_TEXT,     /* A char array. Text that does not fit is refused. */
};

enum setting_flag {
    SETTING_PER_DEVICE = 1, /* May also stand in [device:SERIAL]. */
    SETTING_PER_APP = 2,    /* May also stand in [app:NAME]. */
    SETTING_LOCAL = 4,      /* An address, path, credential or program: only the rack's own file may set it. */
    SETTING_PRIVATE = 8,    /* Might hold a secret, so its value is never reported. */
    SETTING_LIST = 16,      /* Its text has entries, so what follows a semicolon may have been meant as more. */
};

struct setting {
    const char *key;
    enum setting_type type;
    size_t offset;
    size_t size;
    const char *fallback; /* The default, as a user would write it. */
    const char *least;    /* Bounds, likewise written; NULL for none. */
    const char *most;
    const char *none;           /* A word, such as "off" or "auto", that stores UNKNOWN, or NAN in a number. */
    const char *const *choices; /* Ends in NULL. */
    int (*check)(const char *value, struct error *err); /* A further test, or NULL. It quotes no value. */
    unsigned flags;
    const char *help; /* One sentence. */
};

/* {"period", SETTING_DURATION, SETTING_FIELD(struct mine, period_ns), .fallback = "10s", .least = "1s", .help = ...} */
#define SETTING_FIELD(type, field) .offset = offsetof(type, field), .size = sizeof(((type *)0)->field)
#define SETTING_CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

struct setting_table {
    const struct setting *rows;
    size_t count;
    size_t values_size; /* Of the struct that the rows point into. */
};

/* Zeroes `values`, then stores every row's default. */
void settings_init(const struct setting_table *table, void *values);

/* NULL if the table has no such key. */
const struct setting *settings_find(const struct setting_table *table, const char *key);

/* Parses `text` into the row's field of `values`, or only checks it if `values` is NULL. On failure nothing changes,
 * and the message leaves the key to the caller. It never quotes the value, which may be a misplaced secret. */
MUST_CHECK int setting_parse(const struct setting *row, const char *text, void *values, struct error *err);

/* The same for the value of a line of config. */
MUST_CHECK int setting_parse_line(const struct setting *row, const struct ini_entry *line, void *values,
                                  struct error *err);

/* Checks for a row. The first takes a list for text_in_list(), and refuses those of other languages, such as
 * ["a", "b"] or a; b, which would match nothing. The second takes one name, and no list or pattern. */
MUST_CHECK int setting_check_list(const char *value, struct error *err);
MUST_CHECK int setting_check_name(const char *value, struct error *err);
