/* `jankctl config get`. */
#pragma once
#include "ctl/config/config_job.h"

/* Returns the exit status. */
int config_show(struct config_job *job);
