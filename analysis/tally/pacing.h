/* Judges the time between two pictures: a still screen, an ordinary frame, or a stall. */
#pragma once
#include "analysis/tally/moment.h"
#include "model/tally.h"

enum { HISTORY_LENGTH = 3 };

/* The last few frame times. Zeroed is empty. */
struct frame_history {
    int64_t lengths_ns[HISTORY_LENGTH];
    size_t count;
};

/* Zeroed at each break in the chain. */
struct pacing {
    struct frame_history history;
    int64_t on_time_ns; /* The last interval that ended on time; 0 if none did. */
    int64_t jank_until_ns;
    bool has_begun;
};

void frame_history_add(struct frame_history *history, int64_t length_ns);

/* 0 if it is empty. */
int64_t frame_history_shortest_ns(const struct frame_history *history);

/* Whether the history is full, and `length_ns` over twice its mean. */
bool frame_history_is_doubled_by(const struct frame_history *history, int64_t length_ns);

struct frame_interval pacing_judge(struct pacing *pacing, const struct moment *before, const struct moment *picture);
