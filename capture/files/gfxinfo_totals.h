/* The totals that `dumpsys gfxinfo` prints for each process, with or without `framestats`. */
#pragma once
#include "capture/input.h"

/* They are no frames of ours. Each goes out as an EVENT_COUNTER without a time, whose track is the app's name. */
MUST_CHECK int gfxinfo_totals_read(const struct input *input, struct event_sink sink, struct error *err);
