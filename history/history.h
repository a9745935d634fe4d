/* What a rack remembers, in `history.db` beside its store: results of runs and hourly tallies, under a quota of their
 * own so that they never displace a message. A rack whose history fails still captures and alerts. */
#pragma once
#include "model/losses.h"
#include "transport/store/database.h"
#include "transport/store/outbox.h"

#define MS_PER_HOUR INT64_C(3600000)
#define MS_PER_DAY (24 * MS_PER_HOUR)

struct history;

/* Losses are counted in `outbox`. Fails only for a file of a newer version, or for want of memory. */
MUST_CHECK int history_open(const char *state_dir, int64_t quota_bytes, struct outbox *outbox, struct history **opened,
                            struct error *err);
void history_close(struct history *history);

/* Fails where history_open() would, and changes nothing. */
MUST_CHECK int history_peek(const char *state_dir, struct error *err);

void history_set_quota(struct history *history, int64_t quota_bytes);

/* As outbox_keep_in_place(). */
void history_keep_in_place(struct history *history);

struct outbox *history_outbox(const struct history *history);

/* Each use is one transaction. NULL, with the reason, while the file cannot be opened; else call history_end(), which
 * keeps to the quota, and commits. After a failure nothing was changed. */
struct database *history_begin(struct history *history, struct error *err);
MUST_CHECK int history_end(struct history *history, struct error *err);

/* Whoever adds something says for when, as whole days are what goes. */
void history_note_day(struct database *database, int64_t wall_ms);

/* The same for a summary, whose time the tallies then cover. */
void history_note_tallied(struct database *database, int64_t wall_ms);
