/* An app's recent bad frames, kept until an alert needs them. Zeroed is empty. */
#pragma once
#include "model/alert.h"

enum { BAD_FRAMES_MAX = 8 };

struct bad_frames {
    size_t frame_count;
    struct alert_frame frames[BAD_FRAMES_MAX]; /* The longest, in no order. */
    struct cause_example {
        int64_t time_ns;
        struct explanation explanation;
    } examples[CAUSE_COUNT]; /* The strongest of each cause. */
};

/* Forgets the frames before `from_ns`, then says whether one of this length would be kept. */
bool bad_frames_has_room(struct bad_frames *bad, int64_t from_ns, int64_t duration_ns);

/* What is older than `from_ns` makes way. */
void bad_frames_add(struct bad_frames *bad, int64_t from_ns, const struct alert_frame *frame);

/* Gives the alert the longest frames of its stretch. */
void bad_frames_fill_worst(const struct bad_frames *bad, struct alert *alert);

/* The cause with its strongest evidence since `from_ns`, or with none. */
struct explanation bad_frames_explain(const struct bad_frames *bad, enum cause cause, int64_t from_ns);

/* Adds the frame to the alert's worst, if it is among them. */
void alert_consider_frame(struct alert *alert, const struct alert_frame *frame);
