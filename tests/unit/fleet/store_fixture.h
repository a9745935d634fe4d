/* A real outbox in a temporary folder, as a cmocka state. */
#pragma once
#include "transport/store/outbox.h"
#include "unit/support/folder.h"

enum { STORE_QUOTA = 128 * 1024, STORE_BODY_BYTES = 300 };

struct store {
    char folder[FOLDER_PATH_MAX];
    char path[96];
    struct outbox *outbox;
};

int store_set_up(void **state);
int store_tear_down(void **state);
#define store_test(test) cmocka_unit_test_setup_teardown(test, store_set_up, store_tear_down)

/* Closes it without a commit, as a crash would, and opens it again. */
void store_reopen(struct store *store);

/* Adds messages that carry `second` as their time. */
void store_add(struct store *store, const char *device, enum topic_kind kind, int64_t second, unsigned count);
void store_commit(struct store *store);

/* The number of the first message from `seq` on, having checked its stamp; 0 if there is none. */
uint64_t store_first(struct store *store, const char *device, enum topic_kind kind, uint64_t seq, bool only_unsent);

struct rack_status store_status(struct store *store);
uint64_t store_loss(struct store *store, const char *name);
