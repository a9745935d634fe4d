/* A rack's only queue: numbered messages under a quota, and what must outlive the process. Changes wait in memory and
 * reach the disk together in outbox_commit(); a message has a number, and can be read, only after that. */
#pragma once
#include "base/buffer.h"
#include "transport/topic.h"

/* The numbers are stored. */
enum kept_kind { KEPT_STATE, KEPT_FIRING, KEPT_VALUE };

#define THE_RACK "" /* In place of a device, for values of the whole rack. */

struct outbox_observer {
    void (*unsent)(void *context, const char *device, enum topic_kind kind, uint64_t seq);
    void *context;
};

struct outbox;

/* The files in `folder` stay within about `quota_bytes`. Fails as database_open() does. */
MUST_CHECK int outbox_open(const char *folder, int64_t quota_bytes, struct outbox **opened, struct error *err);

/* If its files were deleted or replaced, writes all that it holds to the folder again, and returns 1. */
MUST_CHECK int outbox_keep_in_place(struct outbox *outbox, struct error *err);

/* Does not commit. Accepts NULL. */
void outbox_close(struct outbox *outbox);

/* A lower quota is met when the next message is stored. The file keeps its size, and its pages are used again. */
void outbox_set_quota(struct outbox *outbox, int64_t quota_bytes);

/* Changes at a commit whose repair of the store could not keep its numbers. Those from before then mean nothing. */
uint64_t outbox_store_id(const struct outbox *outbox);

/* `body` is a Summary or an Alert without store id and number. If commits have been failing for so long that there is
 * no room for a change, that is counted, and outbox_add() gives false. */
bool outbox_add(struct outbox *outbox, const char *device, enum topic_kind kind, int64_t wall_ns, struct bytes body);
void outbox_mark_sent(struct outbox *outbox, const char *device, enum topic_kind kind, uint64_t seq);
void outbox_keep(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name, struct bytes value);
void outbox_discard(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name);
void outbox_forget(struct outbox *outbox, const char *device); /* Discards it of every kind. */
void outbox_count_loss(struct outbox *outbox, enum loss loss, uint64_t count);

/* False, and counted, for an id that no topic can hold. */
bool outbox_accepts_device(struct outbox *outbox, const char *device);

size_t outbox_waiting_bytes(const struct outbox *outbox);

/* On the monotonic clock: at once for an alert or a value of the rack's, and within 1 s for a summary. */
int64_t outbox_commit_due_ns(const struct outbox *outbox);

/* Goes up whenever a loss or the quota changes, which the rack's status shows. */
uint64_t outbox_news(const struct outbox *outbox);

/* Goes up with each repair, after which what was kept may be missing. */
uint64_t outbox_repairs(const struct outbox *outbox);

/* Whether a read has found the store corrupt, which the next commit puts right. */
bool outbox_is_corrupt(const struct outbox *outbox);

/* Tells `observer` of each new message. After a failure the changes still wait. */
MUST_CHECK int outbox_commit(struct outbox *outbox, struct outbox_observer observer, struct error *err);

/* Tells `observer` of the first unsent message of each topic. It must not call the outbox. */
void outbox_each_unsent(struct outbox *outbox, struct outbox_observer observer);

/* Likewise, of the last message of each. */
void outbox_each_topic(struct outbox *outbox, struct outbox_observer observer);

/* How many messages have been added since it was opened. */
uint64_t outbox_added(const struct outbox *outbox);

struct stored_message {
    uint64_t seq;
    struct bytes payload; /* Lasts until the next outbox_read(). */
};

/* The first message from `seq` on, skipping and counting damaged ones: 1, 0 if there is none, or a negative errno. */
int outbox_read(struct outbox *outbox, const char *device, enum topic_kind kind, uint64_t seq, bool only_unsent,
                struct stored_message *message);

/* 0 if the topic has had no message. */
uint64_t outbox_last_seq(struct outbox *outbox, const char *device, enum topic_kind kind);

/* Where the messages from `wall_ns` on begin. If the quota may have taken some of them, it is before those that are
 * gone. */
uint64_t outbox_first_seq_since(struct outbox *outbox, const char *device, enum topic_kind kind, int64_t wall_ns);

/* Sees changes that still wait. `value` lasts until the next call with this outbox. */
bool outbox_get(struct outbox *outbox, enum kept_kind kind, const char *device, const char *name, struct bytes *value);

/* What is committed of one kind. `take` may call the outbox; `value` lasts until it does. */
void outbox_each_kept(struct outbox *outbox, enum kept_kind kind,
                      void (*take)(void *context, const char *device, struct bytes value), void *context);

/* Fills `alerts_firing`, `losses` and the `outbox_` members. */
void outbox_describe(struct outbox *outbox, int64_t wall_ns, struct rack_status *status);
