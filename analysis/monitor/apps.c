#include "analysis/monitor/apps.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/monitor/exemptions.h"
#include "analysis/monitor/frame_rules.h"
#include "base/text.h"

static void take_second(void *context, const struct fps_second *second)
{
    low_fps_take(context, second);
}

static void take_picture(void *context, const struct fps_mark *picture, const struct fps_interval *interval)
{
    struct watched_app *app = context;
    struct app_summary *entry = summary_app(app->phone->summary, app->name, app->pid);

    if (entry->frames.total == 0) /* Its frames were counted in the summary before. */
        frame_counts_expect(&entry->frames, picture->source);
    entry->pacing.pictures++;
    if (!interval || interval->is_idle)
        return;
    pacing_counts_add(&entry->pacing, interval);
    histogram_add(&entry->frame_time, interval->length_ns);
    if (picture->exempt)
        return;
    if (picture->verdict == VERDICT_UNKNOWN)
        app_note_interval(app, interval);
    stutter_review(app, picture->time_ns);
    stutter_take(app, interval);
}

static void restart_app(struct watched_app *app)
{
    app->seen_ns = app->frozen_ns = UNKNOWN;
    app->bad_frames.frame_count = 0;
    memset(app->bad_frames.examples, 0, sizeof app->bad_frames.examples);
    window_init(&app->frames, app->rules.missed_frames_window_ns);
    stutter_reset(app);
    low_fps_reset(app);
    fps_track_init(&app->track, (struct fps_sink){take_second, take_picture, app}, true, PACKAGE_UNKNOWN);
}

static void free_app(struct watched_app *app)
{
    for (enum alert_rule rule = RULE_UNKNOWN; rule < RULE_COUNT; rule++)
        free(app->firing[rule]);
    free(app);
}

void apps_done(struct watched_apps *apps)
{
    while (apps->count > 0)
        free_app(apps->list[--apps->count]);
}

/* False if every app has a firing alert. */
static bool make_room(struct watched_apps *apps, int64_t time_ns)
{
    size_t oldest = apps->count;

    for (size_t i = 0; i < apps->count; i++) {
        if (!app_has_other_alert(apps->list[i], RULE_UNKNOWN) &&
            (oldest == apps->count || apps->list[i]->use_order < apps->list[oldest]->use_order))
            oldest = i;
    }
    const struct watched_app *leaving = oldest < apps->count ? apps->list[oldest] : NULL;
    const int64_t idle_ns = leaving ? known_difference(time_ns, leaving->seen_ns) : UNKNOWN;

    if (!leaving || (is_known(idle_ns) && idle_ns < leaving->rules.missed_frames_window_ns))
        losses_add(&apps->phone->summary->losses, LOSS_APPS_OVER_LIMIT, 1);
    if (!leaving)
        return false;
    free_app(apps->list[oldest]);
    apps->list[oldest] = apps->list[--apps->count];
    return true;
}

static struct watched_app *find_or_add(struct watched_apps *apps, const char *name, int32_t pid, int64_t time_ns)
{
    for (size_t i = 0; i < apps->count; i++) {
        if (strcmp(apps->list[i]->name, name) == 0 && (name[0] || apps->list[i]->pid == pid))
            return apps->list[i];
    }
    if (apps->count == APPS_WATCHED_MAX && !make_room(apps, time_ns))
        return NULL;

    struct watched_app *app = calloc(1, sizeof *app);
    if (!app) {
        losses_add(&apps->phone->summary->losses, LOSS_APPS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    app->phone = apps->phone;
    app->number = ++apps->last_number;
    app->pid = pid;
    app->rates.steady = NAN;
    text_copy(app->name, sizeof app->name, name);
    phone_rules_for(app->phone, name[0] ? name : NULL, &app->rules);
    restart_app(app);
    return apps->list[apps->count++] = app;
}

void apps_take_frame(struct watched_apps *apps, const struct frame *frame, struct fps_mark *mark)
{
    struct watched_app *app = find_or_add(apps, frame->app, frame->pid, mark->time_ns);

    if (!app)
        return;
    const enum frame_standing standing = frame_standing(frame, &app->rules, apps->phone);
    mark->app = app->number;
    mark->exempt = standing != FRAME_COUNTS;
    app->pid = frame->pid;
    app->use_order = ++apps->uses;
    app->seen_ns = max_i64(app->seen_ns, mark->time_ns);
    if (app->layer != mark->layer || !app->layer_name[0]) {
        app->layer = mark->layer;
        memcpy(app->layer_name, frame->layer, sizeof app->layer_name);
    }
    deadline_rules_review(app, mark->time_ns);
    if (standing != FRAME_EXEMPT)
        deadline_rules_take(app, frame, standing == FRAME_FORGIVEN);
}

void apps_take_mark(struct watched_apps *apps, const struct fps_mark *mark, struct fps_proof proof)
{
    const bool is_frame = mark->kind == MARK_PICTURE || mark->kind == MARK_UNSHOWN;

    for (size_t i = 0; i < apps->count && mark->kind != MARK_READING; i++) {
        if (!is_frame || apps->list[i]->number == mark->app)
            fps_track_take(&apps->list[i]->track, mark, proof);
    }
}

void apps_settle(struct watched_apps *apps, int64_t until_ns, struct fps_proof proof)
{
    for (size_t i = 0; i < apps->count; i++) {
        struct watched_app *app = apps->list[i];

        fps_track_close(&app->track, until_ns, proof);
        deadline_rules_review(app, until_ns);
        stutter_review(app, until_ns);
        low_fps_review(app, until_ns);
    }
}

void apps_restart(struct watched_apps *apps)
{
    for (size_t i = 0; i < apps->count; i++)
        restart_app(apps->list[i]);
}

static void configure_app(struct watched_app *app)
{
    const struct rule_settings before = app->rules;

    phone_rules_for(app->phone, app->name[0] ? app->name : NULL, &app->rules);
    if (before.missed_frames_window_ns != app->rules.missed_frames_window_ns ||
        before.stutter_window_ns != app->rules.stutter_window_ns) {
        window_init(&app->frames, app->rules.missed_frames_window_ns);
        stutter_reset(app);
        /* An empty window must not pass for an app that has stopped drawing. */
        app->phone->watched_from_ns = max_i64(app->phone->watched_from_ns, app->seen_ns);
    }
    for (enum alert_rule rule = RULE_UNKNOWN; rule < RULE_COUNT; rule++) {
        if (!app_has_rule(app, rule))
            phone_resolve(app->phone, &app->firing[rule], "the rule is switched off");
    }
}

void apps_configure(struct watched_apps *apps)
{
    for (size_t i = 0; i < apps->count; i++)
        configure_app(apps->list[i]);
}

void apps_restore(struct watched_apps *apps, const struct alert *firing)
{
    struct watched_app *app = find_or_add(apps, firing->app, firing->pid, UNKNOWN);

    if (!phone_adopt(apps->phone, app ? &app->firing[firing->rule] : NULL, firing) || !app)
        return;
    if (firing->rule == RULE_LOW_FPS)
        low_fps_restore(app, firing);
    configure_app(app);
}

void apps_resolve_all(struct watched_apps *apps, const char *why)
{
    for (size_t i = 0; i < apps->count; i++) {
        for (enum alert_rule rule = RULE_UNKNOWN; rule < RULE_COUNT; rule++)
            phone_resolve(apps->phone, &apps->list[i]->firing[rule], "%s", why);
    }
}
