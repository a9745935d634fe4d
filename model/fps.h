/* What the FPS engine publishes: one point for each second. */
#pragma once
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

/* A value out of range gets the name of 0, which for an algorithm is NULL. */
const char *fps_quality_name(unsigned quality);
const char *fps_algorithm_name(unsigned algorithm);
