/* The results of runs in a rack's history. An `id` passes run_id_is_valid(). */
#pragma once
#include "history/history.h"
#include "model/result.h"
#include "transport/codec/fields.h"

/* Adds it, or replaces the one with its id. `json` is its own. */
MUST_CHECK int stored_runs_put(struct history *history, const struct run_result *result, struct bytes json,
                               struct error *err);

bool stored_runs_have(struct history *history, const char *id);

/* Appends the JSON. -ENOENT if there is no such run. */
MUST_CHECK int stored_runs_get(struct history *history, const char *id, struct buffer *json, struct error *err);

/* Judges a stored result as its job did. The first verdict stands. */
MUST_CHECK int stored_runs_judge(struct history *history, const Jankd__V1__RunOutcome *outcome, struct error *err);

/* One reply's worth, which lives in `arena`. `device` may be NULL. */
MUST_CHECK int stored_runs_list(struct history *history, const Jankd__V1__RunsQuery *query, const char *device,
                                struct arena *arena, Jankd__V1__Runs *runs, struct error *err);

/* Moves the files that 0.1.0 kept in `runs/` of the state folder into the history. One that cannot be read stays. */
void stored_runs_adopt_files(struct history *history, const char *state_dir);
