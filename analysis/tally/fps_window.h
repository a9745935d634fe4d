/* The live FPS: the pictures in (t - 1 s, t], and its quality. Phones are read in bursts, so between two of them `t`
 * slides with the host's clock, but never past the time up to which all pictures are known. */
#pragma once
#include "analysis/tally/fps_live.h"

enum { FPS_WINDOW_PICTURES = 512 }; /* Two seconds at 240 Hz. A window that needs older ones is `missing`. */

struct fps_window {
    const struct fps_track *track;
    const struct fps_live *live;
    int64_t known_ns;      /* How far `t` may go; UNKNOWN at first. */
    int64_t moved_mono_ns; /* When that last moved on. */
    int64_t from_ns;       /* Where `t` stood then. */

    struct fps_point reading; /* The latest of the phone's own gauge. */
    int64_t reading_mono_ns;

    uint64_t picture_count;
    int64_t pictures_ns[FPS_WINDOW_PICTURES]; /* A ring. */
};

/* Borrows both: `live` feeds `track`, whose pictures come to fps_window_add(). */
void fps_window_init(struct fps_window *window, const struct fps_track *track, const struct fps_live *live);

void fps_window_add(struct fps_window *window, int64_t picture_ns);

/* Call it when `live` has released what a tick settles. */
void fps_window_advance(struct fps_window *window, int64_t now_mono_ns);

struct fps_point fps_window_value(const struct fps_window *window, int64_t now_mono_ns);

/* In place of that value, for a source without frames. A reading needs no order, so it does not wait in the queue, and
 * `front` is the package that is in front now. */
void fps_window_take_reading(struct fps_window *window, const struct moment *reading, int64_t now_mono_ns);
struct fps_point fps_window_reading(const struct fps_window *window, uint32_t front, int64_t now_mono_ns);
