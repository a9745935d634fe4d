#include "output/text_table.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

/* Beyond HELD_MAX, rows are printed with the widths so far. */
enum { COLUMN_GAP = 2, CELL_MAX = 1024, HELD_MAX = 4 * 1024 * 1024, ROW_MAX = 2 * TEXT_COLUMNS_MAX * CELL_MAX };
enum entry_kind { ENTRY_CELL, ENTRY_PIECE, ENTRY_LINE_END };

static void hold(struct text_table *table, enum entry_kind kind, enum tone tone, const char *text)
{
    buffer_append(&table->entries, (uint8_t[]){(uint8_t)kind, (uint8_t)tone}, 2);
    buffer_append(&table->entries, text, strlen(text) + 1);
}

static void print_held(struct text_table *table)
{
    struct bytes rest = buffer_bytes(&table->entries);
    struct bytes head;
    struct bytes text;
    size_t column = 0;

    while (bytes_take(&rest, 2, &head) && bytes_take_until(&rest, '\0', &text)) {
        const bool is_padded = head.data[0] == ENTRY_CELL && rest.size > 0 && rest.data[0] == ENTRY_CELL;

        if (head.data[0] == ENTRY_LINE_END) {
            putchar('\n');
            column = 0;
        } else {
            terminal_print((enum tone)head.data[1], is_padded ? table->widths[column++] + COLUMN_GAP : 0, "%s",
                           (const char *)text.data);
        }
    }
    buffer_clear(&table->entries);
}

void text_table_open(struct text_table *table, const char *headings)
{
    *table = (struct text_table){.entries.limit = HELD_MAX + ROW_MAX};
    for (size_t length; (length = strcspn(headings, " ")) > 0; headings += length + (headings[length] == ' '))
        text_table_cell(table, TONE_QUIET, "%.*s", (int)length, headings);
    text_table_end_row(table);
}

void text_table_cell(struct text_table *table, enum tone tone, const char *format, ...)
{
    char raw[CELL_MAX];
    char text[CELL_MAX];
    va_list arguments;

    if (table->column == TEXT_COLUMNS_MAX)
        return;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(text, sizeof text, raw[0] ? raw : "-");
    hold(table, ENTRY_CELL, tone, text);
    table->widths[table->column] = max_size(table->widths[table->column], terminal_width(text));
    table->column++;
}

void text_table_end_row(struct text_table *table)
{
    hold(table, ENTRY_LINE_END, TONE_PLAIN, "");
    table->column = 0;
    if (table->entries.size > HELD_MAX)
        print_held(table);
}

void text_table_note(struct text_table *table, const char *label, const char *text)
{
    char indented[CELL_MAX];

    if (!text[0])
        return;
    text_format(indented, sizeof indented, "    %s: ", label);
    hold(table, ENTRY_PIECE, TONE_QUIET, indented);
    hold(table, ENTRY_PIECE, TONE_PLAIN, text);
    text_table_end_row(table);
}

void text_table_close(struct text_table *table)
{
    print_held(table);
    buffer_done(&table->entries);
}
