#include "analysis/rules/watched_app.h"

#include "base/text.h"

/* The display was off, or changing its rate or power mode. */
enum { JANK_MASK_DISPLAY_STATE = JANK_DISPLAY_NOT_ON | JANK_MODE_CHANGE | JANK_POWER_MODE_CHANGE };

/* By the time when the frame began, so that a freeze still counts when the user gives up and leaves. What is not known
 * exempts nothing. */
static bool is_in_background(const struct frame *frame, const struct watched_phone *phone)
{
    const int64_t begun_ns = frame_begin_ns(frame);
    const struct scene *scene = phone_scene_at(phone, is_known(begun_ns) ? begun_ns : frame_time_ns(frame));

    if (scene->is_dark || scene->front == PACKAGE_UNKNOWN)
        return scene->is_dark;
    if (!frame->app[0]) /* The screen's frames have an app's name whenever one is confirmed in front. */
        return source_can(frame->source, SEES_WHOLE_SCREEN);
    return package_of(frame->app) != scene->front && !frame_layer_is_of(frame, scene->front_name);
}

enum frame_standing app_judge_frame(const struct watched_app *app, const struct frame *frame)
{
    const struct rule_settings *rules = &app->rules;

    if (!rules->jank_alerts || (frame->jank_type & JANK_MASK_DISPLAY_STATE) ||
        (rules->exempt_new_windows && frame->opens_window) ||
        (rules->exempt_system_ui && frame_is_of_system_ui(frame)) ||
        (rules->exempt_background && is_in_background(frame, app->phone)))
        return FRAME_EXEMPT;
    if (rules->exempt_prediction_errors && (frame->jank_type & JANK_MASK_MISSED) == JANK_PREDICTION_ERROR &&
        !frame_was_dropped(frame))
        return FRAME_FORGIVEN;
    return FRAME_COUNTS;
}

static int64_t evidence_from(const struct watched_app *app, int64_t time_ns)
{
    const struct rule_settings *rules = &app->rules;

    return time_ns -
           max_i64(rules->missed_frames_window_ns, max_i64(rules->stutter_window_ns, rules->low_fps_window_ns));
}

bool app_has_room_for(struct watched_app *app, int64_t time_ns, int64_t duration_ns)
{
    const int64_t from_ns = evidence_from(app, time_ns);

    for (size_t i = app->recent_count; i > 0; i--) {
        if (app->recent[i - 1].time_ns < from_ns)
            memmove(&app->recent[i - 1], &app->recent[i], (app->recent_count-- - i) * sizeof app->recent[0]);
    }
    return app->recent_count < RECENT_FRAMES_MAX || duration_ns > app->recent[RECENT_FRAMES_MAX - 1].badness_ns;
}

void app_keep_frame(struct watched_app *app, const struct late_frame *frame)
{
    struct cause_example *example = &app->examples[frame->cause.cause];

    if (example->explanation.cause == CAUSE_NONE || example->time_ns < evidence_from(app, frame->time_ns) ||
        frame->cause.evidence_ns >= example->explanation.evidence_ns)
        *example = (struct cause_example){frame->time_ns, frame->cause};
    if (app_has_room_for(app, frame->time_ns, frame->badness_ns))
        late_frames_rank(app->recent, &app->recent_count, RECENT_FRAMES_MAX, frame);
}

void app_forget_frames(struct watched_app *app)
{
    app->recent_count = 0;
    memset(app->examples, 0, sizeof app->examples);
}

enum blame blame_of_counts(uint64_t app_frames, uint64_t compositor_frames)
{
    if (app_frames == 0 && compositor_frames == 0)
        return BLAME_UNKNOWN;
    if (app_frames >= 2 * compositor_frames)
        return BLAME_APP;
    return compositor_frames >= 2 * app_frames ? BLAME_COMPOSITOR : BLAME_BOTH;
}

void app_describe(const struct watched_app *app, struct alert *alert)
{
    const struct tally lately = window_sum(&app->frames);
    const enum cause cause = frame_counts_top_cause(&lately.frames);
    const struct cause_example *example = &app->examples[cause];

    text_copy(alert->app, sizeof alert->app, app->name);
    alert->pid = app->pid;
    if (app->track.last.source != SOURCE_NONE)
        alert->source = app->track.last.source;
    alert->blame = blame_of_counts(lately.late_by_app, lately.frames.compositor);
    alert->cause.cause = cause;
    if (cause != CAUSE_NONE && example->explanation.cause == cause && example->time_ns >= alert->start_ns)
        alert->cause = example->explanation;
    for (const struct late_frame *frame = app->recent; frame < app->recent + app->recent_count; frame++) {
        if (frame->time_ns >= alert->start_ns && frame->time_ns <= alert->end_ns)
            late_frames_rank(alert->worst, &alert->worst_count, ALERT_WORST_MAX, frame);
    }
}
