/* One phone's runs: has its rack measure, then judges what it found. */
#pragma once
#include "ctl/runs/run_options.h"

/* Does what was asked of the phone `options.device`, fills `result`, which is fresh, and writes the outputs. `trouble`
 * is NULL, or why there is no phone to measure. */
enum exit_status run_job(const struct run_options *asked, const struct error *trouble, struct run_result *result);
