/* How the agent and its host are doing: figures for the rack's status, and the doctor's checks. */
#pragma once
#include "agent/config/config_layers.h"
#include "agent/supervisor/roster.h"
#include "model/status.h"
#include "transport/mqtt/uplink.h"

struct host_use self_check_measure(const struct roster *roster);

/* All that a running agent knows. */
void self_check_agent(const struct roster *roster, struct uplink *uplink, const struct config_layers *layers,
                      struct checkup *checkup);

/* The parts of that which need no agent: the disk, the clock and the client certificate; a platform's finder, whose
 * problem may be empty; and one phone. */
void self_check_host(const struct config *config, struct checkup *checkup);
void self_check_finder(size_t platform, const struct phone_problem *problem, struct checkup *checkup);
void self_check_phone(const char *id, const struct device_state *state, struct checkup *checkup);
