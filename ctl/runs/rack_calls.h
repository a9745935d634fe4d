/* What a rack is asked about a run. Errors are those of ctl/client.h. */
#pragma once
#include "ctl/client.h"
#include "ctl/runs/run_options.h"

/* Returns as command_in_turn() does. */
MUST_CHECK int remote_start(struct client *client, const struct run_options *asked, int64_t turn_by_ns, int64_t wait_ns,
                            struct error *err);

/* -ETIME if capture does not flow by the deadline. A phone that is cooling has `cool_wait_ns` in place of `wait_ns`. */
MUST_CHECK int remote_await_flow(struct client *client, const struct run_options *asked, int64_t deadline_mono_ns,
                                 struct error *err);

/* Keeps the run from expiring, if that is due. A failure needs no word: if the run expires, its result says so. */
void remote_keep_alive(struct client *client, const struct run_options *asked, int64_t *due_mono_ns);

MUST_CHECK int remote_mark(struct client *client, const char *id, const char *name, int64_t wait_ns, struct error *err);

/* Fills in an empty id. */
MUST_CHECK int remote_stop(struct client *client, struct run_options *asked, int64_t wait_ns, struct error *err);

/* Waits until the run is done. `result` is fresh, and stays so on failure. */
MUST_CHECK int remote_fetch(struct client *client, const char *id, int64_t wait_ns, struct run_result *result,
                            struct error *err);
