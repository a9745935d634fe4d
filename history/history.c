#include "history/history.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"

enum { APPLICATION_ID = 0x6a6b6869, LOG_BYTES = 128 * 1024 };

static const char *const migrations[] = {
    "PRAGMA application_id = 0x6a6b6869;"
    "CREATE TABLE days (day INTEGER PRIMARY KEY, first_ms INTEGER);"

    /* `listed` is a ListedRun, and `result` the JSON as one zstd frame with a checksum. */
    "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT UNIQUE, time_ms INTEGER, listed BLOB, result BLOB);"
    "CREATE INDEX runs_by_time ON runs (time_ms);"

    /* The last message of each topic of the store that has been added. */
    "CREATE TABLE cursors (device TEXT, kind INTEGER, store_id INTEGER, seq INTEGER, PRIMARY KEY (device, kind))"
    " WITHOUT ROWID;"

    /* A signature on one phone in one version of its app. */
    "CREATE TABLE subjects (id INTEGER PRIMARY KEY, app TEXT, screen TEXT, cause TEXT, name TEXT, device TEXT,"
    " model TEXT, version TEXT, first_ms INTEGER, last_ms INTEGER,"
    " UNIQUE (app, screen, cause, name, device, model, version));"

    /* Each is there by the hour and by the day, so that a month is read in few rows. */
    "CREATE TABLE tallies (hours INTEGER, first_hour INTEGER, subject INTEGER, frames INTEGER, lost_ns INTEGER,"
    " PRIMARY KEY (hours, first_hour, subject)) WITHOUT ROWID;"

    /* Alerts and runs whose recordings show a signature. `kind` is a PinKind. */
    "CREATE TABLE examples (time_ms INTEGER, pin TEXT, app TEXT, screen TEXT, cause TEXT, name TEXT, device TEXT,"
    " model TEXT, version TEXT, kind INTEGER, lost_ns INTEGER,"
    " PRIMARY KEY (time_ms, pin, app, screen, cause, name)) WITHOUT ROWID;"

    /* How a version of an app has done on a screen of a phone. The last three are over its summaries' rates. */
    "CREATE TABLE versions (device TEXT, app TEXT, screen TEXT, conditions TEXT, version TEXT, first_ms INTEGER,"
    " last_ms INTEGER, count INTEGER, sum INTEGER, squares INTEGER,"
    " PRIMARY KEY (device, app, screen, conditions, version)) WITHOUT ROWID;",
};

/* Its tables refer to each other. */
static void salvage_history(struct salvage *salvage, void *unused)
{
    salvage_every_table(salvage, unused);
    salvage_run(salvage, "DELETE FROM tallies WHERE subject NOT IN (SELECT id FROM subjects)");
    salvage_run(
        salvage,
        "INSERT OR IGNORE INTO days SELECT first_hour / 24, first_hour * 3600000 FROM tallies WHERE hours = 24");
}

static const struct database_kind history_kind = {
    "history.db", "jankd", APPLICATION_ID, migrations, ARRAY_LENGTH(migrations), salvage_history, NULL};

struct history {
    char folder[PATH_MAX];
    int64_t quota_bytes;
    struct outbox *outbox;
    struct database *database; /* NULL while it cannot be opened. */
};

static void count_repairs(struct history *history)
{
    const struct repairs repairs = database_take_repairs(history->database);

    outbox_count_loss(history->outbox, LOSS_HISTORY_SET_ASIDE, repairs.count);
    outbox_count_loss(history->outbox, LOSS_PAGES_DAMAGED, repairs.bad_pages);
}

static int connect_if_need_be(struct history *history, struct error *err)
{
    const int result =
        history->database ? 0 : database_open(history_kind, history->folder, LOG_BYTES, &history->database, err);

    if (result == 0)
        count_repairs(history);
    return result;
}

int history_open(const char *state_dir, int64_t quota_bytes, struct outbox *outbox, struct history **opened,
                 struct error *err)
{
    struct history *history = calloc(1, sizeof *history);

    if (!history)
        return error_set(err, -ENOMEM, "out of memory");
    snprintf(history->folder, sizeof history->folder, "%s", state_dir);
    history->quota_bytes = quota_bytes;
    history->outbox = outbox;
    const int result = connect_if_need_be(history, err);
    if (result == -EPROTO) {
        free(history);
        return result;
    }
    if (result < 0)
        log_warning("the rack keeps no history for now: %s", err->message);
    *opened = history;
    return 0;
}

void history_close(struct history *history)
{
    if (history)
        database_close(history->database);
    free(history);
}

int history_peek(const char *state_dir, struct error *err)
{
    return database_peek(history_kind, state_dir, err) == -EPROTO ? -EPROTO : 0;
}

void history_set_quota(struct history *history, int64_t quota_bytes)
{
    history->quota_bytes = quota_bytes;
}

void history_keep_in_place(struct history *history)
{
    struct error ignored; /* The store fails in the same way, and says so. */

    if (history->database && database_is_displaced(history->database) &&
        database_put_back(history->database, &ignored) == 0)
        log_info("the history is in the state folder again, whole");
}

struct outbox *history_outbox(const struct history *history)
{
    return history->outbox;
}

struct database *history_begin(struct history *history, struct error *err)
{
    if (connect_if_need_be(history, err) < 0)
        return NULL;
    database_run(history->database, "BEGIN", "");
    return history->database;
}

void history_note_day(struct database *database, int64_t wall_ms)
{
    database_run(database, "INSERT OR IGNORE INTO days VALUES (?, NULL)", "i", wall_ms / MS_PER_DAY);
}

void history_note_tallied(struct database *database, int64_t wall_ms)
{
    database_run(database,
                 "INSERT INTO days VALUES (?1, ?2) ON CONFLICT DO UPDATE SET first_ms = ?2 WHERE first_ms IS NULL OR "
                 "?2 < first_ms",
                 "ii", wall_ms / MS_PER_DAY, wall_ms);
}

static bool drop_oldest_day(struct database *database)
{
    const int64_t day = database_integer(
        database, database_run(database, "DELETE FROM days WHERE day = (SELECT min(day) FROM days) RETURNING day", ""),
        UNKNOWN);

    if (!is_known(day))
        return false;
    const int64_t end_ms = saturating_add(min_i64(day, INT32_MAX) * MS_PER_DAY, MS_PER_DAY);
    database_run(database, "DELETE FROM tallies WHERE hours IN (1, 24) AND first_hour < ?", "i", end_ms / MS_PER_HOUR);
    database_run(database, "DELETE FROM subjects WHERE last_ms < ?", "i", end_ms);
    database_run(database, "DELETE FROM versions WHERE last_ms < ?", "i", end_ms);
    database_run(database, "DELETE FROM examples WHERE time_ms < ?", "i", end_ms);
    database_run(database, "DELETE FROM runs WHERE time_ms < ? AND number <= (SELECT max(number) FROM runs) - ?", "ii",
                 end_ms, (int64_t)RUNS_SPARED_MAX);
    return true;
}

/* Days are counted, not dated, so that a clock which jumps ahead takes nothing. Returns how many the quota took. */
static uint64_t trim(struct history *history)
{
    struct database *database = history->database;
    uint64_t evicted = 0;

    while (database_integer(database, database_run(database, "SELECT count(*) FROM days", ""), 0) > HISTORY_DAYS_MAX)
        drop_oldest_day(database);
    while (database_used_bytes(database) > history->quota_bytes - 2 * LOG_BYTES && drop_oldest_day(database))
        evicted++;
    return evicted;
}

int history_end(struct history *history, struct error *err)
{
    const uint64_t evicted = trim(history);
    struct error ignored;

    database_run(history->database, "COMMIT", "");
    const int result = database_take_failure(history->database, err);
    if (result == 0)
        outbox_count_loss(history->outbox, LOSS_HISTORY_DAYS_EVICTED, evicted);
    if (result == -EBADMSG && database_repair(history->database, &ignored) < 0) {
        database_close(history->database);
        history->database = NULL;
    }
    return result;
}
