/* Changes the config of a running agent: from the broker, from the store after a restart, and from the file. */
#pragma once
#include "agent/config/config_layers.h"
#include "agent/supervisor/roster.h"
#include "transport/mqtt/uplink.h"

/* Zeroed is closed. */
struct reconfigurer {
    struct roster *roster;
    struct rack *rack;
    struct uplink *uplink;
    const char *path;
    struct config_layers layers;
};

/* Takes `rack->config` for the file's, and replaces it with the one in force. Call it before the roster is opened. */
MUST_CHECK int reconfigurer_open(struct reconfigurer *reconfigurer, struct rack *rack, struct roster *roster,
                                 struct uplink *uplink, const char *path, struct error *err);
void reconfigurer_close(struct reconfigurer *reconfigurer);

/* Replaces the file's config with the one that an agent would start with, which has the stored remote config on top;
 * after a failure, with NULL. It writes nothing. */
MUST_CHECK int reconfigurer_peek(struct config **config, struct error *err);

/* Both log what came of it, and publish a report. */
void reconfigurer_take(struct reconfigurer *reconfigurer, enum config_origin origin, struct bytes payload);
void reconfigurer_reload(struct reconfigurer *reconfigurer);
