#include "analysis/tally/distribution.h"

#include <math.h>

static size_t bucket_of(int64_t length_ns)
{
    const uint64_t length_us = (uint64_t)(length_ns / NS_PER_US);

    if (length_us < DISTRIBUTION_STEPS)
        return (size_t)length_us;
    const int shift = 63 - __builtin_clzll(length_us / DISTRIBUTION_STEPS);
    return min_size((size_t)shift * DISTRIBUTION_STEPS + (size_t)(length_us >> shift), DISTRIBUTION_BUCKETS - 1);
}

void distribution_add(struct distribution *distribution, int64_t length_ns)
{
    struct distribution_bucket *bucket = &distribution->buckets[bucket_of(length_ns)];

    bucket->shortest_ns = bucket->count > 0 ? min_i64(bucket->shortest_ns, length_ns) : length_ns;
    bucket->longest_ns = max_i64(bucket->longest_ns, length_ns);
    bucket->count++;
    bucket->sum_ns += (double)length_ns;
    distribution->count++;
    distribution->sum_ns += (double)length_ns;
    distribution->longest_ns = max_i64(distribution->longest_ns, length_ns);
}

double distribution_mean_ns(const struct distribution *distribution)
{
    return distribution->count > 0 ? distribution->sum_ns / (double)distribution->count : NAN;
}

static uint64_t share_rounded_up(uint64_t count, unsigned percent)
{
    return (count * percent + 99) / 100;
}

/* The bucket that holds the nearest rank, or NULL. `*place` is the rank within it, from 1. */
static const struct distribution_bucket *bucket_at(const struct distribution *distribution, unsigned percent,
                                                   uint64_t *place)
{
    *place = share_rounded_up(distribution->count, percent);
    for (size_t i = 0; i < DISTRIBUTION_BUCKETS; i++) {
        const struct distribution_bucket *bucket = &distribution->buckets[i];

        if (bucket->count > 0 && bucket->count >= *place)
            return bucket;
        *place -= bucket->count;
    }
    return NULL;
}

double distribution_percentile_ns(const struct distribution *distribution, unsigned percent)
{
    uint64_t place = 0;
    const struct distribution_bucket *bucket = bucket_at(distribution, percent, &place);

    return bucket ? bucket->sum_ns / (double)bucket->count : NAN;
}

struct distribution_range distribution_percentile_range_ns(const struct distribution *distribution, unsigned percent)
{
    uint64_t place = 0;
    const struct distribution_bucket *bucket = bucket_at(distribution, percent, &place);

    if (!bucket)
        return (struct distribution_range){NAN, NAN};
    return (struct distribution_range){(double)(place == bucket->count ? bucket->longest_ns : bucket->shortest_ns),
                                       (double)(place == 1 ? bucket->shortest_ns : bucket->longest_ns)};
}

/* Of a bucket that is taken in part, the longest are wanted: they are no shorter than its mean. */
struct distribution_range distribution_one_percent_low_range(const struct distribution *distribution)
{
    const uint64_t wanted = share_rounded_up(distribution->count, 1);
    uint64_t left = wanted;
    double least_ns = 0;
    double most_ns = 0;

    for (size_t i = DISTRIBUTION_BUCKETS; i > 0 && left > 0; i--) {
        const struct distribution_bucket *bucket = &distribution->buckets[i - 1];
        const uint64_t taken = bucket->count < left ? bucket->count : left;

        if (taken == 0)
            continue;
        least_ns += bucket->sum_ns / (double)bucket->count * (double)taken;
        most_ns += taken == bucket->count ? bucket->sum_ns : (double)bucket->longest_ns * (double)taken;
        left -= taken;
    }
    if (least_ns <= 0)
        return (struct distribution_range){NAN, NAN};
    return (struct distribution_range){1e9 * (double)wanted / most_ns, 1e9 * (double)wanted / least_ns};
}
