#include "unit/fleet/store_fixture.h"

#include "base/text.h"
#include "base/wire.h"
#include "transport/codec/codec.h"
#include "unit/support/unit.h"

int store_set_up(void **state)
{
    static struct store store;

    store = (struct store){0};
    folder_make_temporary(store.folder);
    text_format(store.path, sizeof store.path, "%s/jankd.db", store.folder);
    store_reopen(&store);
    *state = &store;
    return 0;
}

int store_tear_down(void **state)
{
    struct store *store = *state;

    outbox_close(store->outbox);
    folder_remove(store->folder);
    return 0;
}

void store_reopen(struct store *store)
{
    struct error err;

    outbox_close(store->outbox);
    store->outbox = NULL;
    if (outbox_open(store->folder, STORE_QUOTA, &store->outbox, &err) < 0)
        fail_msg("%s", err.message);
}

void store_add(struct store *store, const char *device, enum topic_kind kind, int64_t second, unsigned count)
{
    static const uint8_t filling[STORE_BODY_BYTES];
    struct buffer body = {.limit = KIB};

    stamp_encode(&(struct stamp){.wall_ns = second * NS_PER_S}, &body);
    wire_put_bytes(&body, 100, bytes_of(filling, sizeof filling));
    while (count-- > 0)
        outbox_add(store->outbox, device, kind, second * NS_PER_S, buffer_bytes(&body));
    buffer_done(&body);
}

void store_commit(struct store *store)
{
    struct error err;

    if (outbox_commit(store->outbox, (struct outbox_observer){0}, &err) < 0)
        fail_msg("%s", err.message);
}

uint64_t store_first(struct store *store, const char *device, enum topic_kind kind, uint64_t seq, bool only_unsent)
{
    struct stored_message message;
    struct stamp stamp;
    struct error err;

    if (outbox_read(store->outbox, device, kind, seq, only_unsent, &message) <= 0)
        return 0;
    assert_int_equal(stamp_decode(message.payload, &stamp, &err), 0);
    assert_int_equal(stamp.store_id, outbox_store_id(store->outbox));
    assert_int_equal(stamp.seq, message.seq);
    return message.seq;
}

struct rack_status store_status(struct store *store)
{
    struct rack_status status;

    rack_status_init(&status);
    outbox_describe(store->outbox, 1000 * NS_PER_S, &status);
    return status;
}

uint64_t store_loss(struct store *store, const char *name)
{
    const struct rack_status status = store_status(store);

    return losses_get_named(&status.losses, name);
}
