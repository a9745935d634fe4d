#include <errno.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/store/outbox_private.h"

enum {
    BATCH_MAX = 2 * 1024 * 1024,
    BATCH_SUMMARIES_MAX = BATCH_MAX / 2, /* The rest is for alerts and what is kept. */
    LOG_MAX = 1024 * 1024,
};

int64_t outbox_checksum(struct bytes payload)
{
    uint32_t hash = 0x811c9dc5;

    for (size_t i = 0; i < payload.size; i++)
        hash = (hash ^ payload.data[i]) * 0x01000193;
    return hash;
}

/* `old_batch` and `old_unsent` are what is known of a store that was just set aside. */
static int load(struct outbox *outbox, struct bytes old_batch, int64_t old_unsent, struct error *err)
{
    struct database *database = outbox->database;
    char name[LOSS_NAME_MAX];

    outbox->store_id = (uint64_t)database_integer(database, database_run(database, "SELECT id FROM store", ""), 0);
    outbox->tally.unsent =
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
    losses_merge(&outbox->tally.losses, &outbox->losses_stored);
    const unsigned set_aside = database_take_set_aside(database);
    const int64_t salvaged = set_aside > 0 ? (int64_t)outbox_salvage(outbox, old_batch) : 0;

    outbox_count_loss(outbox, LOSS_STORES_SET_ASIDE, set_aside);
    outbox_count_loss(outbox, LOSS_UNSENT_SET_ASIDE, (uint64_t)max_i64(old_unsent - salvaged, 0));
    return 0;
}

/* The changes that wait move to the new store, but for those that speak of old numbers. */
static int start_afresh(struct outbox *outbox, struct error *err)
{
    struct buffer batch = {.limit = BATCH_MAX};
    struct bytes rest = buffer_bytes(&outbox->batch);
    struct change change;

    while (batch_take(&rest, &change)) {
        if (change.type != CHANGE_MARK_SENT && change.type != CHANGE_DELETE_DAMAGED &&
            !batch_append(&batch, BATCH_MAX, change))
            outbox_count_loss(outbox, LOSS_CHANGES_DROPPED, 1);
    }
    struct buffer old_batch = outbox->batch;
    const int64_t old_unsent = max_i64(outbox->tally.unsent - outbox->marks_waiting, 0);

    outbox->batch = batch;
    outbox->tally.unsent = outbox->marks_waiting = 0;
    int result = database_start_afresh(outbox->database, err);
    if (result == 0)
        result = load(outbox, buffer_bytes(&old_batch), old_unsent, err);
    if (result < 0)
        outbox_count_loss(outbox, LOSS_UNSENT_SET_ASIDE, (uint64_t)old_unsent);
    buffer_done(&old_batch);
    outbox->is_corrupt = result < 0;
    return result;
}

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
    if (quota_bytes != outbox->quota_bytes)
        database_set_log_bytes(outbox->database, divide_quota(outbox, quota_bytes));
}

int outbox_open(const char *folder, int64_t quota_bytes, struct outbox **opened, struct error *err)
{
    struct outbox *outbox = calloc(1, sizeof *outbox);

    if (!outbox)
        return error_set(err, -ENOMEM, "out of memory");
    const int64_t log_bytes = divide_quota(outbox, quota_bytes);
    outbox->batch.limit = BATCH_MAX;
    outbox->scratch.limit = MESSAGE_MAX;
    int result = database_open(folder, log_bytes, &outbox->database, err);
    if (result == 0 && (result = load(outbox, bytes_of(NULL, 0), 0, err)) == -EBADMSG) {
        log_error("%s", err->message);
        result = start_afresh(outbox, err);
    }
    if (result < 0) {
        outbox_close(outbox);
        return result;
    }
    *opened = outbox;
    return 0;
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

void outbox_count_loss(struct outbox *outbox, enum loss loss, uint64_t count)
{
    losses_add(&outbox->tally.losses, loss, count);
}

static enum loss dropped_name(int64_t kind)
{
    return kind == TOPIC_ALERT ? LOSS_ALERTS_DROPPED : LOSS_SUMMARIES_DROPPED;
}

void outbox_change(struct outbox *outbox, struct change change)
{
    const bool is_summary = change.type == CHANGE_ADD && change.group == TOPIC_SUMMARY;

    if (!batch_append(&outbox->batch, is_summary ? BATCH_SUMMARIES_MAX : BATCH_MAX, change))
        outbox_count_loss(outbox, change.type == CHANGE_ADD ? dropped_name(change.group) : LOSS_CHANGES_DROPPED, 1);
    else if (change.type == CHANGE_MARK_SENT)
        outbox->marks_waiting++;
}

void outbox_add(struct outbox *outbox, const char *device, enum topic_kind kind, int64_t wall_ns, struct bytes body)
{
    outbox_change(outbox, (struct change){CHANGE_ADD, kind, wall_ns / NS_PER_MS, device, NULL, body});
}

void outbox_mark_sent(struct outbox *outbox, const char *device, enum topic_kind kind, uint64_t seq)
{
    outbox_change(outbox, (struct change){CHANGE_MARK_SENT, kind, (int64_t)seq, device, NULL, {0}});
}

void outbox_keep(struct outbox *outbox, enum shelf shelf, const char *device, const char *name, struct bytes value)
{
    outbox_change(outbox, (struct change){CHANGE_KEEP, shelf, 0, device, name, value});
}

void outbox_discard(struct outbox *outbox, enum shelf shelf, const char *device, const char *name)
{
    outbox_change(outbox, (struct change){CHANGE_DISCARD, shelf, 0, device, name, {0}});
}

void outbox_forget(struct outbox *outbox, const char *device)
{
    outbox_change(outbox, (struct change){.type = CHANGE_FORGET, .device = device});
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
    database_run(database, "DELETE FROM messages WHERE id = ?", "i", id);
    if (unsent > 0) {
        outbox->tally.unsent--;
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
    if (outbox->scratch.overflowed) {
        outbox_count_loss(outbox, dropped_name(change->group), 1);
        return;
    }
    const struct bytes payload = buffer_bytes(&outbox->scratch);
    database_run(database, "INSERT INTO messages VALUES (NULL, " STREAM_ID ", ?3, ?2, ?4, ?5, ?6)", "tiiiib",
                 change->device, change->group, seq, change->number, outbox_checksum(payload), payload);
    outbox->tally.unsent++;
}

static void delete_damaged(struct outbox *outbox, const struct change *change)
{
    sqlite3_stmt *row = database_run(outbox->database,
                                     "DELETE FROM messages WHERE stream = " STREAM_ID " AND seq = ?3 RETURNING unsent",
                                     "tii", change->device, change->group, change->number);

    if (!row)
        return;
    outbox->tally.unsent -= database_integer(outbox->database, row, 0) > 0;
    outbox_count_loss(outbox, LOSS_MESSAGES_DAMAGED, 1);
}

void outbox_apply(struct outbox *outbox, const struct change *change)
{
    struct database *database = outbox->database;

    switch (change->type) {
    case CHANGE_ADD:
        insert(outbox, change);
        break;
    case CHANGE_MARK_SENT:
        database_run(database, "UPDATE messages SET unsent = 0 WHERE stream = " STREAM_ID " AND seq = ?3 AND unsent",
                     "tii", change->device, change->group, change->number);
        outbox->tally.unsent -= database_changes(database);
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

static void store_losses(struct outbox *outbox)
{
    const struct losses *losses = &outbox->tally.losses;

    for (const struct loss_count *loss = losses->kinds; loss < losses->kinds + losses->count; loss++) {
        if (loss->count != losses_get_named(&outbox->losses_stored, loss->name))
            database_run(outbox->database, "REPLACE INTO losses VALUES (?, ?)", "ti", loss->name, (int64_t)loss->count);
    }
}

/* Messages go last, so that the quota sees every mark of this batch. */
static int try_commit(struct outbox *outbox, struct error *err)
{
    const struct tally before = outbox->tally;
    struct change change;

    database_run(outbox->database, "BEGIN IMMEDIATE", "");
    for (int adding = 0; adding <= 1; adding++) {
        for (struct bytes rest = buffer_bytes(&outbox->batch); batch_take(&rest, &change);) {
            if ((change.type == CHANGE_ADD) == adding)
                outbox_apply(outbox, &change);
        }
    }
    store_losses(outbox);
    database_run(outbox->database, "COMMIT", "");
    const int result = database_take_failure(outbox->database, err);
    if (result < 0)
        outbox->tally = before;
    else
        outbox->losses_stored = outbox->tally.losses;
    return result;
}

/* A second try helps after corruption, with a new store, and on a full disk, with the log emptied. */
static int commit_with_repairs(struct outbox *outbox, struct error *err)
{
    int result = -ENOSPC;

    for (int try = 0; try < 2 && (result == -ENOSPC || result == -EBADMSG); try++) {
        if (outbox->is_corrupt && (result = start_afresh(outbox, err)) < 0)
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

    if (result < 0)
        return result;
    struct buffer committed = outbox->batch;
    outbox->batch = (struct buffer){.limit = BATCH_MAX};
    outbox->marks_waiting = 0;
    for (struct bytes rest = buffer_bytes(&committed); observer.unsent && batch_take(&rest, &change);) {
        if (change.type == CHANGE_ADD)
            observer.unsent(observer.context, change.device, (enum topic_kind)change.group,
                            seq_given(outbox, &change, rest));
    }
    buffer_done(&committed);
    return 0;
}
