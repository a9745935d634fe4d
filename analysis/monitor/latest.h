/* The latest of each fact and gauge of one phone. Zeroed is empty. */
#pragma once
#include "model/alert.h"

struct latest {
    struct alert_context values;
    int64_t gauge_mono_ns[ALERT_GAUGES_MAX];
};

/* Both are false if there is no room. There always is for the gauges that rules act on. */
bool latest_set_fact(struct latest *latest, const char *name, const char *value);
bool latest_set_gauge(struct latest *latest, const char *name, double value, int64_t now_mono_ns);

/* NAN if there is no fresh reading. */
double latest_gauge(const struct latest *latest, const char *name, int64_t now_mono_ns);

/* The facts, and the gauges that are fresh. */
void latest_copy_fresh(const struct latest *latest, int64_t now_mono_ns, struct alert_context *out);
