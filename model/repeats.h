/* One result for several runs of one test on one phone. */
#pragma once
#include "model/result.h"

/* Each figure becomes the median of the runs, with the interval of that median for its range, and is unknown unless
 * all tell it. The rest is of the most typical run, but for doubts, which are those of all. `count` is 2 to
 * RUN_REPEATS_MAX. `combined` is yet to be judged. */
void repeats_combine(const struct run_result *runs, size_t count, int64_t min_frames, struct run_result *combined);

/* Turns a combined result into its run `index`, as far as a comparison reads one. */
void repeats_single_out(struct run_result *result, size_t index);
