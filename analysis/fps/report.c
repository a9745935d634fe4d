/* Marks are put in order and spooled once. Each question then replays its stretch of them through a fresh track, so
 * that memory depends on neither the length of the capture nor the number of its apps. */
#include "analysis/fps/report.h"

#include <stdlib.h>

#include "analysis/fps/gauge_log.h"
#include "analysis/fps/queue.h"
#include "analysis/fps/statistics.h"
#include "base/csv.h"

enum { QUEUE_LENGTH = 2048, APPS_MAX = 1024, NO_APP = APPS_MAX };

/* The marks that a replay needs. */
struct stretch {
    uint64_t first;
    uint64_t end;   /* 0 if it is empty. */
    uint32_t front; /* The package in front at `first`. */
    enum frame_source source;
};

struct report_app {
    int32_t pid;
    uint64_t name_hash; /* 0 where there is a pid. */
    struct stretch stretch;
};

struct fps_report {
    int failure;
    struct error failure_cause;
    int64_t latest_ns;
    uint64_t frames_without_app;
    enum frame_source source; /* As of the last mark spooled. */
    uint32_t front;
    struct stretch pictures;
    struct stretch readings;
    size_t app_count;
    size_t last_app;
    struct mark_queue queue;
    struct series marks;
    struct gauge_log gauges;
    struct fps_statistics statistics;
    struct report_app apps[APPS_MAX];
    struct fps_mark storage[QUEUE_LENGTH];
};

struct replay {
    struct fps_statistics *statistics;
    struct fps_track track;
    bool whole_capture;
    uint32_t app;
    struct json *json; /* Where to write each second, if anywhere. */
    struct csv *csv;
};

struct fps_report *fps_report_new(void)
{
    struct fps_report *report = calloc(1, sizeof *report);

    if (!report)
        return NULL;
    report->latest_ns = UNKNOWN;
    report->queue = (struct mark_queue){.marks = report->storage, .capacity = QUEUE_LENGTH};
    report->marks.item_size = sizeof(struct fps_mark);
    gauge_log_init(&report->gauges);
    return report;
}

void fps_report_free(struct fps_report *report)
{
    if (!report)
        return;
    series_done(&report->marks);
    gauge_log_done(&report->gauges);
    free(report);
}

static struct report_app app_key(struct fps_app app)
{
    return (struct report_app){.pid = app.pid,
                               .name_hash = app.pid == 0 ? bytes_hash(bytes_of_text(app.name ? app.name : "")) : 0};
}

/* `app_count` if there is no such app. The search starts at the last one found, which is usually the one. */
static size_t find_app(const struct fps_report *report, struct report_app key)
{
    for (size_t step = 0; step < report->app_count; step++) {
        const size_t index = (report->last_app + step) % report->app_count;

        if (report->apps[index].pid == key.pid && report->apps[index].name_hash == key.name_hash)
            return index;
    }
    return report->app_count;
}

static uint32_t number_of_app(struct fps_report *report, const struct frame *frame)
{
    const struct report_app key = app_key((struct fps_app){frame->pid, frame->app});
    const size_t index = find_app(report, key);

    if (index == APPS_MAX) {
        report->frames_without_app++;
        return NO_APP;
    }
    if (index == report->app_count)
        report->apps[report->app_count++] = key;
    report->last_app = index;
    return (uint32_t)index;
}

static void extend(struct stretch *stretch, const struct fps_report *report)
{
    if (stretch->end == 0)
        *stretch = (struct stretch){.first = report->marks.count, .front = report->front, .source = report->source};
    stretch->end = report->marks.count + 1;
}

static void spool_mark(struct fps_report *report, const struct fps_mark *mark)
{
    if (report->failure < 0)
        return;
    if (mark->kind == MARK_SOURCE)
        report->source = mark->source;
    if (mark->kind == MARK_FRONT)
        report->front = mark->package;
    if (mark->kind == MARK_READING && !(frame_source_abilities(report->source) & KNOWS_FRAMES))
        extend(&report->readings, report);
    if (mark->kind == MARK_PICTURE || mark->kind == MARK_UNSHOWN) {
        extend(&report->pictures, report);
        if (mark->app != NO_APP)
            extend(&report->apps[mark->app].stretch, report);
    }
    report->failure = series_append(&report->marks, mark, &report->failure_cause);
}

void fps_report_take(struct fps_report *report, const struct record *record)
{
    struct fps_mark mark;
    const bool is_frame = record->type == RECORD_FRAME;

    if (record->type == RECORD_GAUGE && report->failure == 0)
        report->failure =
            gauge_log_add(&report->gauges, record->gauge.name, record->gauge.value, &report->failure_cause);
    if (is_frame ? fps_mark_of_frame(&mark, &record->frame) : fps_mark_of_record(&mark, record, report->latest_ns)) {
        if (is_frame)
            mark.app = number_of_app(report, &record->frame);
        if (mark_queue_is_full(&report->queue))
            spool_mark(report, mark_queue_take(&report->queue, INT64_MAX));
        mark_queue_add(&report->queue, &mark);
    }
    if (is_frame || record->type == RECORD_TICK)
        report->latest_ns = max_i64(report->latest_ns, record->time_ns);
}

int fps_report_finish(struct fps_report *report, struct losses *losses, struct error *err)
{
    while (report->queue.count > 0)
        spool_mark(report, mark_queue_take(&report->queue, INT64_MAX));
    losses_add(losses, LOSS_FPS_APPS_OVER_LIMIT, report->frames_without_app);
    losses_add(losses, LOSS_GAUGES_OVER_LIMIT, report->gauges.over_limit);
    if (report->failure < 0)
        *err = report->failure_cause;
    return report->failure;
}

static void write_row(struct csv *csv, const struct fps_second *second, int64_t origin_ns)
{
    const struct fps_point *point = &second->point;
    const bool drew = second->frame_times > 0;

    csv_integer(csv, (point->start_ns - origin_ns) / NS_PER_S);
    csv_integer(csv, point->start_ns);
    csv_number(csv, point->value);
    csv_text(csv, fps_quality_name(point->quality));
    csv_text(csv, frame_source_name(point->source));
    csv_text(csv, fps_algorithm_name(point->algorithm));
    csv_integer(csv, point->algorithm != FPS_BY_GAUGE ? (int64_t)second->pictures : UNKNOWN);
    csv_integer(csv, drew ? (int64_t)second->pacing.jank : UNKNOWN);
    csv_integer(csv, drew ? (int64_t)second->pacing.big_jank : UNKNOWN);
    csv_end_row(csv);
}

static void replay_second(void *context, const struct fps_second *second)
{
    const struct replay *replay = context;

    fps_statistics_add_second(replay->statistics, second);
    if (replay->json)
        json_number(replay->json, NULL, second->point.value);
    if (replay->csv)
        write_row(replay->csv, second, replay->statistics->start_ns);
}

static void replay_picture(void *context, const struct fps_mark *picture, const struct fps_interval *interval)
{
    const struct replay *replay = context;

    fps_statistics_add_picture(replay->statistics, picture, interval);
}

static void replay_mark(void *context, const void *item)
{
    struct replay *replay = context;
    const struct fps_mark *mark = item;

    if (mark->kind == MARK_PICTURE || mark->kind == MARK_UNSHOWN) {
        if (!replay->whole_capture && mark->app != replay->app)
            return;
        fps_statistics_add_render_time(replay->statistics, mark->render_ns);
    }
    fps_track_take(&replay->track, mark, FPS_PROOF_OF_FILE);
}

/* Frames and gauge readings are never mixed: the gauge stands in only for a capture without frames. */
static struct stretch whole_stretch(const struct fps_report *report)
{
    return report->pictures.end > 0 ? report->pictures : report->readings;
}

static enum frame_source watched_source(const struct fps_report *report)
{
    return report->pictures.end == 0 && report->readings.end > 0 ? SOURCE_GRAPHICS_GAUGE : report->source;
}

/* Fills `report->statistics`. */
static int run_replay(struct fps_report *report, const struct fps_app *app, struct replay replay, struct error *err)
{
    struct stretch stretch = whole_stretch(report);

    if (app) {
        replay.app = (uint32_t)find_app(report, app_key(*app));
        stretch = replay.app < report->app_count ? report->apps[replay.app].stretch : (struct stretch){0};
    }
    replay.whole_capture = !app;
    replay.statistics = memset(&report->statistics, 0, sizeof report->statistics);
    fps_track_init(&replay.track, (struct fps_sink){replay_second, replay_picture, &replay}, false,
                   app && app->name ? fps_package_of(app->name) : PACKAGE_UNKNOWN);
    fps_track_take(&replay.track, &(struct fps_mark){.kind = MARK_FRONT, .package = stretch.front}, FPS_PROOF_OF_FILE);
    fps_track_take(&replay.track, &(struct fps_mark){.kind = MARK_SOURCE, .source = (uint8_t)stretch.source},
                   FPS_PROOF_OF_FILE);

    const int result = series_read(&report->marks, stretch.first, stretch.end, replay_mark, &replay, err);
    fps_track_finish(&replay.track, FPS_PROOF_OF_FILE);
    report->statistics.late_pictures = replay.track.late_pictures;
    report->statistics.skipped_seconds = replay.track.skipped_seconds;
    return result;
}

int fps_report_headline(struct fps_report *report, const struct fps_app *app, struct fps_headline *out,
                        struct error *err)
{
    const int result = run_replay(report, app, (struct replay){0}, err);

    if (result == 0)
        *out = fps_statistics_headline(&report->statistics, watched_source(report));
    return result;
}

int fps_report_write_json(struct fps_report *report, const struct fps_app *app, struct json *json, const char *key,
                          struct error *err)
{
    if (whole_stretch(report).end == 0 && report->source == SOURCE_NONE) {
        json_unknown(json, key);
        return 0;
    }
    json_open_object(json, key);
    json_open_array(json, "per_second");
    const int result = run_replay(report, app, (struct replay){.json = json}, err);
    json_close_array(json);
    fps_statistics_write_members(&report->statistics, watched_source(report), json);
    json_close_object(json);
    return result;
}

int fps_report_write_gauges(struct fps_report *report, struct json *json, const char *key, struct error *err)
{
    return gauge_log_write_json(&report->gauges, json, key, err);
}

int fps_report_write_csv(struct fps_report *report, FILE *out, struct error *err)
{
    struct csv csv = {.out = out};

    fputs("second,start_ns,fps,quality,source,algorithm,pictures,jank,big_jank\n", out);
    return run_replay(report, NULL, (struct replay){.csv = &csv}, err);
}
