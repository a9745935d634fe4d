/* Makes a sound store of what is left of a damaged one. It keeps its id and its numbers wherever no number can be given
 * twice, so that readers see only holes where messages were lost. */
#pragma once
#include "base/buffer.h"
#include "model/losses.h"
#include "transport/store/salvage.h"

/* What a running jankd knows beyond the file. */
struct outbox_memory {
    const struct buffer *batch; /* Of changes that wait. */
    const struct losses *losses;
};

/* A database_kind's `salvage`, which takes a struct outbox_memory. What was lost is added to the table `losses`. */
void outbox_salvage(struct salvage *salvage, void *memory);
