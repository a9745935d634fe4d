#include "analysis/threads/binder.h"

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
    if (call && call->id == event->binder.id)
        call->received_ns = event->time_ns;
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
