/* What the doctor tries for itself when no agent is running. Neither writes to the state folder. */
#pragma once
#include "agent/config/config.h"
#include "model/checkup.h"

/* Connects as the rack, and publishes one empty reply to see whether it may. */
void probe_broker(const struct config *config, struct checkup *checkup);

/* Lists the phones, and runs a worker for each until it captures or says why it cannot. */
void probe_phones(const struct config *config, struct checkup *checkup);
