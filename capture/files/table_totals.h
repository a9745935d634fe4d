/* Tells a table's totals and footer from its frames, in a pass over all of it. A word such as "max" proves nothing: it
 * may be the name of a scene or a setting. */
#pragma once
#include "capture/files/table_layout.h"

enum { FOOTER_ROWS_MAX = 16 }; /* More rows than this are data. */

/* Zeroed is the start of a table. */
struct table_totals {
    unsigned first_cells; /* What those of its frames hold. */
    uint64_t frames;
    int64_t sum_ns;
    int64_t longest_ns;
    int64_t last_number; /* In the last frame's first cell, or UNKNOWN. */
    uint64_t sum_line;   /* The last row, if nothing but its value marks it as a total; else 0. */

    /* The rows at the end, so far, that stand out from the frames. */
    size_t footer_count;
    uint64_t footer_line;
    unsigned footer_first_cells;
    uint64_t footer_names[FOOTER_ROWS_MAX];
};

/* Each row with a number, in order. `frame_ns` is UNKNOWN unless that is a frame time. */
void table_totals_take(struct table_totals *totals, uint64_t line, const struct table_row *row, int64_t frame_ns);

/* After that pass: ROW_NO_DATA for totals, ROW_UNREADABLE for a row that may be a total or a freeze, else its kind. */
enum row_kind table_totals_judge(const struct table_totals *totals, uint64_t line, const struct table_row *row);
