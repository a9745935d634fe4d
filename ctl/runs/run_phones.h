/* All of `jankctl run` and `jankd measure`: reads the command line, chooses the phones, and gives each a job. */
#pragma once
#include "ctl/runs/run_options.h"

/* `host` is NULL for the racks behind a broker. Returns the exit status. */
int run_phones_main(int argc, char **argv, const struct run_host *host);
