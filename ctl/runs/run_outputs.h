/* The files that a run's result goes to. */
#pragma once
#include "ctl/client.h"
#include "ctl/runs/run_options.h"

/* After wrong usage. */
void outputs_discard(const struct run_options *wish);

/* Makes the folder and empties the files, so that a wrong path shows before the command starts and no earlier run's
 * verdict is left standing. */
MUST_CHECK int outputs_prepare(const struct run_options *wish, struct error *err);

/* Writes all that can be written, and prints the result. False, with the reasons logged, if any could not be. */
bool outputs_write(const struct run_options *wish, const struct run_result *result);
bool outputs_write_many(const struct run_options *wish, const struct phone_results *all);

/* The raw session for --artifacts. Trouble is only a warning, since the verdict does not rest on it. */
void outputs_pull_session(struct client *client, const struct run_options *wish, const struct run_result *result);
