#include "capture/android/live/dump_rungs.h"

#include <errno.h>
#include <stdlib.h>

#include "capture/android/dumpsys/context_text.h"
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/dumpsys/latency.h"
#include "capture/android/live/dump_replay.h"
#include "capture/android/live/phone_context.h"

#define ROOT_MARK "ViewRootImpl@"

/* A new layer must be found before its 127 rows have turned over. */
#define LIST_PERIOD_NS (700 * NS_PER_MS)

/* Layers that another source should report are asked about only this often, or when the watermark waits for it. */
#define SURVEY_PERIOD_NS (2 * NS_PER_S)

#define SLEEP_CHECK_NS (5 * NS_PER_S)

/* The two clocks are printed in whole milliseconds, one after the other. Following that noise would bend intervals. */
#define SLEEP_NOISE_NS (20 * NS_PER_MS)

/* Up to this long, what was drawn unseen is still in the dumps and not yet behind the watermark. */
#define UNSEEN_MAX_NS NS_PER_S

/* An app that has just come to the front may have nothing to show yet. */
#define NO_ANSWER_MAX_NS (5 * NS_PER_S)

enum { POLL_PERIOD_PERCENT = 80 };                  /* The dumps hold 120 frames: a second at 120 Hz. */
enum { FULL_FRAMESTATS = 118, FULL_LATENCY = 125 }; /* Of 120 and 127 rows, the last few may be pending. */

/* Android 16 lists a layer's frames among the display's last 64, so that a dump is sure to reach back this many
 * refreshes, and no further however slowly the layer draws. */
enum { SHORT_DUMP_REFRESHES = 58 };
enum { ROOT_ID_MAX = 32, PLACES = 2 * LAYERS_FOLLOWED_MAX };

/* A layer's frames are never taken from two sources. */
enum poller_kind {
    POLL_BESIDE_TRACE, /* By --latency, the layers that the trace does not show. */
    POLL_FRAMESTATS,   /* Windows by framestats, other layers by --latency. */
    POLL_LATENCY,      /* All by --latency. */
};

/* An app or a layer that a dump is asked about. */
struct target {
    char name[LISTED_NAME_MAX]; /* Empty for none. */
    size_t part;                /* Of the script's output; 0, which is the clock's, if it was not asked. */
    int64_t not_before_ns;
    int64_t polled_ns; /* UNKNOWN before its first poll. */
};

struct polled_app {
    struct target target;
    int32_t pid;

    size_t root_count;
    struct root {
        char id[ROOT_ID_MAX];
        uint64_t digest; /* Of the window's part of the dump. */
        bool drew;       /* Between the last two polls. */
    } roots[FRAMESTATS_WINDOWS_MAX];
};

struct polled_layer {
    struct poller *poller;
    struct target target;
    char app[LISTED_PACKAGE_MAX];
    struct latency *decoder; /* NULL while the place is free. */
    bool is_chosen;          /* If not, it is owed one more poll, or the end of its audit. */
    bool was_drawing;
    int64_t refresh_ns;
    bool has_short_dump;
    bool joins_last_poll; /* This poll is sure to reach back to it, even if they share no row. */
    int64_t oldest_ns;    /* Of this poll's new frames. */

    bool is_taken;   /* Its presents count as frames. Until then they are only held for the audit. */
    bool is_pending; /* That is still open. */
    struct layer_audit audit;
};

struct poller {
    struct android_phone *phone;
    enum poller_kind kind;
    struct poll_clock clock;
    int64_t sleep_checked_ns;
    int64_t polled_ns;
    int64_t seen_ns;     /* The last poll that would have shown the app's frames. */
    int64_t answered_ns; /* The last at which the dumps knew the app. */

    struct framestats *framestats; /* NULL unless POLL_FRAMESTATS. */
    struct polled_app app;
    struct polled_app last_app; /* Owed one more poll. */
    int64_t refresh_ns;
    int64_t ended_ns; /* The last poll that found a polled app's process gone. */

    struct audit_scene scene;
    int64_t surveyed_ns;
    bool is_surveying;
    bool is_unanswered; /* At the last survey, --latency knew none of the layers. */

    struct layer_list list;
    int64_t listed_ns; /* UNKNOWN when the list is out of date. */
    uint64_t left_out;
    struct polled_layer layers[PLACES];
};

/* What one poll has shown. */
struct view {
    bool sees;           /* Had the app drawn, the dumps would show it. */
    int64_t complete_ns; /* Every frame before this has been sent. UNKNOWN unless it sees. */
};

/* What was drawn unwatched before the watermark can no longer be counted in its place. */
static struct target target_named(const struct poller *poller, const char *name)
{
    struct target target = {.not_before_ns = poller->phone->complete_ns, .polled_ns = UNKNOWN};

    memcpy(target.name, name, strlen(name));
    return target;
}

static struct poll_clock clock_for(const struct poller *poller, const struct target *target)
{
    return (struct poll_clock){poller->clock.offset_ns, max_i64(poller->clock.not_before_ns, target->not_before_ns)};
}

static struct bytes dump_of(const struct target *target, const struct script_output *output)
{
    return target->part > 0 ? output->of[target->part] : (struct bytes){0};
}

/* A window or layer that vanishes takes its rows with it, those since the last poll too. If its app has ended, what
 * counts is how: a test that stops its app has lost nothing that it meant to measure. */
static void note_poll(struct poller *poller, struct target *target, bool has_vanished, bool was_full)
{
    const struct android_phone *phone = poller->phone;

    if (has_vanished && poller->ended_ns > target->polled_ns && phone->now_ns - target->polled_ns <= UNSEEN_MAX_NS)
        event_emit_loss(phone->events, LOSS_ENDED_APPS, 1, NULL);
    else if (has_vanished)
        event_emit_gap(phone->events, LOSS_VANISHED_LAYERS, target->polled_ns, phone->now_ns);
    if (was_full && !is_known(target->polled_ns))
        event_emit_gap(phone->events, LOSS_LATE_FIRST_POLLS, clock_for(poller, target).not_before_ns, phone->now_ns);
    target->polled_ns = phone->now_ns;
}

static size_t add_framestats(struct script *script, const char *app)
{
    return app[0] ? script_add_quoting(script, "dumpsys gfxinfo ", app, " framestats") : 0;
}

static void ask_windows(struct poller *poller, struct script *script)
{
    if (strcmp(poller->phone->foreground, poller->app.target.name) != 0) {
        poller->last_app = poller->app;
        poller->app = (struct polled_app){.target = target_named(poller, poller->phone->foreground)};
    }
    poller->last_app.target.part = add_framestats(script, poller->last_app.target.name);
    poller->app.target.part = add_framestats(script, poller->app.target.name);
}

static const struct root *root_named(const struct polled_app *app, const char *id)
{
    for (size_t i = 0; i < app->root_count; i++) {
        if (strcmp(app->roots[i].id, id) == 0)
            return &app->roots[i];
    }
    return NULL;
}

/* Each window for itself: a popup that closes after it has come to rest takes no frame with it. */
static void remember_windows(struct polled_app *app, struct bytes dump, bool app_drew)
{
    const struct polled_app before = *app;

    app->root_count = 0;
    while (app->root_count < FRAMESTATS_WINDOWS_MAX && bytes_skip_past(&dump, ROOT_MARK)) {
        struct root *root = &app->roots[app->root_count];
        struct bytes rest = dump;
        struct bytes line;
        struct bytes id;

        if (!bytes_take_until(&rest, '\n', &line) || !bytes_take_until(&line, ' ', &id) || id.size >= ROOT_ID_MAX / 2)
            continue;
        text_format(root->id, ROOT_ID_MAX, ROOT_MARK "%.*s", (int)id.size, (const char *)id.data);
        const struct root *known = root_named(&before, root->id);
        const bool has_next = bytes_skip_past(&rest, ROOT_MARK);

        root->digest = bytes_hash(bytes_of(dump.data, dump.size - (has_next ? rest.size : 0)));
        root->drew = app_drew && !(known && known->digest == root->digest);
        app->root_count += !root_named(app, root->id);
    }
}

/* Gives `pending_ns` as in struct poll_report. */
static int64_t take_windows(struct poller *poller, struct polled_app *app, const struct script_output *output)
{
    const struct bytes dump = dump_of(&app->target, output);
    bool has_lost_window = false;

    if (!app->target.name[0])
        return UNKNOWN;
    framestats_set_clock(poller->framestats, clock_for(poller, &app->target));
    framestats_feed(poller->framestats, dump);
    const struct poll_report report = framestats_end_poll(poller->framestats);

    if (app->pid != 0 && report.outcome != POLL_UNKNOWN_TEXT && report.pid != app->pid)
        poller->ended_ns = poller->phone->now_ns;
    app->pid = report.pid;
    for (size_t i = 0; i < app->root_count; i++)
        has_lost_window = has_lost_window || (app->roots[i].drew && !bytes_contains(dump, app->roots[i].id));
    note_poll(poller, &app->target, has_lost_window, report.new_frames >= FULL_FRAMESTATS);
    remember_windows(app, dump, report.new_frames > 0);
    return report.pending_ns;
}

/* Old layouts are judged by the refresh period. Around a change the longer one holds, so that no frame is wronged. */
static void take_refresh(struct poller *poller, struct bytes latency)
{
    const int64_t period_ns = parse_refresh_ns(latency);

    framestats_set_refresh(poller->framestats, is_known(period_ns) ? max_i64(period_ns, poller->refresh_ns) : UNKNOWN);
    poller->refresh_ns = period_ns;
}

static void forget_layer(struct polled_layer *layer)
{
    if (layer->decoder)
        latency_finish(layer->decoder);
    latency_free(layer->decoder);
    *layer = (struct polled_layer){0};
}

static void send_present(const struct polled_layer *layer, struct held_present present)
{
    const struct android_phone *phone = layer->poller->phone;
    struct source_frame frame = source_frame_unknown(SOURCE_LATENCY);

    frame.app = bytes_of_text(layer->app);
    frame.layer = bytes_of_text(layer->target.name);
    frame.present_ns = present.time_ns;
    frame.follows_gap = present.follows_gap;
    /* A render rate that has fallen with a slow game must not excuse it. */
    frame.refresh_ns = phone->sdk >= SDK_ANDROID_15 ? phone->panel_refresh_ns : layer->refresh_ns;
    event_emit_frame(phone->events, &frame);
}

static void note_gap(struct polled_layer *layer, enum loss reason, int64_t from_ns, int64_t until_ns)
{
    if (layer->is_taken)
        event_emit_gap(layer->poller->phone->events, reason, from_ns, until_ns);
    else
        audit_note_gap(&layer->audit, from_ns, until_ns);
}

static void take_decoded(void *context, const struct event *event)
{
    struct polled_layer *layer = context;

    if (event->type == EVENT_FRAME) {
        const struct held_present present = {event->time_ns, event->frame.follows_gap && !layer->joins_last_poll};

        layer->oldest_ns = poll_earlier(layer->oldest_ns, present.time_ns);
        layer->refresh_ns = event->frame.refresh_ns;
        if (layer->is_taken)
            send_present(layer, present);
        else if (is_known(present.time_ns))
            audit_hold(&layer->audit, present);
    } else if (event->type == EVENT_GAP && !layer->joins_last_poll) {
        const int64_t seen_ns = layer->has_short_dump ? min_i64(layer->target.polled_ns, event->time_ns) : UNKNOWN;

        note_gap(layer, event->gap.reason, max_i64(event->gap.start_ns, seen_ns), event->time_ns);
    } else if (event->type != EVENT_GAP && layer->is_taken) {
        event_emit(layer->poller->phone->events, event);
    }
}

/* No source but buffer events shows a SurfaceView. Whether another layer is shown, only its presents can tell. */
static bool is_taken_at_once(const struct poller *poller, enum layer_role role)
{
    return poller->kind == POLL_LATENCY || (role >= LAYER_SURFACE_VIEW && !poller->scene.has_buffer_events);
}

static bool follow_layer(struct poller *poller, const struct listed_layer *choice)
{
    struct polled_layer *place = NULL;

    for (struct polled_layer *layer = poller->layers; layer < poller->layers + PLACES; layer++) {
        if (layer->decoder && strcmp(layer->target.name, choice->name) == 0) {
            layer->is_chosen = true;
            return true;
        }
        if (!layer->decoder && !place)
            place = layer;
    }
    if (!place || !(place->decoder = latency_new((struct event_sink){take_decoded, place})))
        return false;
    place->poller = poller;
    place->target = target_named(poller, choice->name);
    text_copy(place->app, sizeof place->app, poller->list.package);
    place->is_chosen = true;
    place->is_taken = is_taken_at_once(poller, choice->role);
    place->audit.layer = bytes_hash(bytes_of_text(choice->name));
    place->audit.nature = choice->role >= LAYER_SURFACE_VIEW ? NATURE_SURFACE_VIEW : NATURE_UNKNOWN;
    return true;
}

static bool is_wanted(const struct poller *poller, enum layer_role role)
{
    const bool is_mere_parent = role != poller->list.choices[0].role;

    return role == LAYER_WINDOW || (!is_mere_parent && (role < LAYER_SURFACE_VIEW || poller->phone->settings->games));
}

static void follow_choices(struct poller *poller)
{
    uint64_t left_out = poller->scene.has_buffer_events || !poller->phone->needs_foreground ? 0 : poller->list.left_out;
    size_t count = 0;

    for (struct polled_layer *layer = poller->layers; layer < poller->layers + PLACES; layer++)
        layer->is_chosen = false;
    for (size_t i = 0; i < poller->list.count; i++) {
        const struct listed_layer *choice = &poller->list.choices[i];
        const bool is_taken = is_taken_at_once(poller, choice->role);

        if (is_wanted(poller, choice->role) &&
            ((is_taken && ++count > LAYERS_FOLLOWED_MAX) || !follow_layer(poller, choice)))
            left_out += is_taken;
    }
    if (left_out > poller->left_out)
        event_emit_loss(poller->phone->events, LOSS_UNFOLLOWED_LAYERS, left_out - poller->left_out, NULL);
    poller->left_out = left_out;
}

/* Lists the foreground app's layers, if it is time to. */
static int choose_layers(struct poller *poller, struct error *err)
{
    struct android_phone *phone = poller->phone;
    struct script script = {0};
    struct script_output output = {0};
    const bool is_fresh = strcmp(phone->foreground, poller->list.package) == 0 && is_known(poller->listed_ns) &&
                          phone->now_ns - poller->listed_ns < LIST_PERIOD_NS;

    if (is_fresh || !(poller->is_surveying || phone->needs_foreground))
        return 0;
    const size_t names = script_add(&script, "dumpsys SurfaceFlinger --list");
    const int code = phone->foreground[0] ? phone_run(phone, &script, &output, err) : 0;
    poller->is_unanswered = phone->foreground[0] && output.of[names].size == 0;
    if (code == 0) {
        layer_list_read(&poller->list, phone->foreground, output.of[names]);
        poller->listed_ns = phone->now_ns;
        follow_choices(poller);
    }
    return code;
}

static bool is_due(const struct poller *poller, const struct polled_layer *layer)
{
    if (!layer->decoder || layer->is_taken)
        return layer->decoder != NULL;
    /* One that the last survey passed over, as it was being reported, cannot wait for the next. */
    const bool is_time = poller->is_surveying || layer->target.polled_ns < poller->scene.complete_ns;

    return layer->is_chosen && (layer->is_pending || (is_time && !audit_is_covered(&layer->audit, &poller->scene)));
}

/* A name that would make the line too long is left out alone, and then counts as a layer that does not answer. False if
 * no layer is due. */
static bool ask_layers(struct poller *poller, struct script *script)
{
    bool follows_any = false;

    for (struct polled_layer *layer = poller->layers; layer < poller->layers + PLACES; layer++) {
        layer->target.part = 0;
        if (!is_due(poller, layer))
            continue;
        struct script longer = *script;
        const size_t part = script_add_quoting(&longer, REFRESH_COMMAND " ", layer->target.name, "");
        layer->target.part = longer.overflowed ? 0 : part;
        if (!longer.overflowed)
            *script = longer;
        follows_any = true;
    }
    return follows_any;
}

static struct poll_report take_layer(struct poller *poller, struct polled_layer *layer, struct bytes dump)
{
    const struct android_phone *phone = poller->phone;
    const struct poll_clock clock = clock_for(poller, &layer->target);
    const int64_t last_polled_ns = layer->target.polled_ns;
    const int64_t period_ns = parse_refresh_ns(dump);
    const int64_t reach_ns =
        phone->now_ns - SHORT_DUMP_REFRESHES * max_i64(poll_earlier(period_ns, layer->refresh_ns), 0);

    layer->joins_last_poll = layer->has_short_dump && last_polled_ns >= reach_ns;
    layer->oldest_ns = UNKNOWN;
    latency_set_clock(layer->decoder, clock);
    latency_feed(layer->decoder, dump);
    const struct poll_report report = latency_end_poll(layer->decoder);

    layer->refresh_ns = period_ns;
    layer->has_short_dump = report.outcome >= POLL_NO_ROWS && report.rows < FULL_LATENCY;
    const bool was_full = layer->has_short_dump ? report.new_frames == report.rows && is_known(layer->oldest_ns) &&
                                                      layer->oldest_ns <= reach_ns && reach_ns > clock.not_before_ns
                                                : report.new_frames >= FULL_LATENCY;
    if (layer->has_short_dump && report.rows == 0 && layer->was_drawing && !layer->joins_last_poll)
        note_gap(layer, LOSS_POLL_GAPS, last_polled_ns, reach_ns); /* Other layers have pushed its last frames out. */
    if (layer->is_taken) {
        note_poll(poller, &layer->target, report.outcome == POLL_NO_TARGET && layer->was_drawing, was_full);
    } else {
        if (was_full && !is_known(last_polled_ns))
            note_gap(layer, LOSS_LATE_FIRST_POLLS, clock.not_before_ns, layer->oldest_ns);
        layer->target.polled_ns = phone->now_ns;
    }
    layer->was_drawing = report.new_frames > 0;
    return report;
}

/* Gives the best outcome among the taken layers. The view is blind if there are such, and --latency knows none. */
static enum poll_outcome take_layers(struct poller *poller, const struct script_output *output, struct view *view)
{
    enum poll_outcome best = POLL_UNKNOWN_TEXT;
    bool has_chosen = false;
    bool has_asked = false;
    bool has_answer = false;
    bool has_taken_answer = false;

    for (struct polled_layer *layer = poller->layers; layer < poller->layers + PLACES; layer++) {
        if (!layer->decoder || (!layer->is_taken && layer->target.part == 0))
            continue;
        const struct poll_report report = take_layer(poller, layer, dump_of(&layer->target, output));
        const bool is_gone = report.outcome == POLL_NO_TARGET;

        has_asked = true;
        has_answer = has_answer || report.outcome >= POLL_NO_ROWS;
        has_chosen = has_chosen || (layer->is_chosen && layer->is_taken);
        if (is_gone) {
            poller->listed_ns = UNKNOWN;
            layer->is_chosen = false;
        }
        if (layer->is_taken && !layer->is_chosen) {
            forget_layer(layer);
        } else if (layer->is_taken) {
            const enum poll_outcome outcome =
                layer->has_short_dump ? POLL_ROWS : report.outcome; /* Idle, it has none. */

            has_taken_answer = has_taken_answer || outcome >= POLL_NO_ROWS;
            /* Where framestats has nothing, a window passes for the app's own work, and must not hide that. */
            best = outcome > best && (layer->audit.nature != NATURE_OWN || !poller->framestats) ? outcome : best;
            view->complete_ns = poll_earlier(view->complete_ns, report.pending_ns);
        }
    }
    poller->is_unanswered = has_asked ? !has_answer : poller->is_unanswered;
    view->sees = !has_chosen || has_taken_answer;
    return best;
}

static int learn_nature(struct poller *poller, struct polled_layer *layer, struct error *err)
{
    struct script script = {0};
    struct script_output output;
    const size_t dump = add_framestats(&script, layer->app);
    const int code = phone_run(poller->phone, &script, &output, err);

    if (code == 0)
        layer->audit.nature = layer_nature_of(output.of[dump], layer->target.name);
    return code;
}

/* What lies behind the watermark can no longer be counted in its place. */
static void take_up(struct poller *poller, struct polled_layer *layer)
{
    struct layer_audit *audit = &layer->audit;
    const int64_t from_ns = poller->phone->complete_ns;

    layer->is_taken = true;
    if (audit->gap_until_ns > max_i64(from_ns, 0))
        note_gap(layer, LOSS_LATE_FIRST_POLLS, max_i64(audit->gap_from_ns, from_ns), audit->gap_until_ns);
    for (size_t i = 0; i < audit->count; i++) {
        if (audit->held[i].time_ns >= from_ns)
            send_present(layer, audit->held[i]);
    }
    audit->count = 0;
    audit->gap_from_ns = audit->gap_until_ns = 0;
}

static int audit_layer(struct poller *poller, struct polled_layer *layer, struct view *view, struct error *err)
{
    enum audit_finding finding = audit_review(&layer->audit, &poller->scene);

    if (finding == AUDIT_NEEDS_NATURE) {
        const int code = learn_nature(poller, layer, err);

        if (code < 0)
            return code;
        finding = audit_review(&layer->audit, &poller->scene);
    }
    if (finding == AUDIT_SILENT_SOURCE)
        return error_set(err, -ENOMSG, "its source reports no frames while %s draws", layer->app);
    layer->is_pending = finding == AUDIT_PENDING;
    if (layer->is_pending)
        view->complete_ns = poll_earlier(view->complete_ns, audit_first_ns(&layer->audit));
    else if (finding == AUDIT_UNREPORTED && poller->phone->settings->games)
        take_up(poller, layer);
    else if (finding == AUDIT_UNREPORTED)
        layer->audit.count = 0;
    else if (!layer->is_chosen)
        forget_layer(layer);
    return 0;
}

/* Also sets the pace of the steps, and of the looks at the foreground. */
static int audit_layers(struct poller *poller, struct view *view, struct error *err)
{
    struct android_phone *phone = poller->phone;
    int code = 0;

    phone->step_within_ns = INT64_MAX;
    phone->needs_foreground =
        poller->kind != POLL_BESIDE_TRACE || (phone->settings->games && !poller->scene.has_buffer_events);
    for (struct polled_layer *layer = poller->layers; code == 0 && layer < poller->layers + PLACES; layer++) {
        if (layer->is_taken && poller->scene.has_buffer_events && audit_is_covered(&layer->audit, &poller->scene))
            layer->is_taken = false;
        if (layer->decoder && !layer->is_taken)
            code = audit_layer(poller, layer, view, err);
        phone->needs_foreground |= layer->is_taken;
        if ((layer->is_taken || layer->is_pending) && layer->has_short_dump && is_known(layer->refresh_ns))
            phone->step_within_ns = min_i64(phone->step_within_ns, layer->refresh_ns * SHORT_DUMP_REFRESHES / 2);
    }
    return code;
}

/* Dumps are on MONOTONIC, which stands still while the phone sleeps. */
static bool take_sleep(struct poller *poller, struct bytes gfxinfo)
{
    const int64_t slept_ns = parse_slept_ns(gfxinfo);

    if (!is_known(slept_ns))
        return false;
    if (!is_known(poller->sleep_checked_ns) || llabs(slept_ns - poller->clock.offset_ns) > SLEEP_NOISE_NS)
        poller->clock.offset_ns = slept_ns;
    poller->sleep_checked_ns = poller->phone->now_ns;
    return true;
}

static bool was_long_blind(const struct poller *poller)
{
    return poller->polled_ns - poller->seen_ns > UNSEEN_MAX_NS;
}

static void take_dumps(struct poller *poller, const struct script_output *output, struct view *view)
{
    const struct android_phone *phone = poller->phone;

    if (was_long_blind(poller)) /* That stretch will be a gap, and a part of its frames would pass for all. */
        poller->clock.not_before_ns = poller->polled_ns;
    take_windows(poller, &poller->last_app, output);
    poller->last_app.target.name[0] = '\0';
    view->complete_ns = poll_earlier(view->complete_ns, take_windows(poller, &poller->app, output));

    const enum poll_outcome best = take_layers(poller, output, view);
    const bool has_no_app = phone->knows_foreground && !phone->foreground[0];
    const bool has_rows =
        has_no_app || best == POLL_ROWS || bytes_contains(dump_of(&poller->app.target, output), FRAMESTATS_FENCE);
    if (has_rows || (poller->kind == POLL_LATENCY && best == POLL_NO_ROWS))
        poller->answered_ns = phone->now_ns;
    view->sees = view->sees && (has_rows || poller->kind == POLL_BESIDE_TRACE);
}

static int poll_dumps(struct poller *poller, struct view *view, struct error *err)
{
    struct android_phone *phone = poller->phone;
    struct script script = {0};
    struct script_output output;
    const size_t uptime = script_add(&script, UPTIME_COMMAND); /* First, so that the dumps hold all before it. */
    const bool needs_refresh = poller->framestats && phone->sdk < SDK_ANDROID_12;
    const size_t refresh = needs_refresh ? script_add(&script, REFRESH_COMMAND) : 0;
    const bool needs_sleep = poller->sleep_checked_ns <= phone->now_ns - SLEEP_CHECK_NS;
    const size_t clocks = needs_sleep ? script_add(&script, SLEEP_COMMAND) : 0;

    if (poller->framestats)
        ask_windows(poller, &script);
    if (!ask_layers(poller, &script) && poller->kind == POLL_BESIDE_TRACE) {
        view->sees = true;
        return 0;
    }
    int code = phone_run(phone, &script, &output, err);
    if (code < 0 || (code = phone_take_uptime(phone, output.of[uptime], err)) < 0)
        return code;
    if (!take_sleep(poller, dump_of(&poller->app.target, &output)) && needs_sleep &&
        !take_sleep(poller, output.of[clocks]))
        return error_set(err, -ENODATA, "dumpsys gfxinfo does not tell the clock that dumps are on");
    if (needs_refresh)
        take_refresh(poller, output.of[refresh]);
    take_dumps(poller, &output, view);
    return 0;
}

static bool is_quiet(const struct poller *poller)
{
    return !sightings_have_since(&poller->phone->sightings, COVER_DRAWN, poller->scene.complete_ns);
}

static bool lacks_a_layer(const struct poller *poller)
{
    const struct android_phone *phone = poller->phone;

    return phone->settings->games && phone->foreground[0] &&
           sightings_lack_a_layer(&phone->sightings, poller->scene.complete_ns);
}

/* With the context off, a trace that has frames is left to itself. */
static int plan_survey(struct poller *poller, struct error *err)
{
    struct android_phone *phone = poller->phone;
    const bool follows_foreground = phone->settings->context || phone->needs_foreground;
    const bool is_time = poller->surveyed_ns < poller->scene.complete_ns ||
                         phone->now_ns - poller->surveyed_ns >= SURVEY_PERIOD_NS ||
                         strcmp(phone->foreground, poller->list.package) != 0 || lacks_a_layer(poller);

    poller->is_surveying = is_time && is_known(poller->scene.complete_ns) && (follows_foreground || is_quiet(poller));
    if (!poller->is_surveying)
        return 0;
    poller->surveyed_ns = phone->now_ns;
    return follows_foreground ? 0 : context_read_foreground(phone, err);
}

/* No frames are a still screen only by a second sign: the layers' presents, or else two sources that agree. */
static bool is_unproven(const struct poller *poller, bool sees_layers)
{
    const struct audit_scene *scene = &poller->scene;
    bool is_pending = false;

    for (size_t i = 0; i < PLACES; i++)
        is_pending = is_pending || poller->layers[i].is_pending;
    if (!is_known(scene->complete_ns))
        return false;
    return (lacks_a_layer(poller) && !is_pending) || (is_quiet(poller) && (!sees_layers || poller->is_unanswered) &&
                                                      !(scene->has_timeline && scene->has_buffer_events));
}

static void judge_trace(struct poller *poller, bool has_polled, struct view *view)
{
    const struct android_phone *phone = poller->phone;
    const bool sees_layers = has_polled && phone->knows_foreground;

    view->sees = (view->sees || !has_polled) && (sees_layers || !phone->needs_foreground);
    if (is_unproven(poller, sees_layers)) { /* That is known only late, so the gap reaches back to the watermark. */
        view->sees = false;
        poller->seen_ns = min_i64(poller->seen_ns, max_i64(phone->complete_ns, poller->scene.started_ns));
    }
}

/* Polls once, and updates the phone's `now_ns`. While nothing can be seen, an absence of frames proves nothing, so such
 * a stretch becomes a gap. `*complete_ns` comes as the trace's watermark, or INT64_MAX. */
static int fetch(struct poller *poller, int64_t *complete_ns, struct error *err)
{
    struct android_phone *phone = poller->phone;
    struct view view = {.complete_ns = poller->polled_ns - FRAME_SETTLE_NS};

    poller->scene.has_timeline = source_can(phone->source, KNOWS_JANK_TYPES);
    poller->scene.complete_ns = min_i64(*complete_ns, view.complete_ns);
    int code = plan_survey(poller, err);
    if (code == 0 && (code = choose_layers(poller, err)) == 0 && (code = poll_dumps(poller, &view, err)) == 0)
        code = audit_layers(poller, &view, err);
    if (code == -ENOMSG)
        return code;
    if (poller->kind == POLL_BESIDE_TRACE)
        judge_trace(poller, code == 0, &view);
    if (view.sees && was_long_blind(poller))
        event_emit_gap(phone->events, LOSS_BLIND_POLLS, poller->seen_ns, poller->polled_ns);
    if (poller->kind != POLL_LATENCY)
        phone_note(phone, "games",
                   !view.sees && was_long_blind(poller) ? "dumpsys does not show what the foreground app draws" : NULL);
    poller->polled_ns = phone->now_ns;
    poller->seen_ns = view.sees ? phone->now_ns : poller->seen_ns;
    *complete_ns = view.sees ? min_i64(*complete_ns, view.complete_ns) : UNKNOWN;
    return code;
}

/* Takes frames from the phone's `now_ns` on. NULL when out of memory. */
static struct poller *poller_new(struct android_phone *phone, enum poller_kind kind)
{
    struct poller *poller = calloc(1, sizeof *poller);

    if (!poller || (kind == POLL_FRAMESTATS && !(poller->framestats = framestats_new(phone->events)))) {
        free(poller);
        return NULL;
    }
    poller->phone = phone;
    poller->kind = kind;
    poller->clock.not_before_ns = poller->polled_ns = poller->seen_ns = poller->answered_ns = phone->now_ns;
    poller->sleep_checked_ns = poller->refresh_ns = poller->listed_ns = UNKNOWN;
    poller->surveyed_ns = phone->now_ns;
    poller->scene = (struct audit_scene){.sightings = &phone->sightings, .started_ns = phone->now_ns};
    phone->needs_foreground = kind != POLL_BESIDE_TRACE;
    return poller;
}

void poller_close(void *state)
{
    struct poller *poller = state;

    if (!poller)
        return;
    dump_replay_note(poller->phone, POLLER_ENDED);
    poller->phone->needs_foreground = false;
    poller->phone->step_within_ns = INT64_MAX;
    phone_note(poller->phone, "games", NULL);
    if (poller->framestats)
        framestats_finish(poller->framestats);
    framestats_free(poller->framestats);
    for (size_t i = 0; i < PLACES; i++)
        forget_layer(&poller->layers[i]);
    free(poller);
}

struct poller *poller_new_beside_trace(struct android_phone *phone)
{
    return poller_new(phone, POLL_BESIDE_TRACE);
}

void poller_expect_buffer_events(struct poller *poller, bool are_traced)
{
    struct android_phone *phone = poller->phone;
    struct error why;

    poller->scene.has_buffer_events = are_traced;
    phone->needs_foreground = phone->settings->games && !are_traced;
    if (phone->needs_foreground && context_read_foreground(phone, &why) < 0)
        phone_note(phone, "games", why.message);
}

int poller_audit_trace(struct poller *poller, int64_t *complete_ns, struct error *err)
{
    struct error why;
    const int code = fetch(poller, complete_ns, &why);

    if (code == -ENOMSG || code == -ETIMEDOUT || code == -ESTALE) {
        *err = why;
        return code;
    }
    if (code < 0 && poller->phone->needs_foreground)
        phone_note(poller->phone, "games", why.message);
    return 0;
}

static int no_answer(const struct android_phone *phone, enum poller_kind kind, struct error *err)
{
    if (!phone->knows_foreground)
        return error_set(err, -ENODATA, "dumpsys window does not tell the foreground app");
    return error_set(err, -ENODATA, "dumpsys shows no %s for %s",
                     kind == POLL_FRAMESTATS ? "framestats" : "layer with --latency rows", phone->foreground);
}

static int poller_step(void *state, struct error *err)
{
    struct poller *poller = state;
    struct android_phone *phone = poller->phone;
    int64_t complete_ns = INT64_MAX;
    const int code = fetch(poller, &complete_ns, err);

    if (code < 0)
        return code;
    dump_replay_note(phone, POLLER_POLLED);
    phone_tick(phone, phone->now_ns, complete_ns);
    return phone->now_ns - poller->answered_ns > NO_ANSWER_MAX_NS ? no_answer(phone, poller->kind, err) : 0;
}

static int poller_start(struct android_phone *phone, enum poller_kind kind, void **state, struct error *err)
{
    int code = phone_read_clock(phone, err);

    if (code == 0 && !(*state = poller_new(phone, kind)))
        code = error_set(err, -ENOMEM, "out of memory");
    if (code < 0 || (code = context_read_foreground(phone, err)) < 0)
        return code;
    phone->status.rank = kind == POLL_FRAMESTATS ? RANK_FRAMESTATS : RANK_LATENCY;
    phone_set_source(phone, kind == POLL_FRAMESTATS ? SOURCE_FRAMESTATS : SOURCE_LATENCY);
    phone_set_profile(phone, LIVE_PROFILE_LIGHT);
    dump_replay_note(phone, POLLER_STARTED);
    return 0;
}

static int framestats_check(struct android_phone *phone, struct error *err)
{
    struct script script = {0};
    struct script_output output;

    if (!phone->foreground[0])
        return error_set(err, -ENODATA, "no app is in front to try it on");
    const size_t dump = add_framestats(&script, phone->foreground);
    const int code = phone_run(phone, &script, &output, err);
    return code < 0 || bytes_contains(output.of[dump], FRAMESTATS_FENCE) ? code
                                                                         : no_answer(phone, POLL_FRAMESTATS, err);
}

static int framestats_start(struct android_phone *phone, void **state, struct error *err)
{
    return poller_start(phone, POLL_FRAMESTATS, state, err);
}

static int latency_start(struct android_phone *phone, void **state, struct error *err)
{
    return poller_start(phone, POLL_LATENCY, state, err);
}

const struct rung framestats_rung = {framestats_check, framestats_start, poller_step,
                                     poller_step,      poller_close,     POLL_PERIOD_PERCENT};
const struct rung latency_rung = {NULL, latency_start, poller_step, poller_step, poller_close, POLL_PERIOD_PERCENT};
