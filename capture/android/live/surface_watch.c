#include "capture/android/live/surface_watch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "capture/android/dumpsys/app_reports.h"
#include "capture/android/dumpsys/context_text.h"
#include "model/readings.h"

#define FROZEN_NS (FROZEN_OVER_MS * NS_PER_MS)

/* A surface is steady once it has presented for this long at STEADY_FPS. After a freeze, less will do. */
#define STEADY_NS (3 * NS_PER_S)
#define STEADY_AGAIN_NS NS_PER_S

/* The phone is asked early, so that it is seen even in a short pause. */
#define SUSPECT_NS (450 * NS_PER_MS)

/* A player says that it plays before its first picture is shown. */
#define PLAYER_STARTS_NS (250 * NS_PER_MS)

/* An app may draw on for this long after it was interrupted, as it does while it slides away. */
#define WIND_DOWN_NS (1500 * NS_PER_MS)

/* Before Android 14 the votes come only with SurfaceFlinger's whole dump, which is dear. */
#define RATE_PERIOD_NS (3 * NS_PER_S)

enum { STEADY_FPS = 10, EVEN_WITHIN_FPS = 2, SAME_RATE_PERCENT = 85 };
enum { PLAYBACK_STATUS, PLAYBACK_PLAYERS, PLAYBACK_CODECS, PLAYBACK_UPTIME }; /* From `playback_part` on. */
enum { VOTES_LAYERS, VOTES_OVERRIDES };

static bool is_lower(int64_t fps, int64_t than_fps)
{
    return fps * 100 < than_fps * SAME_RATE_PERCENT;
}

static void tell_freeze(struct surface_watch *watch, struct surface *surface, int64_t since_ns, int64_t until_ns,
                        bool is_over)
{
    struct incident freeze = {.kind = INCIDENT_FREEZE,
                              .pid = app_log_pid(watch->log, surface->app),
                              .since_ns = surface->told_since_ns ? surface->told_since_ns : since_ns,
                              .is_over = is_over};

    memcpy(freeze.app, surface->app, sizeof freeze.app);
    text_copy(freeze.reason, sizeof freeze.reason, surface->layer);
    surface->told_until_ns = max_i64(surface->told_until_ns, until_ns);
    surface->told_since_ns = is_over ? 0 : freeze.since_ns;
    event_emit_incident(watch->log->sink, surface->told_until_ns, &freeze);
}

static void forget_looks(struct surface *surface)
{
    surface->first_unpaused_ns = surface->last_unpaused_ns = surface->paused_ns = 0;
}

static void count_unjudged(struct surface_watch *watch, const struct surface *surface)
{
    event_emit_loss(watch->log->sink, LOSS_UNJUDGED_SILENCES, !surface->is_video, NULL);
}

static void forget(struct surface_watch *watch, struct surface *surface)
{
    if (surface->told_since_ns)
        tell_freeze(watch, surface, 0, surface->silent_until_ns, true);
    else if (surface->silent_until_ns)
        count_unjudged(watch, surface);
    *surface = (struct surface){0};
}

void surface_watch_forget(struct surface_watch *watch)
{
    for (struct surface *surface = watch->surfaces; surface < watch->surfaces + SURFACES_MAX; surface++) {
        if (!surface->silent_until_ns) /* That one lies between two frames that were seen. */
            forget(watch, surface);
        surface->is_steady = false;
    }
}

static struct surface *surface_of(struct surface_watch *watch, const struct source_frame *frame)
{
    const struct bytes name = bytes_of(frame->layer.data, min_size(frame->layer.size, LAYER_NAME_MAX - 1));
    struct surface *place = watch->surfaces;

    for (struct surface *surface = watch->surfaces; surface < watch->surfaces + SURFACES_MAX; surface++) {
        if (bytes_is(name, surface->layer)) {
            place = surface;
            /* Up to Android 12 a new surface takes the old one's name, but counts its frames anew. */
            if (!frame->follows_gap && frame->token >= surface->token)
                return surface;
            break;
        }
        place = surface->last_ns < place->last_ns ? surface : place;
    }
    forget(watch, place);
    memcpy(place->layer, name.data, name.size);
    text_clean(place->app, sizeof place->app, parse_window_package(name));
    place->last_ns = place->run_from_ns = place->second_from_ns = frame->present_ns;
    return place;
}

static void measure_rate(struct surface *surface, int64_t present_ns)
{
    const int64_t span_ns = present_ns - surface->second_from_ns;

    surface->second_frames += span_ns > 0;
    if (span_ns < NS_PER_S)
        return;
    const int64_t fps = (surface->second_frames * NS_PER_S + span_ns / 2) / span_ns;
    if (llabs(fps - surface->last_fps) <= EVEN_WITHIN_FPS)
        surface->even_fps = fps;
    surface->best_fps = max_i64(surface->best_fps, surface->even_fps);
    surface->last_fps = fps;
    surface->second_from_ns = present_ns;
    surface->second_frames = 0;
}

static void end_silence(struct surface_watch *watch, struct surface *surface, int64_t present_ns)
{
    if (surface->is_steady && surface->silent_until_ns) {
        count_unjudged(watch, surface);
    } else if (surface->is_steady) {
        surface->silent_from_ns = surface->last_ns;
        surface->silent_until_ns = present_ns;
        surface->was_asked_about = false;
    }
    surface->was_steady = surface->is_steady;
    surface->is_steady = false;
    surface->run_from_ns = present_ns;
    surface->run_frames = 0;
}

void surface_watch_see(struct surface_watch *watch, const struct source_frame *frame)
{
    if (!is_known(frame->present_ns) || !source_can(frame->source, FILLS_IN_LAYERS) ||
        !(bytes_contains(frame->layer, "SurfaceView") || bytes_contains(frame->layer, "NativeActivity")))
        return;
    struct surface *surface = surface_of(watch, frame);

    if (frame->present_ns - surface->last_ns > FROZEN_NS)
        end_silence(watch, surface, frame->present_ns);
    else if (!surface->silent_until_ns && frame->present_ns > max_i64(surface->last_unpaused_ns, surface->paused_ns))
        forget_looks(surface);
    surface->token = frame->token;
    surface->last_ns = max_i64(surface->last_ns, frame->present_ns);
    measure_rate(surface, frame->present_ns);

    const int64_t run_ns = surface->last_ns - surface->run_from_ns;
    surface->is_steady = run_ns >= (surface->was_steady ? STEADY_AGAIN_NS : STEADY_NS) &&
                         surface->run_frames >= run_ns / (NS_PER_S / STEADY_FPS);
    surface->run_frames++;
}

static bool is_suspect(const struct surface *surface, const struct app_scene *scene)
{
    if (surface->silent_until_ns)
        return !surface->was_asked_about;
    return surface->is_steady && !surface->paused_ns && scene->tick_ns > surface->last_ns + SUSPECT_NS;
}

static bool has_new_rate(const struct surface *surface)
{
    return is_lower(surface->even_fps, surface->asked_fps) || is_lower(surface->asked_fps, surface->even_fps);
}

static int64_t refresh_fps(const struct app_scene *scene)
{
    return is_known(scene->refresh_ns) ? (NS_PER_S + scene->refresh_ns / 2) / scene->refresh_ns : 0;
}

void surface_watch_ask(struct surface_watch *watch, struct script *script, const struct app_scene *scene)
{
    bool has_suspect = false;

    watch->rate_of = NULL;
    watch->asked_pid = app_log_pid(watch->log, scene->app);
    for (struct surface *surface = watch->surfaces; surface < watch->surfaces + SURFACES_MAX; surface++) {
        has_suspect = has_suspect || is_suspect(surface, scene);
        if (has_new_rate(surface) && scene->tick_ns < surface->last_ns + NS_PER_S && watch->asked_pid != 0 &&
            strcmp(surface->app, scene->app) == 0 && scene->tick_ns >= watch->rate_asked_ns + RATE_PERIOD_NS)
            watch->rate_of = surface;
    }
    watch->list_part = has_suspect ? script_add(script, "dumpsys SurfaceFlinger --list") : 0;
    watch->playback_part = watch->votes_part = 0;
    if (has_suspect || watch->rate_of) {
        watch->playback_part = script_add(script, "cat /proc/%" PRId32 "/status | grep -e Uid:", watch->asked_pid);
        script_add(script, PLAYERS_COMMAND);
        script_add(script, CODECS_COMMAND);
        script_add(script, UPTIME_COMMAND);
    }
    if (watch->rate_of && watch->has_votes &&
        (refresh_fps(scene) == 0 || is_lower(watch->rate_of->even_fps, refresh_fps(scene)))) {
        watch->votes_part = script_add(script, VOTES_COMMAND);
        script_add(script, OVERRIDES_COMMAND);
    }
}

static void tell_asked(struct surface_watch *watch, const char *app, const char *value, int64_t time_ns)
{
    text_copy(watch->asked_app, sizeof watch->asked_app, app);
    event_emit_fact(watch->log->sink, time_ns, FACT_ASKED_FPS, bytes_of_text(value));
}

static void take_rate(struct surface_watch *watch, const struct bytes *votes, int64_t uid,
                      const struct app_scene *scene)
{
    struct surface *surface = watch->rate_of;
    int64_t fps = votes ? parse_overridden_fps(votes[VOTES_OVERRIDES], uid) : 0;
    char number[24];

    if (fps == 0 && votes)
        fps = parse_voted_fps(votes[VOTES_LAYERS], surface->layer);
    if (fps == 0 && is_lower(refresh_fps(scene), surface->best_fps)) /* The display's mode has changed. */
        fps = refresh_fps(scene);
    text_format(number, sizeof number, "%" PRId64, fps);
    tell_asked(watch, surface->app,
               surface->is_video ? ASKED_FPS_VIDEO
               : fps > 0         ? number
                                 : ASKED_FPS_NONE,
               scene->tick_ns);
    surface->asked_fps = surface->even_fps;
    watch->rate_asked_ns = scene->tick_ns;
}

/* The dumps take from `now_ns` to `answered_ns`, and playback counts only if all of that lies within the silence. */
static void note_look(struct surface *surface, bool shows_pause, int64_t now_ns, int64_t answered_ns)
{
    surface->was_asked_about = true;
    if (surface->paused_ns || (surface->silent_until_ns && now_ns > surface->silent_until_ns))
        return;
    if (shows_pause) {
        surface->paused_ns = now_ns;
        return;
    }
    surface->first_unpaused_ns = surface->first_unpaused_ns ? surface->first_unpaused_ns : answered_ns;
    surface->last_unpaused_ns = now_ns;
}

static void take_answers(struct surface_watch *watch, const struct script_output *output, int64_t now_ns,
                         const struct app_scene *scene)
{
    const struct bytes *answers = &output->of[watch->playback_part];
    const struct bytes list = output->of[watch->list_part];
    const int64_t uid = parse_uid(answers[PLAYBACK_STATUS]);
    const struct playback playback =
        parse_playback(answers[PLAYBACK_PLAYERS], answers[PLAYBACK_CODECS], uid, watch->asked_pid);
    const bool is_same_app = watch->asked_pid == app_log_pid(watch->log, scene->app);
    const int64_t answered_ns = max_i64(now_ns, parse_uptime_ns(answers[PLAYBACK_UPTIME]));

    for (struct surface *surface = watch->surfaces; surface < watch->surfaces + SURFACES_MAX; surface++) {
        const bool is_in_front = is_same_app && surface->app[0] && strcmp(surface->app, scene->app) == 0;
        const bool is_gone = list.size > 0 && !bytes_contains(list, surface->layer);
        /* A process that has ended meanwhile has no decoder, whatever it played. */
        const bool tells_kind = is_in_front && (playback.has_video || (is_known(uid) && !is_gone));

        /* A player may give its decoder back when it pauses, so only a surface that presents stops being a video. */
        if (tells_kind && (playback.has_video || surface == watch->rate_of))
            surface->is_video = playback.has_video;
        surface->is_kind_known = surface->is_kind_known || tells_kind;
        if (is_in_front && scene->draws_on_demand)
            surface->rests = true;
        const bool shows_pause = !is_in_front || is_gone || (surface->is_video && !playback.is_playing);
        if (watch->list_part && is_suspect(surface, scene))
            note_look(surface, shows_pause, now_ns, answered_ns);
        if (is_in_front && surface == watch->rate_of)
            take_rate(watch, watch->votes_part ? &output->of[watch->votes_part] : NULL, uid, scene);
    }
}

/* A look from before the silence can outlast it, as the last frames before are reported only after it. */
static bool was_seen_unpaused(const struct surface *surface, int64_t since_ns, int64_t until_ns)
{
    const int64_t from_ns = since_ns + SUSPECT_NS;
    const int64_t look_ns =
        surface->first_unpaused_ns > from_ns ? surface->first_unpaused_ns : surface->last_unpaused_ns;

    return look_ns > from_ns && look_ns <= until_ns;
}

/* A silence is a freeze for as long as nothing shows it to be a pause. A game that went on by itself was not paused.
 * A video may have been, so it must have been seen playing meanwhile. */
static void judge(struct surface_watch *watch, struct surface *surface, const struct app_scene *scene)
{
    const bool has_resumed = surface->silent_until_ns != 0;
    const int64_t since_ns = has_resumed ? surface->silent_from_ns : surface->last_ns;
    const int64_t until_ns = has_resumed ? surface->silent_until_ns : min_i64(scene->complete_ns, watch->log->tried_ns);

    if (has_resumed ? !surface->was_asked_about || watch->log->tried_ns < since_ns + FROZEN_NS
                    : !surface->is_steady || until_ns <= since_ns + FROZEN_NS)
        return;
    int64_t end_ns = min_i64(until_ns, app_log_interrupted_ns(watch->log, since_ns - WIND_DOWN_NS));
    if (surface->paused_ns && surface->paused_ns <= end_ns)
        end_ns = surface->last_unpaused_ns;
    const bool is_over = has_resumed || end_ns < until_ns;
    const int64_t stuck_until_ns = until_ns - (has_resumed ? PLAYER_STARTS_NS : 0);
    const bool was_unpaused = was_seen_unpaused(surface, since_ns, stuck_until_ns) ||
                              (has_resumed && surface->is_kind_known && !surface->is_video);
    const bool is_freeze = was_unpaused && !surface->rests && end_ns > since_ns + FROZEN_NS;

    if (has_resumed && !surface->is_kind_known)
        count_unjudged(watch, surface);
    if (is_freeze || surface->told_since_ns)
        tell_freeze(watch, surface, since_ns, end_ns, is_over);
    if (!is_over && !surface->rests)
        return;
    surface->was_steady = has_resumed && is_freeze;
    surface->is_steady = has_resumed && surface->is_steady && is_freeze;
    surface->silent_from_ns = surface->silent_until_ns = 0;
    forget_looks(surface);
}

void surface_watch_take(struct surface_watch *watch, const struct script_output *output, int64_t now_ns,
                        const struct app_scene *scene)
{
    if (watch->asked_app[0] && strcmp(watch->asked_app, scene->app) != 0) {
        tell_asked(watch, "", FACT_UNAVAILABLE, scene->tick_ns);
        for (size_t i = 0; i < SURFACES_MAX; i++)
            watch->surfaces[i].asked_fps = 0;
    }
    if (watch->playback_part)
        take_answers(watch, output, now_ns, scene);
    for (size_t i = 0; i < SURFACES_MAX; i++)
        judge(watch, &watch->surfaces[i], scene);
}

int64_t surface_watch_clear_ns(const struct surface_watch *watch)
{
    int64_t clear_ns = INT64_MAX;

    for (const struct surface *surface = watch->surfaces; surface < watch->surfaces + SURFACES_MAX; surface++) {
        if (!surface->told_since_ns && (surface->silent_until_ns || surface->is_steady))
            clear_ns = min_i64(clear_ns, surface->silent_until_ns ? surface->silent_from_ns : surface->last_ns);
    }
    return clear_ns;
}
