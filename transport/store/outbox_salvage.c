#include "transport/store/outbox_salvage.h"

#include "base/wire.h"
#include "transport/codec/codec.h"
#include "transport/store/changes.h"

enum { ID, STREAM, SEQ, UNSENT, TIME_MS, CHECKSUM, PAYLOAD }; /* The columns of `messages`. */
enum { FIELD_STORE_ID = 1, FIELD_SEQ = 2 };

struct rescue {
    struct salvage *salvage;
    uint64_t store_id; /* 0 until a row or a message has told it. */
    struct row_counts {
        int64_t sent;
        int64_t unsent;
    } in_table, in_index;
};

static void count_row(struct row_counts *counts, int64_t unsent)
{
    counts->sent += unsent == 0;
    counts->unsent += unsent != 0;
}

static void take_id(void *context, const struct old_row *row)
{
    struct rescue *rescue = context;

    if (rescue->store_id == 0)
        rescue->store_id = (uint64_t)row->values[0].number;
}

static void take_indexed_message(void *context, const struct old_row *row)
{
    count_row(&((struct rescue *)context)->in_index, row->values[0].number);
}

/* Its last number is 0 until a message tells it. */
static void take_indexed_stream(void *context, const struct old_row *row)
{
    const struct bytes device = row->values[0].bytes;

    salvage_run(context, "INSERT OR IGNORE INTO streams (id, device, kind, last_seq) VALUES (%lld, %.*Q, %lld, 0)",
                (long long)row->values[2].number, (int)device.size, (const char *)device.data,
                (long long)row->values[1].number);
}

static bool wants_message(void *context, const struct old_row *row)
{
    struct rescue *rescue = context;
    const struct bytes payload = row->values[PAYLOAD].bytes;

    count_row(&rescue->in_table, row->values[UNSENT].number);
    if (message_checksum(payload) != row->values[CHECKSUM].number ||
        (int64_t)wire_field_of(payload, FIELD_SEQ).value != row->values[SEQ].number)
        return false;
    rescue->store_id = wire_field_of(payload, FIELD_STORE_ID).value;
    return rescue->salvage->extent == SALVAGE_ALL ||
           (rescue->salvage->extent == SALVAGE_ESSENTIALS && row->values[UNSENT].number != 0);
}

/* Gives whether the last number of every topic is sure. */
static bool copy_messages(struct rescue *rescue)
{
    struct salvage *salvage = rescue->salvage;
    const bool has_streams = salvage_copy(salvage, "streams", NULL, NULL);
    const bool has_names = has_streams || salvage_read(salvage, "sqlite_autoindex_streams_1",
                                                       (struct old_row_sink){take_indexed_stream, salvage});
    const bool has_messages = salvage_copy(salvage, "messages", wants_message, rescue);

    if (!has_messages)
        salvage_read(salvage, "messages_by_eviction", (struct old_row_sink){take_indexed_message, rescue});
    salvage_run(salvage, "DELETE FROM messages WHERE stream NOT IN (SELECT id FROM streams)");
    salvage_run(salvage, "UPDATE streams SET last_seq = max(last_seq, "
                         "coalesce((SELECT max(seq) FROM messages WHERE stream = streams.id), 0))");
    return has_streams || (has_names && has_messages && salvage->extent == SALVAGE_ALL &&
                           !salvage_run(salvage, "SELECT count(*) FROM streams WHERE last_seq = 0"));
}

static void apply_marks(struct salvage *salvage, struct bytes batch)
{
    struct change change;

    while (batch_take(&batch, &change)) {
        if (change.type == CHANGE_MARK_SENT)
            salvage_run(salvage,
                        "UPDATE messages SET unsent = 0 WHERE seq = %lld AND "
                        "stream = (SELECT id FROM streams WHERE device = %Q AND kind = %lld)",
                        (long long)change.number, change.device, (long long)change.group);
    }
}

/* In SQL: restamped(payload, store_id, seq). */
static void restamp(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    const void *data = sqlite3_value_blob(arguments[0]);
    struct bytes body = bytes_of(data, (size_t)sqlite3_value_bytes(arguments[0]));
    struct buffer stamped = {.limit = MESSAGE_MAX + KIB};
    struct wire_field field;

    (void)count;
    for (struct bytes rest = body; wire_next(&rest, &field) && field.number <= FIELD_SEQ;)
        body = rest;
    stamp_encode(&(struct stamp){(uint64_t)sqlite3_value_int64(arguments[1]),
                                 (uint64_t)sqlite3_value_int64(arguments[2]), UNKNOWN, false},
                 &stamped);
    buffer_append(&stamped, body.data, body.size);
    sqlite3_result_blob64(call, stamped.data, stamped.size, SQLITE_TRANSIENT);
    buffer_done(&stamped);
}

static void checksum(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    const void *data = sqlite3_value_blob(arguments[0]);

    (void)count;
    sqlite3_result_int64(call, message_checksum(bytes_of(data, (size_t)sqlite3_value_bytes(arguments[0]))));
}

/* Under the draft's own id. Sent messages stay behind, as a reader would count them again. */
static void number_anew(struct salvage *salvage)
{
    sqlite3_create_function(salvage->draft, "restamped", 3, SQLITE_UTF8, NULL, restamp, NULL, NULL);
    sqlite3_create_function(salvage->draft, "checksum_of", 1, SQLITE_UTF8, NULL, checksum, NULL, NULL);
    salvage_run(salvage, "DELETE FROM messages WHERE unsent = 0");
    salvage_run(salvage, "UPDATE messages SET seq = -place FROM (SELECT id, row_number() OVER (PARTITION BY stream "
                         "ORDER BY seq) AS place FROM messages) AS ranked WHERE ranked.id = messages.id");
    salvage_run(salvage, "UPDATE messages SET seq = -seq, payload = restamped(payload, (SELECT id FROM store), -seq)");
    salvage_run(salvage, "UPDATE messages SET checksum = checksum_of(payload)");
    salvage_run(salvage, "UPDATE streams SET last_seq = (SELECT count(*) FROM messages WHERE stream = streams.id)");
    salvage_run(salvage, "DELETE FROM streams WHERE last_seq = 0");
}

static void add_loss(struct salvage *salvage, enum loss loss, int64_t count)
{
    if (count > 0)
        salvage_run(salvage,
                    "INSERT INTO losses VALUES (%Q, %lld) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                    loss_name(loss), (long long)count);
}

void outbox_salvage(struct salvage *salvage, void *memory)
{
    const struct outbox_memory *known = memory;
    struct rescue rescue = {.salvage = salvage};

    salvage_read(salvage, "store", (struct old_row_sink){take_id, &rescue});
    salvage_copy(salvage, "kept", NULL, NULL);
    salvage_copy(salvage, "losses", NULL, NULL);
    for (const struct loss_count *loss = known->losses->kinds; loss < known->losses->kinds + known->losses->count;
         loss++)
        salvage_run(salvage,
                    "INSERT INTO losses VALUES (%Q, %lld) ON CONFLICT DO UPDATE SET count = max(count, excluded.count)",
                    loss->name, (long long)loss->count);

    const bool keeps_numbers = copy_messages(&rescue) && rescue.store_id != 0;
    const int64_t unsent_copied = salvage_run(salvage, "SELECT count(*) FROM messages WHERE unsent > 0");
    const int64_t unsent_lost = max_i64(rescue.in_table.unsent, rescue.in_index.unsent) - unsent_copied;
    const int64_t all = max_i64(rescue.in_table.sent, rescue.in_index.sent) + unsent_copied;

    apply_marks(salvage, buffer_bytes(known->batch));
    if (keeps_numbers)
        salvage_run(salvage, "UPDATE store SET id = %lld", (long long)rescue.store_id);
    else
        number_anew(salvage);
    add_loss(salvage, LOSS_STORES_SET_ASIDE, 1);
    add_loss(salvage, LOSS_PAGES_DAMAGED, (int64_t)damaged_file_bad_pages(salvage->old));
    add_loss(salvage, LOSS_UNSENT_SALVAGED, salvage_run(salvage, "SELECT count(*) FROM messages WHERE unsent > 0"));
    add_loss(salvage, LOSS_UNSENT_SET_ASIDE, unsent_lost);
    add_loss(salvage, LOSS_SENT_SET_ASIDE, all - salvage_run(salvage, "SELECT count(*) FROM messages"));
}
