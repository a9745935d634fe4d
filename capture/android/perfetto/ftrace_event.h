/* Decodes one tracepoint of an FtraceEvent. */
#pragma once
#include "base/wire.h"
#include "model/event.h"

/* Whether field `number` of FtraceEvent is a tracepoint that we use. */
bool ftrace_event_is_used(uint32_t number);

enum ftrace_result { FTRACE_DECODED, FTRACE_SKIPPED, FTRACE_MALFORMED };

/* Sets `event->type` and its member, which may point into the tracepoint's bytes. */
enum ftrace_result ftrace_event_decode(uint32_t tracepoint, struct bytes body, struct event *event);

/* The meaning of sched_switch's prev_state. */
enum thread_state ftrace_thread_state(uint64_t prev_state);
