#include "capture/android/buffer_stages.h"

enum { APP, GPU, COMPOSITOR, INTERVAL };

/* 24 FPS on a 60 Hz display alternates between two intervals, of which the longer is 150% of the other. */
enum { LATE_PERCENT = 160, PICTURES_NEEDED = 3 };

#define FENCE_JITTER_NS NS_PER_MS
#define PAUSE_NS (450 * NS_PER_MS) /* An app that queues nothing for this long may have nothing to show. */

static bool is_whole(const struct buffer_times *times)
{
    return times->queued_ns > 0 && times->ready_ns > 0 && times->ready_ns <= times->present_ns;
}

/* Each of the three is timed from when it could have begun: its part of the picture before was over too. */
static struct stage_times stages_between(const struct buffer_times *last, const struct buffer_times *next)
{
    const int64_t could_queue_ns = max_i64(last->queued_ns, min_i64(last->ready_ns, next->queued_ns));

    return (struct stage_times){{
        [APP] = {CAUSE_APP_WORK, max_i64(0, next->queued_ns - could_queue_ns)},
        [GPU] = {CAUSE_GPU, max_i64(0, next->ready_ns - max_i64(next->queued_ns, last->ready_ns))},
        [COMPOSITOR] = {CAUSE_COMPOSITOR, next->present_ns - max_i64(next->ready_ns, last->present_ns)},
        [INTERVAL] = {CAUSE_UNKNOWN, next->present_ns - last->present_ns},
    }};
}

/* A buffer that just misses its latch waits a whole refresh for the next, and that is not the compositor's doing. */
static struct grown_stage blame(const struct usual_stages *usual, struct stage_times suspects,
                                const struct buffer_times *last, int64_t ready_ns)
{
    const int64_t interval_ns = usual_stage_ns(usual, INTERVAL);
    const bool has_latch = is_known(last->latched_ns);
    const int64_t late_ns = ready_ns - interval_ns - (has_latch ? last->latched_ns : last->ready_ns + FENCE_JITTER_NS);

    suspects.of[INTERVAL].stage = CAUSE_NONE;
    if (late_ns > 0 && suspects.of[COMPOSITOR].took_ns - usual_stage_ns(usual, COMPOSITOR) <= interval_ns) {
        if (!has_latch && late_ns < interval_ns / 4) /* It may or may not have been in time. */
            return (struct grown_stage){0};
        suspects.of[COMPOSITOR].stage = CAUSE_NONE;
    }
    return stage_that_grew(usual, &suspects);
}

struct grown_stage buffer_stages_take(struct buffer_stages *layer, struct buffer_times times)
{
    const struct buffer_times last = layer->last;
    struct grown_stage grown = {0};

    /* The GPU may be done before the buffer is queued. */
    times.ready_ns = is_known(times.ready_ns) ? max_i64(times.ready_ns, times.queued_ns) : UNKNOWN;
    layer->last = times;
    if (!is_whole(&last) || !is_whole(&times))
        return grown;
    const struct stage_times all = stages_between(&last, &times);
    const int64_t interval_ns = usual_stage_ns(&layer->usual, INTERVAL);

    if (layer->usual.counts[INTERVAL] >= PICTURES_NEEDED && all.of[INTERVAL].took_ns / LATE_PERCENT > interval_ns / 100)
        grown = blame(&layer->usual, all, &last, times.ready_ns);
    usual_stages_add(&layer->usual, &all); /* Late ones too, so that a new steady rate becomes the usual one. */
    return grown.stage == CAUSE_APP_WORK && grown.took_ns >= PAUSE_NS ? (struct grown_stage){0} : grown;
}
