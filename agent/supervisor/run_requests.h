/* The commands and the query about runs. Each is answered at once, with the run's phase. */
#pragma once
#include "agent/supervisor/roster.h"

/* Makes `rack->runs`, once `rack->requests` exists. */
MUST_CHECK int run_requests_open(struct rack *rack, struct roster *roster, struct error *err);

/* If the request's phone has an open run, replies with whose it is. */
bool run_requests_refuse_if_busy(struct runs *runs, const struct request *request);
