/* What the command line of `jankctl run` asks for. */
#pragma once
#include "ctl/common_options.h"
#include "output/result_files.h"

/* How long --best-effort waits for each answer. */
#define BEST_EFFORT_PATIENCE_NS (3 * NS_PER_S)

enum run_verb { VERB_COMMAND = -1, VERB_START, VERB_MARK, VERB_STOP };

struct run_options {
    int verb; /* An enum run_verb. */
    struct options options;
    struct run_label label; /* With `mark` and `stop`, an empty id means this job's open run. */
    bool was_handed_id;     /* The job has the id from its own start, not from --run. */
    bool has_no_run;        /* RUN_VARIABLE is empty, as a start that failed leaves it. */
    bool forces;
    const char *app;
    const char *step;
    enum trace_profile profile;
    int64_t wait_ns;
    int64_t expire_ns;
    bool is_best_effort;
    struct budgets budgets;
    struct result_files files;
};

/* Returns as options_parse() does. */
MUST_CHECK int run_options_read(int argc, char **argv, struct run_options *asked);
