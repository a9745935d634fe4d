/* Feeds FPS tracks from a live stream: holds moments until they are in order, and knows what the ticks prove. */
#pragma once
#include "analysis/tally/fps_track.h"

enum { FPS_LIVE_QUEUE_LENGTH = 1024 };

#define FPS_STALE_AFTER_NS (2 * NS_PER_S)

struct fps_live_sink {
    void (*moment)(void *context, const struct moment *moment, struct fps_proof proof);
    void (*settled)(void *context, int64_t until_ns, struct fps_proof proof); /* No earlier moment is to come. */
    void *context;
};

/* Every time is on the phone's clock, and UNKNOWN until there is one. */
struct fps_live {
    struct fps_live_sink sink;
    int64_t tick_ns;
    int64_t watermark_ns;
    int64_t watermark_moved_ns; /* The tick at which it last did. */
    int64_t stood_still_ns;     /* The last tick at which it had long stood still. Catching up proves nothing. */
    int64_t newest_ns;          /* The latest picture. */
    int64_t arrival_ns;         /* The tick after which the last picture came. */
    int64_t settled_ns;
    struct moment_queue queue;
};

/* `live` is zeroed or was in use, and must not move afterwards. */
void fps_live_init(struct fps_live *live, struct fps_live_sink sink);
void fps_live_done(struct fps_live *live);

void fps_live_add(struct fps_live *live, const struct moment *moment);
void fps_live_tick(struct fps_live *live, int64_t tick_ns, int64_t complete_ns);

/* Passes on what has settled, but nothing after `limit_ns`. */
void fps_live_release(struct fps_live *live, int64_t limit_ns);

/* The stream has ended: passes on all that waits. */
void fps_live_flush(struct fps_live *live);

struct fps_proof fps_live_proof(const struct fps_live *live);

/* The newest picture lies far behind the phone's clock, and no watermark shows that the screen has been still since. */
bool fps_live_is_behind(const struct fps_live *live);
