/* What a table's numbers mean: their unit, their decimal mark, whose they are, and whether they are frames at all. */
#pragma once
#include "capture/files/table_layout.h"

struct table_meaning {
    enum table_values values;
    int64_t unit_ns;
    int64_t clock_unit_ns; /* 0 unless the table has a clock that tells its frames apart. */
    char decimal_mark;     /* For numbers such as "1,250". 0 if nothing shows it. */
};

/* What neither the table nor the user says is never guessed: the error names the flag. */
MUST_CHECK int table_find_meaning(struct bytes head, const struct table_layout *layout,
                                  const struct read_options *options, struct table_meaning *meaning, struct error *err);

/* UNKNOWN if the row has no time on such a clock. */
int64_t table_clock_ns(const struct table_meaning *meaning, const struct table_row *row);

/* The same for all rows of one process and layer. */
uint64_t table_stream_of(const struct table_row *row);
struct bytes table_app_of(const struct table_row *row);
