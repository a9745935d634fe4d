#include "analysis/rules/rule_set.h"

#include <stdlib.h>

#include "base/text.h"

/* Over the watches that are at work and have this hook. */
#define WATCHES_FOR_EACH(each, watches, hook)                                                                          \
    for (struct watch * (each) = (watches); (each) < (watches) + RULE_COUNT; (each)++)                                 \
        if ((each)->state && rule_hooks[(each)->rule]->hook)

#define EPISODES_FOR_EACH(each, watches)                                                                               \
    for (struct watch * (each) = (watches); (each) < (watches) + RULE_COUNT; (each)++)                                 \
        if ((each)->episode)

static void reset_watches(struct watch *watches)
{
    WATCHES_FOR_EACH (watch, watches, reset)
        rule_hooks[watch->rule]->reset(watch);
}

/* Those of the other scope get no state, and stay idle. */
static bool init_watches(struct watch *watches, struct watched_phone *phone, struct watched_app *app)
{
    bool has_all = true;

    for (enum alert_rule rule = RULE_UNKNOWN; rule < RULE_COUNT; rule++) {
        watches[rule] = (struct watch){.rule = rule,
                                       .phone = phone,
                                       .app = app,
                                       .settings = app ? &app->rules : &phone->rules,
                                       .siblings = watches};
        if (alert_rule_is(rule, ABOUT_APP) == (app != NULL))
            has_all &= (watches[rule].state = calloc(1, rule_hooks[rule]->state_size + 1)) != NULL;
    }
    return has_all;
}

static void free_watches(struct watch *watches)
{
    for (struct watch *watch = watches; watch < watches + RULE_COUNT; watch++) {
        free(watch->firing);
        free(watch->episode);
        free(watch->state);
    }
}

bool rule_set_init(struct rule_set *set, struct watched_phone *phone)
{
    const bool has_all = init_watches(set->watches, set->phone = phone, NULL);

    reset_watches(set->watches);
    return has_all;
}

static void free_app(struct ruled_app *ruled)
{
    free_watches(ruled->watches);
    window_done(&ruled->app.frames);
    window_done(&ruled->app.pictures);
    free(ruled->app.signatures);
    free(ruled);
}

void rule_set_done(struct rule_set *set)
{
    while (set->app_count > 0)
        free_app(set->apps[--set->app_count]);
    free_watches(set->watches);
}

/* Keeps a late frame for alerts to come, and adds it to those that fire. A frozen frame's alert lists only its like. */
static void note_late_frame(struct ruled_app *ruled, const struct late_frame *late)
{
    app_keep_frame(&ruled->app, late);
    for (struct watch *watch = ruled->watches; watch < ruled->watches + RULE_COUNT; watch++) {
        struct alert *alert = watch->firing;

        if (alert && alert_rule_is(watch->rule, LISTS_LATE_FRAMES) && alert->epoch == watch->phone->epoch)
            late_frames_rank(alert->worst, &alert->worst_count, ALERT_WORST_MAX, late);
    }
}

static void take_second(void *context, const struct fps_second *second)
{
    struct ruled_app *ruled = context;

    WATCHES_FOR_EACH (watch, ruled->watches, take_second)
        rule_hooks[watch->rule]->take_second(watch, second);
}

static void take_picture(void *context, const struct moment *picture, const struct frame_interval *interval)
{
    struct ruled_app *ruled = context;
    struct watched_app *app = &ruled->app;
    struct app_summary *entry = summary_app(app->phone->summary, app->name, app->pid);

    if (entry->tally.frames.total == 0) /* Its frames were counted in the summary before. */
        frame_counts_expect(&entry->tally.frames, picture->source);
    tally_add_picture(&entry->tally, &entry->spread, interval);
    if (!interval || interval->is_idle || picture->exempt)
        return;
    if (picture->verdict == VERDICT_UNKNOWN && app_has_room_for(app, picture->time_ns, interval->length_ns)) {
        struct late_frame late = late_frame_of_picture(picture, interval->length_ns);

        if (picture->layer == app->layer)
            memcpy(late.layer, app->layer_name, sizeof late.layer);
        note_late_frame(ruled, &late);
    }
    struct tally *step = window_at(&app->pictures, picture->time_ns);
    if (!step)
        return;
    tally_add_picture(step, NULL, interval);
    EPISODES_FOR_EACH (watch, ruled->watches)
        tally_add_picture(&watch->episode->tally, NULL, interval);
    WATCHES_FOR_EACH (watch, ruled->watches, take_interval)
        rule_hooks[watch->rule]->take_interval(watch, picture->time_ns, interval);
}

static void empty_windows(struct watched_app *app)
{
    app->signature_count = 0;
    window_init(&app->frames, app->rules.missed_frames_window_ns);
    window_init(&app->pictures, app->rules.stutter_window_ns);
}

static void restart_app(struct ruled_app *ruled)
{
    ruled->app.seen_ns = UNKNOWN;
    app_forget_frames(&ruled->app);
    empty_windows(&ruled->app);
    reset_watches(ruled->watches);
    fps_track_init(&ruled->app.track, (struct fps_sink){take_second, take_picture, ruled}, true, PACKAGE_UNKNOWN);
}

/* False if every app has a firing alert. */
static bool make_room(struct rule_set *set, int64_t time_ns)
{
    struct ruled_app **oldest = NULL;

    for (struct ruled_app **ruled = set->apps; ruled < set->apps + set->app_count; ruled++) {
        if (!watch_has_other_alert(&(*ruled)->watches[RULE_UNKNOWN]) &&
            (!oldest || (*ruled)->app.use_order < (*oldest)->app.use_order))
            oldest = ruled;
    }
    const int64_t idle_ns = oldest ? known_difference(time_ns, (*oldest)->app.seen_ns) : UNKNOWN;

    if (!oldest || (is_known(idle_ns) && idle_ns < (*oldest)->app.rules.missed_frames_window_ns))
        losses_add(&set->phone->summary->losses, LOSS_APPS_OVER_LIMIT, 1);
    if (!oldest)
        return false;
    free_app(*oldest);
    *oldest = set->apps[--set->app_count];
    return true;
}

static struct ruled_app *find_or_add(struct rule_set *set, const char *name, int32_t pid, int64_t time_ns)
{
    for (size_t i = 0; i < set->app_count; i++) {
        if (strcmp(set->apps[i]->app.name, name) == 0 && (name[0] || set->apps[i]->app.pid == pid))
            return set->apps[i];
    }
    if (set->app_count == APPS_WATCHED_MAX && !make_room(set, time_ns))
        return NULL;

    struct ruled_app *ruled = calloc(1, sizeof *ruled);
    if (!ruled || !init_watches(ruled->watches, set->phone, &ruled->app)) {
        if (ruled)
            free_app(ruled);
        losses_add(&set->phone->summary->losses, LOSS_APPS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    ruled->app.phone = set->phone;
    ruled->app.number = ++set->last_number;
    ruled->app.pid = pid;
    text_copy(ruled->app.name, sizeof ruled->app.name, name);
    phone_rules_for(set->phone, name[0] ? name : NULL, &ruled->app.rules);
    restart_app(ruled);
    return set->apps[set->app_count++] = ruled;
}

static void count_verdict(struct tally *tally, const struct frame *frame, bool is_forgiven)
{
    if (is_forgiven)
        tally->frames.judged++;
    else
        tally_add_frame(tally, NULL, frame);
}

static void take_verdict(struct ruled_app *ruled, const struct frame *frame, bool is_forgiven)
{
    struct tally *step = window_at(&ruled->app.frames, frame_time_ns(frame));
    const bool is_missed = frame->verdict == VERDICT_MISSED && !is_forgiven;

    if (step)
        count_verdict(step, frame, is_forgiven);
    EPISODES_FOR_EACH (watch, ruled->watches) {
        count_verdict(&watch->episode->tally, frame, is_forgiven);
        if (is_missed)
            episode_add_missed(watch->episode, watch->phone, frame);
    }
    if (!is_missed)
        return;
    app_keep_signatures(&ruled->app, frame);

    struct late_frame late = late_frame_of(frame);
    late.badness_ns = late.duration_ns; /* An alert lists the longest. */
    note_late_frame(ruled, &late);
    WATCHES_FOR_EACH (watch, ruled->watches, take_missed)
        rule_hooks[watch->rule]->take_missed(watch, frame, &late);
}

void rule_set_take_frame(struct rule_set *set, const struct frame *frame, struct moment *moment)
{
    struct ruled_app *ruled = find_or_add(set, frame->app, frame->pid, moment->time_ns);

    if (!ruled)
        return;
    struct watched_app *app = &ruled->app;
    const enum frame_standing standing = app_judge_frame(app, frame);
    moment->app = app->number;
    moment->exempt = standing != FRAME_COUNTS;
    app->pid = frame->pid;
    app->use_order = ++set->uses;
    app->seen_ns = max_i64(app->seen_ns, moment->time_ns);
    if (app->layer != moment->layer || !app->layer_name[0]) {
        app->layer = moment->layer;
        memcpy(app->layer_name, frame->layer, sizeof app->layer_name);
    }
    /* A rule that takes frames as they arrive runs on their time too. */
    WATCHES_FOR_EACH (watch, ruled->watches, take_missed)
        rule_hooks[watch->rule]->review(watch, moment->time_ns);
    if (standing != FRAME_EXEMPT && frame->verdict != VERDICT_UNKNOWN)
        take_verdict(ruled, frame, standing == FRAME_FORGIVEN);
}

void rule_set_take_incident(struct rule_set *set, const struct incident *incident, int64_t time_ns)
{
    const bool is_trouble = incident_is(incident->kind, IS_CRASH | IS_HANG | IS_FREEZE);
    struct ruled_app *ruled = is_trouble ? find_or_add(set, incident->app, incident->pid, time_ns) : NULL;

    if (!ruled)
        return;
    ruled->app.pid = incident->pid != 0 ? incident->pid : ruled->app.pid;
    ruled->app.use_order = ++set->uses;
    WATCHES_FOR_EACH (watch, ruled->watches, take_incident)
        rule_hooks[watch->rule]->take_incident(watch, incident, time_ns);
}

void rule_set_take_moment(struct rule_set *set, const struct moment *moment, struct fps_proof proof)
{
    for (size_t i = 0; i < set->app_count && moment->kind != MOMENT_READING; i++) {
        if (!moment_is_frame(moment) || set->apps[i]->app.number == moment->app)
            fps_track_take(&set->apps[i]->app.track, moment, proof);
    }
}

void rule_set_settle(struct rule_set *set, int64_t until_ns, struct fps_proof proof)
{
    for (size_t i = 0; i < set->app_count; i++) {
        struct ruled_app *ruled = set->apps[i];

        fps_track_close(&ruled->app.track, until_ns, proof);
        window_slide(&ruled->app.frames, until_ns);
        window_slide(&ruled->app.pictures, until_ns);
        WATCHES_FOR_EACH (watch, ruled->watches, review)
            rule_hooks[watch->rule]->review(watch, until_ns);
    }
}

static void review_phone(struct rule_set *set, bool is_about_link, int64_t time_ns)
{
    WATCHES_FOR_EACH (watch, set->watches, review) {
        if (alert_rule_is(watch->rule, ABOUT_LINK) == is_about_link)
            rule_hooks[watch->rule]->review(watch, time_ns);
    }
}

void rule_set_review_link(struct rule_set *set)
{
    review_phone(set, true, set->phone->now.mono_ns);
}

void rule_set_review_phone(struct rule_set *set, int64_t time_ns)
{
    review_phone(set, false, time_ns);
}

void rule_set_restart(struct rule_set *set)
{
    set->phone->scene_count = min_size(set->phone->scene_count, 1); /* Times of the old clock say nothing any more. */
    set->phone->scenes[0].from_ns = UNKNOWN;
    for (size_t i = 0; i < set->app_count; i++)
        restart_app(set->apps[i]);
    WATCHES_FOR_EACH (watch, set->watches, reset) {
        if (!alert_rule_is(watch->rule, ABOUT_LINK))
            rule_hooks[watch->rule]->reset(watch);
    }
}

static void resolve_if_off(struct watch *watches)
{
    for (struct watch *watch = watches; watch < watches + RULE_COUNT; watch++) {
        if (watch->firing && !rule_is_on(watch->settings, watch->rule))
            watch_resolve(watch, "the rule is switched off");
    }
}

void rule_set_configure(struct rule_set *set)
{
    for (size_t i = 0; i < set->app_count; i++) {
        struct watched_app *app = &set->apps[i]->app;
        const struct rule_settings before = app->rules;

        phone_rules_for(set->phone, app->name[0] ? app->name : NULL, &app->rules);
        if (before.missed_frames_window_ns != app->rules.missed_frames_window_ns ||
            before.stutter_window_ns != app->rules.stutter_window_ns) {
            empty_windows(app);
            /* An empty window must not pass for an app that has stopped drawing. */
            set->phone->watched_from_ns = max_i64(set->phone->watched_from_ns, app->seen_ns);
        }
        resolve_if_off(set->apps[i]->watches);
    }
    resolve_if_off(set->watches);
}

void rule_set_restore(struct rule_set *set, const struct alert *firing)
{
    struct watch *watch = &set->watches[firing->rule];

    if (alert_rule_is(firing->rule, ABOUT_APP)) {
        struct ruled_app *ruled = find_or_add(set, firing->app, firing->pid, UNKNOWN);

        watch = ruled ? &ruled->watches[firing->rule] : &set->watches[RULE_UNKNOWN];
    }
    if (watch_adopt(watch, firing) && rule_hooks[watch->rule]->restore)
        rule_hooks[watch->rule]->restore(watch);
    resolve_if_off(watch->siblings);
}

void rule_set_resolve_all(struct rule_set *set, unsigned spared_flags, const char *why)
{
    for (size_t i = 0; i <= set->app_count; i++) {
        struct watch *watches = i < set->app_count ? set->apps[i]->watches : set->watches;

        for (struct watch *watch = watches; watch < watches + RULE_COUNT; watch++) {
            if (!alert_rule_is(watch->rule, spared_flags))
                watch_resolve(watch, "%s", why);
        }
    }
}
