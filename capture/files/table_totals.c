#include "capture/files/table_totals.h"

#include <stdlib.h>

enum { FRAMES_TO_SET_A_PATTERN = 8, UNLABELLED = FIRST_IS_LABEL - 1 };
#define ROUNDING_NS NS_PER_MS
#define SUM_TOLERANCE_NS NS_PER_US

static bool stands_out(const struct table_totals *totals, unsigned first_is)
{
    if (totals->first_cells == 0 || (totals->first_cells & first_is))
        return false;
    return first_is >= FIRST_IS_LABEL || (totals->first_cells & UNLABELLED) == FIRST_IS_NUMBER ||
           (first_is == FIRST_IS_EMPTY && totals->frames >= FRAMES_TO_SET_A_PATTERN);
}

static bool names_a_sum(struct bytes label)
{
    return cell_is_named(label, "total") || cell_is_named(label, "totals") || cell_is_named(label, "sum");
}

/* A footer names each of its rows once. */
static bool join_footer(struct table_totals *totals, uint64_t line, const struct table_row *row)
{
    const uint64_t name = bytes_hash(row->cells[COLUMN_FIRST]);

    if (!stands_out(totals, row->first_is) || totals->footer_count == FOOTER_ROWS_MAX)
        return false;
    for (size_t i = 0; i < totals->footer_count; i++) {
        if (totals->footer_names[i] == name && row->first_is != FIRST_IS_EMPTY)
            return false;
    }
    if (totals->footer_count == 0)
        totals->footer_line = line;
    totals->footer_names[totals->footer_count++] = name;
    totals->footer_first_cells |= row->first_is;
    return true;
}

void table_totals_take(struct table_totals *totals, uint64_t line, const struct table_row *row, int64_t frame_ns)
{
    int64_t number = UNKNOWN;

    /* No average or extreme is longer than every frame, so among text that is a frame, and a bad one. */
    const bool is_longest = frame_ns > totals->longest_ns + ROUNDING_NS && !names_a_sum(row->cells[COLUMN_FIRST]);
    const bool is_frame =
        is_longest && row->first_is >= FIRST_IS_LABEL && (totals->first_cells & UNLABELLED) != FIRST_IS_NUMBER;

    if (!is_frame && join_footer(totals, line, row))
        return;
    totals->first_cells |= totals->footer_first_cells | row->first_is;
    totals->footer_count = totals->footer_first_cells = 0;

    const bool counts_on = row->first_is == FIRST_IS_NUMBER && bytes_to_integer(row->cells[COLUMN_FIRST], &number) &&
                           is_known(totals->last_number) && number > 0 && number - 1 == totals->last_number;
    const bool is_sum = frame_ns > 0 && totals->frames >= FRAMES_TO_SET_A_PATTERN &&
                        llabs(frame_ns - totals->sum_ns) <= SUM_TOLERANCE_NS;

    totals->sum_line = is_sum && !counts_on ? line : 0;
    totals->sum_ns = min_i64(totals->sum_ns + max_i64(frame_ns, 0), TIME_MAX_NS);
    totals->longest_ns = max_i64(totals->longest_ns, frame_ns);
    totals->last_number = number;
    totals->frames++;
}

enum row_kind table_totals_judge(const struct table_totals *totals, uint64_t line, const struct table_row *row)
{
    const bool counts_rows = (totals->first_cells & (FIRST_IS_NUMBER | FIRST_IS_TEXT)) == FIRST_IS_NUMBER;
    const bool has_number = row->kind == ROW_NUMBER || row->kind == ROW_DROPPED;

    if (row->first_is >= FIRST_IS_LABEL && (counts_rows || !(totals->first_cells & row->first_is)))
        return ROW_NO_DATA;
    if (has_number && totals->footer_count > 0 && line >= totals->footer_line)
        return ROW_NO_DATA;
    return line == totals->sum_line ? ROW_UNREADABLE : row->kind;
}
