/* The results of the latest runs, a file each, so that they outlast jankd. An `id` passes run_id_is_valid(). */
#pragma once
#include <limits.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/bounds.h"

struct run_files {
    char folder[PATH_MAX];
};

void run_files_init(struct run_files *files, const char *state_dir);

/* Replaces the run's file whole, or not at all, also in a power cut. */
MUST_CHECK int run_files_put(const struct run_files *files, const char *id, struct bytes json, struct error *err);

/* UNKNOWN if there is no such result. */
int64_t run_files_size(const struct run_files *files, const char *id);

/* Appends up to `size` bytes from `offset`. */
MUST_CHECK int run_files_read(const struct run_files *files, const char *id, uint64_t offset, size_t size,
                              struct buffer *out, struct error *err);
