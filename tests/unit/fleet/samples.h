/* Results for the tests of encoding and delivery. */
#pragma once
#include "model/alert.h"
#include "model/status.h"

/* Ten seconds of one app at 120 Hz, in which `missed_percent` of the frames are late by up to 60 ms. */
void sample_summary(struct summary *summary, uint64_t seed, unsigned missed_percent);

/* These have every member set. */
void sample_alert(struct alert *alert);
void sample_state(struct device_state *state);
void sample_status(struct rack_status *status);
