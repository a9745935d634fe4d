/* Holds each frame until its deadline, display frame, process name and thread work are there, then completes it.
 * Frames leave in the order in which they came. */
#pragma once
#include "analysis/frames/refresh.h"
#include "analysis/frames/thread_work.h"
#include "model/record.h"

enum { WAITING_FRAMES_MAX = 2048 };

/* The caller sets the first block. */
struct joiner {
    struct record_sink records;
    struct processes *processes;
    const struct expectations *expectations;
    const struct thread_work *work;
    const struct refresh_meter *refresh;

    struct table *waiting;
    int64_t now_ns;
    bool threads_are_traced;
    uint64_t added;
    uint64_t sent_early;
};

bool joiner_init(struct joiner *joiner);
void joiner_done(struct joiner *joiner);

/* `group` is the key of the frame's thread work, or UNKNOWN. The record is used as scratch. */
void joiner_add(struct joiner *joiner, struct record *record, int64_t group);

/* Sends the frames that are ready, or that have waited for the whole window. INT64_MAX sends all. */
void joiner_advance(struct joiner *joiner, int64_t now_ns);

/* The earliest time of any frame that waits; INT64_MAX if none does. */
int64_t joiner_earliest_ns(const struct joiner *joiner);
