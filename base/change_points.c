#include "base/change_points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In deviations. Beyond the first, a value costs a candidate level no more; beyond the second, it is an outlier. */
static const double loss_reach = 3;
static const double inlier_reach = 3.2;

/* A level far from most values has noise of its own, of about this share of the distance. */
static const double noise_of_distance = 0.2;

/* Above the cost of one outlier, and well below what a change must reach. */
static const double candidate_penalty = 10;

/* Outliers come in twos by chance, and somewhere in a long series in threes and fours. */
enum { OUTER_TRIALS_MIN = 4, INNER_TRIALS_MIN = 5, LEVEL_OBSERVATIONS_MIN = 2 };

/* Two levels whose own noise is further than this from the whole's are judged by their own. */
static const double noise_ratio_max = 1.5;

/* Of a normal distribution, from distances to its centre. */
static double robust_deviation(double *distances, size_t count)
{
    const double rough = 1.4826 * median_of(distances, count);
    double squares = 0;
    size_t near = 0;

    for (; near < count && distances[near] <= 3.5 * rough; near++)
        squares += distances[near] * distances[near];
    return near > 0 ? sqrt(squares / (double)near) : rough;
}

/* Neighbours share a level nearly always, so their differences show the noise alone. */
static double deviation_of_neighbours(const struct observation *series, size_t count)
{
    double distances[OBSERVATIONS_MAX];

    for (size_t i = 1; i < count; i++)
        distances[i - 1] = fabs(series[i].value - series[i - 1].value) / M_SQRT2;
    return count > 1 ? robust_deviation(distances, count - 1) : 0;
}

struct sample sample_without_outliers(double *values, size_t count, double least_deviation)
{
    const double median = median_of(values, count);
    double distances[OBSERVATIONS_MAX];
    struct sample sample = {0};

    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - median);
    /* Few values may lie close by chance, and the rest are then no outliers. */
    const double reach = (4 + 20 / (double)count) * fmax(robust_deviation(distances, count), least_deviation);
    for (size_t i = 0; i < count; i++) {
        if (fabs(values[i] - median) <= reach)
            sample_add(&sample, values[i]);
    }
    return sample;
}

/* Values that agree exactly show that the noise is under their rounding, not that there is none. */
static double rounding_of(double *values, size_t count, double resolution)
{
    double least = resolution;

    sort_values(values, count);
    for (size_t i = 1; i < count; i++) {
        if (values[i] > values[i - 1])
            least = fmin(least, (values[i] - values[i - 1]) / 2);
    }
    return least;
}

struct noise {
    double median; /* Of the whole series. */
    double deviation;
};

static double deviation_at(struct noise noise, double level)
{
    return fmax(noise.deviation, noise_of_distance * fabs(level - noise.median));
}

static double loss(double value, double level, double deviation)
{
    const double distance = (value - level) / deviation;
    const double square = distance * distance;

    return square < loss_reach * loss_reach ? square : loss_reach * loss_reach;
}

/* Each observation's value is tried as a level. */
static void find_candidates(const struct observation *series, size_t count, struct noise noise, struct levels *found)
{
    double costs[OBSERVATIONS_MAX] = {0};  /* The least, so far, of the partitions that end in each level. */
    size_t starts[OBSERVATIONS_MAX] = {0}; /* Where that last level began. */
    size_t best_starts[OBSERVATIONS_MAX];
    double deviations[OBSERVATIONS_MAX];
    double best = 0;

    for (size_t level = 0; level < count; level++)
        deviations[level] = deviation_at(noise, series[level].value);
    for (size_t at = 0; at < count; at++) {
        const double afresh = best + candidate_penalty;

        best = INFINITY;
        best_starts[at] = 0;
        for (size_t level = 0; level < count; level++) {
            if (afresh < costs[level]) {
                costs[level] = afresh;
                starts[level] = at;
            }
            costs[level] += loss(series[at].value, series[level].value, deviations[level]);
            if (costs[level] < best) {
                best = costs[level];
                best_starts[at] = starts[level];
            }
        }
    }
    found->count = 0;
    for (size_t end = count; end > 0; end = best_starts[end - 1])
        found->count++;
    for (size_t end = count, index = found->count; end > 0; end = best_starts[end - 1])
        found->list[--index] = (struct level){.first = best_starts[end - 1], .end = end};
}

static void measure_level(const struct observation *series, struct noise noise, struct level *level)
{
    const size_t count = level->end - level->first;
    const double own = count >= INNER_TRIALS_MIN ? deviation_of_neighbours(series + level->first, count) : 0;
    double values[OBSERVATIONS_MAX];

    for (size_t i = 0; i < count; i++)
        values[i] = series[level->first + i].value;
    sort_values(values, count);
    const double middle = values[count / 2];
    const double reach = inlier_reach * fmax(deviation_at(noise, middle), own / noise_ratio_max);

    level->inliers = (struct sample){0};
    level->trials = 0;
    for (const struct observation *each = series + level->first; each < series + level->end; each++) {
        if (fabs(each->value - middle) <= reach) {
            sample_add(&level->inliers, each->value);
            level->trials += each->trials;
        }
    }
}

static void pool_noise(struct levels *levels)
{
    double squares = 0;

    levels->freedom = 0;
    for (size_t i = 0; i < levels->count; i++) {
        squares += levels->list[i].inliers.squares;
        levels->freedom += levels->list[i].inliers.count - 1;
    }
    levels->deviation = fmax(levels->least_deviation, sqrt(squares / (double)max_size(levels->freedom, 1)));
}

struct interval levels_difference(const struct levels *levels, const struct level *before, const struct level *after,
                                  double risk)
{
    const struct sample *a = &before->inliers;
    const struct sample *b = &after->inliers;
    const size_t own_freedom = a->count + b->count - 2;
    const double own =
        fmax(levels->least_deviation, sqrt((a->squares + b->squares) / (double)max_size(own_freedom, 1)));
    const bool is_unlike = own > noise_ratio_max * levels->deviation || levels->deviation > 2 * noise_ratio_max * own;
    const bool uses_own = is_unlike || own_freedom > levels->freedom;
    const size_t freedom = uses_own ? own_freedom : levels->freedom;

    if (freedom == 0)
        return (struct interval){NAN, NAN};
    const double margin = student_critical(risk, (double)freedom) * (uses_own ? own : levels->deviation) *
                          sqrt(1 / (double)a->count + 1 / (double)b->count);
    return (struct interval){b->mean - a->mean - margin, b->mean - a->mean + margin};
}

/* Outliers among a few ordinary values look like a level of their own, whose outliers are the ordinary ones. */
static bool is_established(const struct level *level, bool is_outer)
{
    const size_t outliers = level->end - level->first - level->inliers.count;

    return level->inliers.count >= LEVEL_OBSERVATIONS_MIN &&
           level->trials >= (is_outer ? OUTER_TRIALS_MIN : INNER_TRIALS_MIN) + min_size(outliers, 1) + outliers / 2;
}

/* These two return the level that is to join the one before it, or 0. */

static size_t find_too_short(const struct levels *levels)
{
    const struct level *list = levels->list;
    size_t shortest = levels->count;

    for (size_t i = 0; i < levels->count; i++) {
        if (!is_established(&list[i], i == 0 || i + 1 == levels->count) &&
            (shortest == levels->count || list[i].trials < list[shortest].trials))
            shortest = i;
    }
    if (shortest == levels->count)
        return 0;
    if (shortest == 0 || shortest + 1 == levels->count)
        return max_size(shortest, 1);
    const double mean = list[shortest].inliers.mean;
    return shortest + (fabs(list[shortest + 1].inliers.mean - mean) < fabs(list[shortest - 1].inliers.mean - mean));
}

static size_t find_weakest(const struct levels *levels, double risk)
{
    double least = 1;
    size_t weakest = 0;

    for (size_t i = 1; i < levels->count; i++) {
        const struct interval step = levels_difference(levels, &levels->list[i - 1], &levels->list[i], risk);
        const double strength = fabs(step.high + step.low) / (step.high - step.low); /* Over 1 if it excludes 0. */

        if (!(strength > least)) {
            least = strength;
            weakest = i;
        }
    }
    return weakest;
}

/* Where it most probably lies to within one place, which beats the likeliest single place when two are close. */
static void place_boundary(const struct observation *series, struct noise noise, struct level *before,
                           struct level *after)
{
    const double reach = fmax(noise.deviation, fabs(after->inliers.mean - before->inliers.mean) / (2 * loss_reach));
    double costs[OBSERVATIONS_MAX + 1];
    double least = 0;
    double best = 0;

    costs[before->first] = costs[after->end] = INFINITY;
    costs[before->first + 1] = 0;
    for (size_t at = before->first + 1; at + 1 < after->end; at++) {
        costs[at + 1] = costs[at] + loss(series[at].value, before->inliers.mean, reach) -
                        loss(series[at].value, after->inliers.mean, reach);
        least = fmin(least, costs[at + 1]);
    }
    for (size_t at = before->first + 1; at < after->end; at++) {
        const double odds =
            exp((least - costs[at - 1]) / 2) + 1.25 * exp((least - costs[at]) / 2) + exp((least - costs[at + 1]) / 2);

        if (odds > best) {
            best = odds;
            before->end = after->first = at;
        }
    }
    measure_level(series, noise, before);
    measure_level(series, noise, after);
}

static void merge_weak_levels(const struct observation *series, struct noise noise, double risk, struct levels *found)
{
    for (pool_noise(found); found->count > 1; pool_noise(found)) {
        size_t joining = find_too_short(found);

        if (joining == 0 && (joining = find_weakest(found, risk)) == 0)
            return;
        struct level *merged = &found->list[joining - 1];
        merged->end = merged[1].end;
        memmove(merged + 1, merged + 2, (--found->count - joining) * sizeof *merged);
        measure_level(series, noise, merged);
    }
}

void levels_find(const struct observation *series, size_t count, double risk, double resolution, struct levels *found)
{
    double values[OBSERVATIONS_MAX];

    for (size_t i = 0; i < count; i++)
        values[i] = series[i].value;
    found->least_deviation = rounding_of(values, count, resolution);
    struct noise noise = {median_of(values, count),
                          fmax(found->least_deviation, deviation_of_neighbours(series, count))};
    const double risk_at_each_place = risk / (double)count;

    /* What is left around the first levels tells the noise better than neighbours do. */
    for (int round = 0; round < 2; round++) {
        find_candidates(series, count, noise, found);
        for (size_t i = 0; i < found->count; i++)
            measure_level(series, noise, &found->list[i]);
        pool_noise(found);
        noise.deviation = found->deviation;
    }
    merge_weak_levels(series, noise, risk_at_each_place, found);
    for (size_t i = 1; i < found->count; i++)
        place_boundary(series, noise, &found->list[i - 1], &found->list[i]);
    merge_weak_levels(series, noise, risk_at_each_place, found);
}
