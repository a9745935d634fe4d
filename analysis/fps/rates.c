#include "analysis/fps/rates.h"

#include <math.h>

enum { DROP_OVER = 8 };

void rates_add(struct rates *rates, const struct fps_point *point)
{
    if (point->quality != FPS_VALID) {
        rates->previous = 0;
        return;
    }
    const unsigned rate = (unsigned)fmin(point->value, RATE_MAX);

    rates->seconds++;
    rates->seconds_at[rate]++;
    rates->drops += rates->previous > rate + DROP_OVER;
    rates->previous = rate;
}

static double per_second(const struct rates *rates, double total)
{
    return rates->seconds > 0 ? total / (double)rates->seconds : NAN;
}

double rates_average(const struct rates *rates)
{
    double sum = 0;

    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        sum += (double)rate * rates->seconds_at[rate];
    return per_second(rates, sum);
}

static double variance(const struct rates *rates)
{
    const double average = rates_average(rates);
    double sum = 0;

    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        sum += (rate - average) * (rate - average) * rates->seconds_at[rate];
    return per_second(rates, sum);
}

/* Ranks count from 1. */
static double at_rank(const struct rates *rates, uint64_t rank)
{
    uint64_t seen = 0;

    for (unsigned rate = 0; rate <= RATE_MAX && rates->seconds > 0; rate++) {
        seen += rates->seconds_at[rate];
        if (seen >= rank)
            return rate;
    }
    return NAN;
}

double rates_median(const struct rates *rates)
{
    return (at_rank(rates, (rates->seconds + 1) / 2) + at_rank(rates, rates->seconds / 2 + 1)) / 2;
}

static double percent_within(const struct rates *rates, double least, double most)
{
    double count = 0;

    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        count += rate >= least && rate <= most ? rates->seconds_at[rate] : 0;
    return per_second(rates, 100 * count);
}

double rates_idle_percent(const struct rates *rates)
{
    return percent_within(rates, 0, 0);
}

void rates_write_members(const struct rates *rates, double duration_ns, struct json *json)
{
    const double median = rates_median(rates);
    const double hours = (duration_ns > 0 ? duration_ns / 1e9 : (double)rates->seconds) / 3600;

    json_count(json, "seconds", rates->seconds);
    json_number(json, "average", rates_average(rates));
    json_number(json, "idle_percent", rates_idle_percent(rates));
    json_number(json, "median", median);
    json_number(json, "min", at_rank(rates, 1));
    json_number(json, "max", at_rank(rates, rates->seconds));
    json_number(json, "variance", variance(rates));
    json_number(json, "deviation", sqrt(variance(rates)));
    json_number(json, "at_least_18_percent", percent_within(rates, 18, RATE_MAX));
    json_number(json, "at_least_25_percent", percent_within(rates, 25, RATE_MAX));
    json_number(json, "med_range_percent", percent_within(rates, median * 4 / 5, median * 6 / 5));
    json_int64(json, "drops", rates->seconds > 0 ? (int64_t)rates->drops : UNKNOWN);
    json_number(json, "drops_per_hour", rates->seconds > 0 ? (double)rates->drops / hours : NAN);
}
