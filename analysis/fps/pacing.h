/* Judges the time between two pictures: a still screen, an ordinary frame, or a stall. */
#pragma once
#include "analysis/fps/mark.h"
#include "model/fps.h"

/* PerfDog's limits, which the idle-aware count shares. */
#define JANK_OVER_NS (84 * NS_PER_MS)
#define BIG_JANK_OVER_NS (125 * NS_PER_MS)

enum { HISTORY_LENGTH = 3 };

/* The last few frame times. Zeroed is empty. */
struct frame_history {
    int64_t lengths_ns[HISTORY_LENGTH];
    size_t count;
};

struct fps_interval {
    const struct fps_mark *picture; /* The one that ends it. */
    int64_t length_ns;
    bool follows_break; /* The interval before it, if any, was not its neighbour. */
    bool is_idle;       /* Nothing was being drawn, so it is no frame time, and the rest is zero. */
    bool is_jank;
    bool is_big_jank;
    int64_t hitch_ns;
};

/* Zeroed at each break in the chain. */
struct pacing {
    struct frame_history history;
    int64_t on_time_ns; /* The last interval that ended on time; 0 if none did. */
    bool has_begun;
};

void frame_history_add(struct frame_history *history, int64_t length_ns);

/* Whether the history is full, and `length_ns` over twice its mean. */
bool frame_history_is_doubled_by(const struct frame_history *history, int64_t length_ns);

struct fps_interval pacing_judge(struct pacing *pacing, const struct fps_mark *before, const struct fps_mark *picture);

/* Adds all but `pictures`. */
void pacing_counts_add(struct pacing_counts *counts, const struct fps_interval *interval);
