/* Statistics over the FPS of each second. Zeroed is empty. */
#pragma once
#include "model/fps.h"

enum { RATE_MAX = 4095 }; /* A higher FPS counts as this. */

struct rates {
    uint64_t seconds;
    uint64_t drops;
    unsigned previous; /* 0 after a second without a value, since no drop starts from either. */
    uint32_t seconds_at[RATE_MAX + 1];
};

/* Only valid points count. */
void rates_add(struct rates *rates, const struct fps_point *point);

/* All three are NAN without seconds. */
double rates_average(const struct rates *rates);
double rates_median(const struct rates *rates);
double rates_idle_percent(const struct rates *rates);

/* Members of an open object. Drops are scaled by `duration_ns`, or by the seconds if that is 0. */
void rates_write_members(const struct rates *rates, double duration_ns, struct json *json);
