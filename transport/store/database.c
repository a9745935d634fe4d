#include "transport/store/database.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/durable.h"
#include "base/log.h"
#include "schemas/migrations.h"

enum {
    PAGE_BYTES = STORE_PAGE_BYTES,
    STATEMENTS_MAX = 48,
    APPLICATION_ID = 0x6a616e6b,
    HEADER_VERSION_OFFSET = 60,
    SUFFIX_MAX = 24,
};

/* Which file a name stood for. Zeroed is none. */
struct file_identity {
    dev_t device;
    ino_t inode;
};

/* The database, its log and its lock. */
static const char *const own_suffixes[] = {"", "-wal", ".lock"};

struct database {
    struct database_kind kind;
    char path[PATH_MAX - SUFFIX_MAX];
    int lock_fd;
    int64_t log_bytes;
    struct repairs repairs;
    struct file_identity own_files[ARRAY_LENGTH(own_suffixes)]; /* As they were when it connected. */

    sqlite3 *sqlite;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[STATEMENTS_MAX];
    sqlite3_stmt *running;
    int failure;
    struct error why;
};

static bool check(struct database *database, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    /* Our SQL is fixed, so a missing table or a broken constraint also means that the file is not what we wrote. */
    const bool corrupt =
        code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR || code == SQLITE_CONSTRAINT;
    const int failure = corrupt ? -EBADMSG : code == SQLITE_FULL ? -ENOSPC : -EIO;
    if (database->failure == 0)
        database->failure = error_set(&database->why, failure, "%s: %s", database->path,
                                      sqlite3_errcode(database->sqlite) == code ? sqlite3_errmsg(database->sqlite)
                                                                                : sqlite3_errstr(code));
    return false;
}

static void execute(struct database *database, const char *sql)
{
    database_finish(database);
    if (database->failure == 0)
        check(database, sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *prepared = NULL;

    for (size_t i = 0; i < database->statement_count; i++) {
        if (database->statements[i].sql == sql)
            return database->statements[i].prepared;
    }
    assert(database->statement_count < STATEMENTS_MAX);
    if (!database->sqlite) {
        database->failure = error_set(&database->why, -EBADMSG, "%s could not be repaired", database->path);
        return NULL;
    }
    if (!check(database, sqlite3_prepare_v2(database->sqlite, sql, -1, &prepared, NULL)))
        return NULL;
    database->statements[database->statement_count].sql = sql;
    database->statements[database->statement_count++].prepared = prepared;
    return prepared;
}

static int bind_argument(sqlite3_stmt *statement, int index, char type, va_list *arguments)
{
    if (type == 'i')
        return sqlite3_bind_int64(statement, index, va_arg(*arguments, int64_t));
    if (type == 't')
        return sqlite3_bind_text(statement, index, va_arg(*arguments, const char *), -1, SQLITE_STATIC);
    const struct bytes blob = va_arg(*arguments, struct bytes);
    return sqlite3_bind_blob64(statement, index, blob.size > 0 ? (const void *)blob.data : "", blob.size,
                               SQLITE_STATIC);
}

sqlite3_stmt *(database_run)(struct database *database, const char *sql, const char *types, ...)
{
    va_list arguments;

    database_finish(database);
    database->running = database->failure == 0 ? prepare(database, sql) : NULL;
    va_start(arguments, types);
    for (int i = 0; database->running && types[i]; i++)
        check(database, bind_argument(database->running, i + 1, types[i], &arguments));
    va_end(arguments);
    return database_next_row(database);
}

sqlite3_stmt *database_next_row(struct database *database)
{
    const int code = database->running && database->failure == 0 ? sqlite3_step(database->running) : SQLITE_DONE;

    check(database, code);
    if (code != SQLITE_ROW)
        database_finish(database);
    return database->running;
}

void database_finish(struct database *database)
{
    sqlite3_reset(database->running);
    database->running = NULL;
}

int64_t database_integer(struct database *database, sqlite3_stmt *row, int64_t otherwise)
{
    const int64_t value = row && sqlite3_column_type(row, 0) != SQLITE_NULL ? sqlite3_column_int64(row, 0) : otherwise;

    database_finish(database);
    return value;
}

struct bytes database_column(sqlite3_stmt *row, int column)
{
    const void *data = sqlite3_column_blob(row, column);

    return bytes_of(data, (size_t)sqlite3_column_bytes(row, column));
}

int64_t database_changes(const struct database *database)
{
    return database->failure == 0 ? sqlite3_changes(database->sqlite) : 0;
}

int64_t database_used_bytes(struct database *database)
{
    const int64_t pages = database_integer(database, database_run(database, "PRAGMA page_count", ""), 0);

    return (pages - database_integer(database, database_run(database, "PRAGMA freelist_count", ""), 0)) * PAGE_BYTES;
}

int database_take_failure(struct database *database, struct error *err)
{
    const int failure = database->failure;

    database_finish(database);
    if (failure == 0)
        return 0;
    *err = database->why;
    database->failure = 0;
    if (database->sqlite && !sqlite3_get_autocommit(database->sqlite))
        sqlite3_exec(database->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (failure == -ENOSPC) /* An emptied log is written over, and needs no new room. */
        sqlite3_wal_checkpoint(database->sqlite, NULL);
    return failure;
}

static void disconnect(struct database *database)
{
    database->running = NULL;
    while (database->statement_count > 0)
        sqlite3_finalize(database->statements[--database->statement_count].prepared);
    sqlite3_close(database->sqlite);
    database->sqlite = NULL;
}

/* Read without SQLite, which would leave its own files beside one that we are about to refuse. */
static int64_t version_in_header(const char *path)
{
    uint8_t header[HEADER_VERSION_OFFSET + 4] = {0};
    struct bytes cursor = bytes_of(header, sizeof header);
    FILE *file = fopen(path, "rbe");
    uint64_t version = 0;

    if (!file)
        return 0;
    if (fread(header, sizeof header, 1, file) == 1 && bytes_starts_with(cursor, "SQLite format 3") &&
        bytes_skip(&cursor, HEADER_VERSION_OFFSET))
        bytes_take_be(&cursor, 4, &version);
    fclose(file);
    return (int64_t)version;
}

static int check_version(const struct database *database, int64_t version, struct error *err)
{
    if (version >= 0 && version <= (int64_t)database->kind.migration_count)
        return 0;
    return error_set(err, -EPROTO,
                     "%s is of version %lld, from a newer %s; this one knows up to version %zu. Upgrade %s, or "
                     "move the file away",
                     database->path, (long long)version, database->kind.program, database->kind.migration_count,
                     database->kind.program);
}

static void configure(struct database *database)
{
    char sql[320];

    /* FULL, or a power cut could take back a commit whose sequence number was already published. */
    snprintf(sql, sizeof sql,
             "PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
             "PRAGMA cache_size = -256; PRAGMA wal_autocheckpoint = %lld; PRAGMA journal_size_limit = %lld",
             PAGE_BYTES, (long long)(database->log_bytes / PAGE_BYTES), (long long)database->log_bytes * 3 / 2);
    execute(database, sql);
}

static void migrate(struct database *database, size_t version)
{
    char count[64];

    for (; version < database->kind.migration_count; version++) {
        snprintf(count, sizeof count, "PRAGMA user_version = %zu; COMMIT", version + 1);
        execute(database, "BEGIN IMMEDIATE");
        execute(database, database->kind.migrations[version]);
        execute(database, count);
    }
}

static struct file_identity identity_beside(const struct database *database, const char *suffix)
{
    char path[PATH_MAX];
    struct stat file;

    snprintf(path, sizeof path, "%s%s", database->path, suffix);
    return stat(path, &file) == 0 ? (struct file_identity){file.st_dev, file.st_ino} : (struct file_identity){0};
}

static bool has_beside(const struct database *database, const char *suffix)
{
    return identity_beside(database, suffix).inode != 0;
}

/* After a kill, whoever opens the file first locks it while it replays the log, and that may be a mere reader. */
enum { OPENING_WAIT_MS = 5000 };

static int connect_to_file(struct database *database, struct error *err)
{
    /* A power cut may have torn the header, which SQLite then mends from its log or journal. */
    const bool may_be_torn = has_beside(database, "-wal") || has_beside(database, "-journal");
    int result = may_be_torn ? 0 : check_version(database, version_in_header(database->path), err);

    if (result < 0)
        return result;
    if (!check(database, sqlite3_open(database->path, &database->sqlite)))
        return database_take_failure(database, err);
    sqlite3_busy_timeout(database->sqlite, OPENING_WAIT_MS);

    /* The version may have been raised in the log alone; until that is known, closing must write nothing. */
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    const int64_t version = database_integer(database, database_run(database, "PRAGMA user_version", ""), 0);
    const int64_t owner = database_integer(database, database_run(database, "PRAGMA application_id", ""), 0);
    const bool is_empty = !database_run(database, "SELECT 1 FROM sqlite_schema", "");
    if ((result = database_take_failure(database, err)) < 0 || (result = check_version(database, version, err)) < 0)
        return result;
    if (owner != database->kind.application_id && !(is_empty && version == 0))
        return error_set(err, -EBADMSG, "%s is not a store of %s's", database->path, database->kind.program);
    if (sqlite3_db_readonly(database->sqlite, "main"))
        return error_set(err, -EACCES, "%s cannot be written", database->path);
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    configure(database);
    /* A process that was killed may have left a commit in the log unsynced, and it is about to be published. */
    sqlite3_wal_checkpoint(database->sqlite, NULL);
    migrate(database, (size_t)version);
    sqlite3_busy_timeout(database->sqlite, 0); /* From here on, no reader may hold the program up. */
    for (size_t i = 0; i < ARRAY_LENGTH(own_suffixes); i++)
        database->own_files[i] = identity_beside(database, own_suffixes[i]);
    return database_take_failure(database, err);
}

/* For a file that is no longer ours: SQLite would write to it, and delete whatever has its log's name. */
static void abandon(struct database *database)
{
    if (database->sqlite)
        sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    disconnect(database);
    database->failure = 0;
}

/* The file goes first: left behind without its log, it would give the last numbers again. */
static const char *const moved_suffixes[] = {"", "-wal", "-shm"};

static void delete_files(const struct database *database, const char *ending)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < ARRAY_LENGTH(moved_suffixes); i++) {
        snprintf(path, sizeof path, "%s%.9s%.4s", database->path, ending, moved_suffixes[i]);
        unlink(path);
    }
}

/* A missing file is no failure. */
static int change_ending(const struct database *database, const char *old, const char *new, struct error *err)
{
    char from[PATH_MAX];
    char to[PATH_MAX];

    snprintf(from, sizeof from, "%s%.16s", database->path, old);
    snprintf(to, sizeof to, "%s%.16s", database->path, new);
    if (rename(from, to) < 0 && errno != ENOENT)
        return error_from_errno(err, "renaming %s", from);
    durable_sync_name(from);
    return 0;
}

/* Renames the files with `aside`, and puts the one that ends in `successor` in their place. It may be repeated until
 * that has happened. */
static int replace_files(const struct database *database, const char *aside, const char *successor, struct error *err)
{
    char ending[SUFFIX_MAX];
    int result = 0;

    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(moved_suffixes); i++) {
        snprintf(ending, sizeof ending, "%s%s", aside, moved_suffixes[i]);
        result = change_ending(database, moved_suffixes[i], ending, err);
    }
    return result < 0 ? result : change_ending(database, successor, "", err);
}

/* Without a log, as a draft that is not finished is deleted. */
static int write_draft(struct database *database, enum salvage_extent extent, struct error *err)
{
    struct database draft = {.kind = database->kind};
    struct salvage salvage = {.old = damaged_file_open(database->path), .extent = extent};

    if (!salvage.old)
        return error_set(err, -ENOMEM, "out of memory");
    delete_files(database, ".draft");
    snprintf(draft.path, sizeof draft.path, "%.*s.draft", (int)sizeof draft.path - 8, database->path);
    int result = connect_to_file(&draft, err);
    if (result == 0) {
        execute(&draft, "PRAGMA journal_mode = OFF; BEGIN");
        salvage.draft = draft.sqlite;
        database->kind.salvage(&salvage, database->kind.context);
        check(&draft, salvage.failure);
        execute(&draft, "COMMIT");
        result = database_take_failure(&draft, err);
    }
    disconnect(&draft);
    if (result == 0)
        database->repairs = (struct repairs){database->repairs.count + 1,
                                             database->repairs.bad_pages + damaged_file_bad_pages(salvage.old)};
    else
        delete_files(database, ".draft");
    damaged_file_close(salvage.old);
    return result;
}

/* A draft that has this ending is whole, so whoever finds it finishes the repair. */
#define SALVAGED ".salvaged"

static int finish_repair(struct database *database, struct error *err)
{
    const int result = has_beside(database, SALVAGED) ? replace_files(database, ".corrupt", SALVAGED, err) : 0;

    return result < 0 ? result : connect_to_file(database, err);
}

static int salvage_rows(struct database *database, struct error *err)
{
    int result = -ENOSPC;

    for (enum salvage_extent extent = 0; result == -ENOSPC && extent < SALVAGE_EXTENTS; extent++)
        result = write_draft(database, extent, err);
    if (result < 0)
        return result;
    log_error("what could be read of %s is in a new file, and the old one is kept as %s.corrupt", database->kind.file,
              database->path);
    delete_files(database, ".corrupt");
    return change_ending(database, ".draft", SALVAGED, err);
}

int database_repair(struct database *database, struct error *err)
{
    abandon(database);
    int result = has_beside(database, SALVAGED) ? 0 : salvage_rows(database, err);

    if (result == 0)
        result = finish_repair(database, err);
    if (result < 0)
        abandon(database);
    return result;
}

void database_set_log_bytes(struct database *database, int64_t log_bytes)
{
    database->log_bytes = log_bytes;
    if (database->sqlite)
        configure(database);
}

struct repairs database_take_repairs(struct database *database)
{
    const struct repairs repairs = database->repairs;

    database->repairs = (struct repairs){0};
    return repairs;
}

/* On a file of its own: closing any descriptor of the database would drop SQLite's locks. */
static int lock(struct database *database, struct error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s.lock", database->path);
    database->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (database->lock_fd < 0)
        return error_from_errno(err, "opening %s", path);
    if (flock(database->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK)
        return error_set(err, -EBUSY, "%s is in use by another %s", database->path, database->kind.program);
    return error_from_errno(err, "locking %s", path);
}

bool database_is_displaced(const struct database *database)
{
    for (size_t i = 0; database->sqlite && i < ARRAY_LENGTH(own_suffixes); i++) {
        const struct file_identity found = identity_beside(database, own_suffixes[i]);

        if (found.device != database->own_files[i].device || found.inode != database->own_files[i].inode)
            return true;
    }
    return false;
}

static int copy_to(struct database *database, const char *path, struct error *err)
{
    sqlite3 *copy = NULL;

    database_finish(database);
    unlink(path);
    sqlite3_backup *backup =
        sqlite3_open(path, &copy) == SQLITE_OK ? sqlite3_backup_init(copy, "main", database->sqlite, "main") : NULL;
    const int code = backup ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN;

    sqlite3_backup_finish(backup);
    sqlite3_close(copy);
    if (code == SQLITE_DONE)
        return 0;
    unlink(path);
    return error_set(err, -EIO, "writing %s: %s", path, sqlite3_errstr(code));
}

/* The old connection lasts until the copy has its name, so that a failure loses nothing. */
int database_put_back(struct database *database, struct error *err)
{
    char draft[PATH_MAX];

    snprintf(draft, sizeof draft, "%s.draft", database->path);
    if (database->lock_fd >= 0)
        close(database->lock_fd);
    int result = lock(database, err);
    if (result < 0 || (result = copy_to(database, draft, err)) < 0)
        return result;
    delete_files(database, ".replaced");
    if ((result = replace_files(database, ".replaced", ".draft", err)) < 0)
        return result;
    abandon(database);
    return connect_to_file(database, err);
}

int database_open(struct database_kind kind, const char *folder, int64_t log_bytes, struct database **opened,
                  struct error *err)
{
    struct database *database = calloc(1, sizeof *database);

    if (!database)
        return error_set(err, -ENOMEM, "out of memory");
    database->kind = kind;
    database->lock_fd = -1;
    database->log_bytes = log_bytes;
    const int length = snprintf(database->path, sizeof database->path, "%s/%s", folder, kind.file);
    int result = length < (int)sizeof database->path - SUFFIX_MAX
                     ? lock(database, err)
                     : error_set(err, -ENAMETOOLONG, "the state folder's path is too long");
    if (result == 0)
        result = finish_repair(database, err);
    if (result == -EBADMSG) {
        log_error("%s", err->message);
        result = database_repair(database, err);
    }
    if (result < 0) {
        database_close(database);
        return result;
    }
    *opened = database;
    return 0;
}

struct database_kind rack_store_kind(void)
{
    return (struct database_kind){
        RACK_STORE_FILE, "jankd", APPLICATION_ID, store_migrations, store_migration_count, NULL, NULL};
}

/* Without a log the file is whole, and SQLite is told so, or it would make one. */
sqlite3 *database_open_to_read(const char *folder, const char *file)
{
    struct database database = {0};
    struct buffer uri = {.limit = 4 * (size_t)PATH_MAX};
    sqlite3 *sqlite = NULL;

    snprintf(database.path, sizeof database.path, "%s/%s", folder, file);
    buffer_printf(&uri, "file:");
    for (const char *letter = database.path; *letter; letter++)
        buffer_printf(&uri, "%%%02x", (unsigned char)*letter);
    buffer_printf(&uri, "?immutable=%d", !has_beside(&database, "-wal"));
    if (!buffer_append(&uri, "", 1) ||
        sqlite3_open_v2((const char *)uri.data, &sqlite, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK) {
        sqlite3_close(sqlite);
        sqlite = NULL;
    } else {
        sqlite3_busy_timeout(sqlite, OPENING_WAIT_MS);
    }
    buffer_done(&uri);
    return sqlite;
}

int database_check_file(const char *path, struct error *err)
{
    struct stat file;

    if (stat(path, &file) < 0 ? errno != ENOENT : access(path, R_OK | W_OK) < 0)
        return error_from_errno(err, "%s", path);
    return access(path, F_OK) < 0 || S_ISREG(file.st_mode) ? 0 : error_set(err, -EISDIR, "%s is not a file", path);
}

int database_peek(struct database_kind kind, const char *folder, struct error *err)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", ".lock"};
    struct database database = {.kind = kind};
    char path[PATH_MAX];
    int result = 0;

    snprintf(database.path, sizeof database.path, "%s/%s", folder, kind.file);
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(suffixes); i++) {
        snprintf(path, sizeof path, "%s%s", database.path, suffixes[i]);
        result = database_check_file(path, err);
    }
    if (result < 0 || !(database.sqlite = database_open_to_read(folder, kind.file)))
        return result;
    const int64_t version = database_integer(&database, database_run(&database, "PRAGMA user_version", ""), 0);

    result = database_take_failure(&database, err);
    disconnect(&database);
    if (result == -EBADMSG)
        return error_set(err, result, "%s is corrupt", database.path);
    return result < 0 ? result : check_version(&database, version, err);
}

void database_close(struct database *database)
{
    if (!database)
        return;
    if (database_is_displaced(database))
        abandon(database);
    disconnect(database);
    if (database->lock_fd >= 0)
        close(database->lock_fd);
    free(database);
}
