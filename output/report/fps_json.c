/* The `fps` and `gauges` of a report. */
#include <math.h>

#include "output/message_json.h"
#include "output/report/report_output.h"

#define IDLE_AWARE_ALGORITHM "idle-aware/1"
#define PERFDOG_ALGORITHM "perfdog-compatible/1"

enum { SLOW_SESSION_OVER_PERCENT = 25 };

static double percent_of(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : NAN;
}

static enum frame_source main_source(const struct span_meter *meter)
{
    enum frame_source most = meter->track.source;

    for (enum frame_source source = SOURCE_NONE; source < SOURCE_COUNT; source++) {
        if (meter->statistics.pictures_from[source] > meter->statistics.pictures_from[most])
            most = source;
    }
    return most;
}

static enum fps_algorithm main_algorithm(const struct span_meter *meter)
{
    const uint64_t pictures = meter->tally.pacing.pictures;

    if (pictures == 0)
        return meter->statistics.points > 0 ? meter->track.algorithm : FPS_ALGORITHM_NONE;
    return meter->statistics.pictures_at_render_end * 2 > pictures ? FPS_BY_RENDER_ENDS : FPS_BY_PRESENTS;
}

static void write_rates(const struct span_meter *meter, struct json *json)
{
    const struct rates *rates = &meter->statistics.rates;
    const double duration_ns = meter->statistics.intervals.sum_ns;
    const double hours = (duration_ns > 0 ? duration_ns / 1e9 : (double)rates->seconds) / 3600;
    const double median = rates_median(rates);

    json_count(json, "seconds", rates->seconds);
    json_number(json, "average", tally_average_fps(&meter->tally));
    json_number(json, "idle_percent", rates_percent_within(rates, 0, 0));
    json_number(json, "median", median);
    json_number(json, "min", rates_at_rank(rates, 1));
    json_number(json, "max", rates_at_rank(rates, rates->seconds));
    json_number(json, "variance", rates_variance(rates));
    json_number(json, "deviation", sqrt(rates_variance(rates)));
    json_number(json, "at_least_18_percent", rates_percent_within(rates, 18, RATE_MAX));
    json_number(json, "at_least_25_percent", rates_percent_within(rates, 25, RATE_MAX));
    json_number(json, "med_range_percent", rates_percent_within(rates, median * 4 / 5, median * 6 / 5));
    json_int64(json, "drops", rates->seconds > 0 ? (int64_t)rates->drops : UNKNOWN);
    json_number(json, "drops_per_hour", rates->seconds > 0 ? (double)rates->drops / hours : NAN);
}

static void write_distribution(const struct distribution *distribution, struct json *json)
{
    json_number(json, "one_percent_low", distribution_one_percent_low_range(distribution).high);
    if (!json_open_if(distribution->count > 0, json, "frame_time_ms"))
        return;
    json_number(json, "mean", distribution_mean_ns(distribution) / 1e6);
    json_number(json, "p50", distribution_percentile_ns(distribution, 50) / 1e6);
    json_number(json, "p90", distribution_percentile_ns(distribution, 90) / 1e6);
    json_number(json, "p95", distribution_percentile_ns(distribution, 95) / 1e6);
    json_number(json, "p99", distribution_percentile_ns(distribution, 99) / 1e6);
    json_number(json, "max", (double)distribution->longest_ns / 1e6);
    json_number(json, "error_percent", DISTRIBUTION_ERROR_PERCENT);
    json_close_object(json);
}

static void write_jitter(const struct jitter *jitter, uint64_t count, struct json *json)
{
    if (!json_open_if(count > 0, json, "jitter"))
        return;
    json_number(json, "deviation_ms", sqrt(jitter->squares / (double)count) / 1e6);
    json_number(json, "mean_step_ms", jitter->steps > 0 ? jitter->steps_ns / (double)jitter->steps / 1e6 : NAN);
    json_close_object(json);
}

static void write_perfdog(const struct statistics *statistics, struct json *json)
{
    const struct perfdog *perfdog = &statistics->perfdog;
    const double minutes = statistics->intervals.sum_ns / 60e9;

    if (!json_open_if(statistics->intervals.count > 0, json, "perfdog"))
        return;
    json_text(json, "algorithm", PERFDOG_ALGORITHM);
    json_count(json, "jank", perfdog->jank);
    json_count(json, "big_jank", perfdog->big_jank);
    json_count(json, "small_jank", perfdog->small_jank);
    json_number(json, "jank_per_10_min", (double)perfdog->jank * 10 / minutes);
    json_number(json, "big_jank_per_10_min", (double)perfdog->big_jank * 10 / minutes);
    json_number(json, "stutter_percent", statistics_perfdog_stutter_percent(statistics));
    json_number(json, "at_least_100ms_percent", percent_of(perfdog->at_least_100ms, statistics->intervals.count));
    json_count(json, "delta", perfdog->rises);
    json_number(json, "delta_per_hour", (double)perfdog->rises * 60 / minutes);
    json_close_object(json);
}

static void write_idle_aware(const struct span_meter *meter, struct json *json)
{
    if (!json_open_if(meter->tally.pacing.pictures > 0, json, "idle_aware"))
        return;
    json_text(json, "algorithm", IDLE_AWARE_ALGORITHM);
    pacing_counts_write_members(&meter->tally.pacing, json);
    json_count(json, "still_spells", meter->statistics.intervals.count - meter->tally.frame_times);
    json_number(json, "average", tally_drawing_fps(&meter->tally));
    write_distribution(&meter->statistics.frame_times, json);
    json_close_object(json);
}

static void write_session(uint64_t slow, uint64_t frames, struct json *json, const char *key)
{
    if (!json_open_if(frames > 0, json, key))
        return;
    json_number(json, "slow_percent", percent_of(slow, frames));
    json_bool(json, "slow", slow * 100 > frames * SLOW_SESSION_OVER_PERCENT);
    json_close_object(json);
}

static void write_vitals(const struct span_meter *meter, struct json *json)
{
    const struct vitals *vitals = &meter->statistics.vitals;
    const struct tally *tally = &meter->tally;
    const bool knows_frozen = tally->frozen > 0 || (tally->frames.drawn > 0 && tally->long_blind_pauses == 0);

    json_open_object(json, "vitals");
    json_int64(json, "slow_frames", vitals->rendered > 0 ? (int64_t)vitals->slow : UNKNOWN);
    json_number(json, "slow_percent", percent_of(vitals->slow, vitals->rendered));
    json_int64(json, "frozen_frames", knows_frozen ? (int64_t)tally->frozen : UNKNOWN);
    json_number(json, "frozen_percent", knows_frozen ? percent_of(tally->frozen, tally->frames.drawn) : NAN);
    write_session(vitals->under_20_fps, vitals->session_frames, json, "session_20_fps");
    write_session(vitals->under_30_fps, vitals->session_frames, json, "session_30_fps");
    json_close_object(json);
}

static void write_second(void *json, const void *second)
{
    json_number(json, NULL, ((const struct fps_second *)second)->point.value);
}

int report_write_fps(struct report *report, const struct app_report *app, struct json *json, const char *key,
                     struct error *err)
{
    const struct span_meter *meter = run_meter_whole(report->meter);

    if (!json_open_if(meter->track.source != SOURCE_NONE, json, key))
        return 0;
    json_open_array(json, "per_second");
    const int code = report_measure(report, app, write_second, json, &meter, err);
    json_close_array(json);
    json_text(json, "source", frame_source_name(main_source(meter)));
    json_text(json, "algorithm", fps_algorithm_name(main_algorithm(meter)));
    json_int64(json, "start_ns", meter->statistics.points > 0 ? meter->statistics.start_ns : UNKNOWN);
    json_count(json, "late_pictures", meter->track.late_pictures);
    json_count(json, "skipped_seconds", meter->track.skipped_seconds);
    write_rates(meter, json);
    write_distribution(&meter->statistics.intervals, json);
    write_jitter(&meter->statistics.jitter, meter->tally.frame_times, json);
    write_perfdog(&meter->statistics, json);
    write_idle_aware(meter, json);
    write_vitals(meter, json);
    json_close_object(json);
    return code;
}

struct gauge_writer {
    uint64_t gauge;
    struct json *json;
};

static void write_reading(void *context, const void *item)
{
    const struct gauge_writer *writer = context;
    const struct logged_reading *reading = item;

    if (reading->gauge == writer->gauge)
        json_number(writer->json, NULL, reading->value);
}

int report_write_gauges(const struct report *report, struct json *json, const char *key, struct error *err)
{
    int code = 0;

    json_open_object(json, key);
    for (size_t gauge = 0; gauge < report->gauge_count && code == 0; gauge++) {
        json_open_array(json, report->gauge_names[gauge]);
        code = spooled_list_read(&report->readings, 0, UINT64_MAX, write_reading, &(struct gauge_writer){gauge, json},
                                 err);
        json_close_array(json);
    }
    json_close_object(json);
    return code;
}
