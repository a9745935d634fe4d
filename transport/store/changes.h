/* Changes to the outbox. They wait in a batch until a commit succeeds, as SQLite rolls a failed one back whole; and
 * they carry what is left of a corrupt store into the new one. */
#pragma once
#include "base/buffer.h"
#include "model/losses.h"
#include "transport/store/database.h"

enum change_type { CHANGE_ADD, CHANGE_MARK_SENT, CHANGE_DELETE_DAMAGED, CHANGE_KEEP, CHANGE_DISCARD, CHANGE_FORGET };

struct change {
    enum change_type type;
    int64_t group;  /* A topic's kind, or an enum kept_kind. */
    int64_t number; /* A sequence number; for CHANGE_ADD the time in milliseconds. */
    const char *device;
    const char *name;
    struct bytes value;
};

/* Copies the change. False, with `batch` as it was, if it would grow past `limit`. */
MUST_CHECK bool batch_append(struct buffer *batch, size_t limit, struct change change);

/* Takes the change at the front, which points into the batch. */
bool batch_take(struct bytes *batch, struct change *change);

/* What is stored beside a message, to tell whether it was damaged. */
int64_t message_checksum(struct bytes payload);

struct change_sink {
    void (*apply)(void *context, const struct change *change);
    void *context;
};

/* Gives what can still be read of a corrupt store, raises `losses` to its counts, and returns how many messages it
 * gave. They get new numbers, so those that were sent, also by a mark in `old_batch`, stay behind: a reader would count
 * them again. */
uint64_t changes_salvage(sqlite3 *old, struct bytes old_batch, struct change_sink sink, struct losses *losses);
