/* Confidence intervals for the difference of two means, from few samples. */
#pragma once
#include "base/basics.h"

void sort_values(double *values, size_t count);

/* Sorts `values`, of which there is at least one. */
double median_of(double *values, size_t count);

/* Zeroed is empty. */
struct sample {
    size_t count;
    double mean;
    double squares; /* The sum of squared distances from the mean. */
};

struct interval {
    double low;
    double high;
};

/* A value that is not finite is unknown, and left out. */
void sample_add(struct sample *sample, double value);

/* NAN without a value, and the deviation without two. */
double sample_mean(const struct sample *sample);
double sample_deviation(const struct sample *sample);

/* The t that Student's distribution exceeds, in either direction, with probability `risk`. */
double student_critical(double risk, double freedom);

/* Welch's interval for `after` minus `before`, which misses the truth with probability `risk`. Each deviation counts
 * as at least `least_deviation`, which is above 0. Both ends are NAN unless each side has two values. */
struct interval welch_interval(const struct sample *before, const struct sample *after, double risk,
                               double least_deviation);
