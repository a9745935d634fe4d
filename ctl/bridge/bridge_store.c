#include "ctl/bridge/bridge_store.h"

#include <errno.h>
#include <stdlib.h>

#include "base/durable.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/store/database.h"

/* Times are nanoseconds on the bridge's wall clock. `alert` is an Alert message. */
static const char *const migrations[] = {
    "CREATE TABLE cursors (rack TEXT, device TEXT, kind INTEGER, store_id INTEGER, seq INTEGER, saved_ns INTEGER,"
    "    PRIMARY KEY (rack, device, kind)) WITHOUT ROWID;"
    "CREATE TABLE firing (row INTEGER PRIMARY KEY, rack TEXT, device TEXT, began_ns INTEGER, changed_ns INTEGER,"
    "    alert BLOB, is_held INTEGER, id TEXT, store_id INTEGER, rule INTEGER, app TEXT, taken_ns INTEGER,"
    "    UNIQUE (rack, device, id));"
    "CREATE INDEX held ON firing (row) WHERE is_held;"
    "CREATE TABLE queue (row INTEGER PRIMARY KEY AUTOINCREMENT, rack TEXT, device TEXT, began_ns INTEGER,"
    "    changed_ns INTEGER, alert BLOB, receiver TEXT, queued_ns INTEGER);"
    "CREATE INDEX queue_of_receiver ON queue (receiver, row);"
    "CREATE TABLE pauses (receiver TEXT PRIMARY KEY, until_ns INTEGER);"
    "PRAGMA application_id = 0x6a627267;",
};

static const struct database_kind store_kind = {
    "bridge.db", "jankctl", 0x6a627267, migrations, ARRAY_LENGTH(migrations), salvage_every_table, NULL};

#define NOTIFICATION_COLUMNS "rack, device, began_ns, changed_ns, alert"

struct bridge_store {
    const char *folder; /* Borrowed. */
    struct database *database;
    bool is_writing;
    int64_t firing_count;
    struct buffer payload;
};

static struct database *writing(struct bridge_store *store)
{
    if (!store->is_writing)
        database_run(store->database, "BEGIN IMMEDIATE", "");
    store->is_writing = true;
    return store->database;
}

int bridge_store_open(const char *folder, struct bridge_store **opened, struct error *err)
{
    struct database *database = NULL;
    const int result = durable_make_folder(folder) < 0
                           ? error_from_errno(err, "making %s", folder)
                           : database_open(store_kind, folder, (int64_t)MIB, &database, err);

    if (result < 0)
        return result;
    struct bridge_store *store = malloc(sizeof *store);
    if (!store) {
        database_close(database);
        return error_set(err, -ENOMEM, "out of memory");
    }
    *store = (struct bridge_store){.folder = folder, .database = database, .payload.limit = MESSAGE_MAX};
    store->firing_count = database_integer(database, database_run(database, "SELECT count(*) FROM firing", ""), 0);
    *opened = store;
    return 0;
}

void bridge_store_close(struct bridge_store *store)
{
    if (!store)
        return;
    database_close(store->database);
    buffer_done(&store->payload);
    free(store);
}

static int keep_in_place(struct bridge_store *store, struct error *err)
{
    if (!database_is_displaced(store->database))
        return 0;
    log_warning("%s was deleted or replaced; the store is written there again", store->folder);
    return durable_make_folder(store->folder) < 0 ? error_from_errno(err, "making %s", store->folder)
                                                  : database_put_back(store->database, err);
}

int bridge_store_commit(struct bridge_store *store, struct error *err)
{
    const bool has_written = store->is_writing;
    struct error ignored;

    if (store->is_writing)
        database_run(store->database, "COMMIT", "");
    store->is_writing = false;
    const int result = database_take_failure(store->database, err);
    if (result == -EBADMSG && database_repair(store->database, &ignored) < 0)
        return error_wrap(err, result, "%s, after", ignored.message);
    return result == 0 && has_written ? keep_in_place(store, err) : result;
}

bool bridge_store_read_cursor(struct bridge_store *store, const struct topic *topic, struct cursor *cursor,
                              int64_t *saved_ns)
{
    sqlite3_stmt *row = database_run(
        store->database, "SELECT store_id, seq, saved_ns FROM cursors WHERE rack = ?1 AND device = ?2 AND kind = ?3",
        "tti", topic->rack, topic->leaf, (int64_t)topic->kind);

    if (!row)
        return false;
    *cursor = (struct cursor){(uint64_t)sqlite3_column_int64(row, 0), (uint64_t)sqlite3_column_int64(row, 1), false};
    *saved_ns = sqlite3_column_int64(row, 2);
    database_finish(store->database);
    return true;
}

void bridge_store_save_cursor(struct bridge_store *store, struct bridged_phone *phone, enum topic_kind kind,
                              int64_t wall_ns)
{
    struct cursor *cursor = kind == TOPIC_ALERT ? &phone->alerts : &phone->summaries;

    database_run(writing(store), "REPLACE INTO cursors VALUES (?1, ?2, ?3, ?4, ?5, ?6)", "ttiiii", phone->rack,
                 phone->id, (int64_t)kind, (int64_t)cursor->store_id, (int64_t)cursor->seq, wall_ns);
    cursor->is_unsaved = false;
}

void bridge_store_prune_cursors(struct bridge_store *store)
{
    database_run(writing(store),
                 "DELETE FROM cursors WHERE (rack, device) IN (SELECT rack, device FROM cursors GROUP BY 1, 2"
                 "    ORDER BY max(saved_ns) DESC LIMIT -1 OFFSET ?1)",
                 "i", (int64_t)2 * FLEET_PHONES_MAX);
}

static struct bytes encode(struct bridge_store *store, const struct message *message)
{
    const struct stamp numbers = {.store_id = message->stamp.store_id, .seq = message->stamp.seq, .wall_ns = UNKNOWN};

    buffer_clear(&store->payload);
    stamp_encode(&numbers, &store->payload);
    alert_encode(&message->alert, &store->payload);
    return buffer_bytes(&store->payload);
}

/* `row` starts with `row` and NOTIFICATION_COLUMNS. */
static bool decode(sqlite3_stmt *row, struct notification *notification)
{
    struct topic topic = {.kind = TOPIC_ALERT};
    struct error err;

    notification->row = sqlite3_column_int64(row, 0);
    text_clean(topic.rack, sizeof topic.rack, database_column(row, 1));
    text_clean(topic.leaf, sizeof topic.leaf, database_column(row, 2));
    notification->began_ns = sqlite3_column_int64(row, 3);
    notification->changed_ns = sqlite3_column_int64(row, 4);
    return message_decode(&notification->message, &topic, database_column(row, 5), &err) == 0;
}

bool bridge_store_add_firing(struct bridge_store *store, const struct notification *notification, bool is_held,
                             int64_t wall_ns)
{
    const struct message *message = &notification->message;

    if (store->firing_count >= BRIDGE_FIRING_MAX)
        return false;
    database_run(writing(store), "INSERT INTO firing VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
                 "ttiibitiiti", message->topic.rack, message->topic.leaf, notification->began_ns,
                 notification->changed_ns, encode(store, message), (int64_t)is_held, message->alert.id,
                 (int64_t)message->stamp.store_id, (int64_t)message->alert.rule, message->alert.app, wall_ns);
    store->firing_count++;
    return true;
}

bool bridge_store_find_firing(struct bridge_store *store, const struct message *message, int64_t *row, bool *is_held)
{
    sqlite3_stmt *found =
        database_run(store->database, "SELECT row, is_held FROM firing WHERE rack = ?1 AND device = ?2 AND id = ?3",
                     "ttt", message->topic.rack, message->topic.leaf, message->alert.id);

    if (!found)
        return false;
    *row = sqlite3_column_int64(found, 0);
    *is_held = sqlite3_column_int(found, 1) != 0;
    database_finish(store->database);
    return true;
}

bool bridge_store_read_firing(struct bridge_store *store, int64_t row, struct notification *notification, bool *is_held)
{
    sqlite3_stmt *found = database_run(
        store->database, "SELECT row, " NOTIFICATION_COLUMNS ", is_held FROM firing WHERE row = ?1", "i", row);
    const bool is_read = found && decode(found, notification);

    *is_held = found && sqlite3_column_int(found, 6) != 0;
    database_finish(store->database);
    return is_read;
}

void bridge_store_release_firing(struct bridge_store *store, int64_t row)
{
    database_run(writing(store), "UPDATE firing SET is_held = 0 WHERE row = ?1", "i", row);
}

void bridge_store_remove_firing(struct bridge_store *store, int64_t row)
{
    database_run(writing(store), "DELETE FROM firing WHERE row = ?1", "i", row);
    store->firing_count -= database_changes(store->database);
}

#define SELECT_FIRING "SELECT row, rack, device, store_id, taken_ns, rule FROM firing WHERE row > ?1 "

bool bridge_store_next_firing(struct bridge_store *store, bool only_held, struct firing *firing)
{
    sqlite3_stmt *row = database_run(
        store->database, only_held ? SELECT_FIRING "AND is_held ORDER BY row" : SELECT_FIRING "ORDER BY row", "i",
        firing->row);

    if (!row)
        return false;
    firing->row = sqlite3_column_int64(row, 0);
    text_clean(firing->rack, sizeof firing->rack, database_column(row, 1));
    text_clean(firing->device, sizeof firing->device, database_column(row, 2));
    firing->store_id = (uint64_t)sqlite3_column_int64(row, 3);
    firing->taken_ns = sqlite3_column_int64(row, 4);
    firing->rule = (unsigned)sqlite3_column_int(row, 5);
    database_finish(store->database);
    return true;
}

void bridge_store_count_firing(struct bridge_store *store, bridge_store_take_count *take, void *context)
{
    struct topic topic;
    char app[APP_NAME_MAX];

    for (sqlite3_stmt *row = database_run(
             store->database,
             "SELECT rack, device, rule, app, count(*) FROM firing WHERE NOT is_held GROUP BY 1, 2, 3, 4", "");
         row; row = database_next_row(store->database)) {
        text_clean(topic.rack, sizeof topic.rack, database_column(row, 0));
        text_clean(topic.leaf, sizeof topic.leaf, database_column(row, 1));
        text_clean(app, sizeof app, database_column(row, 3));
        take(context, topic.rack, topic.leaf, (unsigned)sqlite3_column_int(row, 2), app,
             (uint64_t)sqlite3_column_int64(row, 4));
    }
}

void bridge_store_enqueue(struct bridge_store *store, const char *receiver, const struct notification *notification,
                          int64_t wall_ns)
{
    const struct message *message = &notification->message;

    database_run(writing(store), "INSERT INTO queue VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)", "ttiibti",
                 message->topic.rack, message->topic.leaf, notification->began_ns, notification->changed_ns,
                 encode(store, message), receiver, wall_ns);
}

bool bridge_store_next_queued(struct bridge_store *store, const char *receiver, struct notification *notification,
                              uint64_t *damaged)
{
    sqlite3_stmt *row =
        database_run(store->database,
                     "SELECT row, " NOTIFICATION_COLUMNS " FROM queue WHERE receiver = ?1 AND row > ?2 ORDER BY row",
                     "ti", receiver, notification->row);

    for (; row && !decode(row, notification); row = database_next_row(store->database))
        ++*damaged;
    database_finish(store->database);
    return row != NULL;
}

int64_t bridge_store_dequeue(struct bridge_store *store, const char *receiver, int64_t row)
{
    database_run(writing(store), "DELETE FROM queue WHERE receiver = ?1 AND row <= ?2", "ti", receiver, row);
    return database_changes(store->database);
}

static int64_t integer_of(struct bridge_store *store, const char *sql, const char *receiver, int64_t otherwise)
{
    return database_integer(store->database, database_run(store->database, sql, "t", receiver), otherwise);
}

int64_t bridge_store_dequeue_oldest(struct bridge_store *store, const char *receiver)
{
    return bridge_store_dequeue(store, receiver,
                                integer_of(store, "SELECT min(row) FROM queue WHERE receiver = ?1", receiver, 0));
}

int64_t bridge_store_queue_length(struct bridge_store *store, const char *receiver)
{
    return integer_of(store, "SELECT count(*) FROM queue WHERE receiver = ?1", receiver, 0);
}

int64_t bridge_store_queued_since_ns(struct bridge_store *store, const char *receiver)
{
    return integer_of(store, "SELECT queued_ns FROM queue WHERE receiver = ?1 ORDER BY row", receiver, UNKNOWN);
}

int64_t bridge_store_read_pause(struct bridge_store *store, const char *receiver)
{
    return integer_of(store, "SELECT until_ns FROM pauses WHERE receiver = ?1", receiver, 0);
}

void bridge_store_save_pause(struct bridge_store *store, const char *receiver, int64_t until_ns)
{
    database_run(writing(store), "REPLACE INTO pauses VALUES (?1, ?2)", "ti", receiver, until_ns);
}

int64_t bridge_store_drop_queued_before(struct bridge_store *store, int64_t wall_ns)
{
    database_run(writing(store), "DELETE FROM queue WHERE queued_ns < ?1", "i", wall_ns);
    return database_changes(store->database);
}
