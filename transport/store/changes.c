#include "transport/store/changes.h"

#include "base/text.h"
#include "base/wire.h"
#include "transport/topic.h"

bool batch_append(struct buffer *batch, size_t limit, struct change change)
{
    const char *name = change.name ? change.name : "";
    const size_t device_size = strlen(change.device) + 1;
    const size_t name_size = strlen(name) + 1;
    const size_t size = sizeof change + device_size + name_size + change.value.size;

    if (batch->size + size > limit || !buffer_reserve(batch, size))
        return false;
    buffer_append(batch, &change, sizeof change);
    buffer_append(batch, change.device, device_size);
    buffer_append(batch, name, name_size);
    buffer_append(batch, change.value.data, change.value.size);
    return true;
}

bool batch_take(struct bytes *batch, struct change *change)
{
    struct bytes head;
    struct bytes device;
    struct bytes name;

    if (!bytes_take(batch, sizeof *change, &head) || !bytes_take_until(batch, '\0', &device) ||
        !bytes_take_until(batch, '\0', &name))
        return false;
    memcpy(change, head.data, sizeof *change);
    change->device = (const char *)device.data;
    change->name = (const char *)name.data;
    return bytes_take(batch, change->value.size, &change->value);
}

int64_t message_checksum(struct bytes payload)
{
    uint32_t hash = 0x811c9dc5;

    for (size_t i = 0; i < payload.size; i++)
        hash = (hash ^ payload.data[i]) * 0x01000193;
    return hash;
}

enum { FIELD_SEQ = 2, FAILURES_MAX = 4096 };

struct salvage {
    struct change_sink sink;
    sqlite3 *old;
    struct bytes old_batch;
    uint64_t messages;
};

/* NULL if the schema cannot be read; SQLite takes that for a statement that fails. */
static sqlite3_stmt *prepare(const struct salvage *salvage, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    sqlite3_prepare_v2(salvage->old, sql, -1, &statement, NULL);
    return statement;
}

static bool take_name(sqlite3_stmt *row, int column, char name[DEVICE_ID_MAX])
{
    const struct bytes stored = database_column(row, column);

    return text_clean(name, DEVICE_ID_MAX, stored) && bytes_is(stored, name);
}

static void salvage_kept(const struct salvage *salvage, const char *sql)
{
    sqlite3_stmt *row = prepare(salvage, sql);
    char device[DEVICE_ID_MAX];
    char name[DEVICE_ID_MAX];

    while (sqlite3_step(row) == SQLITE_ROW) {
        if (take_name(row, 1, device) && take_name(row, 2, name))
            salvage->sink.apply(salvage->sink.context, &(struct change){CHANGE_KEEP, sqlite3_column_int64(row, 0), 0,
                                                                        device, name, database_column(row, 3)});
    }
    sqlite3_finalize(row);
}

/* What is known in memory already includes what was stored. */
static void salvage_losses(const struct salvage *salvage, struct losses *losses)
{
    sqlite3_stmt *row = prepare(salvage, "SELECT name, count FROM losses");
    char name[DEVICE_ID_MAX];

    while (sqlite3_step(row) == SQLITE_ROW) {
        const uint64_t stored = (uint64_t)max_i64(sqlite3_column_int64(row, 1), 0);

        if (take_name(row, 0, name) && stored > losses_get_named(losses, name))
            losses_add_named(losses, name, stored - losses_get_named(losses, name));
    }
    sqlite3_finalize(row);
}

static bool was_sent_lately(struct bytes batch, const struct change *message, int64_t seq)
{
    struct change change;

    while (batch_take(&batch, &change)) {
        if (change.type == CHANGE_MARK_SENT && change.group == message->group && change.number == seq &&
            strcmp(change.device, message->device) == 0)
            return true;
    }
    return false;
}

static struct bytes without_numbers(struct bytes payload)
{
    struct wire_field field;

    for (struct bytes rest = payload; wire_next(&rest, &field) && field.number <= FIELD_SEQ;)
        payload = rest;
    return payload;
}

static void salvage_message(struct salvage *salvage, sqlite3_stmt *row)
{
    char device[DEVICE_ID_MAX];
    const struct bytes payload = database_column(row, 6);
    const struct change message = {.type = CHANGE_ADD,
                                   .group = sqlite3_column_int64(row, 1),
                                   .number = sqlite3_column_int64(row, 4),
                                   .device = device,
                                   .value = without_numbers(payload)};

    if ((message.group != TOPIC_SUMMARY && message.group != TOPIC_ALERT) || !take_name(row, 2, device) || !device[0] ||
        message_checksum(payload) != sqlite3_column_int64(row, 5) ||
        was_sent_lately(salvage->old_batch, &message, sqlite3_column_int64(row, 3)))
        return;
    salvage->sink.apply(salvage->sink.context, &message);
    salvage->messages++;
}

/* Steps over a damaged page by asking for ever later rows. */
static void salvage_messages(struct salvage *salvage)
{
    sqlite3_stmt *row = prepare(salvage, "SELECT m.id, unsent, (SELECT device FROM streams s WHERE s.id = m.stream), "
                                         "seq, time_ms, checksum, payload FROM messages m NOT INDEXED "
                                         "WHERE m.id > ? ORDER BY m.id");
    int64_t after = 0;
    int64_t in_a_row = 0;

    for (int failures = 0; row && failures < FAILURES_MAX; failures++) {
        int code = sqlite3_bind_int64(row, 1, after);

        while (code != SQLITE_DONE && (code = sqlite3_step(row)) == SQLITE_ROW &&
               sqlite3_column_int64(row, 0) > after) {
            after = sqlite3_column_int64(row, 0);
            in_a_row = 0;
            salvage_message(salvage, row);
        }
        if (code == SQLITE_DONE)
            break;
        sqlite3_reset(row);
        after = saturating_add(after, 1 + in_a_row++ / 16);
    }
    sqlite3_finalize(row);
}

uint64_t changes_salvage(sqlite3 *old, struct bytes old_batch, struct change_sink sink, struct losses *losses)
{
    struct salvage salvage = {sink, old, old_batch, 0};

    salvage_losses(&salvage, losses);
    salvage_kept(&salvage, "SELECT * FROM kept ORDER BY shelf, device, name");
    salvage_kept(&salvage, "SELECT * FROM kept ORDER BY shelf DESC, device DESC, name DESC"); /* Past any damage. */
    salvage_messages(&salvage);
    return salvage.messages;
}
