/* Reads a table's cells and the numbers in them, as spreadsheets and people in any country write them. */
#pragma once
#include "base/bytes.h"

/* Takes a cell without its quotes and the blanks around it; doubled quotes inside stay doubled. A space as `separator`
 * stands for any run of spaces and tabs. False when nothing is left, so a separator at the end adds no cell. */
bool cells_next(struct bytes *line, char separator, struct bytes *cell);

/* Whether `cell` is `name`, which is lower case, when case and all but letters and digits are ignored. */
bool cell_is_named(struct bytes cell, const char *name);

/* "1,250" and "16.667" can each be read in two ways. Other numbers show by their shape which mark is the decimal one.
 */
struct written_number {
    bool is_negative;
    uint64_t digits;
    int exponent;      /* Of ten, with an ambiguous mark read as the decimal one. */
    char ambiguous;    /* That mark, or 0. */
    char decimal_mark; /* What this number proves it to be, or 0. */
    int64_t unit_ns;   /* 0 unless a unit follows the number. */
};

bool number_parse(struct bytes cell, struct written_number *number);

/* Rounded to the nearest nanosecond; UNKNOWN if too large. The number's own unit outranks `unit_ns`. A `decimal_mark`
 * of 0 counts as a point. */
int64_t number_to_ns(const struct written_number *number, char decimal_mark, int64_t unit_ns);

/* A whole number, also as a spreadsheet saves one. Too large gives INT64_MAX; an exponent that has rounded away more
 * than four digits is refused. */
bool number_to_integer(struct bytes cell, int64_t *value);

/* Nanoseconds in "ms", "(ms)", "Seconds" and the like; 0 for any other text. */
int64_t unit_from_text(struct bytes text);
