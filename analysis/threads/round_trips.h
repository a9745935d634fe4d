/* Pairs binder calls with their replies and block requests with their completions, and totals the time between. */
#pragma once
#include "base/basics.h"
#include "base/table.h"
#include "model/event.h"

enum { SLOWEST_KEPT = 5 };

/* Zeroed is empty. */
struct latency {
    uint64_t count;
    int64_t total_ns;
    int64_t longest_ns;
};

void latency_add(struct latency *latency, int64_t duration_ns);

enum { BINDER_SERVERS_MAX = 256 }; /* Calls to further servers count under pid 0. */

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
        int32_t server_tid; /* 0 until it is received. */
    } slowest[SLOWEST_KEPT];
};

/* A call is sent, received, answered, and the answer received. */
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

enum { RWBS_MAX = 12, RWBS_KINDS_MAX = 32, BLOCK_SIZE_CLASSES = 5, SECTOR_BYTES = 512 };

struct block_request {
    int64_t latency_ns;
    int64_t issued_ns; /* The first time: kernels issue a request again when the device was busy. */
    uint64_t device;
    uint64_t sector;
    uint64_t size_bytes;
    char rwbs[RWBS_MAX];
};

struct block_totals {
    uint64_t issued;
    uint64_t completed;
    uint64_t bytes;
    struct latency paired;
    size_t kind_count;
    struct block_kind {
        char rwbs[RWBS_MAX]; /* The last kind is "other", for all that find no room. */
        uint64_t bytes;
        struct latency latency;
    } kinds[RWBS_KINDS_MAX];
    struct latency by_size[BLOCK_SIZE_CLASSES];
    size_t slowest_count;
    struct block_request slowest[SLOWEST_KEPT];
};

/* Pairs by device and sector. One for requests (block_rq_*), and one for the bios (block_bio_*) that they are made of.
 */
struct block_queue {
    struct table *open;
    struct block_totals totals;
    uint64_t evicted;
    bool completes_rarely; /* Kernels report no completion for most bios, so the oldest making room is no loss. */
};

bool block_init(struct block_queue *block, bool completes_rarely);
void block_done(struct block_queue *block);

void block_issue(struct block_queue *block, const struct event *event);
void block_complete(struct block_queue *block, const struct event *event);

/* The largest size in the class; the last class has no end. */
uint64_t block_size_class_bytes(size_t size_class);

/* What the tracker has timed. */
struct tracker_totals {
    struct latency slices;
    struct latency syncs;
    const struct binder_totals *binder;
    const struct block_totals *requests;
    const struct block_totals *bios;
};
