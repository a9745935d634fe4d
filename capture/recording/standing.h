/* What a stream has said once and a later segment must say again: clocks, names, facts and the source. */
#pragma once
#include "base/buffer.h"
#include "capture/android/perfetto/packet.h"
#include "model/event.h"

/* Past these, the one that was described longest ago is not repeated, and the head counts it. */
enum { STANDING_PROCESSES_MAX = 2048, STANDING_THREADS_MAX = 8192, STANDING_FACTS_MAX = 32 };

struct standing;

/* NULL when out of memory. */
struct standing *standing_new(void);
void standing_free(struct standing *standing);

/* Both tell whether it is of a kind that stands. */
bool standing_take_packet(struct standing *standing, struct bytes encoded, const struct packet *packet);
bool standing_take_event(struct standing *standing, const struct event *event);

/* Passes on framed packets, a few KiB at a time. */
void standing_repeat(struct standing *standing, void (*take)(void *context, struct bytes packets), void *context);
