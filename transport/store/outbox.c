#include "transport/store/outbox.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/store/changes.h"
#include "transport/store/database.h"
#include "transport/store/outbox_salvage.h"

enum {
    BATCH_SUMMARIES_MAX = OUTBOX_BATCH_MAX / 2, /* The rest is for alerts and what is kept. */
    EAGER_COMMIT_BYTES = 64 * 1024,
    LOG_MAX = 1024 * 1024,
};

/* How long each kind of change may wait for company in a commit. */
#define COMMIT_MESSAGE_NS (800 * NS_PER_MS)
#define COMMIT_MARK_NS (15 * NS_PER_S) /* Losing a mark only repeats a message. */

#define KEPT_DROPPED "dropped" /* A note of dropped summaries that waits for the phone's next. */

#define STREAM_ID "(SELECT id FROM streams WHERE device = ?1 AND kind = ?2)"

/* Kept beside the tables, and put back if a commit fails. */
struct outbox_counts {
    int64_t unsent;
    struct losses losses;
};

struct outbox {
    struct database *database;
    uint64_t store_id;
    int64_t quota_bytes;
    int64_t budget_bytes; /* For the database's pages: the quota less the log's share. */
    bool is_corrupt;

    struct buffer batch;
    int64_t commit_due_ns;
    uint64_t news;
    uint64_t added;
    int64_t marks_waiting;
    struct outbox_counts counts;
    struct losses losses_stored;
    struct outbox_memory memory;
    struct buffer scratch;
};

/* Returns the log's share. */
static int64_t divide_quota(struct outbox *outbox, int64_t quota_bytes)
{
    const int64_t log_bytes = min_i64(quota_bytes / 8, LOG_MAX);

    outbox->quota_bytes = quota_bytes;
    outbox->budget_bytes = quota_bytes - 2 * log_bytes;
    return log_bytes;
}

void outbox_set_quota(struct outbox *outbox, int64_t quota_bytes)
{
    if (quota_bytes == outbox->quota_bytes)
        return;
    database_set_log_bytes(outbox->database, divide_quota(outbox, quota_bytes));
    outbox->news++;
}

static void commit_within(struct outbox *outbox, int64_t delay_ns)
{
    outbox->commit_due_ns = min_i64(outbox->commit_due_ns, clock_mono_ns() + delay_ns);
}

void outbox_count_loss(struct outbox *outbox, enum loss loss, uint64_t count)
{
    if (count == 0)
        return;
    losses_add(&outbox->counts.losses, loss, count);
    commit_within(outbox, COMMIT_MARK_NS);
    outbox->news++;
}

bool outbox_accepts_device(struct outbox *outbox, const char *device)
{
    const bool is_valid = topic_leaf_is_valid(device);

    outbox_count_loss(outbox, LOSS_DEVICE_IDS_REFUSED, !is_valid);
    return is_valid;
}

static enum loss dropped_name(int64_t kind)
{
    return kind == TOPIC_ALERT ? LOSS_ALERTS_DROPPED : LOSS_SUMMARIES_DROPPED;
}

static int64_t patience_ns(const struct change *change)
{
    if (change->type == CHANGE_MARK_SENT || change->type == CHANGE_DELETE_DAMAGED)
        return COMMIT_MARK_NS;
    const bool is_alert = change->type == CHANGE_ADD && change->group == TOPIC_ALERT;

    return is_alert || change->type == CHANGE_FORGET || strcmp(change->device, THE_RACK) == 0 ? 0 : COMMIT_MESSAGE_NS;
}

static bool enqueue(struct outbox *outbox, struct change change)
{
    const bool is_summary = change.type == CHANGE_ADD && change.group == TOPIC_SUMMARY;
    const bool fits = batch_append(&outbox->batch, is_summary ? BATCH_SUMMARIES_MAX : OUTBOX_BATCH_MAX, change);

    if (!fits)
        outbox_count_loss(outbox, change.type == CHANGE_ADD ? dropped_name(change.group) : LOSS_CHANGES_DROPPED, 1);
    else if (change.type == CHANGE_MARK_SENT)
        outbox->marks_waiting++;
    commit_within(outbox, patience_ns(&change));
    return fits;
}

bool outbox_add(struct outbox *outbox, const char *device, enum topic_kind kind, int64_t wall_ns, struct bytes body)
{
    outbox->added++;
    return enqueue(outbox, (struct change){CHANGE_ADD, kind, wall_ns / NS_PER_MS, device, NULL, body});
}

void outbox_mark_sent(struct outbox *outbox, const char *device, enum topic_kind kind, uint64_t seq)
{
    enqueue(outbox, (struct change){CHANGE_MARK_SENT, kind, (int64_t)seq, device, NULL, {0}});
}

void outbox_keep(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name, struct bytes value)
{
    enqueue(outbox, (struct change){CHANGE_KEEP, kind, 0, device, name, value});
}

void outbox_discard(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name)
{
    enqueue(outbox, (struct change){CHANGE_DISCARD, kind, 0, device, name, {0}});
}

void outbox_forget(struct outbox *outbox, const char *device)
{
    enqueue(outbox, (struct change){.type = CHANGE_FORGET, .device = device});
}

static void append_column(struct buffer *out, sqlite3_stmt *row, int column)
{
    const struct bytes value = row ? database_column(row, column) : bytes_of(NULL, 0);

    buffer_append(out, value.data, value.size);
}

static void take_waiting_note(struct database *database, const char *device, struct buffer *note)
{
    append_column(note,
                  database_run(database, "DELETE FROM kept WHERE shelf = ? AND device = ? AND name = ? RETURNING value",
                               "itt", (int64_t)KEPT_VALUE, device, KEPT_DROPPED),
                  0);
    database_finish(database);
}

/* False if the phone has no sound summary left to send. */
static bool attach_to_next_unsent(struct database *database, const char *device, struct bytes note)
{
    struct buffer heir = {.limit = MESSAGE_MAX};
    sqlite3_stmt *row = database_run(database,
                                     "SELECT id, checksum, payload FROM messages WHERE stream = " STREAM_ID
                                     " AND +unsent > 0 ORDER BY seq LIMIT 1",
                                     "ti", device, (int64_t)TOPIC_SUMMARY);

    if (!row || message_checksum(database_column(row, 2)) != sqlite3_column_int64(row, 1))
        return false;
    const int64_t id = sqlite3_column_int64(row, 0);
    append_column(&heir, row, 2);
    dropped_note_attach(note, &heir);
    const bool fits = !heir.overflowed;
    if (fits)
        database_run(database, "UPDATE messages SET checksum = ?, payload = ? WHERE id = ?", "ibi",
                     message_checksum(buffer_bytes(&heir)), buffer_bytes(&heir), id);
    buffer_done(&heir);
    return fits;
}

/* A hole in the numbers tells only a reader who was there before it. The next summary tells all who add them up. */
static void drop_summary(struct database *database, int64_t id)
{
    struct buffer summary = {.limit = MESSAGE_MAX};
    struct buffer note = {.limit = MESSAGE_MAX};
    char device[DEVICE_ID_MAX];
    sqlite3_stmt *row = database_run(database,
                                     "DELETE FROM messages WHERE id = ? RETURNING "
                                     "(SELECT device FROM streams WHERE streams.id = stream), checksum, payload",
                                     "i", id);

    if (!row)
        return;
    text_clean(device, sizeof device, database_column(row, 0));
    if (message_checksum(database_column(row, 2)) == sqlite3_column_int64(row, 1))
        append_column(&summary, row, 2);
    take_waiting_note(database, device, &note);
    dropped_note_add(&note, buffer_bytes(&summary));
    if (!attach_to_next_unsent(database, device, buffer_bytes(&note)))
        database_run(database, "REPLACE INTO kept VALUES (?, ?, ?, ?)", "ittb", (int64_t)KEPT_VALUE, device,
                     KEPT_DROPPED, buffer_bytes(&note));
    buffer_done(&note);
    buffer_done(&summary);
}

static void attach_waiting_note(struct database *database, const char *device, struct buffer *summary)
{
    struct buffer note = {.limit = MESSAGE_MAX};

    take_waiting_note(database, device, &note);
    if (note.size > 0)
        dropped_note_attach(buffer_bytes(&note), summary);
    buffer_done(&note);
}

/* Deletes the message that matters least, unless even that one matters more than one of kind `most`. */
static bool evict_one(struct outbox *outbox, int64_t most)
{
    struct database *database = outbox->database;
    sqlite3_stmt *row =
        database_run(database, "SELECT id, unsent, stream, time_ms FROM messages ORDER BY unsent, id LIMIT 1", "");

    if (!row || sqlite3_column_int64(row, 1) > most)
        return false;
    const int64_t id = sqlite3_column_int64(row, 0);
    const int64_t unsent = sqlite3_column_int64(row, 1);
    database_run(database, "UPDATE streams SET evicted_ms = max(evicted_ms, ?2) WHERE id = ?1", "ii",
                 (int64_t)sqlite3_column_int64(row, 2), (int64_t)sqlite3_column_int64(row, 3));
    if (unsent == TOPIC_SUMMARY)
        drop_summary(database, id);
    else
        database_run(database, "DELETE FROM messages WHERE id = ?", "i", id);
    if (unsent > 0) {
        outbox->counts.unsent--;
        outbox_count_loss(outbox, dropped_name(unsent), 1);
    }
    return true;
}

/* Room is made first, so that the file does not grow past the quota. A summary never displaces an unsent alert: it is
 * stored over the quota, and the next message displaces it. */
static void insert(struct outbox *outbox, const struct change *change)
{
    struct database *database = outbox->database;

    while (database_used_bytes(database) + (int64_t)change->value.size > outbox->budget_bytes &&
           evict_one(outbox, change->group))
        continue;
    sqlite3_stmt *row = database_run(database,
                                     "INSERT INTO streams (device, kind, last_seq) VALUES (?, ?, 1) "
                                     "ON CONFLICT DO UPDATE SET last_seq = last_seq + 1 RETURNING last_seq",
                                     "ti", change->device, change->group);
    const int64_t seq = database_integer(database, row, 0);

    buffer_clear(&outbox->scratch);
    stamp_encode(&(struct stamp){outbox->store_id, (uint64_t)seq, UNKNOWN, false}, &outbox->scratch);
    buffer_append(&outbox->scratch, change->value.data, change->value.size);
    if (change->group == TOPIC_SUMMARY && !outbox->scratch.overflowed)
        attach_waiting_note(database, change->device, &outbox->scratch);
    if (outbox->scratch.overflowed) {
        outbox_count_loss(outbox, dropped_name(change->group), 1);
        return;
    }
    const struct bytes payload = buffer_bytes(&outbox->scratch);
    database_run(database, "INSERT INTO messages VALUES (NULL, " STREAM_ID ", ?3, ?2, ?4, ?5, ?6)", "tiiiib",
                 change->device, change->group, seq, change->number, message_checksum(payload), payload);
    outbox->counts.unsent++;
}

static void delete_damaged(struct outbox *outbox, const struct change *change)
{
    sqlite3_stmt *row = database_run(outbox->database,
                                     "DELETE FROM messages WHERE stream = " STREAM_ID " AND seq = ?3 RETURNING unsent",
                                     "tii", change->device, change->group, change->number);

    if (!row)
        return;
    outbox->counts.unsent -= database_integer(outbox->database, row, 0) > 0;
    outbox_count_loss(outbox, LOSS_MESSAGES_DAMAGED, 1);
}

/* Writes a change within the open transaction. */
static void apply(struct outbox *outbox, const struct change *change)
{
    struct database *database = outbox->database;

    switch (change->type) {
    case CHANGE_ADD:
        insert(outbox, change);
        break;
    case CHANGE_MARK_SENT:
        database_run(database, "UPDATE messages SET unsent = 0 WHERE stream = " STREAM_ID " AND seq = ?3 AND unsent",
                     "tii", change->device, change->group, change->number);
        outbox->counts.unsent -= database_changes(database);
        break;
    case CHANGE_DELETE_DAMAGED:
        delete_damaged(outbox, change);
        break;
    case CHANGE_KEEP:
        database_run(database, "REPLACE INTO kept VALUES (?, ?, ?, ?)", "ittb", change->group, change->device,
                     change->name, change->value);
        break;
    case CHANGE_DISCARD:
        database_run(database, "DELETE FROM kept WHERE shelf = ? AND device = ? AND name = ?", "itt", change->group,
                     change->device, change->name);
        break;
    case CHANGE_FORGET:
        database_run(database, "DELETE FROM kept WHERE device = ?", "t", change->device);
        break;
    }
}

static int load(struct outbox *outbox, struct error *err)
{
    struct database *database = outbox->database;
    char name[LOSS_NAME_MAX];

    outbox->store_id = (uint64_t)database_integer(database, database_run(database, "SELECT id FROM store", ""), 0);
    outbox->counts.unsent =
        database_integer(database, database_run(database, "SELECT count(*) FROM messages WHERE unsent > 0", ""), 0);
    outbox->losses_stored = (struct losses){0};
    sqlite3_stmt *row = database_run(database, "SELECT name, count FROM losses", "");
    for (; row; row = database_next_row(database)) {
        text_clean(name, sizeof name, database_column(row, 0));
        losses_add_named(&outbox->losses_stored, name, (uint64_t)sqlite3_column_int64(row, 1));
    }
    const int result = database_take_failure(database, err);
    if (result < 0)
        return result;
    if (outbox->store_id == 0)
        return error_set(err, -EBADMSG, "the store has no id");
    outbox->counts.losses = outbox->losses_stored;
    return 0;
}

/* The changes that wait go on waiting, but for those about stored messages, which the salvage has seen to. */
static int repair(struct outbox *outbox, struct error *err)
{
    struct buffer batch = {.limit = OUTBOX_BATCH_MAX};
    struct change change;
    int result = database_repair(outbox->database, err);

    if (result == 0)
        result = load(outbox, err);
    outbox->is_corrupt = result < 0;
    if (result < 0)
        return result;
    for (struct bytes rest = buffer_bytes(&outbox->batch); batch_take(&rest, &change);) {
        if (change.type != CHANGE_MARK_SENT && change.type != CHANGE_DELETE_DAMAGED &&
            !batch_append(&batch, OUTBOX_BATCH_MAX, change))
            outbox_count_loss(outbox, LOSS_CHANGES_DROPPED, 1);
    }
    buffer_done(&outbox->batch);
    outbox->batch = batch;
    outbox->marks_waiting = 0;
    outbox->news++;
    return 0;
}

int outbox_open(const char *folder, int64_t quota_bytes, struct outbox **opened, struct error *err)
{
    struct outbox *outbox = calloc(1, sizeof *outbox);
    struct database_kind kind = rack_store_kind();

    if (!outbox)
        return error_set(err, -ENOMEM, "out of memory");
    const int64_t log_bytes = divide_quota(outbox, quota_bytes);
    outbox->batch.limit = OUTBOX_BATCH_MAX;
    outbox->scratch.limit = MESSAGE_MAX;
    outbox->memory = (struct outbox_memory){&outbox->batch, &outbox->counts.losses};
    kind.salvage = outbox_salvage;
    kind.context = &outbox->memory;
    int result = database_open(kind, folder, log_bytes, &outbox->database, err);
    if (result == 0 && (result = load(outbox, err)) == -EBADMSG) {
        log_error("%s", err->message);
        result = repair(outbox, err);
    }
    if (result < 0) {
        outbox_close(outbox);
        return result;
    }
    *opened = outbox;
    return 0;
}

int outbox_keep_in_place(struct outbox *outbox, struct error *err)
{
    if (!database_is_displaced(outbox->database))
        return 0;
    const int result = database_put_back(outbox->database, err);

    outbox_count_loss(outbox, LOSS_STORES_PUT_BACK, result == 0);
    return result < 0 ? result : 1;
}

void outbox_close(struct outbox *outbox)
{
    if (!outbox)
        return;
    database_close(outbox->database);
    buffer_done(&outbox->batch);
    buffer_done(&outbox->scratch);
    free(outbox);
}

static void store_losses(struct outbox *outbox)
{
    const struct losses *losses = &outbox->counts.losses;

    for (const struct loss_count *loss = losses->kinds; loss < losses->kinds + losses->count; loss++) {
        if (loss->count != losses_get_named(&outbox->losses_stored, loss->name))
            database_run(outbox->database, "REPLACE INTO losses VALUES (?, ?)", "ti", loss->name, (int64_t)loss->count);
    }
}

/* Messages go last, so that the quota sees every mark of this batch. */
static int try_commit(struct outbox *outbox, struct error *err)
{
    const struct outbox_counts before = outbox->counts;
    struct change change;

    database_run(outbox->database, "BEGIN IMMEDIATE", "");
    for (int adding = 0; adding <= 1; adding++) {
        for (struct bytes rest = buffer_bytes(&outbox->batch); batch_take(&rest, &change);) {
            if ((change.type == CHANGE_ADD) == adding)
                apply(outbox, &change);
        }
    }
    store_losses(outbox);
    database_run(outbox->database, "COMMIT", "");
    const int result = database_take_failure(outbox->database, err);
    if (result < 0)
        outbox->counts = before;
    else
        outbox->losses_stored = outbox->counts.losses;
    return result;
}

/* A second try helps after corruption, with a repaired store, and on a full disk, with the log emptied. */
static int commit_with_repairs(struct outbox *outbox, struct error *err)
{
    int result = -ENOSPC;

    for (int try = 0; try < 2 && (result == -ENOSPC || result == -EBADMSG); try++) {
        if (outbox->is_corrupt && (result = repair(outbox, err)) < 0)
            return result;
        result = try_commit(outbox, err);
        outbox->is_corrupt = result == -EBADMSG;
        if (outbox->is_corrupt)
            log_error("%s", err->message);
    }
    return result;
}

/* The topic's last number, less those that later messages of the batch took. */
static uint64_t seq_given(struct outbox *outbox, const struct change *added, struct bytes later)
{
    uint64_t seq = outbox_last_seq(outbox, added->device, (enum topic_kind)added->group);
    struct change change;

    while (seq > 1 && batch_take(&later, &change))
        seq -= change.type == CHANGE_ADD && change.group == added->group && strcmp(change.device, added->device) == 0;
    return seq;
}

int outbox_commit(struct outbox *outbox, struct outbox_observer observer, struct error *err)
{
    const int result = commit_with_repairs(outbox, err);
    struct change change;

    outbox->commit_due_ns = result < 0 ? 0 : INT64_MAX;
    if (result < 0)
        return result;
    struct buffer committed = outbox->batch;
    outbox->batch = (struct buffer){.limit = OUTBOX_BATCH_MAX};
    outbox->marks_waiting = 0;
    for (struct bytes rest = buffer_bytes(&committed); observer.unsent && batch_take(&rest, &change);) {
        if (change.type == CHANGE_ADD)
            observer.unsent(observer.context, change.device, (enum topic_kind)change.group,
                            seq_given(outbox, &change, rest));
    }
    buffer_done(&committed);
    return 0;
}

/* Corruption is put right by the next commit. Other failures are tried again by whoever reads. */
static int end_read(struct outbox *outbox)
{
    struct error ignored;
    const int result = database_take_failure(outbox->database, &ignored);

    outbox->is_corrupt |= result == -EBADMSG;
    if (result < 0)
        outbox_count_loss(outbox, LOSS_READS_FAILED, 1);
    return result;
}

static int64_t read_integer(struct outbox *outbox, sqlite3_stmt *row, int64_t otherwise)
{
    const int64_t value = database_integer(outbox->database, row, otherwise);

    end_read(outbox);
    return value;
}

static struct bytes copy_column(struct outbox *outbox, sqlite3_stmt *row, int column)
{
    const struct bytes value = database_column(row, column);

    buffer_clear(&outbox->scratch);
    buffer_append(&outbox->scratch, value.data, value.size);
    return buffer_bytes(&outbox->scratch);
}

uint64_t outbox_store_id(const struct outbox *outbox)
{
    return outbox->store_id;
}

size_t outbox_waiting_bytes(const struct outbox *outbox)
{
    return outbox->batch.size;
}

int64_t outbox_commit_due_ns(const struct outbox *outbox)
{
    return outbox->is_corrupt || outbox->batch.size >= EAGER_COMMIT_BYTES ? 0 : outbox->commit_due_ns;
}

uint64_t outbox_news(const struct outbox *outbox)
{
    return outbox->news;
}

uint64_t outbox_repairs(const struct outbox *outbox)
{
    return losses_get(&outbox->counts.losses, LOSS_STORES_SET_ASIDE);
}

bool outbox_is_corrupt(const struct outbox *outbox)
{
    return outbox->is_corrupt;
}

static void each_topic(struct outbox *outbox, const char *sql, struct outbox_observer observer)
{
    char device[DEVICE_ID_MAX];

    for (sqlite3_stmt *row = database_run(outbox->database, sql, ""); row; row = database_next_row(outbox->database)) {
        text_clean(device, sizeof device, database_column(row, 0));
        observer.unsent(observer.context, device,
                        sqlite3_column_int(row, 1) == TOPIC_ALERT ? TOPIC_ALERT : TOPIC_SUMMARY,
                        (uint64_t)sqlite3_column_int64(row, 2));
    }
    end_read(outbox);
}

void outbox_each_unsent(struct outbox *outbox, struct outbox_observer observer)
{
    each_topic(outbox,
               "SELECT device, kind, first FROM streams JOIN (SELECT stream, min(seq) AS first "
               "FROM messages INDEXED BY messages_by_eviction WHERE unsent > 0 GROUP BY stream) ON stream = id",
               observer);
}

void outbox_each_topic(struct outbox *outbox, struct outbox_observer observer)
{
    each_topic(outbox, "SELECT device, kind, last_seq FROM streams", observer);
}

uint64_t outbox_added(const struct outbox *outbox)
{
    return outbox->added;
}

int outbox_read(struct outbox *outbox, const char *device, enum topic_kind kind, uint64_t seq, bool only_unsent,
                struct stored_message *message)
{
    sqlite3_stmt *row = database_run(outbox->database,
                                     "SELECT seq, checksum, payload FROM messages WHERE stream = " STREAM_ID
                                     " AND seq >= ?3 AND +unsent >= ?4 ORDER BY seq",
                                     "tiii", device, (int64_t)kind, (int64_t)seq, (int64_t)only_unsent);

    for (; row; row = database_next_row(outbox->database)) {
        *message = (struct stored_message){(uint64_t)sqlite3_column_int64(row, 0), copy_column(outbox, row, 2)};
        if (message_checksum(message->payload) == sqlite3_column_int64(row, 1))
            break;
        enqueue(outbox, (struct change){CHANGE_DELETE_DAMAGED, kind, (int64_t)message->seq, device, NULL, {0}});
    }
    const int result = end_read(outbox);
    return result < 0 ? result : row != NULL;
}

uint64_t outbox_last_seq(struct outbox *outbox, const char *device, enum topic_kind kind)
{
    sqlite3_stmt *row = database_run(outbox->database, "SELECT last_seq FROM streams WHERE device = ? AND kind = ?",
                                     "ti", device, (int64_t)kind);

    return (uint64_t)read_integer(outbox, row, 0);
}

uint64_t outbox_first_seq_since(struct outbox *outbox, const char *device, enum topic_kind kind, int64_t wall_ns)
{
    /* The newest message that is too old; if none is left, what was evicted either is too old or may not be. */
    sqlite3_stmt *row = database_run(
        outbox->database,
        "SELECT coalesce((SELECT seq + 1 FROM messages WHERE stream = s.id AND time_ms < ?3 ORDER BY seq DESC LIMIT 1),"
        " iif(evicted_ms >= ?3, 1, NULL), (SELECT min(seq) FROM messages WHERE stream = s.id), last_seq + 1) "
        "FROM streams AS s WHERE device = ?1 AND kind = ?2",
        "tii", device, (int64_t)kind, wall_ns / NS_PER_MS);

    return (uint64_t)read_integer(outbox, row, 1);
}

/* Whether a change that still waits decides the matter; if so, `*latest` is the last such. */
static bool find_waiting(const struct outbox *outbox, enum kept_kind kind, const char *device, const char *name,
                         struct change *latest)
{
    struct change change;
    bool found = false;

    for (struct bytes rest = buffer_bytes(&outbox->batch); batch_take(&rest, &change);) {
        const bool names_it = (change.type == CHANGE_KEEP || change.type == CHANGE_DISCARD) && change.group == kind &&
                              strcmp(change.name, name) == 0;

        if ((names_it || change.type == CHANGE_FORGET) && strcmp(change.device, device) == 0) {
            *latest = change;
            found = true;
        }
    }
    return found;
}

bool outbox_get(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name, struct bytes *value)
{
    struct change waiting;

    if (find_waiting(outbox, kind, device, name, &waiting)) {
        *value = waiting.value;
        return waiting.type == CHANGE_KEEP;
    }
    sqlite3_stmt *row =
        database_run(outbox->database, "SELECT value FROM kept WHERE shelf = ? AND device = ? AND name = ?", "itt",
                     (int64_t)kind, device, name);
    if (row)
        *value = copy_column(outbox, row, 0);
    return end_read(outbox) == 0 && row;
}

void outbox_each_kept(struct outbox *outbox, enum kept_kind kind,
                      void (*take)(void *context, const char *device, struct bytes value), void *context)
{
    char device[DEVICE_ID_MAX] = "";
    char name[DEVICE_ID_MAX] = "";

    for (;;) {
        sqlite3_stmt *row =
            database_run(outbox->database,
                         "SELECT device, name, value FROM kept WHERE shelf = ? AND (device, name) > (?, ?) "
                         "ORDER BY device, name LIMIT 1",
                         "itt", (int64_t)kind, device, name);
        if (!row)
            break;
        const struct bytes stored_device = database_column(row, 0);
        const struct bytes stored_name = database_column(row, 1);
        text_clean(device, sizeof device, stored_device);
        text_clean(name, sizeof name, stored_name);
        if (!bytes_is(stored_device, device) || !bytes_is(stored_name, name)) {
            outbox->is_corrupt = true; /* We write only clean keys, and paging by another might never end. */
            break;
        }
        const struct bytes value = copy_column(outbox, row, 2);
        end_read(outbox);
        take(context, device, value);
    }
    end_read(outbox);
}

static int64_t oldest_unsent_ms(struct outbox *outbox, enum topic_kind kind)
{
    return read_integer(outbox,
                        database_run(outbox->database,
                                     "SELECT time_ms FROM messages WHERE unsent = ? ORDER BY id LIMIT 1", "i",
                                     (int64_t)kind),
                        INT64_MAX);
}

void outbox_describe(struct outbox *outbox, int64_t wall_ns, struct rack_status *status)
{
    const int64_t oldest_ms = min_i64(oldest_unsent_ms(outbox, TOPIC_SUMMARY), oldest_unsent_ms(outbox, TOPIC_ALERT));

    status->outbox_unsent = max_i64(outbox->counts.unsent - outbox->marks_waiting, 0);
    status->outbox_oldest_ns = status->outbox_unsent > 0 && oldest_ms >= 0 && oldest_ms <= wall_ns / NS_PER_MS
                                   ? wall_ns - oldest_ms * NS_PER_MS
                                   : UNKNOWN;
    status->outbox_bytes = database_used_bytes(outbox->database);
    status->outbox_quota_bytes = outbox->quota_bytes;
    status->alerts_firing = read_integer(
        outbox, database_run(outbox->database, "SELECT count(*) FROM kept WHERE shelf = ?", "i", (int64_t)KEPT_FIRING),
        UNKNOWN);
    status->losses = outbox->counts.losses;
}
