/* `jankctl config set`, `unset` and `undo`.
 *
 * The next version is always the current one plus 1, and a rack takes only one config of each version; so of two people
 * who change a config at once, one is refused, and starts again from the other's. */
#pragma once
#include "ctl/config/config_job.h"

/* Returns the exit status. */
int config_change(struct config_job *job);
