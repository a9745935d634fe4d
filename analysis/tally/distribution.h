/* Frame times in fixed memory, finely enough for a report. Zeroed is empty. */
#pragma once
#include "base/basics.h"

/* Each doubling has 128 buckets, from 128 us to over an hour. */
enum { DISTRIBUTION_STEPS = 128, DISTRIBUTION_BUCKETS = 26 * DISTRIBUTION_STEPS };

#define DISTRIBUTION_ERROR_PERCENT 0.8

struct distribution {
    uint64_t count;
    double sum_ns;
    int64_t longest_ns;
    struct distribution_bucket {
        uint64_t count;
        double sum_ns;
        int64_t shortest_ns;
        int64_t longest_ns;
    } buckets[DISTRIBUTION_BUCKETS];
};

void distribution_add(struct distribution *distribution, int64_t length_ns);

/* Both are NAN when it is empty. A percentile is the mean of the bucket that holds the nearest rank. */
double distribution_mean_ns(const struct distribution *distribution);
double distribution_percentile_ns(const struct distribution *distribution, unsigned percent);

/* Between what the exact figures lie. Both ends are NAN when it is empty. */
struct distribution_range {
    double low;
    double high;
};

struct distribution_range distribution_percentile_range_ns(const struct distribution *distribution, unsigned percent);

/* The FPS that the longest 1% of frame times, rounded up, amount to. `high` is the better estimate. */
struct distribution_range distribution_one_percent_low_range(const struct distribution *distribution);
