/* The one accumulator of frames. A summary, a rule's window, a step, a run and a file's report are this tally over
 * different spans, and tallies of spans that do not overlap add up exactly. Zeroed means that nothing is known. */
#pragma once
#include "base/histogram.h"
#include "model/fps.h"
#include "model/frame.h"

struct frame_counts {
    unsigned abilities; /* enum source_ability: a count whose ability is absent is unknown, not 0. */
#define COUNT(name, ability, condition, help) uint64_t name;
#include "model/count_table.h"
#undef COUNT

    /* KNOWS_MISSED: the missed frames, and the time that they lost, by cause. */
    uint64_t causes[CAUSE_COUNT];
    int64_t lost_ns[CAUSE_COUNT];
    uint64_t untimed; /* Missed frames from a message or a result that does not tell their time. */

    /* KNOWS_JANK_TYPES */
    uint64_t jank_types[JANK_TYPE_COUNT];
    uint64_t present_types[PRESENT_TYPE_COUNT];
    uint64_t jank_tags[JANK_TAG_COUNT];
};

/* The times between pictures, without the waits in which nothing was being drawn. */
struct pacing_counts {
    uint64_t pictures;
    uint64_t jank;
    uint64_t big_jank;  /* Part of `jank`. */
    int64_t drawing_ns; /* The sum of all frame times. While it is 0, the figures but `pictures` are unknown. */
    int64_t jank_ns;    /* The sum of the frame times counted in `jank`. */
    int64_t hitch_ns;   /* Estimated lateness. */
};

struct tally {
    struct frame_counts frames;
    struct pacing_counts pacing;

    uint64_t held_back; /* The most frames that a still screen keeps back at the span's end. A merge leaves it alone. */

    /* No message carries the rest. */
    uint64_t frame_times; /* How many make up `drawing_ns`. */
    uint64_t late_by_app; /* As `frames.app`, but also where the source sees nothing but the app. */
    uint64_t unjudgeable; /* Drawn frames of a source without verdicts. */
    uint64_t frozen;
    int64_t longest_freeze_ns; /* Of a surface that the phone showed to be frozen rather than paused. */
    int64_t longest_missed_ns; /* From when a missed frame was due to begin until it was done. */

    /* Waits that present times alone cannot tell from freezes, and how many were long enough to be frozen frames. */
    uint64_t blind_pauses;
    uint64_t long_blind_pauses;
    int64_t blind_ns;

    /* The time from which no picture can be missing, and the pictures in it. */
    int64_t covered_ns;
    uint64_t covered_pictures;
};

/* The same frames by length. It is several times a tally's size, so only those who give percentiles keep one. */
struct tally_spread {
    struct histogram overrun;
    struct histogram frame_time;
    int64_t largest_overrun_ns; /* Holds only once there is an overrun. */
    struct histogram input_latency;
    int64_t longest_input_latency_ns;
};

/* The time from one picture to the next. */
struct frame_interval {
    int64_t length_ns;
    bool follows_break; /* The interval before it, if any, was not its neighbour. */
    bool is_idle;       /* Nothing was being drawn, so it is no frame time. */
    bool is_blind;
    bool is_jank;
    bool is_big_jank;
    int64_t hitch_ns;

    /* A jank that the length does not show, as the frame ended a still spell, or other apps drew while it was awaited.
     */
    int64_t stall_ns;
};

/* 0 if it is no frame time. */
static inline int64_t interval_frame_time_ns(const struct frame_interval *interval)
{
    return interval->is_idle ? interval->stall_ns : interval->length_ns;
}

/* `spread` may be NULL. So is `interval` for the first picture of a chain. */
void tally_add_frame(struct tally *tally, struct tally_spread *spread, const struct frame *frame);
void tally_add_picture(struct tally *tally, struct tally_spread *spread, const struct frame_interval *interval);

/* A second, or the part of one that a span ends in. Only a valid one counts. */
void tally_add_second(struct tally *tally, const struct fps_point *point, int64_t length_ns);

void tally_merge(struct tally *into, const struct tally *from);

/* Each is NAN where there is nothing to divide by. */
double tally_average_fps(const struct tally *tally);
double tally_drawing_fps(const struct tally *tally);
double pacing_stutter_percent(const struct pacing_counts *counts);
double pacing_hitch_ms_per_s(const struct pacing_counts *counts);
double frame_counts_missed_percent(const struct frame_counts *counts);

/* UNKNOWN without overruns. */
int64_t spread_overrun_ns(const struct tally_spread *spread, double percent);

/* Says that `source` was being watched, so that no frames means 0 frames. */
void frame_counts_expect(struct frame_counts *counts, enum frame_source source);

/* Whether the counts that need `ability` are known. */
bool frame_counts_know(const struct frame_counts *counts, enum source_ability ability);

void frame_counts_add(struct frame_counts *counts, const struct frame *frame);
void frame_counts_merge(struct frame_counts *into, const struct frame_counts *from);

/* `jank_type` is one bit. */
uint64_t frame_counts_of_jank_type(const struct frame_counts *counts, uint32_t jank_type);

/* The time lost to all causes together; UNKNOWN without verdicts. */
int64_t frame_counts_lost_ns(const struct frame_counts *counts);

/* Whether the first lost more time; then whether it missed more frames, and then whether it has more. */
bool frame_counts_are_worse(const struct frame_counts *one, const struct frame_counts *other);

/* The cause that lost most time, a known one if there is any; CAUSE_NONE if nothing was missed. */
enum cause frame_counts_top_cause(const struct frame_counts *counts);
