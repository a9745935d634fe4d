#include "analysis/tally/span_meter.h"

#include <math.h>

struct percentile {
    enum metric metric;
    unsigned percent;
};

static void take_second(void *context, const struct fps_second *second)
{
    struct span_meter *meter = context;

    if (!meter->has_begun)
        return;
    tally_add_second(&meter->tally, &second->point, second->length_ns);
    statistics_add_second(&meter->statistics, second);
    if (meter->observer.second)
        meter->observer.second(meter->observer.context, second);
}

static void take_picture(void *context, const struct moment *picture, const struct frame_interval *interval)
{
    struct span_meter *meter = context;

    if (!meter->has_begun)
        return;
    tally_add_picture(&meter->tally, &meter->spread, interval);
    statistics_add_picture(&meter->statistics, picture, interval);
    if (meter->observer.picture)
        meter->observer.picture(meter->observer.context, picture, interval);
}

void span_meter_init(struct span_meter *meter, uint32_t target, struct fps_sink observer)
{
    meter->observer = observer;
    fps_track_init(&meter->track, (struct fps_sink){take_second, take_picture, meter}, false, target);
}

void span_meter_follow(struct span_meter *meter, const struct span_meter *other)
{
    memset(meter, 0, sizeof *meter);
    meter->track = other->track;
    meter->track.sink.context = meter;
}

void span_meter_begin(struct span_meter *meter, int64_t start_ns)
{
    meter->has_begun = true;
    meter->track.late_pictures = meter->track.skipped_seconds = 0;
    if (is_known(start_ns))
        fps_track_cut_from(&meter->track, start_ns);
}

void span_meter_take(struct span_meter *meter, const struct moment *moment)
{
    if (meter->has_begun && moment_is_frame(moment))
        statistics_add_render_time(&meter->statistics, moment->render_ns);
    fps_track_take(&meter->track, moment, FPS_PROOF_OF_FILE);
}

void span_meter_end(struct span_meter *meter, int64_t end_ns)
{
    fps_track_finish(&meter->track, end_ns, FPS_PROOF_OF_FILE);
}

/* Any of the `untold` may belong to the count. */
static struct figure count_of(uint64_t count, uint64_t untold)
{
    return (struct figure){(double)count, (double)count, (double)(count + untold)};
}

static struct figure share_of(uint64_t part, uint64_t whole, uint64_t untold)
{
    const double all = (double)(whole + untold);

    return (struct figure){100 * (double)part / (double)whole, 100 * (double)part / all,
                           100 * (double)(part + untold) / all};
}

static double milliseconds(double duration_ns)
{
    return duration_ns / (double)NS_PER_MS;
}

static struct figure percentile_in(const struct histogram *histogram, int64_t largest_ns, unsigned percent)
{
    const int64_t middle_ns = histogram_percentile_ns(histogram, percent);
    int bucket = HISTOGRAM_BUCKET_MIN;

    while (histogram_bucket_start_ns(bucket + 1) <= middle_ns)
        bucket++;
    const int64_t high_ns =
        bucket == HISTOGRAM_BUCKET_MAX ? largest_ns : min_i64(histogram_bucket_start_ns(bucket + 1), largest_ns);
    const int64_t low_ns = min_i64(histogram_bucket_start_ns(bucket), high_ns);
    return (struct figure){milliseconds((double)min_i64(middle_ns, high_ns)), milliseconds((double)low_ns),
                           milliseconds((double)high_ns)};
}

void figures_of_frames(const struct tally *tally, const struct tally_spread *spread,
                       struct figure metrics[METRIC_COUNT])
{
    static const struct percentile percentiles[] = {
        {METRIC_OVERRUN_P50, 50}, {METRIC_OVERRUN_P90, 90}, {METRIC_OVERRUN_P95, 95}, {METRIC_OVERRUN_P99, 99}};
    const struct frame_counts *frames = &tally->frames;
    const uint64_t untold = tally->unjudgeable + tally->held_back;
    const double freeze_ms = milliseconds((double)max_i64(tally->longest_freeze_ns, tally->longest_missed_ns));
    struct figure *longest = &metrics[METRIC_FRAME_TIME_MAX];

    if (freeze_ms > 0)
        *longest = (struct figure){fmax(longest->value, freeze_ms), fmax(longest->low, freeze_ms),
                                   fmax(longest->high, freeze_ms)};
    if (frames->abilities & KNOWS_FRAMES)
        metrics[METRIC_FRAMES] = count_of(frames->total, tally->held_back);
    if (frames->drawn > 0 || tally->frozen > 0)
        metrics[METRIC_FROZEN_FRAMES] = count_of(tally->frozen, tally->long_blind_pauses);
    if (frames->judged > 0) {
        metrics[METRIC_MISSED] = count_of(frames->missed, untold);
        metrics[METRIC_TIME_LOST] = figure_exactly(milliseconds((double)frame_counts_lost_ns(frames)));
        if (tally->unjudgeable > 0)
            metrics[METRIC_TIME_LOST].high += milliseconds((double)(tally->pacing.hitch_ns + tally->blind_ns));
        metrics[METRIC_MISSED_PERCENT] = share_of(frames->missed, frames->judged, untold);
    }
    if (frames->judged > 0 && (frames->abilities & KNOWS_JANK_TYPES)) {
        metrics[METRIC_APP_MISSED_PERCENT] = share_of(frames->app, frames->judged, untold);
        metrics[METRIC_COMPOSITOR_MISSED_PERCENT] = share_of(frames->compositor, frames->judged, untold);
        metrics[METRIC_DROPPED_PERCENT] = share_of(frames->dropped, frames->judged, untold);
    } else if (frames->total > 0 && (frames->abilities & KNOWS_COUNTS) == (KNOWS_FRAMES | KNOWS_DROPS)) {
        metrics[METRIC_DROPPED_PERCENT] = share_of(frames->dropped, frames->total, 0);
    }
    if (spread->input_latency.count > 0) {
        metrics[METRIC_INPUT_LATENCY_P50] = percentile_in(&spread->input_latency, spread->longest_input_latency_ns, 50);
        metrics[METRIC_INPUT_LATENCY_P95] = percentile_in(&spread->input_latency, spread->longest_input_latency_ns, 95);
        metrics[METRIC_INPUT_LATENCY_MAX] = figure_exactly(milliseconds((double)spread->longest_input_latency_ns));
    }
    /* The overrun of a few windows says nothing about a game that is drawn beside them. */
    if (spread->overrun.count == 0 || tally->unjudgeable > 0)
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(percentiles); i++)
        metrics[percentiles[i].metric] =
            percentile_in(&spread->overrun, spread->largest_overrun_ns, percentiles[i].percent);
    metrics[METRIC_OVERRUN_MAX] = figure_exactly(milliseconds((double)spread->largest_overrun_ns));
}

static void settle_frame_times(const struct distribution *times, struct figure *metrics)
{
    static const struct percentile percentiles[] = {{METRIC_FRAME_TIME_P50, 50},
                                                    {METRIC_FRAME_TIME_P90, 90},
                                                    {METRIC_FRAME_TIME_P95, 95},
                                                    {METRIC_FRAME_TIME_P99, 99}};
    const struct distribution_range low = distribution_one_percent_low_range(times);

    for (size_t i = 0; i < ARRAY_LENGTH(percentiles); i++) {
        const struct distribution_range range = distribution_percentile_range_ns(times, percentiles[i].percent);
        const double value =
            fmax(range.low, fmin(distribution_percentile_ns(times, percentiles[i].percent), range.high));

        metrics[percentiles[i].metric] =
            (struct figure){milliseconds(value), milliseconds(range.low), milliseconds(range.high)};
    }
    metrics[METRIC_FRAME_TIME_MEAN] = figure_exactly(milliseconds(distribution_mean_ns(times)));
    metrics[METRIC_FRAME_TIME_MAX] = figure_exactly(milliseconds((double)times->longest_ns));
    metrics[METRIC_FPS_DRAWING] = figure_exactly(1e9 / distribution_mean_ns(times));
    metrics[METRIC_ONE_PERCENT_LOW] = (struct figure){low.high, low.low, low.high};
}

/* Widens each figure to what it would be if the pauses were freezes. */
static void allow_for_freezes(const struct tally *tally, const struct distribution *intervals, struct figure *metrics)
{
    const struct pacing_counts *pacing = &tally->pacing;
    const double blind_ns = (double)tally->blind_ns;
    const double all_ns = (double)pacing->drawing_ns + blind_ns;
    struct figure frozen[METRIC_COUNT];

    memcpy(frozen, metrics, sizeof frozen);
    settle_frame_times(intervals, frozen);
    frozen[METRIC_JANK].high += (double)tally->blind_pauses;
    frozen[METRIC_BIG_JANK].high += (double)tally->blind_pauses;
    frozen[METRIC_STUTTER_PERCENT].high = 100 * ((double)pacing->jank_ns + blind_ns) / all_ns;
    frozen[METRIC_HITCH_MS_PER_S].high = 1000 * ((double)pacing->hitch_ns + blind_ns) / all_ns;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        metrics[metric].low = fmin(metrics[metric].low, frozen[metric].low);
        metrics[metric].high = fmax(metrics[metric].high, frozen[metric].high);
    }
}

static void settle_pacing(const struct tally *tally, const struct statistics *statistics, struct figure *metrics)
{
    settle_frame_times(&statistics->frame_times, metrics);
    metrics[METRIC_JANK] = count_of(tally->pacing.jank, 0);
    metrics[METRIC_BIG_JANK] = count_of(tally->pacing.big_jank, 0);
    metrics[METRIC_STUTTER_PERCENT] = figure_exactly(pacing_stutter_percent(&tally->pacing));
    metrics[METRIC_HITCH_MS_PER_S] = figure_exactly(pacing_hitch_ms_per_s(&tally->pacing));
    if (tally->blind_pauses > 0)
        allow_for_freezes(tally, &statistics->intervals, metrics);
}

void span_meter_figures(const struct span_meter *meter, struct figure metrics[METRIC_COUNT])
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        metrics[metric] = figure_exactly(NAN);
    metrics[METRIC_FPS_AVERAGE] = figure_exactly(tally_average_fps(&meter->tally));
    metrics[METRIC_FPS_MEDIAN] = figure_exactly(rates_median(&meter->statistics.rates));
    if (meter->tally.frame_times > 0)
        settle_pacing(&meter->tally, &meter->statistics, metrics);
    figures_of_frames(&meter->tally, &meter->spread, metrics);
}
