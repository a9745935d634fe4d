/* Which changes of an alert are announced. One that comes late is held until the rest of its backlog has come too, so
 * that trouble which is long over pages nobody, unless it tells of an incident such as a crash. One whose end will
 * never come is ended here. */
#pragma once
#include "ctl/bridge/notifier.h"

/* Large: keep it off the stack. */
struct alerts {
    const struct fleet *fleet;
    struct bridge_store *store;
    struct notifier *notifier;
    int64_t started_wall_ns;
    int64_t connected_ns; /* Since when the broker has been in reach; else UNKNOWN. */
    int64_t review_ns;
    uint64_t over_before_heard;
    uint64_t ended_by_bridge;
    uint64_t refused;
    struct notification notification;
    struct notification kept;
};

void alerts_take(struct alerts *alerts, struct bridged_phone *phone, const struct message *message, struct moment now);

/* Ends the alerts of a phone that was removed, or with a NULL `device` those of its rack. */
void alerts_end_all(struct alerts *alerts, const char *rack, const char *device, struct moment now);

/* Call it about once a second. */
void alerts_review(struct alerts *alerts, bool is_connected, struct moment now);

void alerts_write_metrics(struct alerts *alerts, struct exposition *out);
