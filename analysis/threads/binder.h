/* Pairs binder transactions into calls: sent, received, answered, and the answer received. */
#pragma once
#include "analysis/threads/latency.h"
#include "analysis/threads/processes.h"

enum { BINDER_OPEN_CALLS_MAX = 1024, BINDER_SERVERS_MAX = 256 }; /* Calls to further servers count under pid 0. */

struct binder_server {
    int32_t pid;
    struct latency round_trip;
};

struct binder_totals {
    uint64_t transactions;
    uint64_t one_way;
    uint64_t replies;
    struct latency delivery; /* From the call until a server thread has it. */
    struct latency server;   /* From then until it replies. */
    struct latency round_trip;
    struct table *servers;
    size_t slowest_count;
    struct binder_call {
        int64_t round_trip_ns;
        int64_t sent_ns;
        int64_t received_ns;
        int64_t replied_ns;
        int64_t id;
        int64_t reply_id;
        int32_t caller_tid;
        int32_t server_pid;
    } slowest[SLOWEST_KEPT];
};

struct binder {
    struct table *calls;       /* By caller; a nested call hides the outer one. */
    struct table *undelivered; /* Transaction id to caller. */
    struct binder_totals totals;
    uint64_t evicted;
};

bool binder_init(struct binder *binder);
void binder_done(struct binder *binder);

/* EVENT_BINDER_SEND or EVENT_BINDER_RECEIVED. */
void binder_take(struct binder *binder, const struct event *event);

/* The call whose reply the thread waits for, or NULL. */
const struct binder_call *binder_open_call(const struct binder *binder, int32_t tid);

/* The thread has visibly moved on from its calls since `since_ns`: they failed, and get no reply. Returns whether an
 * earlier one is still open. */
bool binder_abandon_calls(struct binder *binder, int32_t tid, int64_t since_ns);

void binder_forget(struct binder *binder);
