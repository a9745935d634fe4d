/* jankctl watch --live: asks a phone's rack for its sliding FPS, and prints each answer. The rack only answers, so it
 * has nothing to do, or to end, when nobody asks. */
#pragma once
#include <signal.h>

#include "ctl/common_options.h"

/* Goes on until `*interrupted` is set or stdout fails. It follows a phone that moves, and outlasts outages. */
MUST_CHECK int live_view_show(const struct options *options, const volatile sig_atomic_t *interrupted,
                              struct error *err);
