/* Changes to files and folders that outlive a power cut. Each returns 0, or -1 with errno set. */
#pragma once
#include "base/bytes.h"

/* Makes sure of the name `path` in its folder, or of its absence. */
int durable_sync_name(const char *path);

/* With its parents. Succeeds if it is there already. */
int durable_make_folder(const char *path);
