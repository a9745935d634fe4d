/* Pairs block requests with their completions, by device and sector. */
#pragma once
#include "analysis/threads/latency.h"
#include "base/table.h"
#include "model/event.h"

enum { BLOCK_OPEN_MAX = 2048, RWBS_MAX = 12, RWBS_KINDS_MAX = 32, BLOCK_SIZE_CLASSES = 5, SECTOR_BYTES = 512 };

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

/* One for requests (block_rq_*), and one for the bios (block_bio_*) that they are made of. */
struct block {
    struct table *open;
    struct block_totals totals;
    uint64_t evicted;
    bool completes_rarely; /* Kernels report no completion for most bios, so the oldest making room is no loss. */
};

bool block_init(struct block *block, bool completes_rarely);
void block_done(struct block *block);

void block_issue(struct block *block, const struct event *event);
void block_complete(struct block *block, const struct event *event);

/* The largest size in the class; the last class has no end. */
uint64_t block_size_class_bytes(size_t size_class);
