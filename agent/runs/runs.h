/* The rack's runs: at most one is open on a phone. The rack measures, and whoever asked judges the result. */
#pragma once
#include "agent/control/requests.h"
#include "analysis/run/live.h"

/* A phone as it is now. Borrowed until the event loop goes on. */
struct run_phone {
    const struct device_state *state;
    enum frame_source source;
    int64_t epoch;
    enum trace_profile usual_profile; /* What its config asks for between alerts; unknown if it has no profiles. */
};

struct run_hooks {
    bool (*look)(void *context, const char *device, struct run_phone *phone); /* False if there is no such phone. */

    /* `label` is borrowed while the run is open. */
    void (*set_open)(void *context, const char *device, const struct run_label *label, bool is_open);

    /* The phone's run that nobody has stopped yet, kept across restarts; empty for none. */
    void (*remember)(void *context, const char *device, const char *id);
    void (*recall)(void *context, const char *device, char id[RUN_ID_MAX]);
    void *context;
};

struct runs;

/* Serves the requests about runs from now on. NULL when out of memory. */
struct runs *runs_new(struct run_hooks hooks, struct requests *requests, const char *rack, const char *state_dir);

/* Ends open runs as inconclusive. Call it before the phones go; the calls below take NULL. */
void runs_free(struct runs *runs);

void runs_take(struct runs *runs, const char *device, const struct record *records, size_t count, struct host_time now);

/* The phone's stream has ended. `reason` is a string constant. */
void runs_break(struct runs *runs, const char *device, enum loss reason);

/* What the phone must trace for its run; unknown if it has none. */
enum trace_profile runs_profile(const struct runs *runs, const char *device);

/* Returns when to call again; INT64_MAX for never. */
int64_t runs_tend(struct runs *runs, int64_t now_mono_ns);
