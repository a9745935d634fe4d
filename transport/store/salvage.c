#include "transport/store/salvage.h"

#include <stdarg.h>

#include "base/buffer.h"

enum { ROWS_A_HEARTBEAT = 4096 };

/* The columns in the order in which they are stored. Only a table with rowids is no index. */
#define LETTER "CASE t.type WHEN 'TEXT' THEN 't' WHEN 'BLOB' THEN 'b' ELSE 'i' END"
static const char COLUMNS_SQL[] =
    "SELECT t.name, " LETTER ", 0, seqno FROM pragma_index_xinfo(?1) LEFT JOIN "
    "pragma_table_info((SELECT tbl_name FROM sqlite_schema WHERE name = ?1)) AS t USING (cid) UNION ALL "
    "SELECT t.name, iif(pk AND t.type = 'INTEGER', 'k', " LETTER "), 1, cid FROM pragma_table_info(?1) AS t "
    "WHERE NOT EXISTS (SELECT 1 FROM pragma_index_xinfo(?1)) ORDER BY 4";

static void (*heartbeat)(void);

void salvage_set_heartbeat(void (*show_life)(void))
{
    heartbeat = show_life;
}

void salvage_check(struct salvage *salvage, int code)
{
    if (code != SQLITE_ROW && code != SQLITE_DONE && salvage->failure == SQLITE_OK)
        salvage->failure = code;
}

int64_t salvage_run(struct salvage *salvage, const char *format, ...)
{
    sqlite3_stmt *statement = NULL;
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    salvage_check(salvage, sqlite3_prepare_v2(salvage->draft, sql, -1, &statement, NULL));
    const int code = sqlite3_step(statement);
    const int64_t first = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;

    salvage_check(salvage, code);
    sqlite3_finalize(statement);
    sqlite3_free(sql);
    return first;
}

struct root_search {
    const char *name;
    struct old_tree *tree;
};

static void note_root(void *context, const struct old_row *row)
{
    const struct root_search *search = context;

    if (bytes_is(row->values[1].bytes, search->name))
        search->tree->root_page = row->values[3].number;
}

/* Where the old schema is lost too, the new one stands in: the same migrations put a tree on the same page. */
static struct old_tree find_tree(struct salvage *salvage, const char *name, struct buffer *columns)
{
    struct old_tree tree = {salvage_run(salvage, "SELECT rootpage FROM sqlite_schema WHERE name = %Q", name), false,
                            ""};
    sqlite3_stmt *column = NULL;

    salvage_check(salvage, sqlite3_prepare_v2(salvage->draft, COLUMNS_SQL, -1, &column, NULL));
    sqlite3_bind_text(column, 1, name, -1, SQLITE_STATIC);
    for (size_t i = 0; i < OLD_COLUMNS_MAX && sqlite3_step(column) == SQLITE_ROW; i++) {
        tree.types[i] = (char)*sqlite3_column_text(column, 1);
        tree.has_rowids = sqlite3_column_int(column, 2);
        if (columns)
            buffer_printf(columns, "%s\"%s\"", i > 0 ? ", " : "", sqlite3_column_text(column, 0));
    }
    sqlite3_finalize(column);
    damaged_file_read(salvage->old, &(struct old_tree){1, true, "tttit"},
                      (struct old_row_sink){note_root, &(struct root_search){name, &tree}});
    return tree;
}

bool salvage_read(struct salvage *salvage, const char *name, struct old_row_sink sink)
{
    const struct old_tree tree = find_tree(salvage, name, NULL);

    return damaged_file_read(salvage->old, &tree, sink);
}

struct copying {
    struct salvage *salvage;
    sqlite3_stmt *insert;
    bool (*wants)(void *context, const struct old_row *row);
    void *context;
    uint64_t rows;
};

static void bind_value(sqlite3_stmt *statement, int index, const struct old_value *value)
{
    const void *data = value->bytes.size > 0 ? (const void *)value->bytes.data : "";
    double real = 0;

    memcpy(&real, &value->number, sizeof real);
    if (value->type == SQLITE_INTEGER)
        sqlite3_bind_int64(statement, index, value->number);
    else if (value->type == SQLITE_FLOAT)
        sqlite3_bind_double(statement, index, real);
    else if (value->type == SQLITE_TEXT)
        sqlite3_bind_text64(statement, index, data, value->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    else if (value->type == SQLITE_BLOB)
        sqlite3_bind_blob64(statement, index, data, value->bytes.size, SQLITE_STATIC);
}

static void copy_row(void *context, const struct old_row *row)
{
    struct copying *copying = context;

    if (heartbeat && copying->rows++ % ROWS_A_HEARTBEAT == 0)
        heartbeat();
    if (copying->salvage->failure || (copying->wants && !copying->wants(copying->context, row)))
        return;
    for (size_t i = 0; i < row->count; i++)
        bind_value(copying->insert, (int)i + 1, &row->values[i]);
    salvage_check(copying->salvage, sqlite3_step(copying->insert));
    sqlite3_reset(copying->insert);
    sqlite3_clear_bindings(copying->insert);
}

bool salvage_copy(struct salvage *salvage, const char *table, bool (*wants)(void *context, const struct old_row *row),
                  void *context)
{
    struct copying copying = {salvage, NULL, wants, context, 0};
    struct buffer sql = {.limit = KIB};

    buffer_printf(&sql, "INSERT OR IGNORE INTO \"%s\" (", table);
    const struct old_tree tree = find_tree(salvage, table, &sql);
    for (size_t i = 0; tree.types[i]; i++)
        buffer_printf(&sql, "%s", i == 0 ? ") VALUES (?" : ", ?");
    salvage_check(salvage, buffer_printf(&sql, ")")
                               ? sqlite3_prepare_v2(salvage->draft, (const char *)sql.data, -1, &copying.insert, NULL)
                               : SQLITE_NOMEM);
    const bool is_whole = damaged_file_read(salvage->old, &tree, (struct old_row_sink){copy_row, &copying});
    sqlite3_finalize(copying.insert);
    buffer_done(&sql);
    return is_whole;
}

void salvage_every_table(struct salvage *salvage, void *unused)
{
    sqlite3_stmt *table = NULL;

    (void)unused;
    salvage_check(salvage,
                  sqlite3_prepare_v2(salvage->draft,
                                     "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
                                     -1, &table, NULL));
    while (salvage->extent != SALVAGE_NOTHING && sqlite3_step(table) == SQLITE_ROW)
        salvage_copy(salvage, (const char *)sqlite3_column_text(table, 0), NULL, NULL);
    sqlite3_finalize(table);
}
