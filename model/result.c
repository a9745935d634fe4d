#include "model/result.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/readings.h"

/* Under a refresh at 240 Hz, so that in a short run each frame has a slot of its own. */
#define FRAME_SLOT_NS (NS_PER_S / 256)

void run_span_init(struct run_span *span)
{
    memset(span, 0, sizeof *span);
    span->start_ns = span->end_ns = span->offset_ns = span->duration_ns = span->fps_seconds = UNKNOWN;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        span->metrics[metric] = figure_exactly(NAN);
}

struct run_result *run_result_new(void)
{
    struct run_result *result = calloc(1, sizeof *result);

    if (!result)
        return NULL;
    result->command_status = result->epoch = result->start_wall_ns = UNKNOWN;
    run_span_init(&result->whole);
    result->fps.slot_ns = NS_PER_S;
    result->frame_times.slot_ns = FRAME_SLOT_NS;
    for (enum run_gauge gauge = 0; gauge < RUN_GAUGE_COUNT; gauge++)
        result->gauges[gauge].slot_ns = NS_PER_S;
    return result;
}

void run_result_doubt(struct run_result *result, const char *kind, const char *format, ...)
{
    char text[2 * RUN_TEXT_MAX];
    va_list arguments;

    for (size_t i = 0; i < result->doubt_count; i++) {
        if (strcmp(result->doubts[i].kind, kind) == 0)
            return;
    }
    if (result->doubt_count == RUN_DOUBTS_MAX) {
        losses_add(&result->losses, LOSS_DOUBTS_NOT_LISTED, 1);
        return;
    }
    struct run_doubt *doubt = &result->doubts[result->doubt_count++];
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_copy(doubt->kind, sizeof doubt->kind, kind);
    text_copy(doubt->text, sizeof doubt->text, text);
}

static size_t find_condition(const struct run_result *result, const char *name)
{
    size_t index = 0;

    while (index < result->condition_count && strcmp(result->conditions[index].name, name) != 0)
        index++;
    return index;
}

const struct run_condition *run_result_condition(const struct run_result *result, const char *name)
{
    const size_t index = find_condition(result, name);

    return index < result->condition_count ? &result->conditions[index] : NULL;
}

struct run_condition *run_result_add_condition(struct run_result *result, const char *name)
{
    const size_t index = find_condition(result, name);

    if (index == RUN_CONDITIONS_MAX) {
        losses_add(&result->losses, LOSS_CONDITIONS_NOT_LISTED, 1);
        return NULL;
    }
    if (index == result->condition_count)
        text_copy(result->conditions[result->condition_count++].name, READING_NAME_MAX, name);
    return &result->conditions[index];
}

const char *run_verdict_name(unsigned verdict)
{
    static const char *const names[RUN_VERDICT_COUNT] = {NULL, "pass", "fail", "inconclusive"};

    return verdict < RUN_VERDICT_COUNT ? names[verdict] : NULL;
}

const char *run_gauge_name(enum run_gauge gauge)
{
    static const char *const names[RUN_GAUGE_COUNT] = {
        [RUN_GPU_DEVICE] = GAUGE_GPU_DEVICE,
        [RUN_GPU_RENDERER] = GAUGE_GPU_RENDERER,
        [RUN_GPU_TILER] = GAUGE_GPU_TILER,
        [RUN_THERMAL_STATUS] = GAUGE_THERMAL_STATUS,
        [RUN_BATTERY_CELSIUS] = GAUGE_BATTERY_CELSIUS,
        [RUN_CPU_CELSIUS] = GAUGE_CPU_CELSIUS,
        [RUN_GPU_CELSIUS] = GAUGE_GPU_CELSIUS,
        [RUN_SKIN_CELSIUS] = GAUGE_SKIN_CELSIUS,
        [RUN_APP_CPU_PERCENT] = GAUGE_APP_CPU_PERCENT,
        [RUN_APP_MEMORY_BYTES] = GAUGE_APP_MEMORY_BYTES,
    };

    return names[gauge];
}
