/* Pulls a session from its rack into a file, which is a Perfetto trace for every kind of phone, or raw. */
#pragma once
#include "ctl/sessions/pull_plan.h"

#define PULL_PATIENCE_NS (120 * NS_PER_S)

/* Chooses the client's rack. Progress and what is missing go to stderr; it fails only if nothing is left. Until it
 * is whole the pull lies in the folder `path`.part, from which a call with the same order resumes. */
MUST_CHECK int session_pull(struct client *client, const struct pull_order *order, const char *path, struct error *err);

/* Whether `path` is fit to be pulled to. */
MUST_CHECK int session_check_path(const char *path, struct error *err);

/* "512 B", "3.2 MiB" */
struct unit_text size_text(int64_t bytes);
