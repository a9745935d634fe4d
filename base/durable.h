/* Changes to files and folders that outlive a power cut. Each returns 0, or -1 with errno set. */
#pragma once
#include "base/bytes.h"

/* Makes sure of the name `path` in its folder, or of its absence. */
int durable_sync_name(const char *path);

/* With its parents. Succeeds if it is there already. */
int durable_make_folder(const char *path);

/* Leaves `path` as it was or with the whole of `content`. `draft` is a spare name in the same folder. */
MUST_CHECK int durable_replace_file(const char *path, const char *draft, struct bytes content);
