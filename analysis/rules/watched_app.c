#include "analysis/rules/watched_app.h"

#include <stdlib.h>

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
    /* The platform blames its prediction also for frames that are far later than that was off. */
    if (rules->exempt_prediction_errors && (frame->jank_type & JANK_MASK_MISSED) == JANK_PREDICTION_ERROR &&
        !frame_was_dropped(frame) && (frame->cause.cause == CAUSE_PREDICTION_ERROR || frame_overrun_ns(frame) <= 0))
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

static void keep_example(struct watched_app *app, const struct explanation *explanation, int64_t time_ns)
{
    struct cause_example *example = &app->examples[explanation->cause];

    if (example->explanation.cause == CAUSE_NONE || example->time_ns < evidence_from(app, time_ns) ||
        explanation->evidence_ns >= example->explanation.evidence_ns)
        *example = (struct cause_example){time_ns, *explanation};
}

void app_keep_frame(struct watched_app *app, const struct late_frame *frame)
{
    keep_example(app, &frame->cause, frame->time_ns);
    if (frame->second_cause.cause != CAUSE_NONE)
        keep_example(app, &frame->second_cause, frame->time_ns);
    if (app_has_room_for(app, frame->time_ns, frame->badness_ns))
        late_frames_rank(app->recent, &app->recent_count, RECENT_FRAMES_MAX, frame);
}

/* A new one takes the place of the one that was seen longest ago. */
static struct recent_signature *find_signature(struct watched_app *app, const struct signature *signature, int64_t step)
{
    struct recent_signature *kept = app->signatures;

    for (struct recent_signature *each = kept; each < app->signatures + app->signature_count; each++) {
        if (signatures_equal(&each->signature, signature))
            return each;
        kept = each->newest_step < kept->newest_step ? each : kept;
    }
    if (app->signature_count < RECENT_SIGNATURES_MAX)
        kept = &app->signatures[app->signature_count++];
    else
        losses_add(&app->phone->summary->losses, LOSS_SIGNATURES_NOT_LISTED, step - kept->newest_step < WINDOW_STEPS);
    *kept = (struct recent_signature){.signature = *signature, .newest_step = step};
    return kept;
}

void app_keep_signatures(struct watched_app *app, const struct frame *missed)
{
    const int64_t step = max_i64(0, frame_time_ns(missed)) / app->frames.step_ns;
    struct signature_cost costs[2];
    const size_t count = signature_costs_of(missed, costs);

    if (!app->signatures && !(app->signatures = calloc(RECENT_SIGNATURES_MAX, sizeof *app->signatures))) {
        losses_add(&app->phone->summary->losses, LOSS_SIGNATURES_NOT_LISTED, 1);
        return;
    }
    for (const struct signature_cost *cost = costs; cost < costs + count; cost++) {
        struct recent_signature *kept = find_signature(app, &cost->signature, step);

        for (kept->newest_step = max_i64(kept->newest_step, step - WINDOW_STEPS); kept->newest_step < step;) {
            kept->frames[++kept->newest_step % WINDOW_STEPS] = 0;
            kept->lost_ns[kept->newest_step % WINDOW_STEPS] = 0;
        }
        if (step <= kept->newest_step - WINDOW_STEPS)
            continue;
        kept->frames[step % WINDOW_STEPS] += (uint32_t)cost->frames;
        kept->lost_ns[step % WINDOW_STEPS] = saturating_add(kept->lost_ns[step % WINDOW_STEPS], cost->lost_ns);
    }
}

uint64_t app_list_signatures(const struct watched_app *app, int64_t from_ns, struct signature_cost *list, size_t *count)
{
    const int64_t first =
        max_i64(max_i64(0, from_ns) / app->frames.step_ns, app->frames.newest_step - WINDOW_STEPS + 1);
    uint64_t left_out = 0;

    for (size_t i = 0; i < app->signature_count; i++) {
        const struct recent_signature *kept = &app->signatures[i];
        struct signature_cost cost = {.signature = kept->signature};

        for (int64_t step = first; step <= kept->newest_step; step++) {
            cost.frames += kept->frames[step % WINDOW_STEPS];
            cost.lost_ns = saturating_add(cost.lost_ns, kept->lost_ns[step % WINDOW_STEPS]);
        }
        if (cost.frames > 0 || cost.lost_ns > 0)
            left_out += signatures_add(list, count, ALERT_SIGNATURES_MAX, &cost);
    }
    return left_out;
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
    if (cause == CAUSE_NONE && alert->worst_count > 0) /* A game misses no deadline, so its longest wait speaks. */
        alert->cause = alert->worst[0].cause;
}
