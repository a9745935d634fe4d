/* An alert as each kind of receiver wants it. */
#pragma once
#include "base/json.h"
#include "ctl/bridge/bridge_store.h"

/* A change that reaches the bridge, or a receiver, later than this is no news. */
#define LATE_NS (10 * NS_PER_S)

/* Alertmanager keeps nothing across its restarts, and ends an alert that is not renewed. */
#define ALERTMANAGER_RENEW_NS (60 * NS_PER_S)
#define ALERTMANAGER_LEASE_NS (900 * NS_PER_S)

/* One element of the array that /api/v2/alerts takes. */
void body_for_alertmanager(const struct notification *notification, int64_t wall_ns, struct json *json);

/* The line of `jankctl watch --json`, with `kind` and `late`. */
void body_for_webhook(const struct notification *notification, int64_t wall_ns, struct json *json);

void body_for_slack(const struct notification *notification, int64_t wall_ns, struct json *json);
