#include "base/histogram.h"

#include <math.h>

enum { UNIT_NS = 250000, PER_DOUBLING = 16, EVEN_BUCKETS = 2 * PER_DOUBLING };

static int bucket_of_magnitude(int64_t magnitude_ns)
{
    const uint64_t units = (uint64_t)magnitude_ns / UNIT_NS;

    if (units < EVEN_BUCKETS)
        return (int)units;
    const int shift = 63 - __builtin_clzll(units / PER_DOUBLING);
    return (int)min_i64(shift * PER_DOUBLING + (int64_t)(units >> shift), HISTOGRAM_BUCKET_MAX);
}

int64_t histogram_bucket_start_ns(int bucket)
{
    const int number = bucket < 0 ? -bucket : bucket;
    const int64_t units =
        number < EVEN_BUCKETS ? number : (int64_t)(PER_DOUBLING + number % PER_DOUBLING) << (number / PER_DOUBLING - 1);

    return (bucket < 0 ? -units : units) * UNIT_NS;
}

uint32_t histogram_bucket_count(const struct histogram *histogram, int bucket)
{
    return histogram->buckets[bucket - HISTOGRAM_BUCKET_MIN];
}

bool histogram_add_to_bucket(struct histogram *histogram, int64_t bucket, uint32_t count)
{
    if (bucket < HISTOGRAM_BUCKET_MIN || bucket > HISTOGRAM_BUCKET_MAX)
        return false;
    uint32_t *slot = &histogram->buckets[bucket - HISTOGRAM_BUCKET_MIN];
    const uint32_t added = count < UINT32_MAX - *slot ? count : UINT32_MAX - *slot;
    *slot += added;
    histogram->count += added;
    return true;
}

void histogram_add(struct histogram *histogram, int64_t value_ns)
{
    const int bucket = value_ns >= 0 ? bucket_of_magnitude(value_ns) : -1 - bucket_of_magnitude(-(value_ns + 1));

    histogram_add_to_bucket(histogram, bucket, 1);
}

int64_t histogram_percentile_ns(const struct histogram *histogram, double percent)
{
    const double rank = fmax(1, ceil((double)histogram->count * percent / 100));
    uint64_t seen = 0;

    for (int bucket = HISTOGRAM_BUCKET_MIN; bucket <= HISTOGRAM_BUCKET_MAX; bucket++) {
        seen += histogram_bucket_count(histogram, bucket);
        if ((double)seen >= rank)
            return (histogram_bucket_start_ns(bucket) + histogram_bucket_start_ns(bucket + 1)) / 2;
    }
    return UNKNOWN;
}

int64_t percentile_of(int64_t *values, size_t count, unsigned percent)
{
    for (size_t i = 1; i < count; i++) {
        const int64_t value = values[i];
        size_t at = i;

        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return count > 0 ? values[(count - 1) * percent / 100] : UNKNOWN;
}
