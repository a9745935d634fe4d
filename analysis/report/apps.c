#include "analysis/report/apps.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

bool apps_report_init(struct apps_report *report)
{
    report->apps = table_new(REPORT_APPS_MAX + 1, sizeof(struct app_report));
    report->layers = table_new(REPORT_LAYERS_MAX, sizeof(struct layer_report));
    report->worst_count = 0;
    return report->apps && report->layers;
}

void apps_report_done(struct apps_report *report)
{
    table_free(report->apps);
    table_free(report->layers);
}

static void add_to_group(struct frame_group *group, const struct frame *frame)
{
    const int64_t overrun_ns = frame_overrun_ns(frame);

    frame_counts_add(&group->counts, frame);
    if (is_known(overrun_ns)) {
        group->largest_overrun_ns =
            max_i64(overrun_ns, group->overruns.count > 0 ? group->largest_overrun_ns : UNKNOWN);
        histogram_add(&group->overruns, overrun_ns);
    }
    if (!frame->drawn || !is_known(frame->present_ns) ||
        (group->presented > 0 && frame->present_ns == group->last_present_ns))
        return;
    group->first_present_ns =
        group->presented++ > 0 ? min_i64(group->first_present_ns, frame->present_ns) : frame->present_ns;
    group->last_present_ns = max_i64(group->last_present_ns, frame->present_ns);
}

/* A process's first frames may come before anything has told its name. */
static struct app_report *find_app(const struct apps_report *report, const struct frame *frame)
{
    if (frame->pid > 0) {
        struct app_report *app = table_find(report->apps, table_key(frame->pid, 0));

        if (!app || !app->name[0] || !frame->app[0] || strcmp(app->name, frame->app) == 0)
            return app;
    }
    return table_find(report->apps, table_key(frame->pid, (int64_t)bytes_hash(bytes_of_text(frame->app))));
}

static struct app_report *app_of(struct apps_report *report, const struct frame *frame, struct losses *losses)
{
    struct app_report *app = find_app(report, frame);

    if (!app && table_count(report->apps) >= REPORT_APPS_MAX) {
        losses_add(losses, LOSS_FRAMES_UNDER_OTHER_APPS, 1);
        if (!(app = table_find(report->apps, table_key(-1, -1))))
            text_copy((app = table_add(report->apps, table_key(-1, -1)))->name, APP_NAME_MAX, "(other apps)");
        return app;
    }
    if (!app) {
        const bool pid_is_free = frame->pid > 0 && !table_find(report->apps, table_key(frame->pid, 0));

        app = table_add(report->apps,
                        table_key(frame->pid, pid_is_free ? 0 : (int64_t)bytes_hash(bytes_of_text(frame->app))));
        app->pid = frame->pid;
    }
    if (!app->name[0])
        memcpy(app->name, frame->app, sizeof app->name);
    return app;
}

static void add_to_layer(struct apps_report *report, const struct app_report *app, const struct frame *frame,
                         struct losses *losses)
{
    const struct table_key key = {.high = (uintptr_t)app, .low = frame->layer_id};
    struct layer_report *layer = table_find(report->layers, key);

    if (!layer && (layer = table_add(report->layers, key))) {
        layer->app = app;
        layer->source = frame->source;
        memcpy(layer->name, frame->layer, sizeof layer->name);
    }
    if (layer)
        add_to_group(&layer->frames, frame);
    else
        losses_add(losses, LOSS_FRAMES_UNDER_NO_LAYER, 1);
}

/* A frame whose prediction has expired has no deadline, but is among the worst: its length stands in. */
static int64_t badness_ns(const struct frame *frame)
{
    return is_known(frame_overrun_ns(frame)) ? frame_overrun_ns(frame) : frame_length_ns(frame);
}

static void rank_frame(struct apps_report *report, const struct frame *frame)
{
    size_t at = report->worst_count;

    while (at > 0 && badness_ns(&report->worst[at - 1]) < badness_ns(frame))
        at--;
    if (at == WORST_FRAMES_KEPT)
        return;
    report->worst_count = min_size(report->worst_count + 1, WORST_FRAMES_KEPT);
    memmove(&report->worst[at + 1], &report->worst[at], (report->worst_count - 1 - at) * sizeof *frame);
    report->worst[at] = *frame;
}

void apps_report_add(struct apps_report *report, const struct frame *frame, struct losses *losses)
{
    struct app_report *app = app_of(report, frame, losses);

    add_to_group(&app->frames, frame);
    if (frame->layer[0])
        add_to_layer(report, app, frame, losses);
    if (frame->verdict != VERDICT_MISSED)
        return;
    struct cause_report *cause = &app->causes[frame->cause.cause];
    cause->evidence_ns = saturating_add(cause->evidence_ns, max_i64(0, frame->cause.evidence_ns));
    if (cause->worst.cause == CAUSE_NONE || frame->cause.evidence_ns > cause->worst.evidence_ns)
        cause->worst = frame->cause;
    rank_frame(report, frame);
}

static int compare_apps(const void *left, const void *right)
{
    const struct app_report *a = *(const struct app_report *const *)left;
    const struct app_report *b = *(const struct app_report *const *)right;

    if (a->frames.counts.missed != b->frames.counts.missed)
        return a->frames.counts.missed > b->frames.counts.missed ? -1 : 1;
    if (a->frames.counts.total != b->frames.counts.total)
        return a->frames.counts.total > b->frames.counts.total ? -1 : 1;
    return a->pid != b->pid ? (a->pid < b->pid ? -1 : 1) : strcmp(a->name, b->name);
}

size_t apps_report_sort(const struct apps_report *report, const struct app_report *sorted[REPORT_APPS_MAX + 1])
{
    size_t count = 0;

    TABLE_FOR_EACH (struct app_report, app, report->apps)
        sorted[count++] = app;
    qsort((void *)sorted, count, sizeof(const struct app_report *), compare_apps);
    return count;
}

size_t app_report_rank_causes(const struct app_report *app, enum cause ranked[CAUSE_COUNT])
{
    const uint64_t *frames = app->frames.counts.causes;
    size_t count = 0;

    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        if (frames[cause] == 0)
            continue;
        size_t at = count++;
        for (; at > 0 && frames[ranked[at - 1]] < frames[cause]; at--)
            ranked[at] = ranked[at - 1];
        ranked[at] = cause;
    }
    return count;
}

int64_t frame_group_overrun_ns(const struct frame_group *group, double percent)
{
    if (group->overruns.count == 0)
        return UNKNOWN;
    if (percent >= 100)
        return group->largest_overrun_ns;
    return min_i64(histogram_percentile_ns(&group->overruns, percent), group->largest_overrun_ns);
}

double frame_group_presented_per_second(const struct frame_group *group)
{
    const int64_t span_ns = group->last_present_ns - group->first_present_ns;

    return span_ns > 0 ? (double)(group->presented - 1) * (double)NS_PER_S / (double)span_ns : NAN;
}
