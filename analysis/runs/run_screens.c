#include "analysis/runs/run_screens.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/signature.h"

struct screen_meter {
    uint32_t package;
    struct screen_name name;
    struct span_meter meter; /* It takes no moments: its pictures are the whole run's, and it has no seconds. */
};

void run_screens_done(struct run_screens *screens)
{
    for (size_t i = 0; i < RUN_SCREENS_MAX; i++)
        free(screens->list[i]);
}

/* A name that an earlier app has taken gets its own app's in front. */
static size_t find_or_add(struct run_screens *screens, struct run_result *result, const struct frame *frame)
{
    const struct screen_name name = screen_of_layer(frame->layer);
    const uint32_t package = package_of(frame->app);
    const size_t count = result->screen_count;
    bool is_taken = false;

    for (size_t i = 0; i < count; i++) {
        const bool is_namesake = strcmp(screens->list[i]->name.text, name.text) == 0;

        if (is_namesake && screens->list[i]->package == package)
            return i + 1;
        is_taken |= is_namesake;
    }
    if (!name.text[0])
        return 0;
    if (count == RUN_SCREENS_MAX || !(screens->list[count] = calloc(1, sizeof **screens->list))) {
        losses_add(&result->losses, LOSS_SCREENS_NOT_LISTED, 1);
        return 0;
    }
    screens->list[count]->package = package;
    screens->list[count]->name = name;

    struct run_span *span = &result->screens[count];
    run_span_init(span);
    text_format(span->name, sizeof span->name, "%s%s%s", is_taken ? app_label_of(frame->pid, frame->app).text : "",
                is_taken ? "/" : "", name.text);
    span->start_ns = frame_time_ns(frame);
    return ++result->screen_count;
}

void run_screens_add_frame(struct run_screens *screens, struct run_result *result, const struct frame *frame)
{
    if (screens->latest == 0 || frame->layer_id != screens->latest_layer_id)
        screens->latest = (uint8_t)find_or_add(screens, result, frame);
    screens->latest_layer_id = frame->layer_id;
    if (screens->latest == 0)
        return;
    struct span_meter *meter = &screens->list[screens->latest - 1]->meter;
    struct run_span *span = &result->screens[screens->latest - 1];

    tally_add_frame(&meter->tally, &meter->spread, frame);
    span->start_ns = min_i64(span->start_ns, frame_time_ns(frame));
    span->end_ns = max_i64(span->end_ns, frame_time_ns(frame) + 1);
}

void run_screens_add_picture(struct run_screens *screens, const struct moment *picture,
                             const struct frame_interval *interval)
{
    if (picture->screen == 0)
        return;
    struct span_meter *meter = &screens->list[picture->screen - 1]->meter;

    tally_add_picture(&meter->tally, &meter->spread, interval);
    statistics_add_picture(&meter->statistics, picture, interval);
}

struct tally *run_screens_latest_tally(struct run_screens *screens)
{
    return screens->latest > 0 ? &screens->list[screens->latest - 1]->meter.tally : NULL;
}

void run_screens_finish(const struct run_screens *screens, struct run_result *result)
{
    for (size_t i = 0; i < result->screen_count; i++) {
        const struct span_meter *meter = &screens->list[i]->meter;
        struct run_span *span = &result->screens[i];

        span->offset_ns = run_result_offset_ns(result, span->start_ns);
        span->duration_ns = meter->tally.pacing.drawing_ns;
        span->frames = meter->tally.frames;
        span_meter_figures(meter, span->metrics);
    }
}
