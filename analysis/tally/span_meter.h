/* Measures one span of one app or screen: a run, a step, a file, or an app in a file. */
#pragma once
#include "analysis/tally/statistics.h"
#include "model/metric.h"

/* Large, and it must not move. Frames go straight to `tally` and `spread`, in any order; moments come in order. */
struct span_meter {
    struct tally tally;
    struct tally_spread spread;
    struct statistics statistics;
    struct fps_track track;
    struct fps_sink observer; /* It gets the span's seconds and pictures too. */
    bool has_begun;
};

/* `meter` is zeroed. `target` is the package that must be in front, or PACKAGE_UNKNOWN. */
void span_meter_init(struct span_meter *meter, uint32_t target, struct fps_sink observer);

/* Starts anew, with what `other` knows of the pictures so far, so that no frame time is lost between two spans. */
void span_meter_follow(struct span_meter *meter, const struct span_meter *other);

/* Moments before this are only history. If `start_ns` is UNKNOWN, the span begins with its first picture. */
void span_meter_begin(struct span_meter *meter, int64_t start_ns);

void span_meter_take(struct span_meter *meter, const struct moment *moment);

/* If `end_ns` is UNKNOWN, the span ends with its last picture. */
void span_meter_end(struct span_meter *meter, int64_t end_ns);

/* Every metric; NAN where the source cannot tell. */
void span_meter_figures(const struct span_meter *meter, struct figure metrics[METRIC_COUNT]);

/* Only those that need no order, for frames that came after their span's moments. */
void figures_of_frames(const struct tally *tally, const struct tally_spread *spread,
                       struct figure metrics[METRIC_COUNT]);
