/* What the command line of `jankctl run` asks for. */
#pragma once
#include "ctl/options.h"
#include "model/budget.h"
#include "model/summary.h"

/* What a command is given, so that `jankctl run mark NAME` works inside it. */
#define RUN_VARIABLE "JANKD_RUN"
#define DEVICE_VARIABLE "JANKD_DEVICE"

/* How long --best-effort waits for each answer. */
#define BEST_EFFORT_PATIENCE_NS (3 * NS_PER_S)

enum run_verb { VERB_COMMAND, VERB_START, VERB_MARK, VERB_STOP };
enum run_form { FORM_OUT, FORM_JUNIT, FORM_MARKDOWN, FORM_HTML, FORM_COUNT };

struct run_wish {
    enum run_verb verb;
    struct options options;
    struct run_label label; /* With `mark` and `stop`, an empty id means the phone's open run. */
    const char *app;
    const char *step;
    enum trace_profile profile;
    int64_t wait_ns;
    int64_t expire_ns;
    bool is_best_effort;
    struct budgets budgets;
    const char *paths[FORM_COUNT];
    const char *artifacts;
};

/* Returns as options_read() does. */
MUST_CHECK int run_wish_read(int argc, char **argv, struct run_wish *wish);
