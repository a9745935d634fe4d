/* Time lost, by hour, phone, version and signature. It is added up from the summaries in the store, each once, so it
 * equals their sum whatever befalls jankd. */
#pragma once
#include "history/history.h"
#include "model/ranking.h"
#include "model/result.h"
#include "model/summary.h"
#include "model/version_change.h"

/* Any may be NULL. */
struct history_hooks {
    /* NULL if the rack has forgotten the phone. */
    const struct device_state *(*state_of)(void *context, const char *device);

    /* How the apps of a phone whose summaries were added now compare with their versions before. */
    void (*take_change)(void *context, const char *device, const struct version_change *change);

    /* Whether the recording of an alert or a run can still be pulled. */
    bool (*is_kept)(void *context, bool is_run, const char *id);
    bool (*is_run_open)(void *context, const char *id);
    void *context;
};

/* Adds some hundreds of the messages that are new in the store. Returns 1 if there are more. */
MUST_CHECK int hourly_tallies_catch_up(struct history *history, const struct history_hooks *hooks, struct error *err);

/* Within a transaction. `phone` may be NULL. */
void hourly_tallies_add(struct database *database, const char *device, const struct device_state *phone,
                        const struct summary *summary);
void hourly_tallies_note_run(struct database *database, const struct run_result *result, int64_t time_ms);

/* `app`, a list of patterns, and `device` may be NULL. */
struct ranking_span {
    int64_t now_ms;
    int64_t length_ms;
    const char *app;
    const char *device;
};

MUST_CHECK int hourly_tallies_rank(struct history *history, const struct history_hooks *hooks,
                                   const struct ranking_span *span, struct ranking *ranking, struct error *err);

/* Whether any summary has told of an app in that list of patterns. */
bool hourly_tallies_know_app(struct history *history, const char *apps);
