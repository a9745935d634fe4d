/* Decides the source of FPS, and emits frames, gaps, foreground changes and ticks in time order. They arrive on
 * separate channels, so frames and watermarks are held back until it is known whose they are. While that takes a
 * process list, ticks and readings wait with them, and then go out as they would have. */
#pragma once
#include "capture/ios/decode/foreground.h"
#include "capture/ios/decode/mach_clocks.h"
#include "model/event.h"

#define TIMELINE_HOLD_NS (600 * NS_PER_MS) /* A little over the tap's poll period. */

enum {
    TIMELINE_TICKS_MAX = 64,     /* When full, the newest is replaced. */
    TIMELINE_READINGS_MAX = 256, /* When full, the wait for the process list ends. */
    TIMELINE_UNMATCHED_MAX = 3,  /* Gauge samples that may show drawing before a signpost must have come. */
};

/* A frame that reached the glass. Times are continuous ticks; all but the first two may be UNKNOWN. */
struct swap {
    int64_t id;
    int64_t present;
    int64_t begin;
    int64_t previous_present;
    int64_t refresh;
    int64_t display;
    int64_t seed;         /* Names the render server's pass that made it. */
    int64_t render_begin; /* That pass, and the end of the GPU's work on it. */
    int64_t render_end;
    int64_t gpu_end;
    int64_t input; /* The touch that it answers. */
    bool is_late;
};

/* A frame, or a watermark. */
struct held {
    bool is_frame;
    bool is_late;
    bool follows_gap;
    bool is_watermark;
    int64_t time_ns;
    int64_t gap_start_ns;
    int64_t start_ns;
    int64_t refresh_ns;
    int64_t token;
    int64_t display;
    int64_t input_latency_ns;
    struct grown_stage stage;
};

struct held_reading {
    const char *gauge;
    double value;
    int64_t time_ns;
    int32_t pid;      /* Unless 0, it is that process's CPU or memory, and counts only if that was in front. */
    int64_t since_ns; /* Of a process's: when the sample before it was taken. */
};

struct timeline {
    struct event_sink sink;
    struct clocks *clocks;
    struct foreground *foreground;

    enum frame_source source;
    bool frames_flow;           /* A signpost has been decoded. */
    bool is_in_doubt;           /* Frames may have been lost since `covered_ns`. */
    unsigned unmatched_samples; /* Gauge samples since it showed drawing that no signpost has followed. */
    int64_t quiet_until_ns;     /* The gauge has shown no drawing from the start up to here. */
    int64_t last_heartbeat;     /* Ticks. */
    int64_t covered_ns;         /* The last frame or watermark. */
    int64_t heard_ns;           /* The last frame or advancing heartbeat, or else the first tick. */
    bool watermark_has_stopped; /* A still spell has passed without one. */
    size_t display_count;
    struct display {
        int64_t id;
        int64_t last_swap;
        int64_t last_present; /* Ticks. */
        struct usual_stages usual;
    } displays[TIMELINE_DISPLAYS_MAX];

    size_t first_held;
    size_t held_count;
    struct held held[TIMELINE_HELD_MAX];
    size_t reading_count;
    struct held_reading readings[TIMELINE_READINGS_MAX];
    size_t tick_count;
    struct held_tick {
        int64_t time_ns;
        int64_t host_wall_ns;
    } ticks[TIMELINE_TICKS_MAX];

    /* What has been emitted. */
    enum frame_source told_source;
    struct front front; /* Its time is always known once told. */
    bool front_is_told;
    bool awaits_first_frame; /* Of those begun since the last change. */
    int64_t complete_ns;
    int64_t began_ns; /* The first time that the phone told. */
    int64_t ticked_ns;
    int64_t long_frame_ns; /* When the last frame that took longer than the hold was shown, or 0. */
    int64_t refresh_due_ns;
};

void timeline_init(struct timeline *timeline, struct clocks *clocks, struct foreground *foreground,
                   struct event_sink sink);

void timeline_tap_started(struct timeline *timeline);
void timeline_tap_refused(struct timeline *timeline);

/* Part of the tap's stream is lost. It becomes a gap unless the next frame proves the chain whole. */
void timeline_doubt(struct timeline *timeline);

/* False if its time cannot be placed. */
bool timeline_take_swap(struct timeline *timeline, const struct swap *swap);
void timeline_take_heartbeat(struct timeline *timeline, int64_t ticks);
void timeline_take_gauge_fps(struct timeline *timeline, int64_t time_ns, double fps);
void timeline_take_gauge(struct timeline *timeline, int64_t time_ns, const char *gauge, double value);
void timeline_take_reading(struct timeline *timeline, struct held_reading reading);

/* The process list is overdue. */
void timeline_stop_waiting(struct timeline *timeline);

/* Emits what has waited long enough, and a tick. */
void timeline_release(struct timeline *timeline, int64_t host_wall_ns);
void timeline_finish(struct timeline *timeline, int64_t host_wall_ns);
