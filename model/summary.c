#include "model/summary.h"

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

    tally_add_frame(&summary->tally, NULL, frame);
    tally_add_frame(&app->tally, &app->spread, frame);
    if (app == &summary->apps[SUMMARY_APPS_MAX - 1])
        losses_add(&summary->losses, LOSS_FRAMES_OF_OTHER_APPS, 1);
    if (frame->verdict == VERDICT_MISSED)
        losses_add(&summary->losses, LOSS_SIGNATURES_NOT_LISTED,
                   signatures_add_frame(summary->signatures, &summary->signature_count, SUMMARY_SIGNATURES_MAX, frame));
}

static size_t screen_index(struct app_summary *app, const char *layer)
{
    const struct screen_name name = screen_of_layer(layer);
    size_t index = 0;

    while (index < app->screen_count && strcmp(app->screens[index].name, name.text) != 0)
        index++;
    if (index == app->screen_count && index < APP_SCREENS_MAX)
        text_copy(app->screens[app->screen_count++].name, SCREEN_NAME_MAX, name.text);
    return index;
}

void summary_add_to_screen(struct summary *summary, const struct frame *frame, const char *version)
{
    struct app_summary *app = summary_app(summary, frame->app, frame->pid);

    if (app == &summary->apps[SUMMARY_APPS_MAX - 1])
        return;
    if (strncmp(app->version, version, sizeof app->version - 1) != 0)
        text_copy(app->version, sizeof app->version, version);
    if (frame->verdict == VERDICT_UNKNOWN)
        return;
    if (app->screen_count == 0 || strcmp(app->last_layer, frame->layer) != 0) {
        app->last_screen = screen_index(app, frame->layer);
        memcpy(app->last_layer, frame->layer, sizeof app->last_layer);
    }
    if (app->last_screen == APP_SCREENS_MAX) {
        losses_add(&summary->losses, LOSS_FRAMES_OF_OTHER_SCREENS, 1);
        return;
    }
    struct screen_sum *screen = &app->screens[app->last_screen];
    screen->judged++;
    screen->lost_ns = saturating_add(screen->lost_ns, frame_lost_ns(frame));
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

const struct fps_point *summary_leading_point(const struct summary *summary)
{
    for (size_t i = summary->point_count; i > 0; i--) {
        if (summary->points[i - 1].quality == FPS_VALID)
            return &summary->points[i - 1];
    }
    return summary->point_count > 0 ? &summary->points[summary->point_count - 1] : NULL;
}

double summary_average_fps(const struct summary *summary)
{
    const struct fps_point *leading = summary_leading_point(summary);
    struct tally seconds = {0};

    for (size_t i = 0; leading && i < summary->point_count; i++) {
        if (summary->points[i].algorithm == leading->algorithm)
            tally_add_second(&seconds, &summary->points[i], NS_PER_S);
    }
    return tally_average_fps(&seconds);
}
