/* Changes to the outbox. They wait in a batch until a commit succeeds, as SQLite rolls a failed one back whole. */
#pragma once
#include "base/buffer.h"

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
