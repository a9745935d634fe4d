/* The live feed as people read it, on stdout. A line is feed_text_begin() followed by one of the other five. */
#pragma once
#include "model/alert.h"
#include "model/status.h"

/* Start one zeroed. */
struct feed_text {
    size_t name_width; /* Of the widest RACK/SERIAL so far, so that columns line up. */
};

/* `device` is empty for a rack's status. An UNKNOWN time is the present. */
void feed_text_begin(struct feed_text *feed, const char *rack, const char *device, int64_t wall_ns);

void feed_text_status(const struct rack_status *status);
void feed_text_state(const struct feed_text *feed, const struct device_state *state);
void feed_text_summary(const struct summary *summary);
void feed_text_alert(const struct feed_text *feed, const struct alert *alert);

/* `why` says what keeps the rack from answering, or is empty. */
void feed_text_live(const struct fps_point *point, const char *why);
