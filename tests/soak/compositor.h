/* The packets of a phone that draws at 120 Hz without end, as a function of its clock alone.
 *
 * Every 20 s another of 500 apps comes to the front, under one of 17 pids, and opens a new window each second. Each
 * tenth is a game on a SurfaceView. Each thirtieth keeps one window and misses a fifth of its frames for 8 s.
 * The first ten of each thirty are traced deeply. */
#pragma once
#include "capture/android/perfetto/perfetto_stream.h"

enum { VISIT_SECONDS = 20 };

struct ledger {
    int64_t frames;
    int64_t missed;
};

/* The app in front in that second of the phone's uptime. */
void compositor_name_app(int64_t second, char *out, size_t capacity);

bool compositor_is_deep(int64_t second);

/* Gives `stream` that second's frames, and adds them to `ledger`. */
void compositor_draw(int64_t second, struct perfetto_stream *stream, struct ledger *ledger);

/* What traced says in that second: every 5 s the new processes, of which 25 do not last, and every minute all. */
void compositor_name_processes(int64_t second, bool begins_session, struct perfetto_stream *stream);
