/* One epoch's records on the phone's clock: cuts them into summaries, and feeds the FPS engine and the rules. */
#pragma once
#include "analysis/monitor/coverage.h"
#include "analysis/rules/rule_set.h"
#include "analysis/tally/fps_window.h"

struct epoch_stream {
    struct watched_phone *phone;
    struct rule_set *rules;
    bool has_news;     /* The open summary holds something. */
    int64_t clock_ns;  /* The latest time told; UNKNOWN before any. */
    int64_t first_ns;  /* The first. */
    int64_t latest_ns; /* Of the latest frame or tick. */
    int64_t holder_ns; /* Of the latest frame from a source that holds frames back. */
    int64_t watermark_ns;
    int64_t due_ns;       /* When the open summary ends. */
    int64_t gap_start_ns; /* The latest gap; UNKNOWN before any. */
    int64_t gap_end_ns;
    struct coverage coverage;
    struct capture_gap gap_if_last; /* Of the last summary that was not dropped. */
    struct fps_track screen;
    struct fps_live live;
    struct fps_window window;
};

/* The open summary's losses and gaps stay. `reason` names the gap before the stream, or the one after it. */
void stream_begin(struct epoch_stream *stream, struct watched_phone *phone, struct rule_set *rules, enum loss reason);
void stream_done(struct epoch_stream *stream);
void stream_end(struct epoch_stream *stream, enum loss reason);

/* Call before the phone's state takes the record in. */
void stream_take_record(struct epoch_stream *stream, const struct record *record);

/* Closes the open summary early, unless no time has passed in it. */
void stream_cut_summary(struct epoch_stream *stream);

void stream_configure(struct epoch_stream *stream);
