/* What the command line of `jankctl run` or `jankd measure` asks for. */
#pragma once
#include "ctl/common_options.h"
#include "ctl/runs/phone_names.h"
#include "output/result_files.h"

/* How long --best-effort waits for each answer. */
#define BEST_EFFORT_PATIENCE_NS (3 * NS_PER_S)

enum run_verb { VERB_COMMAND = -1, VERB_START, VERB_MARK, VERB_STOP };

struct run_options;

/* What stands in for the broker and its racks: a jankd for each phone of this host, for as long as the command lasts.
 */
struct run_host {
    const struct option_row *options;                             /* In place of the broker's. */
    int (*list)(struct phone_names *attached, struct error *err); /* It fails if there are none. */
    int (*open)(struct run_options *asked, int64_t deadline_mono_ns, struct error *err); /* Sets `options.broker`. */
    void (*close)(void);
};

struct run_options {
    const struct run_host *host; /* NULL with a broker. */
    int verb;                    /* An enum run_verb. */
    struct options options;
    struct run_label label; /* With `mark` and `stop`, an empty id means this job's open run. */
    bool was_handed_id;     /* The job has the id from its own start, not from --run. */
    bool has_no_run;        /* RUN_VARIABLE is empty, as a start that failed leaves it, or a mark has nowhere to go. */
    size_t device_count;
    const char *devices[RUN_PHONES_MAX]; /* Serials and patterns. */
    bool is_one_of_many;                 /* Another process prints its result. */
    int64_t repeats;
    int64_t warmups;
    double cool_to_celsius; /* NAN for any temperature. */
    int64_t cool_wait_ns;
    bool forces;
    const char *app;
    const char *step;
    enum trace_profile profile;
    int64_t wait_ns;
    int64_t expire_ns;
    bool is_best_effort;
    struct budgets budgets;
    struct run_label baseline; /* The tags of the runs to judge it by. */
    struct result_files files;
};

/* Returns as options_parse() does. */
MUST_CHECK int run_options_read(int argc, char **argv, const struct run_host *host, struct run_options *asked);

/* Whether --device is repeated or a pattern. The outputs are then those of several phones, however many match. */
bool run_options_name_many(const struct run_options *asked);

void run_options_new_id(struct run_options *asked);
