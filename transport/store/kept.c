#include "transport/store/kept.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "transport/codec/codec.h"
#include "transport/store/database.h"

static bool add_message(struct kept kept, enum topic_kind kind, const struct buffer *body)
{
    if (!body->overflowed)
        return outbox_add(kept.outbox, kept.device, kind, clock_wall_ns(), buffer_bytes(body));
    outbox_count_loss(kept.outbox, kind == TOPIC_ALERT ? LOSS_ALERTS_DROPPED : LOSS_SUMMARIES_DROPPED, 1);
    return false;
}

bool kept_add_summary(struct kept kept, const struct summary *summary)
{
    struct buffer body = {.limit = MESSAGE_MAX};

    if (!outbox_accepts_device(kept.outbox, kept.device))
        return false;
    summary_encode(summary, &body);
    const bool is_added = add_message(kept, TOPIC_SUMMARY, &body);
    buffer_done(&body);
    return is_added;
}

void kept_add_alert(struct kept kept, const struct alert *alert)
{
    struct buffer body = {.limit = MESSAGE_MAX};

    if (!outbox_accepts_device(kept.outbox, kept.device))
        return;
    alert_encode(alert, &body);
    add_message(kept, TOPIC_ALERT, &body);
    if (alert->state == ALERT_FIRING)
        outbox_keep(kept.outbox, KEPT_FIRING, kept.device, alert->id, buffer_bytes(&body));
    else
        outbox_discard(kept.outbox, KEPT_FIRING, kept.device, alert->id);
    buffer_done(&body);
}

struct bytes kept_get(struct kept kept, const char *name)
{
    struct bytes value;

    return outbox_get(kept.outbox, KEPT_VALUE, kept.device, name, &value) ? value : bytes_of_text("");
}

void kept_put(struct kept kept, const char *name, struct bytes value)
{
    const struct bytes old = kept_get(kept, name);

    if (old.size != value.size || (value.size > 0 && memcmp(old.data, value.data, value.size) != 0))
        outbox_keep(kept.outbox, KEPT_VALUE, kept.device, name, value);
}

void kept_put_text(struct kept kept, const char *name, const char *value)
{
    char clean[KEPT_TEXT_MAX];

    text_copy(clean, sizeof clean, value);
    kept_put(kept, name, bytes_of_text(clean));
}

void kept_get_text(struct kept kept, const char *name, char value[KEPT_TEXT_MAX])
{
    text_clean(value, KEPT_TEXT_MAX, kept_get(kept, name));
}

void kept_put_integer(struct kept kept, const char *name, int64_t value)
{
    char text[24];

    text_format(text, sizeof text, "%" PRId64, value);
    kept_put(kept, name, bytes_of_text(text));
}

int64_t kept_get_integer(struct kept kept, const char *name)
{
    int64_t value = 0;

    return bytes_to_integer(kept_get(kept, name), &value) ? value : UNKNOWN;
}

struct visit {
    struct outbox *outbox;
    struct kept_visitor visitor;
};

static void visit_state(void *context, const char *device, struct bytes value)
{
    const struct visit *visit = context;
    struct device_state state;
    struct last_numbers unused;
    struct error ignored;

    if (state_decode(value, &state, &unused, &ignored) == 0)
        visit->visitor.take_state(visit->visitor.context, device, &state);
    else
        outbox_count_loss(visit->outbox, LOSS_MESSAGES_DAMAGED, 1);
}

static void visit_firing(void *context, const char *device, struct bytes value)
{
    const struct visit *visit = context;
    struct alert alert;
    struct error ignored;

    if (alert_decode(value, &alert, &ignored) == 0)
        visit->visitor.take_firing(visit->visitor.context, device, &alert);
    else
        outbox_count_loss(visit->outbox, LOSS_MESSAGES_DAMAGED, 1);
}

void kept_visit(struct outbox *outbox, struct kept_visitor visitor)
{
    struct visit visit = {outbox, visitor};

    if (visitor.take_state)
        outbox_each_kept(outbox, KEPT_STATE, visit_state, &visit);
    if (visitor.take_firing)
        outbox_each_kept(outbox, KEPT_FIRING, visit_firing, &visit);
}

void kept_peek(const char *folder, const char *name, struct buffer *value)
{
    static const char sql[] = "SELECT value FROM kept WHERE shelf = ? AND device = '" THE_RACK "' AND name = ?";
    sqlite3 *store = database_open_to_read(folder, RACK_STORE_FILE);
    sqlite3_stmt *row = NULL;

    if (store && sqlite3_prepare_v2(store, sql, -1, &row, NULL) == SQLITE_OK &&
        sqlite3_bind_int(row, 1, KEPT_VALUE) == SQLITE_OK &&
        sqlite3_bind_text(row, 2, name, -1, SQLITE_STATIC) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW) {
        const struct bytes found = database_column(row, 0);

        buffer_append(value, found.data, found.size);
    }
    sqlite3_finalize(row);
    sqlite3_close(store);
}
