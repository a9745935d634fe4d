#include "analysis/fps/statistics.h"

#include <math.h>
#include <stdlib.h>

#define IDLE_AWARE_ALGORITHM "idle-aware/1"

/* Android vitals. */
#define SLOW_OVER_NS (16 * NS_PER_MS)
#define FROZEN_OVER_NS (700 * NS_PER_MS)
#define SESSION_WARMUP_NS (60 * NS_PER_S)
#define UNDER_20_FPS_NS (50 * NS_PER_MS)
#define UNDER_30_FPS_NS (34 * NS_PER_MS)
enum { SLOW_SESSION_OVER_PERCENT = 25 };

void fps_statistics_add_second(struct fps_statistics *statistics, const struct fps_second *second)
{
    if (statistics->points++ == 0)
        statistics->start_ns = second->point.start_ns;
    rates_add(&statistics->rates, &second->point);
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

static void add_frame_time(struct fps_statistics *statistics, const struct fps_interval *interval)
{
    struct vitals *vitals = &statistics->vitals;

    distribution_add(&statistics->frame_times, interval->length_ns);
    add_jitter(&statistics->jitter, interval->length_ns, statistics->frame_times.count);
    if (statistics->points > 0 && interval->picture->time_ns - statistics->start_ns > SESSION_WARMUP_NS) {
        vitals->session_frames++;
        vitals->under_20_fps += interval->length_ns >= UNDER_20_FPS_NS;
        vitals->under_30_fps += interval->length_ns >= UNDER_30_FPS_NS;
    }
}

void fps_statistics_add_picture(struct fps_statistics *statistics, const struct fps_mark *picture,
                                const struct fps_interval *interval)
{
    statistics->pacing.pictures++;
    statistics->pictures_from[picture->source]++;
    statistics->pictures_at_render_end += picture->at_render_end;
    if (!interval)
        return;
    pacing_counts_add(&statistics->pacing, interval);
    perfdog_add(&statistics->perfdog, interval);
    distribution_add(&statistics->intervals, interval->length_ns);
    if (interval->follows_break || interval->is_idle)
        statistics->jitter.previous_ns = 0;
    if (!interval->is_idle)
        add_frame_time(statistics, interval);
}

void fps_statistics_add_render_time(struct fps_statistics *statistics, int64_t render_ns)
{
    statistics->vitals.rendered += is_known(render_ns);
    statistics->vitals.slow += render_ns > SLOW_OVER_NS;
    statistics->vitals.frozen += render_ns > FROZEN_OVER_NS;
}

static enum frame_source main_source(const struct fps_statistics *statistics, enum frame_source watched)
{
    enum frame_source most = watched;

    for (enum frame_source source = SOURCE_NONE; source < SOURCE_COUNT; source++) {
        if (statistics->pictures_from[source] > statistics->pictures_from[most])
            most = source;
    }
    return most;
}

static enum fps_algorithm main_algorithm(const struct fps_statistics *statistics)
{
    if (statistics->pacing.pictures == 0)
        return statistics->points > 0 ? FPS_BY_GAUGE : FPS_ALGORITHM_NONE;
    return statistics->pictures_at_render_end * 2 > statistics->pacing.pictures ? FPS_BY_RENDER_ENDS : FPS_BY_PRESENTS;
}

static int64_t whole_or_unknown(double value)
{
    return isnan(value) ? UNKNOWN : llround(value);
}

static int64_t count_if(bool known, uint64_t count)
{
    return known ? (int64_t)count : UNKNOWN;
}

struct fps_headline fps_statistics_headline(const struct fps_statistics *statistics, enum frame_source watched)
{
    const struct distribution *frame_times = &statistics->frame_times;
    const bool has_intervals = statistics->intervals.count > 0;

    return (struct fps_headline){
        .source = main_source(statistics, watched),
        .algorithm = main_algorithm(statistics),
        .seconds = (int64_t)statistics->rates.seconds,
        .average = rates_average(&statistics->rates),
        .median = rates_median(&statistics->rates),
        .idle_percent = rates_idle_percent(&statistics->rates),
        .while_drawing = 1e9 / distribution_mean_ns(frame_times),
        .one_percent_low = distribution_one_percent_low(frame_times),
        .frame_time_p50_ns = whole_or_unknown(distribution_percentile_ns(frame_times, 50)),
        .frame_time_p99_ns = whole_or_unknown(distribution_percentile_ns(frame_times, 99)),
        .jank = count_if(frame_times->count > 0, statistics->pacing.jank),
        .big_jank = count_if(frame_times->count > 0, statistics->pacing.big_jank),
        .stutter_percent = pacing_stutter_percent(&statistics->pacing),
        .perfdog_jank = count_if(has_intervals, statistics->perfdog.jank),
        .perfdog_big_jank = count_if(has_intervals, statistics->perfdog.big_jank),
        .perfdog_stutter_percent = perfdog_stutter_percent(&statistics->perfdog),
    };
}

/* Opens the object and returns true, or writes null in its place. */
static bool open_if(bool known, struct json *json, const char *key)
{
    if (known)
        json_open_object(json, key);
    else
        json_unknown(json, key);
    return known;
}

static void write_distribution(const struct distribution *distribution, struct json *json)
{
    json_number(json, "one_percent_low", distribution_one_percent_low(distribution));
    if (!open_if(distribution->count > 0, json, "frame_time_ms"))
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
    if (!open_if(count > 0, json, "jitter"))
        return;
    json_number(json, "deviation_ms", sqrt(jitter->squares / (double)count) / 1e6);
    json_number(json, "mean_step_ms", jitter->steps > 0 ? jitter->steps_ns / (double)jitter->steps / 1e6 : NAN);
    json_close_object(json);
}

static void write_idle_aware(const struct fps_statistics *statistics, struct json *json)
{
    if (!open_if(statistics->pacing.pictures > 0, json, "idle_aware"))
        return;
    json_text(json, "algorithm", IDLE_AWARE_ALGORITHM);
    pacing_counts_write_members(&statistics->pacing, json);
    json_count(json, "still_spells", statistics->intervals.count - statistics->frame_times.count);
    json_number(json, "average", 1e9 / distribution_mean_ns(&statistics->frame_times));
    write_distribution(&statistics->frame_times, json);
    json_close_object(json);
}

static double percent_of(uint64_t part, uint64_t whole)
{
    return 100 * (double)part / (double)whole;
}

static void write_session(uint64_t slow, uint64_t frames, struct json *json, const char *key)
{
    if (!open_if(frames > 0, json, key))
        return;
    json_number(json, "slow_percent", percent_of(slow, frames));
    json_bool(json, "slow", slow * 100 > frames * SLOW_SESSION_OVER_PERCENT);
    json_close_object(json);
}

static void write_vitals(const struct vitals *vitals, struct json *json)
{
    const bool timed = vitals->rendered > 0;

    json_open_object(json, "vitals");
    json_int64(json, "slow_frames", count_if(timed, vitals->slow));
    json_number(json, "slow_percent", timed ? percent_of(vitals->slow, vitals->rendered) : NAN);
    json_int64(json, "frozen_frames", count_if(timed, vitals->frozen));
    json_number(json, "frozen_percent", timed ? percent_of(vitals->frozen, vitals->rendered) : NAN);
    write_session(vitals->under_20_fps, vitals->session_frames, json, "session_20_fps");
    write_session(vitals->under_30_fps, vitals->session_frames, json, "session_30_fps");
    json_close_object(json);
}

void fps_statistics_write_members(const struct fps_statistics *statistics, enum frame_source watched, struct json *json)
{
    json_text(json, "source", frame_source_name(main_source(statistics, watched)));
    json_text(json, "algorithm", fps_algorithm_name(main_algorithm(statistics)));
    json_int64(json, "start_ns", statistics->points > 0 ? statistics->start_ns : UNKNOWN);
    json_count(json, "late_pictures", statistics->late_pictures);
    json_count(json, "skipped_seconds", statistics->skipped_seconds);
    rates_write_members(&statistics->rates, statistics->intervals.sum_ns, json);
    write_distribution(&statistics->intervals, json);
    write_jitter(&statistics->jitter, statistics->frame_times.count, json);
    perfdog_write_json(&statistics->perfdog, json, "perfdog");
    write_idle_aware(statistics, json);
    write_vitals(&statistics->vitals, json);
}
