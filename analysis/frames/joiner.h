/* Holds each frame until its deadline, display frame, process name and thread work are there, then completes it.
 * Frames leave in the order in which they came. */
#pragma once
#include "analysis/frames/circumstances.h"
#include "analysis/frames/frame_layers.h"
#include "analysis/frames/stage_finder.h"
#include "analysis/frames/thread_work.h"
#include "base/buffer.h"
#include "model/event.h"
#include "model/record.h"

enum { REFRESH_SAMPLES = 15, LATE_SPELLS_KEPT = 16 };

/* Measures the display's refresh period, for sources that do not state one. Zeroed is empty. */
struct refresh_meter {
    struct refresh_samples {
        uint64_t source; /* Which counter or thread the last beat came from. */
        int64_t last_ns;
        uint64_t count;
        int64_t intervals_ns[REFRESH_SAMPLES];
    } vsyncs, frames;
};

/* Uses SurfaceFlinger's VSYNC counters, and passes over the rest. */
void refresh_meter_take_counter(struct refresh_meter *meter, const struct event *event);

/* Without such counters, the starts of one thread's frames stand in for them. */
void refresh_meter_take_frame(struct refresh_meter *meter, int32_t tid, int64_t start_ns);

/* UNKNOWN until there are a few intervals. */
int64_t refresh_meter_period_ns(const struct refresh_meter *meter);

/* The caller sets the first block. */
struct joiner {
    struct record_sink records;
    struct processes *processes;
    struct layers *layers;
    const struct expectations *expectations;
    const struct thread_work *work;
    const struct refresh_meter *refresh;

    size_t waiting_count;
    struct waiting_frame {
        int64_t stamp_ns;
        int64_t group;
        int64_t time_ns;
        size_t packed_size;
    } first;
    struct record first_record;
    struct buffer behind; /* From `behind_start` on, each further one and its packed record. */
    size_t behind_start;
    struct stage_finder stages;
    struct circumstances circumstances;
    int64_t now_ns;
    bool threads_are_traced;
    struct unanswered_touch {
        int32_t pid; /* 0 if there is none. */
        int64_t touched_ns;
        int64_t dropped_ns;
    } unanswered;
    uint64_t sent_early;

    /* For each app that was late lately, the time that its frames have counted as lost. */
    struct late_spell {
        uint64_t owner;
        int64_t from_ns;
        int64_t until_ns;
    } spells[LATE_SPELLS_KEPT];
};

/* The frames of a trace are FrameTimeline's rows where the platform gives verdicts, and else the slices themselves. */
static inline bool source_is_timeline(enum frame_source source)
{
    return source_can(source, KNOWS_THREADS) && source_can(source, KNOWS_JANK_TYPES);
}

static inline bool source_is_slices(enum frame_source source)
{
    return source_can(source, KNOWS_THREADS) && !source_can(source, KNOWS_JANK_TYPES);
}

bool joiner_init(struct joiner *joiner);
void joiner_done(struct joiner *joiner);

/* `group` is the key of the frame's thread work; for a bare present that FrameTimeline may report too, its
 * layer_name_key(); else UNKNOWN. The record is used as scratch. */
void joiner_add(struct joiner *joiner, struct record *record, int64_t group);

/* Sends the frames that are ready, or that have waited for the whole window. INT64_MAX sends all. */
void joiner_advance(struct joiner *joiner, int64_t now_ns);

/* The earliest time of any frame that waits; INT64_MAX if none does. */
int64_t joiner_earliest_ns(const struct joiner *joiner);
