/* What the decoders of polled dumps share. A poll is one run of dumpsys: feed its output in any pieces, then end it.
 * They send EVENT_FRAME, EVENT_GAP and EVENT_LOSS; EVENT_SOURCE and ticks are the caller's. */
#pragma once
#include "capture/input.h"
#include "model/event.h"

/* Zeroed keeps every frame, on the dump's own clock. */
struct poll_clock {
    int64_t offset_ns;     /* Added to the dump's MONOTONIC times. */
    int64_t not_before_ns; /* With the offset added. Earlier frames are history: skipped, and no gap. */
};

enum poll_outcome {
    POLL_UNKNOWN_TEXT, /* Nothing in it was understood. */
    POLL_NO_TARGET,    /* The app is not running, or no layer has that name. */
    POLL_NO_ROWS,      /* The target exists, and the dump shows no frame of it at all. */
    POLL_ROWS,         /* It shows frames, new or not. */
};

/* Times have the offset added. */
struct poll_report {
    enum poll_outcome outcome;
    int32_t pid; /* Of the first app that the dump names; 0 for none. */
    uint64_t new_frames;
    uint64_t rows;      /* Of --latency, with the empty ones. */
    int64_t refresh_ns; /* UNKNOWN if the dump does not tell. */
    int64_t pending_ns; /* UNKNOWN, or no watermark may pass this: a later frame waits for the next poll.
                         * A frame holds it back only once, as some never finish. */
};

/* The earlier of two times, either of which may be UNKNOWN. */
static inline int64_t poll_earlier(int64_t a_ns, int64_t b_ns)
{
    return is_known(a_ns) && is_known(b_ns) ? min_i64(a_ns, b_ns) : max_i64(a_ns, b_ns);
}

/* The rest is for the decoders. */

enum { POLLED_NAME_MAX = 512 };

struct polled_name {
    size_t size;
    uint8_t text[POLLED_NAME_MAX];
};

void polled_name_set(struct polled_name *name, struct bytes text);
struct bytes polled_name_bytes(const struct polled_name *name);

struct poll_report poll_report_empty(void);

/* A dump's time, or UNKNOWN for the values that mean "not set". */
int64_t poll_time(int64_t value);

/* The same time on the caller's clock. */
int64_t poll_clock_time(struct poll_clock clock, int64_t dump_ns);

bool poll_is_history(struct poll_clock clock, int64_t dump_ns);
bool poll_is_refresh_period(int64_t value);

/* Two polls share no row; the times are those of the rows on either side. Emits a gap and returns true, unless the rows
 * are too close for a frame to fit between them. */
bool poll_check_gap(struct event_sink sink, struct poll_clock clock, int64_t before_ns, int64_t after_ns,
                    int64_t refresh_ns);
