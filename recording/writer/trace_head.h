/* What a stream has said once and a later segment must say again: clocks, names, facts and the source. */
#pragma once
#include "base/buffer.h"
#include "capture/android/perfetto/trace_packet.h"
#include "model/event.h"

struct trace_head;

/* NULL when out of memory. */
struct trace_head *trace_head_new(void);
void trace_head_free(struct trace_head *head);

/* Both tell whether it stays in force. */
bool trace_head_take_packet(struct trace_head *head, struct bytes encoded, const struct packet *packet);
bool trace_head_take_event(struct trace_head *head, const struct event *event);

/* Passes on framed packets, a few KiB at a time. */
void trace_head_repeat(struct trace_head *head, void (*take)(void *context, struct bytes packets), void *context);
