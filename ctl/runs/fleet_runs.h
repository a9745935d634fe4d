/* The runs that racks remember, from all of them together. */
#pragma once
#include "ctl/survey.h"
#include "model/result.h"

/* Zeroed is every run. */
struct run_filter {
    struct run_label tagged; /* Its id is how the run's begins. */
    const char *app;
    int64_t since_ns;
};

#define RUN_FILTER_OPTIONS(filter)                                                                                     \
    {"tag", "NAME=VALUE", "only runs with this tag; may be repeated", .take = run_label_take_option,                   \
     .context = &(filter)->tagged},                                                                                    \
        {"app", "NAME", "only runs of this app", .text = &(filter)->app},                                              \
    {                                                                                                                  \
        "since", "TIME", "only runs that are newer than this, such as 30d", .duration_ns = &(filter)->since_ns         \
    }

struct fleet_run {
    char rack[RACK_NAME_MAX];
    int64_t start_ms;
    struct buffer listed;
};

/* Zeroed is empty. */
struct fleet_runs {
    const struct run_filter *filter;
    struct survey survey;
    struct arena arena;
    Jankd__V1__RunsQuery query;
    size_t count;
    struct fleet_run *list; /* The latest first. */
    uint64_t left_out;      /* Older ones, beyond LISTED_RUNS_MAX. */
};

/* Asks `only_rack`, or with NULL all. `survey.racks` outlasts fleet_runs_done(). */
MUST_CHECK int fleet_runs_list(struct client *client, const char *only_rack, const struct run_filter *filter,
                               struct fleet_runs *runs, struct error *err);
void fleet_runs_done(struct fleet_runs *runs);

/* Never NULL, and neither is its `run`. It lasts until the next call, and its text is not clean. */
const Jankd__V1__ListedRun *fleet_runs_get(struct fleet_runs *runs, size_t index);

/* `result` is fresh from run_result_new(). -EINPROGRESS for a run that is open. */
MUST_CHECK int fleet_runs_fetch(struct client *client, struct fleet_runs *runs, size_t index, struct run_result *result,
                                struct error *err);
