/* Sharing a phone with other jobs: which job this is, and waiting until another's run has ended. */
#pragma once
#include "ctl/client.h"

/* The same in each step of one job. Its name is never 0. */
Jankd__V1__Job this_job(void);

/* client_command() for one that the rack refuses while the phone has a run: it is sent again when that run ends, up to
 * `turn_by_mono_ns`. Each answer may take `patience_ns`. Returns 1 if it had to wait. */
MUST_CHECK int command_in_turn(struct client *client, Jankd__V1__Command *command, int64_t turn_by_mono_ns,
                               int64_t patience_ns, struct error *err);
