/* Where a table keeps its times and what they mean, as far as its head says. */
#pragma once
#include "base/cells.h"
#include "capture/input.h"

struct table_layout {
    uint64_t first_line; /* Of the data, from 1. */
    char separator;      /* LF where a line is one cell. */
    size_t column;
    size_t header_cells;
    bool has_fps_column;
    enum table_values values;
    int64_t unit_ns; /* 0 if the header names none. */
};

/* Prefers a column that holds `wanted`. False if no column can be told to hold times. */
bool table_find_layout(struct bytes head, enum table_values wanted, struct table_layout *layout);

enum table_row { ROW_NUMBER, ROW_NO_DATA, ROW_UNREADABLE };

/* ROW_NO_DATA is a blank line, a rule, the header again or a row of totals. */
enum table_row table_read_row(const struct table_layout *layout, struct bytes line, struct written_number *number);

/* Whether most lines of `head` are rows of numbers, even if no layout is found. */
bool table_is_numeric(struct bytes head);

/* If `head` is one line of numbers, such as a JSON array, what stands between them; else 0. */
char table_single_line_separator(struct bytes head);

/* Rewrites a piece of such a line as a number on each line. */
void table_split_single_line(uint8_t *text, size_t size, char separator);

struct table_meaning {
    enum table_values values;
    int64_t unit_ns;
    char decimal_mark; /* For numbers such as "1,250". 0 if nothing shows it. */
};

/* What neither the table nor the user says is never guessed: the error names the flag. */
MUST_CHECK int table_find_meaning(struct bytes head, const struct table_layout *layout,
                                  const struct read_options *options, struct table_meaning *meaning, struct error *err);
