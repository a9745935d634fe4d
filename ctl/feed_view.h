/* Prints the live feed, in which a status or state appears only when it has changed. */
#pragma once
#include "ctl/common_options.h"

enum feed_view_kind { VIEW_ALL, VIEW_ALERTS, VIEW_LIVE };

/* Goes on until SIGINT or SIGTERM, until stdout fails, or until a jankd without a broker ends. Returns the exit status.
 */
int feed_view_show(const struct options *options, enum feed_view_kind kind);
