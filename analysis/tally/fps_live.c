#include "analysis/tally/fps_live.h"

/* How far out of order frames may come when no watermark says so. */
#define REORDER_NS (2 * NS_PER_S)

/* How long a second waits for its proof. The assembler alone may hold a frame for 5 s. */
#define PROOF_WAIT_NS (8 * NS_PER_S)

static void pass_on(void *context, const struct moment *moment)
{
    const struct fps_live *live = context;

    live->sink.moment(live->sink.context, moment, fps_live_proof(live));
}

void fps_live_done(struct fps_live *live)
{
    moment_queue_done(&live->queue);
}

void fps_live_init(struct fps_live *live, struct fps_live_sink sink)
{
    fps_live_done(live);
    live->sink = sink;
    live->tick_ns = live->watermark_ns = live->watermark_moved_ns = UNKNOWN;
    live->stood_still_ns = live->newest_ns = live->arrival_ns = live->settled_ns = UNKNOWN;
    live->queue = (struct moment_queue){.limit = FPS_LIVE_QUEUE_LENGTH, .sink = {pass_on, live}};
}

static int64_t earlier_by(int64_t time_ns, int64_t duration_ns)
{
    return is_known(time_ns) ? time_ns - duration_ns : UNKNOWN;
}

static bool watermark_moves(const struct fps_live *live)
{
    return is_known(live->watermark_moved_ns) && live->tick_ns - live->watermark_moved_ns < PROOF_WAIT_NS;
}

/* Frames still arrive, yet the newest lies far behind the phone's clock. */
static bool lags_behind(const struct fps_live *live)
{
    return is_known(live->arrival_ns) && live->tick_ns - live->arrival_ns <= FPS_STALE_AFTER_NS &&
           live->arrival_ns - live->newest_ns > FPS_STALE_AFTER_NS;
}

struct fps_proof fps_live_proof(const struct fps_live *live)
{
    struct fps_proof proof = {
        .complete_ns = live->watermark_ns, .doubted_until_ns = live->stood_still_ns, .otherwise = FPS_MISSING};

    if (is_known(live->tick_ns) && !watermark_moves(live))
        proof.doubted_until_ns = INT64_MAX;
    if (is_known(live->newest_ns))
        proof.otherwise = lags_behind(live) ? FPS_STALE_DEVICE_SOURCE : FPS_STALE_SOURCE;
    return proof;
}

void fps_live_add(struct fps_live *live, const struct moment *moment)
{
    if (moment->kind == MOMENT_PICTURE) {
        live->newest_ns = max_i64(live->newest_ns, moment->time_ns);
        live->arrival_ns = live->tick_ns;
    }
    moment_queue_add(&live->queue, moment);
}

void fps_live_tick(struct fps_live *live, int64_t tick_ns, int64_t complete_ns)
{
    live->tick_ns = max_i64(live->tick_ns, tick_ns);
    complete_ns = min_i64(complete_ns, live->tick_ns);
    if (complete_ns > live->watermark_ns) {
        live->watermark_ns = complete_ns;
        live->watermark_moved_ns = live->tick_ns;
    }
    if (!watermark_moves(live))
        live->stood_still_ns = live->tick_ns;
}

static void settle(struct fps_live *live, int64_t until_ns)
{
    if (until_ns <= live->settled_ns)
        return;
    live->settled_ns = until_ns;
    live->sink.settled(live->sink.context, until_ns, fps_live_proof(live));
}

void fps_live_release(struct fps_live *live, int64_t limit_ns)
{
    const int64_t overdue_ns = earlier_by(live->tick_ns, PROOF_WAIT_NS);
    const int64_t settled_ns = min_i64(max_i64(live->watermark_ns, overdue_ns), limit_ns);
    const int64_t ordered_ns = earlier_by(live->newest_ns, watermark_moves(live) ? PROOF_WAIT_NS : REORDER_NS);

    moment_queue_release(&live->queue, max_i64(settled_ns, min_i64(ordered_ns, limit_ns)));
    settle(live, settled_ns);
}

void fps_live_flush(struct fps_live *live)
{
    moment_queue_release(&live->queue, INT64_MAX);
    settle(live, watermark_moves(live) ? live->watermark_ns : live->tick_ns);
}

bool fps_live_is_behind(const struct fps_live *live)
{
    return known_difference(live->tick_ns, live->newest_ns) > FPS_STALE_AFTER_NS &&
           live->watermark_ns <= live->newest_ns;
}
