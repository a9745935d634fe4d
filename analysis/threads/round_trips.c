#include "analysis/threads/round_trips.h"

#include <string.h>

#include "base/text.h"

void latency_add(struct latency *latency, int64_t duration_ns)
{
    latency->count++;
    latency->total_ns = saturating_add(latency->total_ns, duration_ns);
    latency->longest_ns = max_i64(latency->longest_ns, duration_ns);
}

/* Makes room in `list`, which has up to SLOWEST_KEPT items that each begin with an int64_t duration, longest first.
 * NULL if the duration is not among the slowest. */
static void *slowest_insert(void *list, size_t item_size, size_t *count, int64_t duration_ns)
{
    uint8_t *items = list;
    size_t at = *count;

    while (at > 0 && *(const int64_t *)(items + (at - 1) * item_size) < duration_ns)
        at--;
    if (at == SLOWEST_KEPT)
        return NULL;
    *count = min_size(*count + 1, SLOWEST_KEPT);
    memmove(items + (at + 1) * item_size, items + at * item_size, (*count - 1 - at) * item_size);
    return items + at * item_size;
}

bool binder_init(struct binder *binder)
{
    *binder = (struct binder){.calls = table_new(BINDER_OPEN_CALLS_MAX, sizeof(struct binder_call)),
                              .undelivered = table_new(BINDER_OPEN_CALLS_MAX, sizeof(int32_t)),
                              .totals.servers = table_new(BINDER_SERVERS_MAX + 1, sizeof(struct binder_server))};
    return binder->calls && binder->undelivered && binder->totals.servers;
}

void binder_done(struct binder *binder)
{
    table_free(binder->calls);
    table_free(binder->undelivered);
    table_free(binder->totals.servers);
}

static struct binder_call *call_of(const struct binder *binder, int32_t tid)
{
    return table_find(binder->calls, table_key(0, tid));
}

const struct binder_call *binder_open_call(const struct binder *binder, int32_t tid)
{
    return call_of(binder, tid);
}

static void drop_call(struct binder *binder, struct binder_call *call)
{
    int32_t *undelivered = is_known(call->received_ns) ? NULL : table_find(binder->undelivered, table_key(0, call->id));

    if (undelivered)
        table_remove(binder->undelivered, undelivered);
    table_remove(binder->calls, call);
}

static void start_call(struct binder *binder, const struct event *event)
{
    if (table_is_full(binder->calls)) {
        drop_call(binder, table_oldest(binder->calls));
        binder->evicted++;
    }
    struct binder_call *call = table_add(binder->calls, table_key(0, event->tid));
    *call = (struct binder_call){.sent_ns = event->time_ns,
                                 .received_ns = UNKNOWN,
                                 .replied_ns = UNKNOWN,
                                 .id = event->binder.id,
                                 .caller_tid = event->tid,
                                 .server_pid = event->binder.to_pid};
    *(int32_t *)table_add_evicting(binder->undelivered, table_key(0, call->id), &binder->evicted) = event->tid;
}

static struct binder_server *server_of(struct table *servers, int32_t pid)
{
    struct binder_server *server = table_find(servers, table_key(0, pid));

    if (!server && table_count(servers) >= BINDER_SERVERS_MAX) {
        pid = 0;
        server = table_find(servers, table_key(0, pid));
    }
    if (!server)
        server = table_add(servers, table_key(0, pid));
    server->pid = pid;
    return server;
}

static void finish_call(struct binder *binder, struct binder_call *call, int64_t time_ns)
{
    struct binder_totals *totals = &binder->totals;

    call->round_trip_ns = time_ns - call->sent_ns;
    latency_add(&totals->round_trip, call->round_trip_ns);
    latency_add(&server_of(totals->servers, call->server_pid)->round_trip, call->round_trip_ns);
    if (is_known(call->received_ns)) {
        latency_add(&totals->delivery, call->received_ns - call->sent_ns);
        latency_add(&totals->server, call->replied_ns - call->received_ns);
    }
    struct binder_call *slow =
        slowest_insert(totals->slowest, sizeof *slow, &totals->slowest_count, call->round_trip_ns);
    if (slow)
        *slow = *call;
    drop_call(binder, call);
}

static void take_send(struct binder *binder, const struct event *event)
{
    binder->totals.transactions++;
    if (event->binder.is_reply) {
        struct binder_call *call = call_of(binder, event->binder.to_tid);

        binder->totals.replies++;
        if (call) {
            call->replied_ns = event->time_ns;
            call->reply_id = event->binder.id;
        }
    } else if (event->binder.one_way) {
        binder->totals.one_way++;
    } else {
        start_call(binder, event);
    }
}

static void take_received(struct binder *binder, const struct event *event)
{
    struct binder_call *call = call_of(binder, event->tid);

    if (call && is_known(call->replied_ns) && call->reply_id == event->binder.id) {
        finish_call(binder, call, event->time_ns);
        return;
    }
    int32_t *caller = table_find(binder->undelivered, table_key(0, event->binder.id));
    if (!caller)
        return;
    call = call_of(binder, *caller);
    if (call && call->id == event->binder.id) {
        call->received_ns = event->time_ns;
        call->server_tid = event->tid;
    }
    table_remove(binder->undelivered, caller);
}

void binder_take(struct binder *binder, const struct event *event)
{
    if (event->type == EVENT_BINDER_SEND)
        take_send(binder, event);
    else
        take_received(binder, event);
}

bool binder_abandon_calls(struct binder *binder, int32_t tid, int64_t since_ns)
{
    struct binder_call *call = NULL;

    while ((call = call_of(binder, tid)) && call->sent_ns > since_ns)
        drop_call(binder, call);
    return call != NULL;
}

void binder_forget(struct binder *binder)
{
    table_clear(binder->calls);
    table_clear(binder->undelivered);
}

bool block_init(struct block_queue *block, bool completes_rarely)
{
    *block = (struct block_queue){.open = table_new(BLOCK_OPEN_MAX, sizeof(struct block_request)),
                                  .completes_rarely = completes_rarely};
    return block->open != NULL;
}

void block_done(struct block_queue *block)
{
    table_free(block->open);
}

uint64_t block_size_class_bytes(size_t size_class)
{
    return (uint64_t)(4 * KIB) << (2 * size_class);
}

static struct table_key key_of(const struct event *event)
{
    return (struct table_key){.high = event->block.device, .low = event->block.sector};
}

void block_issue(struct block_queue *block, const struct event *event)
{
    uint64_t evicted = 0;

    block->totals.issued++;
    if (event->block.sectors == 0)
        return;
    struct block_request *request = table_find(block->open, key_of(event));
    if (request && !block->completes_rarely)
        return;
    if (!request)
        request = table_add_evicting(block->open, key_of(event), &evicted);
    block->evicted += block->completes_rarely ? 0 : evicted;
    request->issued_ns = event->time_ns;
    request->device = event->block.device;
    request->sector = event->block.sector;
    request->size_bytes = (uint64_t)event->block.sectors * SECTOR_BYTES;
    text_clean(request->rwbs, sizeof request->rwbs, bytes_trim(event->block.rwbs));
}

static struct block_kind *kind_of(struct block_totals *totals, const char *rwbs)
{
    size_t index = 0;

    while (index < totals->kind_count && index < RWBS_KINDS_MAX - 1 && strcmp(totals->kinds[index].rwbs, rwbs) != 0)
        index++;
    if (index == totals->kind_count)
        text_copy(totals->kinds[totals->kind_count++].rwbs, RWBS_MAX, index < RWBS_KINDS_MAX - 1 ? rwbs : "other");
    return &totals->kinds[index];
}

void block_complete(struct block_queue *block, const struct event *event)
{
    struct block_totals *totals = &block->totals;
    struct block_request *request = event->block.sectors > 0 ? table_find(block->open, key_of(event)) : NULL;
    size_t size_class = 0;

    totals->completed++;
    if (!request)
        return;
    request->latency_ns = event->time_ns - request->issued_ns;
    totals->bytes += request->size_bytes;
    latency_add(&totals->paired, request->latency_ns);

    struct block_kind *kind = kind_of(totals, request->rwbs);
    kind->bytes += request->size_bytes;
    latency_add(&kind->latency, request->latency_ns);

    while (size_class + 1 < BLOCK_SIZE_CLASSES && request->size_bytes > block_size_class_bytes(size_class))
        size_class++;
    latency_add(&totals->by_size[size_class], request->latency_ns);

    struct block_request *slow =
        slowest_insert(totals->slowest, sizeof *slow, &totals->slowest_count, request->latency_ns);
    if (slow)
        *slow = *request;
    table_remove(block->open, request);
}
