/* The rack's runs: at most one is open on a phone. The rack measures, and whoever asked judges the result. */
#pragma once
#include "analysis/runs/live_run.h"
#include "history/stored_runs.h"

/* A phone as it is now. Borrowed until the event loop goes on. */
struct run_phone {
    const struct device_state *state;
    enum frame_source source;
    int64_t epoch;
    enum trace_profile usual_profile; /* What its config asks for between alerts; unknown if it has no profiles. */
};

struct run_hooks {
    bool (*look)(void *context, const char *device, struct run_phone *phone); /* False if there is no such phone. */

    /* `result` is borrowed while the run is open, and is whole when it closes. */
    void (*set_open)(void *context, const char *device, const struct run_result *result, bool is_open);
    void *context;
};

struct runs;

/* NULL when out of memory. */
struct runs *runs_new(struct run_hooks hooks, const char *rack, struct history *history);

/* Ends open runs as inconclusive. Call it before the phones go; the calls below take NULL. */
void runs_free(struct runs *runs);

void runs_take(struct runs *runs, const char *device, const struct record *records, size_t count, struct host_time now);

/* The phone's stream has ended. */
void runs_break(struct runs *runs, const char *device, enum loss reason);

/* What the phone must trace for its run; unknown if it has none. */
enum trace_profile runs_profile(const struct runs *runs, const char *device);

/* Returns when to call again; INT64_MAX for never. */
int64_t runs_tend(struct runs *runs, int64_t now_mono_ns);

/* The numbers are those of the schema's RunPhase. */
enum run_phase { RUN_WAITING = 1, RUN_MEASURING, RUN_SETTLING, RUN_DONE };

/* One that is done stays only while its result could not be saved. */
struct run {
    enum run_phase phase;
    char id[RUN_ID_MAX];
    char device[DEVICE_ID_MAX];
    enum trace_profile profile;
    bool needs_profile; /* Else it takes whichever the phone can give. */
    double cool_to_celsius;
    double celsius; /* The last reading while it waited; NAN before the first. */
    int64_t lease_ns;
    int64_t due_ns; /* When it expires, or stops waiting for its last frames. */
    struct run_result *result;
    struct live_run *live;
    char *json;
    size_t json_size;
};

struct runs {
    struct run_hooks hooks;
    char rack[RACK_NAME_MAX];
    struct history *history;
    int64_t store_due_ns; /* When the results that the history refused are offered again. */
    size_t count;
    struct run list[OPEN_RUNS_MAX];
};

struct run_order {
    struct run_label label;
    char app[RUN_TEXT_MAX];
    enum trace_profile profile; /* Unknown for the phone's usual one. */
    int64_t lease_ns;
    double cool_to_celsius; /* It begins only once the battery is no warmer. NAN for any temperature. */
};

/* The phone has no open run. */
MUST_CHECK int runs_start(struct runs *runs, const char *device, const struct run_order *order, int64_t now_mono_ns,
                          struct error *err);
void runs_stop(struct runs *runs, struct run *run, int64_t now_mono_ns);

/* NULL if it is not in memory. The pointer holds until the next runs_start() or runs_tend(). */
struct run *runs_find(struct runs *runs, const char *id);

/* Likewise, the one that is open on the phone. */
const struct run *runs_open_on(const struct runs *runs, const char *device);

/* Why a waiting run has not begun. */
void runs_explain_wait(const struct runs *runs, const struct run *run, char text[RUN_TEXT_MAX]);
