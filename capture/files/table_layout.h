/* Where a table keeps its times, as far as its head says, and what its rows hold. */
#pragma once
#include "base/cells.h"
#include "capture/input.h"

enum column_role {
    COLUMN_TIMES,
    COLUMN_CLOCK, /* When the row was written. */
    COLUMN_APP,
    COLUMN_PID,
    COLUMN_LAYER,
    COLUMN_DROPPED,   /* 1 for a frame that was never shown. */
    COLUMN_SHOWN_FOR, /* NA or 0 for such a frame. */
    COLUMN_FPS,
    COLUMN_EVENTS, /* Marks Unreal's table, whose rows gain cells as it goes. */
    COLUMN_FIRST,  /* The first with a name, in which totals are labelled. */
    COLUMN_ROLE_COUNT,
};

#define NO_COLUMN SIZE_MAX

struct table_layout {
    uint64_t first_line; /* Of the data, from 1. */
    char separator;      /* LF where a line is one cell. */
    size_t columns[COLUMN_ROLE_COUNT];
    size_t header_cells;
    size_t needed_cells; /* A row may leave out the rest, which hold no numbers. */
    enum table_values values;
    int64_t unit_ns; /* These two are 0 if the header names none. */
    int64_t clock_unit_ns;
    bool skips_dropped; /* The times run from one shown frame to the next. */
};

/* Prefers a column that holds `wanted`. False if no column can be told to hold times. */
bool table_find_layout(struct bytes head, enum table_values wanted, struct table_layout *layout);

/* What a row's first cell holds. Each word that labels totals has a bit of its own, from FIRST_IS_LABEL up. */
enum first_cell { FIRST_IS_EMPTY = 1 << 0, FIRST_IS_NUMBER = 1 << 1, FIRST_IS_TEXT = 1 << 2, FIRST_IS_LABEL = 1 << 3 };

enum row_kind {
    ROW_NO_DATA, /* A blank line, a rule, a comment or the header again. */
    ROW_NUMBER,
    ROW_DROPPED, /* `number` is 0 unless it has a time too. */
    ROW_UNREADABLE,
    ROW_OTHER_UNIT, /* The header again, but with another unit. */
};

struct table_row {
    enum row_kind kind;
    unsigned first_is;
    struct written_number number;
    struct bytes cells[COLUMN_ROLE_COUNT]; /* Empty where there is no such column. */
};

/* A header that comes again may order its columns anew, which changes `layout`. */
struct table_row table_read_row(struct table_layout *layout, struct bytes line);

/* Takes a line of a file's head. */
bool table_next_line(struct bytes *head, struct bytes *line);

/* Whether most lines of `head` are rows of numbers, even if no layout is found. */
bool table_is_numeric(struct bytes head);

/* If `head` is one line of numbers, such as a JSON array, what stands between them; else 0. */
char table_single_line_separator(struct bytes head);

/* Rewrites a piece of such a line as a number on each line. */
void table_split_single_line(uint8_t *text, size_t size, char separator);
