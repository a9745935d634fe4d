#include "model/summary.h"

#include <math.h>

#include "base/text.h"

void summary_clear(struct summary *summary)
{
    memset(summary, 0, offsetof(struct summary, points));
    summary->start_ns = summary->end_ns = summary->wall_ns = UNKNOWN;
}

struct app_summary *summary_app(struct summary *summary, const char *name, int32_t pid)
{
    for (size_t i = 0; i < summary->app_count; i++) {
        if (summary->apps[i].pid == pid && strcmp(summary->apps[i].name, name) == 0)
            return &summary->apps[i];
    }
    if (summary->app_count == SUMMARY_APPS_MAX)
        return &summary->apps[SUMMARY_APPS_MAX - 1];

    struct app_summary *app = &summary->apps[summary->app_count++];
    const bool is_last = summary->app_count == SUMMARY_APPS_MAX;
    memset(app, 0, sizeof *app);
    app->pid = is_last ? 0 : pid;
    text_copy(app->name, sizeof app->name, is_last ? SUMMARY_OTHER_APPS : name);
    return app;
}

void summary_add_frame(struct summary *summary, const struct frame *frame)
{
    if (frame->kind == FRAME_DISPLAY) {
        frame_counts_add(&summary->display_frames, frame);
        return;
    }
    struct app_summary *app = summary_app(summary, frame->app, frame->pid);
    const int64_t overrun_ns = frame_overrun_ns(frame);

    frame_counts_add(&summary->frames, frame);
    frame_counts_add(&app->frames, frame);
    if (is_known(overrun_ns))
        histogram_add(&app->overrun, overrun_ns);
    if (app == &summary->apps[SUMMARY_APPS_MAX - 1])
        losses_add(&summary->losses, LOSS_FRAMES_OF_OTHER_APPS, 1);
}

bool summary_add_gap(struct summary *summary, const struct capture_gap *gap)
{
    if (summary->gap_count == SUMMARY_GAPS_MAX)
        return false;
    summary->gaps[summary->gap_count++] = *gap;
    return true;
}

bool summary_add_sample(struct summary *summary, const char *gauge, double value)
{
    uint32_t index = 0;

    while (index < summary->gauge_count && strcmp(summary->gauges[index], gauge) != 0)
        index++;
    if (index == SUMMARY_GAUGES_MAX || summary->sample_count == SUMMARY_SAMPLES_MAX)
        return false;
    if (index == summary->gauge_count)
        text_copy(summary->gauges[summary->gauge_count++], READING_NAME_MAX, gauge);
    summary->samples[summary->sample_count++] = (struct gauge_sample){index, value};
    return true;
}

/* The last point with a value, else the last one; NULL if there are none. */
static const struct fps_point *leading_point(const struct summary *summary)
{
    for (size_t i = summary->point_count; i > 0; i--) {
        if (summary->points[i - 1].quality == FPS_VALID)
            return &summary->points[i - 1];
    }
    return summary->point_count > 0 ? &summary->points[summary->point_count - 1] : NULL;
}

double summary_average_fps(const struct summary *summary)
{
    const struct fps_point *leading = leading_point(summary);
    double sum = 0;
    unsigned count = 0;

    for (size_t i = 0; leading && i < summary->point_count; i++) {
        if (summary->points[i].quality == FPS_VALID && summary->points[i].algorithm == leading->algorithm) {
            sum += summary->points[i].value;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

static void write_percentiles(const struct histogram *histogram, struct json *json, const char *key)
{
    static const struct {
        const char *name;
        double percent;
    } ranks[] = {{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}};

    if (histogram->count == 0) {
        json_unknown(json, key);
        return;
    }
    json_open_object(json, key);
    for (size_t i = 0; i < ARRAY_LENGTH(ranks); i++)
        json_number(json, ranks[i].name, (double)histogram_percentile_ns(histogram, ranks[i].percent) / NS_PER_MS);
    json_close_object(json);
}

static void write_pacing(const struct pacing_counts *pacing, const struct frame_counts *frames, struct json *json)
{
    if (!(frames->abilities & KNOWS_FRAMES) && pacing->pictures == 0) {
        json_unknown(json, "idle_aware");
        return;
    }
    json_open_object(json, "idle_aware");
    pacing_counts_write_members(pacing, json);
    json_close_object(json);
}

static void write_app(const struct app_summary *app, struct json *json)
{
    json_open_object(json, NULL);
    json_name(json, "name", app->name);
    json_int64(json, "pid", app->pid != 0 ? app->pid : UNKNOWN);
    frame_counts_write_json(&app->frames, json, "frames");
    write_percentiles(&app->overrun, json, "overrun_ms");
    write_percentiles(&app->frame_time, json, "frame_time_ms");
    write_pacing(&app->pacing, &app->frames, json);
    json_close_object(json);
}

static void write_point(const struct fps_point *point, struct json *json)
{
    json_open_object(json, NULL);
    json_int64(json, "start_ns", point->start_ns);
    json_number(json, "value", point->value);
    json_text(json, "quality", fps_quality_name(point->quality));
    json_text(json, "source", frame_source_name(point->source));
    json_text(json, "algorithm", fps_algorithm_name(point->algorithm));
    json_close_object(json);
}

static void write_fps(const struct summary *summary, struct json *json)
{
    const struct fps_point *leading = leading_point(summary);

    json_open_object(json, "fps");
    json_text(json, "source", leading ? frame_source_name(leading->source) : NULL);
    json_text(json, "algorithm", leading ? fps_algorithm_name(leading->algorithm) : NULL);
    json_number(json, "average", summary_average_fps(summary));
    json_open_array(json, "per_second");
    for (size_t i = 0; i < summary->point_count; i++)
        json_number(json, NULL, summary->points[i].value);
    json_close_array(json);
    json_open_array(json, "points");
    for (size_t i = 0; i < summary->point_count; i++)
        write_point(&summary->points[i], json);
    json_close_array(json);
    json_count(json, "late_pictures", summary->late_pictures);
    write_pacing(&summary->pacing, &summary->frames, json);
    json_close_object(json);
}

static void write_gauges(const struct summary *summary, struct json *json)
{
    json_open_object(json, "gauges");
    for (size_t gauge = 0; gauge < summary->gauge_count; gauge++) {
        json_open_array(json, summary->gauges[gauge]);
        for (size_t i = 0; i < summary->sample_count; i++) {
            if (summary->samples[i].gauge == gauge)
                json_number(json, NULL, summary->samples[i].value);
        }
        json_close_array(json);
    }
    json_close_object(json);
}

static void write_gaps(const struct summary *summary, struct json *json)
{
    json_open_array(json, "gaps");
    for (const struct capture_gap *gap = summary->gaps; gap < summary->gaps + summary->gap_count; gap++) {
        json_open_object(json, NULL);
        json_name(json, "reason", gap->reason);
        json_count(json, "epoch", gap->epoch);
        json_int64(json, "start_ns", gap->start_ns);
        json_int64(json, "end_ns", gap->end_ns);
        json_count(json, "frames_counted", gap->frames_counted);
        json_close_object(json);
    }
    json_close_array(json);
}

void summary_write_members(const struct summary *summary, struct json *json)
{
    json_count(json, "epoch", summary->epoch);
    json_int64(json, "start_ns", summary->start_ns);
    json_int64(json, "end_ns", summary->end_ns);
    json_int64(json, "wall_ns", summary->wall_ns);
    json_bool(json, "clock_synchronised", summary->clock_synchronised);
    json_text(json, "source", frame_source_name(summary->source));
    json_text(json, "profile", trace_profile_name(summary->profile));
    frame_counts_write_json(&summary->frames, json, "frames");
    frame_counts_write_json(&summary->display_frames, json, "display_frames");
    json_open_array(json, "apps");
    for (size_t i = 0; i < summary->app_count; i++)
        write_app(&summary->apps[i], json);
    json_close_array(json);
    write_fps(summary, json);
    write_gauges(summary, json);
    write_gaps(summary, json);
    losses_write_json(&summary->losses, json, "losses");
}
