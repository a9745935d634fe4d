/* Events about the stream itself, which become records as they are, with their text cleaned. */
#pragma once
#include "model/record.h"

/* For EVENT_SOURCE, EVENT_TICK, EVENT_GAP, EVENT_LOSS, EVENT_GAUGE and EVENT_FACT. `now_ns` stands in for a missing
 * time. False if some text had to be cut. */
bool notice_send(const struct event *event, int64_t now_ns, struct record_sink records);
