/* The evidence that alerts, runs and reports give for late frames: the worst of them, and each cause's strongest case.
 */
#pragma once
#include "model/signature.h"
#include "model/tally.h"

/* Any int64_t may be UNKNOWN, and any text empty. */
struct late_frame {
    int64_t token;
    int64_t time_ns;
    int64_t duration_ns; /* Of the frame; where the source has only present times, since the picture before. */
    int64_t overrun_ns;
    int64_t badness_ns; /* What it is ranked by. */
    int32_t pid;
    uint32_t jank_type; /* 0 without FrameTimeline. */
    enum jank_tag tag;
    struct explanation cause;
    struct explanation second_cause;
    char app[APP_NAME_MAX];
    char layer[LAYER_NAME_MAX];
};

/* Its badness is its frame_lateness(). */
struct late_frame late_frame_of(const struct frame *frame);

/* A long wait for a picture, of which nothing more is known. */
struct late_frame late_frame_of_wait(int64_t time_ns, int64_t length_ns);

/* What `analyze --explain` takes for it: its token, or without one its time. */
int64_t late_frame_handle(const struct late_frame *frame);

/* Both its causes. */
struct late_sentence {
    char text[2 * CAUSE_SENTENCE_MAX + 8];
};

struct late_sentence late_frame_sentence(const struct late_frame *frame);

/* Puts `frame` at its rank in `list`, which has the worst first, unless `capacity` worse ones are there. */
void late_frames_rank(struct late_frame *list, size_t *count, size_t capacity, const struct late_frame *frame);

/* Zeroed is empty. */
struct cause_evidence {
    uint64_t frames;          /* Those whose first cause it was. */
    int64_t evidence_ns;      /* The sum over its frames. */
    struct explanation worst; /* The strongest; its `cause` says which this is. */
    int64_t lost_ns;          /* UNKNOWN in a result that does not tell. */
};

void causes_add(struct cause_evidence causes[CAUSE_COUNT], const struct frame *missed);

/* Fills `ranked` with the causes that had frames, most time lost first, and returns how many there are. */
size_t causes_rank(const struct cause_evidence causes[CAUSE_COUNT], struct cause_evidence ranked[CAUSE_COUNT]);
