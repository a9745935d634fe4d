#include "analysis/report/report_apps.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

bool apps_report_init(struct apps_report *report)
{
    report->apps = table_new(REPORT_APPS_MAX + 1, sizeof(struct app_report));
    report->layers = table_new(REPORT_LAYERS_MAX, sizeof(struct layer_report));
    report->count = 0;
    return report->apps && report->layers;
}

void apps_report_done(struct apps_report *report)
{
    table_free(report->apps);
    table_free(report->layers);
}

static void add_to_group(struct frame_group *group, const struct frame *frame)
{
    tally_add_frame(&group->tally, &group->spread, frame);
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

/* Present times name no process, so they go with the latest one of their app's name, and it with them. */
static struct app_report *find_namesake(const struct apps_report *report, const struct frame *frame)
{
    for (size_t i = report->count; i > 0 && frame->app[0]; i--) {
        struct app_report *app = report->list[i - 1];

        if ((frame->pid == 0 || app->pid == 0 || app->pid == frame->pid) && strcmp(app->name, frame->app) == 0) {
            app->pid = app->pid != 0 ? app->pid : frame->pid;
            return app;
        }
    }
    return NULL;
}

static struct app_report *app_of(struct apps_report *report, const struct frame *frame, struct losses *losses)
{
    struct app_report *app = find_app(report, frame);

    if (!app)
        app = find_namesake(report, frame);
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

uint32_t apps_report_add(struct apps_report *report, const struct frame *frame, struct losses *losses)
{
    struct app_report *app = app_of(report, frame, losses);

    if (app->number == 0) {
        report->list[report->count++] = app;
        app->number = (uint32_t)report->count;
    }
    add_to_group(&app->frames, frame);
    if (frame->layer[0])
        add_to_layer(report, app, frame, losses);
    if (frame->verdict == VERDICT_MISSED)
        causes_add(app->causes, frame);
    return app->number;
}

static int compare_apps(const void *left, const void *right)
{
    const struct app_report *a = *(const struct app_report *const *)left;
    const struct app_report *b = *(const struct app_report *const *)right;

    if (frame_counts_are_worse(&a->frames.tally.frames, &b->frames.tally.frames))
        return -1;
    if (frame_counts_are_worse(&b->frames.tally.frames, &a->frames.tally.frames))
        return 1;
    return a->pid != b->pid ? (a->pid < b->pid ? -1 : 1) : strcmp(a->name, b->name);
}

void apps_report_sort(struct apps_report *report)
{
    qsort((void *)report->list, report->count, sizeof(struct app_report *), compare_apps);
}

double frame_group_presented_per_second(const struct frame_group *group)
{
    const int64_t span_ns = group->last_present_ns - group->first_present_ns;

    return span_ns > 0 ? (double)(group->presented - 1) * (double)NS_PER_S / (double)span_ns : NAN;
}
