#include "base/student.h"

#include <math.h>
#include <stdlib.h>

enum { FRACTION_TERMS = 200, BISECTIONS = 50 };

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_values(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
}

double median_of(double *values, size_t count)
{
    sort_values(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void sample_add(struct sample *sample, double value)
{
    if (!isfinite(value))
        return;
    const double distance = value - sample->mean;

    sample->count++;
    sample->mean += distance / (double)sample->count;
    sample->squares += distance * (value - sample->mean);
}

double sample_mean(const struct sample *sample)
{
    return sample->count > 0 ? sample->mean : NAN;
}

double sample_deviation(const struct sample *sample)
{
    return sample->count > 1 ? sqrt(sample->squares / (double)(sample->count - 1)) : NAN;
}

/* The regularised incomplete beta function by its continued fraction (DLMF 8.17.22), evaluated from the tail. It
 * converges quickly for x under (a + 1) / (a + b + 2). */
static double beta_fraction(double x, double a, double b)
{
    double tail = 1;

    for (int term = FRACTION_TERMS; term > 0; term--) {
        const double m = floor(term / 2.0);
        const double above = term % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);

        tail = 1 + above * x / ((a + term - 1) * (a + term)) / tail;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * tail);
}

static double incomplete_beta(double x, double a, double b)
{
    return x < (a + 1) / (a + b + 2) ? beta_fraction(x, a, b) : 1 - beta_fraction(1 - x, b, a);
}

/* Both tails together are I(x; freedom / 2, 1 / 2) at x = freedom / (freedom + t * t), which rises with x. */
double student_critical(double risk, double freedom)
{
    double low = 0;
    double high = 1;

    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = (low + high) / 2;

        if (incomplete_beta(middle, freedom / 2, 0.5) < risk)
            low = middle;
        else
            high = middle;
    }
    return sqrt(freedom * (1 - high) / high);
}

static double variance_of_mean(const struct sample *sample, double least_deviation)
{
    return pow(fmax(sample_deviation(sample), least_deviation), 2) / (double)sample->count;
}

struct interval welch_interval(const struct sample *before, const struct sample *after, double risk,
                               double least_deviation)
{
    if (before->count < 2 || after->count < 2)
        return (struct interval){NAN, NAN};
    const double first = variance_of_mean(before, least_deviation);
    const double second = variance_of_mean(after, least_deviation);
    const double freedom = pow(first + second, 2) /
                           (first * first / (double)(before->count - 1) + second * second / (double)(after->count - 1));
    const double margin = student_critical(risk, freedom) * sqrt(first + second);
    const double change = after->mean - before->mean;

    return (struct interval){change - margin, change + margin};
}
