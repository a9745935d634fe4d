/* The results of the latest runs, a file each, so that they outlast jankd. An `id` passes run_id_is_valid(). */
#pragma once
#include <limits.h>

#include "base/buffer.h"
#include "base/error.h"

enum { SHELF_RESULTS_MAX = 128 }; /* Then the oldest goes. */

struct shelf {
    char folder[PATH_MAX];
};

void shelf_init(struct shelf *shelf, const char *state_dir);

/* Replaces the run's file whole, or not at all, also in a power cut. */
MUST_CHECK int shelf_put(const struct shelf *shelf, const char *id, struct bytes json, struct error *err);

/* UNKNOWN if there is no such result. */
int64_t shelf_size(const struct shelf *shelf, const char *id);

/* Appends up to `size` bytes from `offset`. */
MUST_CHECK int shelf_read(const struct shelf *shelf, const char *id, uint64_t offset, size_t size, struct buffer *out,
                          struct error *err);
