/* Time lost by signature and by version of an app. These are sums over the whole fleet, so that the number of series
 * does not grow with it. */
#pragma once
#include "base/table.h"
#include "ctl/bridge/exposition.h"
#include "model/summary.h"

struct fleet_costs {
    struct table *signatures;
    struct table *versions;
    uint64_t folded; /* How often one found no room. */
};

MUST_CHECK bool fleet_costs_init(struct fleet_costs *costs);
void fleet_costs_done(struct fleet_costs *costs);

void fleet_costs_add(struct fleet_costs *costs, const struct summary *summary, int64_t now_ns);

/* Drops those that were last seen before then. */
void fleet_costs_expire(struct fleet_costs *costs, int64_t before_ns);

void fleet_costs_write(const struct fleet_costs *costs, struct exposition *out);
