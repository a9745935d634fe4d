/* The pieces that a page is made of. Write errors show in ferror(out). */
#pragma once
#include <stdio.h>

#include "base/basics.h"

/* Writes `markup` as it is, with each `%s` replaced by an argument that is escaped for an element or a quoted
 * attribute. There are no other conversions but `%%`, so nothing from outside can become markup. */
void html(FILE *out, const char *markup, ...) PRINTF_LIKE(2);

/* Returned by value, so that it can be an argument of html(). */
struct label {
    char text[96];
};

struct label label_of(const char *format, ...) PRINTF_LIKE(1);

/* "12,345" */
struct label label_count(uint64_t count);

/* About three digits, then `unit`; a dash for NAN. */
struct label label_number(double value, const char *unit);

/* "16.7 ms"; a dash for UNKNOWN. */
struct label label_duration(int64_t duration_ns);

/* A place in a run, to the precision of `step_ns`: "2.5 s", "1:30", "1:02:00". */
struct label label_offset(int64_t offset_ns, int64_t step_ns, int64_t length_ns);
