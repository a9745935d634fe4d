/* The SQLite file: its lock, version and migrations, and statements whose errors are checked once, afterwards. */
#pragma once
#include "base/error.h"
#include "transport/store/salvage.h"

#define RACK_STORE_FILE "jankd.db"

struct database;

/* Its first migration sets the application id. */
struct database_kind {
    const char *file;
    const char *program;
    int64_t application_id;
    const char *const *migrations;
    size_t migration_count;
    void (*salvage)(struct salvage *salvage, void *context); /* Fills a new file from a damaged one. */
    void *context;
};

/* jankd.db, without its `salvage`. */
struct database_kind rack_store_kind(void);

/* Opens or makes the file in `folder`. A corrupt one is repaired. A newer one is refused, untouched (-EPROTO), and so
 * is one that another process has open (-EBUSY). The write-ahead log is emptied whenever it has grown to `log_bytes`.
 */
MUST_CHECK int database_open(struct database_kind kind, const char *folder, int64_t log_bytes, struct database **opened,
                             struct error *err);
void database_close(struct database *database);

/* Puts all that can be read into a new file, and keeps the old one as *.corrupt, in place of an earlier one. After a
 * failure, statements fail as on a corrupt file. */
MUST_CHECK int database_repair(struct database *database, struct error *err);

/* Whether its files were deleted, moved or replaced. It then still works, but what it holds ends with the process. */
bool database_is_displaced(const struct database *database);

/* Writes all that it holds to its path again, in a folder that exists. What stands there is renamed *.replaced. */
MUST_CHECK int database_put_back(struct database *database, struct error *err);

/* Judges the file by its version alone, and changes nothing: 0, also for no file; -EPROTO if it is newer; -EBADMSG if
 * it is no database; or why it, or a file beside it, cannot be written. */
MUST_CHECK int database_peek(struct database_kind kind, const char *folder, struct error *err);

/* 0 if `path` is absent, or a file that this user may read and write. */
MUST_CHECK int database_check_file(const char *path, struct error *err);

/* For a look at a store that is another's, or nobody's. NULL if it cannot be opened. The caller closes it. */
sqlite3 *database_open_to_read(const char *folder, const char *file);

void database_set_log_bytes(struct database *database, int64_t log_bytes);

/* Since the last call. */
struct repairs {
    unsigned count;
    uint64_t bad_pages;
};

struct repairs database_take_repairs(struct database *database);

/* Runs `sql`, a literal, up to its first row, and returns NULL if there is none. `types` has a letter for each
 * argument: i for an int64_t, t for a C string, b for a struct bytes. The row lasts until the next call with this
 * database. After a failure nothing runs until database_take_failure(). */
sqlite3_stmt *database_run(struct database *database, const char *sql, const char *types, ...);

/* An argument of another type does not compile. An int or a size_t would work on amd64, and be misread on armhf. */
#define database_run(database, sql, ...)                                                                               \
    (BINDS_ALL(__VA_ARGS__, "", "", "", "", "", "", "", "", "", "", "", "", ""),                                       \
     database_run(database, sql, __VA_ARGS__))
#define BINDS(value) (void)_Generic(value, int64_t : 0, char * : 0, const char * : 0, struct bytes : 0)
#define BINDS_4(a, b, c, d) BINDS(a), BINDS(b), BINDS(c), BINDS(d)
#define BINDS_ALL(types, a, b, c, d, e, f, g, h, i, j, k, l, ...)                                                      \
    BINDS_4(a, b, c, d), BINDS_4(e, f, g, h), BINDS_4(i, j, k, l)

/* The next row of the statement that is running. */
sqlite3_stmt *database_next_row(struct database *database);

/* Ends the running statement, which would keep the log from being emptied. */
void database_finish(struct database *database);

/* The first column of `row`, or `otherwise` for no row or a NULL. Finishes the statement. */
int64_t database_integer(struct database *database, sqlite3_stmt *row, int64_t otherwise);

struct bytes database_column(sqlite3_stmt *row, int column);
int64_t database_changes(const struct database *database);

/* Bytes of the pages in use. */
int64_t database_used_bytes(struct database *database);

/* 0, or the first failure since the last call: -ENOSPC, -EBADMSG for corruption, or -EIO. Rolls back after one. */
MUST_CHECK int database_take_failure(struct database *database, struct error *err);
