/* Rows for a terminal, held back until the widths of their columns are known. */
#pragma once
#include "base/buffer.h"
#include "output/terminal.h"

enum { TEXT_COLUMNS_MAX = 12 };

struct text_table {
    struct buffer entries;
    size_t column;
    size_t widths[TEXT_COLUMNS_MAX];
};

/* `headings` are parted by spaces. */
void text_table_open(struct text_table *table, const char *headings);

/* Empty text shows as a dash. */
void text_table_cell(struct text_table *table, enum tone tone, const char *format, ...) PRINTF_LIKE(3);
void text_table_end_row(struct text_table *table);

/* An indented line under the row that has ended; none if `text` is empty. */
void text_table_note(struct text_table *table, const char *label, const char *text);

/* Prints it to stdout, and releases it. */
void text_table_close(struct text_table *table);
