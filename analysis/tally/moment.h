/* What the FPS engine needs of a record, small enough to queue and to spool, and the queue that puts these in order. */
#pragma once
#include "model/late_frames.h"
#include "model/record.h"

/* PerfDog's limits, which the idle-aware count shares. */
#define JANK_OVER_NS (84 * NS_PER_MS)
#define BIG_JANK_OVER_NS (125 * NS_PER_MS)

enum moment_kind {
    MOMENT_PICTURE, /* A drawn frame that was shown. */
    MOMENT_UNSHOWN, /* A drawn frame that was dropped, or never finished. */
    MOMENT_GAP,     /* Frames may be missing from `time_ns` to `gap_end_ns`. */
    MOMENT_SOURCE,
    MOMENT_FRONT,   /* `package` came to the front. */
    MOMENT_READING, /* Of the phone's own FPS gauge. */
    MOMENT_GAUGE,   /* A `reading` of the gauge whose row is `app`, for a plot. The engine ignores it. */
};

/* Any other value is a hash of a package's name. */
enum { PACKAGE_UNKNOWN = 0, PACKAGE_NONE = 1 };

struct moment {
    int64_t time_ns;
    union {
        int64_t begun_ns; /* When the app set out to draw it. UNKNOWN unless the source has deadlines. */
        int64_t gap_end_ns;
        double reading;
    };
    int64_t render_ns; /* How long the app took, or UNKNOWN. */
    int64_t stall_ns;  /* The same for a missed frame, less what it waited behind others, if that is a jank's length. */
    uint32_t layer;
    uint32_t package;
    uint32_t app;        /* The caller's number for the app. */
    int32_t refresh_ns;  /* 0 if unknown. */
    int32_t stage_us[2]; /* What `stage` took, and usually takes; the second is negative if unknown. */
    uint8_t stage;       /* The cause of a long wait for a picture without a verdict, or CAUSE_NONE. */
    uint8_t kind;
    uint8_t source;
    uint8_t verdict;
    uint8_t tag;        /* enum jank_tag */
    uint8_t screen;     /* The caller's number for the screen; 0 for none. */
    bool at_render_end; /* The source gave no present time. */
    bool follows_gap;
    bool exempt; /* For the caller: it trips no rule. */
};

/* False for a frame that has no bearing on FPS. */
bool moment_of_frame(struct moment *moment, const struct frame *frame);

/* Likewise for any other record. `latest_ns` stands in for a time that the record does not give; it may be UNKNOWN. */
bool moment_of_record(struct moment *moment, const struct record *record, int64_t latest_ns);

/* The wait of `length_ns` for a picture without a verdict, with its cause if it has one. */
struct late_frame late_frame_of_picture(const struct moment *picture, int64_t length_ns);

/* An app's processes, "com.example" and "com.example:remote", are one package. */
uint32_t package_of(const char *app);

static inline bool moment_is_frame(const struct moment *moment)
{
    return moment->kind == MOMENT_PICTURE || moment->kind == MOMENT_UNSHOWN;
}

struct moment_sink {
    void (*take)(void *context, const struct moment *moment);
    void *context;
};

/* Moments of one time keep their order, but a stall leads the pictures that it is shown with. Start one as `{.limit =
 * N, .sink = ...}`, with N a power of two. */
struct moment_queue {
    size_t limit;
    struct moment_sink sink;
    struct moment *ring; /* It grows as needed. */
    size_t capacity;
    size_t first;
    size_t count;
};

/* If it is full, the earliest moment is passed on first. */
void moment_queue_add(struct moment_queue *queue, const struct moment *moment);

/* Passes on the moments up to `until_ns`. */
void moment_queue_release(struct moment_queue *queue, int64_t until_ns);

void moment_queue_done(struct moment_queue *queue);
