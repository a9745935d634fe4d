#include "analysis/frames/expectations.h"

/* A little longer than the window, so that a thread's record finds its row for as long as it lives. */
#define KEPT_NS (JOIN_WINDOW_NS + NS_PER_S)

/* The oldest entries are out of the cache, so they are looked at only this often. */
#define EXPIRY_STEP_NS (INT64_C(1) << 26)

struct token_rows {
    int64_t stamp_ns;
    struct first_row {
        bool is_set;
        int64_t start_ns;
        int64_t end_ns;
    } expected, actual;
};

bool expectations_init(struct expectations *expectations)
{
    *expectations =
        (struct expectations){.by_process_and_token = table_new(EXPECTATIONS_MAX, sizeof(struct expectation)),
                              .displays = table_new(EXPECTATIONS_MAX / 4, sizeof(struct display_frame)),
                              .now_ns = UNKNOWN};
    return expectations->by_process_and_token && expectations->displays;
}

bool expectations_count_stdlib(struct expectations *expectations)
{
    expectations->by_token = table_new(EXPECTATIONS_MAX, sizeof(struct token_rows));
    return expectations->by_token != NULL;
}

void expectations_done(struct expectations *expectations)
{
    table_free(expectations->by_process_and_token);
    table_free(expectations->displays);
    table_free(expectations->by_token);
}

const struct expectation *expectations_find(const struct expectations *expectations, int32_t pid, int64_t token)
{
    return table_find(expectations->by_process_and_token, table_key(pid, token));
}

const struct display_frame *expectations_display(const struct expectations *expectations, int64_t display_token)
{
    return table_find(expectations->displays, table_key(0, display_token));
}

static void close_token(struct expectations *expectations, struct token_rows *rows)
{
    if (rows->expected.is_set && rows->actual.is_set) {
        expectations->stdlib.rows++;
        expectations->stdlib.positive += rows->actual.end_ns > rows->expected.end_ns;
    }
    table_remove(expectations->by_token, rows);
}

static void take_for_stdlib(struct expectations *expectations, const struct timeline_row *row, int64_t stamp_ns)
{
    struct token_rows *rows = table_find(expectations->by_token, table_key(0, row->token));

    if (!rows) {
        if (table_is_full(expectations->by_token))
            close_token(expectations, table_oldest(expectations->by_token));
        rows = table_add(expectations->by_token, table_key(0, row->token));
        rows->stamp_ns = stamp_ns;
    }
    struct first_row *first = row->is_actual ? &rows->actual : &rows->expected;
    if (!first->is_set || row->start_ns < first->start_ns) /* There, an unfinished row lasts -1 ns. */
        *first = (struct first_row){true, row->start_ns, is_known(row->end_ns) ? row->end_ns : row->start_ns - 1};
}

void expectations_take(struct expectations *expectations, const struct timeline_row *row)
{
    const struct table_key key = table_key(row->pid, row->token);
    const int64_t stamp_ns = max_i64(expectations->now_ns, max_i64(row->start_ns, row->end_ns));
    struct expectation *expectation = table_find(expectations->by_process_and_token, key);

    if (!expectation) {
        expectation = table_add_evicting(expectations->by_process_and_token, key, &expectations->evicted);
        *expectation = (struct expectation){stamp_ns, UNKNOWN, UNKNOWN, UNKNOWN};
    }
    if (!row->is_actual && (!is_known(expectation->start_ns) || row->is_display)) {
        expectation->start_ns = row->start_ns;
        expectation->end_ns = row->end_ns;
    }
    if (row->is_actual &&
        (!is_known(expectation->first_actual_start_ns) || row->start_ns < expectation->first_actual_start_ns))
        expectation->first_actual_start_ns = row->start_ns;
    if (row->is_actual && row->is_display) {
        struct display_frame *display =
            table_add_evicting(expectations->displays, table_key(0, row->token), &expectations->evicted);

        *display = (struct display_frame){stamp_ns, row->end_ns, known_difference(row->end_ns, expectation->end_ns)};
    }
    if (expectations->by_token)
        take_for_stdlib(expectations, row, stamp_ns);
}

/* Each kind of entry begins with its stamp. An expected end lies ahead of the stream, so stamps may as well. */
static void *expired_entry(const struct table *table, int64_t now_ns)
{
    int64_t *stamp_ns = table ? table_oldest(table) : NULL;

    return stamp_ns && stream_time_has_passed(now_ns, *stamp_ns - 60 * NS_PER_S, KEPT_NS + 60 * NS_PER_S) ? stamp_ns
                                                                                                          : NULL;
}

void expectations_advance(struct expectations *expectations, int64_t time_ns)
{
    const int64_t before_ns = expectations->now_ns;
    const int64_t now_ns = expectations->now_ns = stream_time_after(before_ns, time_ns);

    if (now_ns / EXPIRY_STEP_NS == before_ns / EXPIRY_STEP_NS)
        return;
    for (void *entry = NULL; (entry = expired_entry(expectations->by_process_and_token, now_ns));)
        table_remove(expectations->by_process_and_token, entry);
    for (void *entry = NULL; (entry = expired_entry(expectations->displays, now_ns));)
        table_remove(expectations->displays, entry);
    for (void *entry = NULL; (entry = expired_entry(expectations->by_token, now_ns));)
        close_token(expectations, entry);
}
