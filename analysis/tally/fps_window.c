#include "analysis/tally/fps_window.h"

#include <math.h>

/* How far the window may trail what is known, to slide evenly. No source is read less often. */
#define TRAIL_MAX_NS NS_PER_S

void fps_window_init(struct fps_window *window, const struct fps_track *track, const struct fps_live *live)
{
    *window = (struct fps_window){.track = track, .live = live, .known_ns = UNKNOWN};
    window->reading = (struct fps_point){UNKNOWN, NAN, FPS_MISSING, SOURCE_GRAPHICS_GAUGE, FPS_BY_GAUGE};
}

void fps_window_add(struct fps_window *window, int64_t picture_ns)
{
    window->pictures_ns[window->picture_count++ % FPS_WINDOW_PICTURES] = picture_ns;
}

/* The track no longer knows the source and the app from before its last restart, so the window skips to that. */
static int64_t end_at(const struct fps_window *window, int64_t now_mono_ns)
{
    const int64_t slid_ns = window->from_ns + (now_mono_ns - window->moved_mono_ns);

    return min_i64(max_i64(slid_ns, window->track->covered_from_ns), window->known_ns);
}

void fps_window_advance(struct fps_window *window, int64_t now_mono_ns)
{
    const int64_t proven_ns = min_i64(window->live->watermark_ns, window->live->settled_ns);
    const int64_t known_ns = max_i64(proven_ns, window->track->last.time_ns);

    if (known_ns <= window->known_ns)
        return;
    window->from_ns =
        is_known(window->known_ns) ? max_i64(end_at(window, now_mono_ns), known_ns - TRAIL_MAX_NS) : known_ns;
    window->known_ns = known_ns;
    window->moved_mono_ns = now_mono_ns;
}

/* Those from `first_ns` to `last_ns`; UNKNOWN if the ring does not reach back that far. */
static int64_t count_pictures(const struct fps_window *window, int64_t first_ns, int64_t last_ns)
{
    int64_t count = 0;

    for (uint64_t age = 1; age <= window->picture_count; age++) {
        if (age > FPS_WINDOW_PICTURES)
            return UNKNOWN;
        const int64_t time_ns = window->pictures_ns[(window->picture_count - age) % FPS_WINDOW_PICTURES];
        if (time_ns < first_ns)
            break;
        count += time_ns <= last_ns;
    }
    return count;
}

/* Frames of the whole screen are an app's only while it is known to be in front. */
static bool is_out_of_front(uint32_t target, uint32_t front, enum frame_source source)
{
    const bool sees_all = source_can(source, SEES_WHOLE_SCREEN);

    if (target == PACKAGE_UNKNOWN)
        return sees_all && front == PACKAGE_NONE;
    return front != target && (sees_all || front != PACKAGE_UNKNOWN);
}

static struct fps_point without_value(struct fps_point point, enum fps_quality quality)
{
    point.value = NAN;
    point.quality = quality;
    return point;
}

struct fps_point fps_window_value(const struct fps_window *window, int64_t now_mono_ns)
{
    const struct fps_track *track = window->track;
    const struct fps_proof proof = fps_live_proof(window->live);
    struct fps_point point = {UNKNOWN, NAN, FPS_MISSING, track->source, track->algorithm};

    if (!is_known(window->known_ns) || !is_known(track->covered_from_ns) || !source_can(track->source, KNOWS_FRAMES))
        return point;
    if (now_mono_ns - window->moved_mono_ns > FPS_STALE_AFTER_NS || fps_live_is_behind(window->live))
        return without_value(point, proof.otherwise);

    const int64_t end_ns = end_at(window, now_mono_ns);
    point.start_ns = end_ns - NS_PER_S;
    if (is_out_of_front(track->target, track->front, track->source))
        return without_value(point, FPS_NOT_FOREGROUND);

    const int64_t covered_ns = min_i64(end_ns - track->covered_from_ns, NS_PER_S);
    const int64_t count = count_pictures(window, end_ns - covered_ns + 1, end_ns);
    if (!is_known(count) || covered_ns < (count > 0 ? WARMUP_MIN_NS : NS_PER_S))
        return point;
    if (count == 0 && (end_ns > proof.complete_ns || point.start_ns < proof.doubted_until_ns))
        return without_value(point, proof.otherwise);
    point.quality = covered_ns < NS_PER_S ? FPS_WARMUP : FPS_VALID;
    point.value = round((double)count * 1e9 / (double)covered_ns);
    return point;
}

void fps_window_take_reading(struct fps_window *window, const struct moment *reading, int64_t now_mono_ns)
{
    window->reading.start_ns = reading->time_ns - NS_PER_S;
    window->reading.value = round(reading->reading);
    window->reading.quality = FPS_VALID;
    window->reading_mono_ns = now_mono_ns;
}

struct fps_point fps_window_reading(const struct fps_window *window, uint32_t front, int64_t now_mono_ns)
{
    if (window->reading.quality == FPS_MISSING || window->track->frames_flowed)
        return without_value(window->reading, FPS_MISSING);
    if (now_mono_ns - window->reading_mono_ns > FPS_STALE_AFTER_NS)
        return without_value(window->reading, FPS_STALE_SOURCE);
    if (is_out_of_front(window->track->target, front, SOURCE_GRAPHICS_GAUGE))
        return without_value(window->reading, FPS_NOT_FOREGROUND);
    return window->reading;
}
