/* Where a noisy series with outliers moves to another level.
 *
 * Candidates come from optimal partitioning under the biweight loss (Fearnhead and Rigaill, "Changepoint detection in
 * the presence of outliers", 2019). The weakest is then merged away until each one left passes a t-test. */
#pragma once
#include "base/student.h"

enum { OBSERVATIONS_MAX = 1000 };

struct observation {
    double value;  /* Finite. */
    size_t trials; /* How many measurements it is the median of. */
};

/* Observations `first` up to but not including `end`. */
struct level {
    size_t first;
    size_t end;
    struct sample inliers;
    size_t trials; /* Of the inliers. */
};

struct levels {
    double least_deviation;
    double deviation; /* Within levels, of all together. */
    size_t freedom;
    size_t count;
    struct level list[OBSERVATIONS_MAX];
};

/* A series without a change gets a second level with probability `risk` at most. `resolution`, above 0, is the coarsest
 * that values may be rounded to. `count` is from 1 to OBSERVATIONS_MAX. */
void levels_find(const struct observation *series, size_t count, double risk, double resolution, struct levels *found);

/* For `after` minus `before`, both with the noise of `levels`. It misses the truth with probability `risk`, if they
 * were chosen beforehand. NAN if there is too little to tell the noise. */
struct interval levels_difference(const struct levels *levels, const struct level *before, const struct level *after,
                                  double risk);

/* The mean and spread of those that are not far from the median. Sorts `values`; there are 1 to OBSERVATIONS_MAX. */
struct sample sample_without_outliers(double *values, size_t count, double least_deviation);
