#include "analysis/tally/statistics.h"

#include <math.h>
#include <stdlib.h>

/* PerfDog. */
#define SMALL_JANK_OVER_NS (NS_PER_S / 24)
#define LONG_FRAME_NS (100 * NS_PER_MS)
enum { DROP_OVER = 8 };

/* Android vitals. */
#define SLOW_OVER_NS (16 * NS_PER_MS)
#define SESSION_WARMUP_NS (60 * NS_PER_S)
#define UNDER_20_FPS_NS (50 * NS_PER_MS)
#define UNDER_30_FPS_NS (34 * NS_PER_MS)

void statistics_add_second(struct statistics *statistics, const struct fps_second *second)
{
    struct rates *rates = &statistics->rates;

    if (statistics->points++ == 0)
        statistics->start_ns = second->point.start_ns;
    if (second->point.quality != FPS_VALID || second->is_partial) {
        rates->previous = 0;
        return;
    }
    const unsigned rate = (unsigned)fmin(second->point.value, RATE_MAX);

    rates->seconds++;
    rates->seconds_at[rate]++;
    rates->drops += rates->previous > rate + DROP_OVER;
    rates->previous = rate;
}

static double per_second(const struct rates *rates, double total)
{
    return rates->seconds > 0 ? total / (double)rates->seconds : NAN;
}

double rates_variance(const struct rates *rates)
{
    double sum = 0;
    double squares = 0;

    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        sum += (double)rate * rates->seconds_at[rate];
    const double mean = per_second(rates, sum);
    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        squares += (rate - mean) * (rate - mean) * rates->seconds_at[rate];
    return per_second(rates, squares);
}

double rates_at_rank(const struct rates *rates, uint64_t rank)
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
    return (rates_at_rank(rates, (rates->seconds + 1) / 2) + rates_at_rank(rates, rates->seconds / 2 + 1)) / 2;
}

double rates_percent_within(const struct rates *rates, double least, double most)
{
    double count = 0;

    for (unsigned rate = 0; rate <= RATE_MAX; rate++)
        count += rate >= least && rate <= most ? rates->seconds_at[rate] : 0;
    return per_second(rates, 100 * count);
}

static void add_as_perfdog(struct perfdog *perfdog, const struct frame_interval *interval)
{
    const int64_t length_ns = interval->length_ns;

    if (interval->follows_break)
        perfdog->history.count = 0;
    else
        perfdog->rises += length_ns - perfdog->previous_ns > LONG_FRAME_NS;
    perfdog->previous_ns = length_ns;
    perfdog->at_least_100ms += length_ns >= LONG_FRAME_NS;

    const bool stands_out = frame_history_is_doubled_by(&perfdog->history, length_ns);
    frame_history_add(&perfdog->history, length_ns);
    perfdog->small_jank += stands_out && length_ns > SMALL_JANK_OVER_NS;
    if (stands_out && length_ns > JANK_OVER_NS) {
        perfdog->jank++;
        perfdog->big_jank += length_ns > BIG_JANK_OVER_NS;
        perfdog->jank_ns += (double)length_ns;
        /* Not in the published rule, but PerfDog's reports only come out so: the next three frames are not judged. */
        perfdog->history.count = 0;
    }
}

double statistics_perfdog_stutter_percent(const struct statistics *statistics)
{
    return statistics->intervals.count > 0 ? 100 * statistics->perfdog.jank_ns / statistics->intervals.sum_ns : NAN;
}

/* Welford's method, which loses no digits over a long capture. */
static void add_jitter(struct jitter *jitter, int64_t length_ns, uint64_t count)
{
    const double distance_ns = (double)length_ns - jitter->mean_ns;

    jitter->mean_ns += distance_ns / (double)count;
    jitter->squares += distance_ns * ((double)length_ns - jitter->mean_ns);
    if (jitter->previous_ns > 0) {
        jitter->steps_ns += (double)llabs(length_ns - jitter->previous_ns);
        jitter->steps++;
    }
    jitter->previous_ns = length_ns;
}

static void add_frame_time(struct statistics *statistics, int64_t time_ns, int64_t length_ns)
{
    struct vitals *vitals = &statistics->vitals;

    distribution_add(&statistics->frame_times, length_ns);
    add_jitter(&statistics->jitter, length_ns, statistics->frame_times.count);
    if (statistics->points > 0 && time_ns - statistics->start_ns > SESSION_WARMUP_NS) {
        vitals->session_frames++;
        vitals->under_20_fps += length_ns >= UNDER_20_FPS_NS;
        vitals->under_30_fps += length_ns >= UNDER_30_FPS_NS;
    }
}

void statistics_add_picture(struct statistics *statistics, const struct moment *picture,
                            const struct frame_interval *interval)
{
    statistics->pictures_from[picture->source]++;
    statistics->pictures_at_render_end += picture->at_render_end;
    if (!interval)
        return;
    add_as_perfdog(&statistics->perfdog, interval);
    distribution_add(&statistics->intervals, interval->length_ns);
    if (interval->follows_break || interval->is_idle)
        statistics->jitter.previous_ns = 0;
    if (!interval->is_idle || interval->stall_ns > 0)
        add_frame_time(statistics, picture->time_ns, interval_frame_time_ns(interval));
}

void statistics_add_render_time(struct statistics *statistics, int64_t render_ns)
{
    statistics->vitals.rendered += is_known(render_ns);
    statistics->vitals.slow += render_ns > SLOW_OVER_NS;
}
