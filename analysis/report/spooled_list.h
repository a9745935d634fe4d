/* An array of any length that is written once and then read in order. Only its tail is in memory, so a short one needs
 * no temporary file. Start one zeroed, with `item_size` set. */
#pragma once
#include <stdalign.h>

#include "base/spool.h"

enum { SPOOLED_BLOCK_BYTES = 48 * 1024 };

struct spooled_list {
    size_t item_size;
    uint64_t count;
    int failure; /* The first, after which nothing is added. */
    struct error failure_cause;
    struct spool spool;
    size_t tail_bytes;
    alignas(max_align_t) uint8_t tail[SPOOLED_BLOCK_BYTES];
};

void spooled_list_add(struct spooled_list *list, const void *item);

/* Calls `visit` with the items from `first` up to but not including `end`. It fails if any addition has. */
MUST_CHECK int spooled_list_read(const struct spooled_list *list, uint64_t first, uint64_t end,
                                 void (*visit)(void *context, const void *item), void *context, struct error *err);

void spooled_list_done(struct spooled_list *list);
