/* A mergeable histogram of signed durations. Its buckets are part of the fleet contract and never change.
 *
 * Bucket 0 starts at 0. Buckets 0 to 31 are 250 us wide; from 8 ms on each doubling has 16 equal buckets, and bucket
 * 239 takes all from 63.488 s on. Bucket -1 - n mirrors bucket n. So a percentile is off by at most 125 us or 3.2%. */
#pragma once
#include "base/basics.h"

enum { HISTOGRAM_BUCKET_MIN = -240, HISTOGRAM_BUCKET_MAX = 239 };

/* Zeroed is empty. */
struct histogram {
    uint64_t count;
    uint32_t buckets[HISTOGRAM_BUCKET_MAX - HISTOGRAM_BUCKET_MIN + 1];
};

void histogram_add(struct histogram *histogram, int64_t value_ns);

/* The middle of the bucket that holds the nearest rank; UNKNOWN when empty. */
int64_t histogram_percentile_ns(const struct histogram *histogram, double percent);

/* For encoders. histogram_add_to_bucket() is false for a bucket that does not exist. */
uint32_t histogram_bucket_count(const struct histogram *histogram, int bucket);
bool histogram_add_to_bucket(struct histogram *histogram, int64_t bucket, uint32_t count);
int64_t histogram_bucket_start_ns(int bucket);

/* The exact percentile of a few values, rounded down to one of them. It sorts them. UNKNOWN if there are none. */
int64_t percentile_of(int64_t *values, size_t count, unsigned percent);
