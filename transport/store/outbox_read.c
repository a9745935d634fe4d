#include <errno.h>

#include "base/text.h"
#include "transport/store/outbox_private.h"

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

bool outbox_is_corrupt(const struct outbox *outbox)
{
    return outbox->is_corrupt;
}

void outbox_each_unsent(struct outbox *outbox, struct outbox_observer observer)
{
    char device[DEVICE_ID_MAX];
    sqlite3_stmt *row = database_run(outbox->database,
                                     "SELECT device, kind, first FROM streams JOIN (SELECT stream, min(seq) AS first "
                                     "FROM messages INDEXED BY messages_by_eviction WHERE unsent > 0 GROUP BY stream) "
                                     "ON stream = id",
                                     "");

    for (; row; row = database_next_row(outbox->database)) {
        text_clean(device, sizeof device, database_column(row, 0));
        observer.unsent(observer.context, device,
                        sqlite3_column_int(row, 1) == TOPIC_ALERT ? TOPIC_ALERT : TOPIC_SUMMARY,
                        (uint64_t)sqlite3_column_int64(row, 2));
    }
    end_read(outbox);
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
        if (outbox_checksum(message->payload) == sqlite3_column_int64(row, 1))
            break;
        outbox_change(outbox, (struct change){CHANGE_DELETE_DAMAGED, kind, (int64_t)message->seq, device, NULL, {0}});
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
static bool find_waiting(const struct outbox *outbox, enum shelf shelf, const char *device, const char *name,
                         struct change *latest)
{
    struct change change;
    bool found = false;

    for (struct bytes rest = buffer_bytes(&outbox->batch); batch_take(&rest, &change);) {
        const bool names_it = (change.type == CHANGE_KEEP || change.type == CHANGE_DISCARD) && change.group == shelf &&
                              strcmp(change.name, name) == 0;

        if ((names_it || change.type == CHANGE_FORGET) && strcmp(change.device, device) == 0) {
            *latest = change;
            found = true;
        }
    }
    return found;
}

bool outbox_get(struct outbox *outbox, enum shelf shelf, const char *device, const char *name, struct bytes *value)
{
    struct change waiting;

    if (find_waiting(outbox, shelf, device, name, &waiting)) {
        *value = waiting.value;
        return waiting.type == CHANGE_KEEP;
    }
    sqlite3_stmt *row =
        database_run(outbox->database, "SELECT value FROM kept WHERE shelf = ? AND device = ? AND name = ?", "itt",
                     (int64_t)shelf, device, name);
    if (row)
        *value = copy_column(outbox, row, 0);
    return end_read(outbox) == 0 && row;
}

void outbox_each_kept(struct outbox *outbox, enum shelf shelf,
                      void (*take)(void *context, const char *device, struct bytes value), void *context)
{
    char device[DEVICE_ID_MAX] = "";
    char name[DEVICE_ID_MAX] = "";

    for (;;) {
        sqlite3_stmt *row =
            database_run(outbox->database,
                         "SELECT device, name, value FROM kept WHERE shelf = ? AND (device, name) > (?, ?) "
                         "ORDER BY device, name LIMIT 1",
                         "itt", (int64_t)shelf, device, name);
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

    status->outbox_unsent = max_i64(outbox->tally.unsent - outbox->marks_waiting, 0);
    status->outbox_oldest_ns = status->outbox_unsent > 0 && oldest_ms >= 0 && oldest_ms <= wall_ns / NS_PER_MS
                                   ? wall_ns - oldest_ms * NS_PER_MS
                                   : UNKNOWN;
    status->outbox_bytes = database_used_bytes(outbox->database);
    status->outbox_quota_bytes = outbox->quota_bytes;
    status->alerts_firing = read_integer(
        outbox, database_run(outbox->database, "SELECT count(*) FROM kept WHERE shelf = ?", "i", (int64_t)SHELF_FIRING),
        UNKNOWN);
    status->losses = outbox->tally.losses;
}
