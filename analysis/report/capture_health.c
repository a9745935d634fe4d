#include "analysis/report/capture_health.h"

#include "base/text.h"

static void add(struct health *health, enum health_kind kind, const char *text)
{
    struct health_line *line = &health->lines[health->count++];

    for (; line > health->lines && line[-1].kind > kind; line--)
        *line = line[-1];

    line->kind = kind;
    text_copy(line->text, sizeof line->text, text);
}

static void check_frames(const struct report *report, const char *no_frames_advice, struct health *health)
{
    const struct source_kind *source = &source_kinds[report->source];
    char text[LOSS_DETAIL_MAX];

    if (report->source == SOURCE_NONE) {
        text_format(text, sizeof text, "no frame data: %s", no_frames_advice);
        add(health, HEALTH_WARNING, text);
    } else if (source_can(report->source, ESTIMATES_MISSED) && !report->knows_refresh) {
        add(health, HEALTH_CANNOT, "whether frames under 33 ms missed: too few vsyncs to measure the refresh period");
    } else {
        add(health, HEALTH_CAN, source->tells);
    }
    if (source->cannot_tell)
        add(health, HEALTH_CANNOT, source->cannot_tell);
    if (source_can(report->source, KEEPS_FEW_ROWS) && table_count(report->apps.layers) > 1)
        add(health, HEALTH_CANNOT,
            "what a window drew before its first row: a dump keeps 120 of each, so early FPS may be too low");
}

static void check_causes(const struct report *report, struct health *health)
{
    if (!source_can(report->source, KNOWS_THREADS)) {
        if (report->result->whole.frames.judged > 0)
            add(health, HEALTH_CANNOT,
                "why a frame was late: that takes an Android trace with slices and scheduler events");
        return;
    }
    if (report->cpu.frames == 0) {
        add(health, HEALTH_CANNOT,
            "why an app was late: no doFrame slices (record the atrace categories gfx and view)");
        return;
    }
    if (!report_has(report, PART_SCHEDULER)) {
        add(health, HEALTH_CAN, "in which slice a late frame's time went");
        add(health, HEALTH_CANNOT, "whether a thread worked or waited: no sched_switch events");
        return;
    }
    add(health, HEALTH_CAN, "why a frame was late, thread by thread");
    if (!report_has(report, PART_WAKEUPS))
        add(health, HEALTH_CANNOT, "how long a woken thread waited for a CPU: no sched_waking events");
    if (!report_has(report, PART_BINDER))
        add(health, HEALTH_CANNOT, "whether a wait was a binder call: no binder events");
}

/* SurfaceFlinger counts each layer's queued buffers, so a counter that moves shows a SurfaceView that draws. */
static const struct counter *busiest_surface_view(const struct report *report)
{
    const struct counter *busiest = NULL;

    TABLE_FOR_EACH (struct counter, counter, report->counters) {
        if (strstr(counter->name, "SurfaceView") && counter->lowest == 0 && counter->highest > 0 &&
            strstr(counter->name, report->result->app) && (!busiest || counter->samples > busiest->samples))
            busiest = counter;
    }
    return busiest;
}

static void check_surface_views(const struct report *report, struct health *health)
{
    const struct counter *drawing = busiest_surface_view(report);
    char text[LOSS_DETAIL_MAX];

    if (!drawing)
        return;
    /* A buffer moves the counter twice. FrameTimeline has a row for the odd one, which measures nothing. */
    TABLE_FOR_EACH (struct layer_report, layer, report->apps.layers) {
        if (strstr(layer->name, "SurfaceView") &&
            (source_can(layer->source, FILLS_IN_LAYERS) || layer->frames.tally.frames.drawn * 4 >= drawing->samples))
            return;
    }
    text_format(text, sizeof text, "frames and FPS leave out what was drawn on %s", drawing->name);
    add(health, HEALTH_WARNING, text);
    add(health, HEALTH_CANNOT, "the FPS of a game, video or Flutter: record android.surfaceflinger.frame or --latency");
}

void health_check(const struct report *report, const char *no_frames_advice, struct health *health)
{
    health->count = 0;
    for (size_t i = 0; i < report->note_count; i++) {
        if (losses_get(&report->result->losses, report->notes[i].kind) > 0)
            add(health, HEALTH_WARNING, report->notes[i].text);
    }
    check_frames(report, no_frames_advice, health);
    check_surface_views(report, health);
    check_causes(report, health);
    if (report->result->losses.count > 0 && report->source != SOURCE_NONE)
        add(health, HEALTH_CANNOT, "what happened in the parts that were lost");
}
