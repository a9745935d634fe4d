/* Reads INI files as editors on any system save them: UTF-8 or UTF-16, with or without a BOM, and any line ending.
 *
 *     [section]  or  [section:NAME]
 *     key = value        # A comment starts with # or ; at the start of a line or after a space.
 *     key = "a # b"      Quotes around a whole value keep it as it is.
 *
 * Sections and keys are given in lower case. All text is clean. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"

enum { INI_FILE_MAX = 1024 * 1024, INI_LINE_MAX = 4096 };

/* Borrowed for the call. */
struct ini_entry {
    unsigned line;
    const char *section;
    const char *name; /* What follows the colon in the section's header; empty without one. */
    const char *key;  /* NULL for the header itself. */
    const char *value;
    struct bytes remark; /* A comment that follows the value and begins with a semicolon, without that. */
};

/* An error stops the reading, and gets "line N: " put in front. */
typedef int ini_take(void *context, const struct ini_entry *entry, struct error *err);

MUST_CHECK int ini_parse(struct bytes content, ini_take *take, void *context, struct error *err);

/* Errors start with the path. -ENOENT if there is no such file. */
MUST_CHECK int ini_read_file(const char *path, ini_take *take, void *context, struct error *err);

/* The same for a file without sections or keys, in which each line is a value. */
typedef int ini_take_value(void *context, const char *value, struct error *err);
MUST_CHECK int ini_read_list(const char *path, ini_take_value *take, void *context, struct error *err);
