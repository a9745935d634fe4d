/* What the FPS engine publishes: one point for each second, and counts about the times between pictures. */
#pragma once
#include "base/json.h"
#include "model/source.h"

/* The numbers of both enums are part of the fleet contract. */
enum fps_quality {
    FPS_MISSING,             /* No source, a gap, or too little evidence. */
    FPS_VALID,               /* Has a value, possibly 0. */
    FPS_WARMUP,              /* Has a value, over less than a second. */
    FPS_STALE_SOURCE,        /* No frame has arrived lately, and nothing proves that the screen is still. */
    FPS_STALE_DEVICE_SOURCE, /* Frames arrive, but far behind the phone's clock. */
    FPS_NOT_FOREGROUND,
    FPS_QUALITY_COUNT,
};

enum fps_algorithm {
    FPS_ALGORITHM_NONE,
    FPS_BY_PRESENTS,    /* "presents/1": distinct times at which a picture reached the screen. */
    FPS_BY_RENDER_ENDS, /* "render-ends/1": the same over the times at which frames were finished. */
    FPS_BY_GAUGE,       /* "gauge/1": the phone's own reading; 60 means "60 or more". */
    FPS_ALGORITHM_COUNT,
};

struct fps_point {
    int64_t start_ns; /* The second is [start_ns, start_ns + 1 s). */
    double value;     /* NAN unless valid or warming up. Rounded to a whole number. */
    enum fps_quality quality;
    enum frame_source source;
    enum fps_algorithm algorithm;
};

/* Idle-aware: waits in which nothing was being drawn are left out. They add up exactly; zeroed is empty. */
struct pacing_counts {
    uint64_t pictures;
    uint64_t jank;
    uint64_t big_jank;  /* Part of `jank`. */
    int64_t drawing_ns; /* The sum of all frame times. While it is 0, the figures but `pictures` are unknown. */
    int64_t jank_ns;    /* The sum of the frame times counted in `jank`. */
    int64_t hitch_ns;   /* Estimated lateness. */
};

/* A value out of range gets the name of 0, which for an algorithm is NULL. */
const char *fps_quality_name(unsigned quality);
const char *fps_algorithm_name(unsigned algorithm);

void pacing_counts_merge(struct pacing_counts *into, const struct pacing_counts *from);

/* Both are NAN if nothing was drawn. */
double pacing_stutter_percent(const struct pacing_counts *counts);
double pacing_hitch_ms_per_s(const struct pacing_counts *counts);

/* Members of an object that the caller opens. */
void pacing_counts_write_members(const struct pacing_counts *counts, struct json *json);
