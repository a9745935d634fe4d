/* How each version of an app has done on each screen of a phone, for the rule `regression`. Both calls are made within
 * a transaction. */
#pragma once
#include "history/history.h"
#include "model/status.h"
#include "model/summary.h"
#include "model/version_change.h"

/* `phone` may be NULL. */
void app_versions_add(struct database *database, const char *device, const struct device_state *phone,
                      const struct summary *summary);

/* Of the versions that the phone has run within a day, the newest that is worse than the one before it. */
struct version_change app_versions_judge(struct database *database, const char *device, int64_t now_ms);
