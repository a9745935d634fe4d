/* Takes out of a tracing session what the one before it already gave. Sessions overlap so that nothing is lost, and a
 * viewer would show the overlap twice. */
#pragma once
#include "base/buffer.h"
#include "capture/android/perfetto/trace_packet.h"

struct overlap_filter;

/* NULL when out of memory. */
struct overlap_filter *overlap_filter_new(void);
void overlap_filter_free(struct overlap_filter *filter);

void overlap_filter_begin_session(struct overlap_filter *filter);

/* What is new in `encoded`: all of it, nothing, or a shorter packet that lasts until the next call. */
struct bytes overlap_filter_remove(struct overlap_filter *filter, struct bytes encoded, const struct packet *packet);
