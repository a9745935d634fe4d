/* The running agent: its event loop, from the start to a stop in bounded time, and what it tells systemd. */
#pragma once
#include "agent/config/rack_config.h"

/* Takes over `config`, which was loaded from `config_path`. Returns after SIGTERM or SIGINT, or on a failure. Once it
 * serves, it writes a NUL to `ready_fd`, unless that is -1. */
MUST_CHECK int supervisor_run(struct config *config, const char *config_path, int ready_fd, struct error *err);
