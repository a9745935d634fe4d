/* A cursor over one CPU's FtraceEventBundle. It merges the bundle's three lists, which are each in time order. */
#pragma once
#include "base/wire.h"
#include "capture/android/marker.h"

enum { BUNDLE_END = -1, BUNDLE_NAMES_MAX = 512 }; /* A thread with a later name keeps the one that it had. */
enum bundle_clock { BUNDLE_CLOCK_BOOT = 0, BUNDLE_CLOCK_MONOTONIC_RAW = 4 };

struct bundle {
    uint64_t clock;
    int64_t ftrace_sync_ns; /* With `boot_sync_ns`, one instant on both clocks; else UNKNOWN. */
    int64_t boot_sync_ns;
    bool follows_loss;
    bool malformed;
    int64_t next_ns; /* The next event's time on the bundle's clock, or BUNDLE_END. */

    struct {
        struct bytes rest;
        int64_t time_ns;
        int32_t tid;
        uint32_t tracepoint;
        struct bytes body;
    } plain;
    struct compact_list {
        int64_t time_ns;
        struct bytes deltas;
        struct bytes tids;
    } switches, wakings;
    struct bytes switch_states;
    struct bytes switch_names;
    size_t name_count;
    struct bytes names[BUNDLE_NAMES_MAX];
};

/* The CPU that a bundle is about. False if it is malformed before saying. */
bool bundle_cpu(struct bytes encoded, uint64_t *cpu);

/* The bytes must outlive the cursor. */
void bundle_open(struct bundle *bundle, struct bytes encoded);

/* Decodes the event at `next_ns` and moves on. Compact events do not say which thread ran: pass that in `event->tid`.
 */
enum decoding bundle_take(struct bundle *bundle, struct event *event);
