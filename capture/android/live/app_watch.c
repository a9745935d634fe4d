#include "capture/android/live/app_watch.h"

#include "capture/android/dumpsys/app_reports.h"
#include "capture/android/dumpsys/context_text.h"
#include "model/readings.h"

#define HUNG_NS (FROZEN_OVER_MS * NS_PER_MS)
#define POLL_PATIENCE_NS (10 * NS_PER_S)

/* Input that has waited for this long is looked at more closely. */
#define SLOW_ANSWER_NS (100 * NS_PER_MS)

/* An app's first frames may take long, and the system's own ANR covers them. */
#define LAUNCH_NS (5 * NS_PER_S)

enum { PART_UPTIME };

void app_watch_init(struct app_watch *watch, struct event_sink sink, bool is_android_11_or_later, int64_t now_ns)
{
    *watch = (struct app_watch){.surfaces = {.log = &watch->log, .has_votes = is_android_11_or_later},
                                .clear_ns = now_ns,
                                .input_clear_ns = now_ns};
    app_log_init(&watch->log, sink, is_android_11_or_later, now_ns);
}

static bool is_hanging(const struct hang *hang)
{
    return hang->incident.kind != INCIDENT_NONE;
}

static void end_hang(struct app_watch *watch, struct hang *hang)
{
    hang->incident.is_over = true;
    if (is_hanging(hang))
        event_emit_incident(watch->log.sink, hang->seen_ns, &hang->incident);
    *hang = (struct hang){0};
}

/* It is the same hang if this wait had begun by the last look, as the next in a queue of touches has. */
static void tell_hang(struct app_watch *watch, struct hang *hang, const char *app, const char *reason, int64_t since_ns,
                      int64_t now_ns)
{
    if (since_ns > hang->seen_ns || strcmp(app, hang->incident.app) != 0)
        end_hang(watch, hang);
    if (!is_hanging(hang)) {
        hang->incident =
            (struct incident){.kind = INCIDENT_HANG, .pid = app_log_pid(&watch->log, app), .since_ns = since_ns};
        text_copy(hang->incident.app, sizeof hang->incident.app, app);
        text_copy(hang->incident.reason, sizeof hang->incident.reason, reason);
    }
    hang->seen_ns = now_ns;
    event_emit_incident(watch->log.sink, now_ns, &hang->incident);
}

static void see_slice(struct app_watch *watch, const struct event *event)
{
    if (event->type == EVENT_SLICE_END) {
        if (watch->frame_depth > 0 && --watch->frame_depth == 0)
            watch->frames_close = true;
    } else if (bytes_starts_with(event->marker.name, "Choreographer#doFrame") &&
               !bytes_contains(event->marker.name, "resynced")) {
        watch->frames_close = watch->frames_close && watch->frame_depth == 0;
        watch->frame_began_ns = event->time_ns;
        watch->frame_depth = 1;
    } else if (watch->frame_depth > 0) {
        watch->frame_depth++;
    }
}

static void tell_all_clear(const struct app_watch *watch)
{
    event_emit_incident(watch->log.sink, watch->clear_ns,
                        &(struct incident){.kind = INCIDENT_NONE, .since_ns = UNKNOWN});
}

static void see_event(void *context, const struct event *event)
{
    struct app_watch *watch = context;

    if (event->type == EVENT_SLICE_BEGIN || event->type == EVENT_SLICE_END) {
        if (event->tid == watch->frame_pid && watch->frame_pid != 0)
            see_slice(watch, event);
    } else if (event->type == EVENT_FRAME) {
        surface_watch_see(&watch->surfaces, &event->frame);
    } else if (event->type == EVENT_TICK) {
        if (!watch->has_looked) /* Repeated while looks fail, so that a run knows what it must wait for. */
            tell_all_clear(watch);
        watch->has_looked = false;
    } else if (event->type == EVENT_GAP) {
        surface_watch_forget(&watch->surfaces);
        watch->frame_depth = 0;
    } else if (event->type == EVENT_KERNEL_GAP || event->type == EVENT_TRACE_END ||
               (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_PROFILE) == 0)) {
        watch->frame_depth = 0; /* Its end may never be traced. */
    }
}

struct event_sink app_watch_sink(struct app_watch *watch)
{
    return (struct event_sink){see_event, watch};
}

void app_watch_ask(struct app_watch *watch, struct script *script, int64_t now_ns, const struct app_scene *scene)
{
    script_add(script, UPTIME_COMMAND);
    app_log_ask_clock(&watch->log, script, now_ns);
    watch->input_part = script_add(script, watch->wants_windows ? INPUT_WITH_WINDOWS_COMMAND : INPUT_COMMAND);
    watch->asked_for_windows = watch->wants_windows;
    app_log_ask(&watch->log, script);
    surface_watch_ask(&watch->surfaces, script, scene);
}

/* Gives when to look again: just as the wait becomes a hang, or at once to learn whose it is. */
static int64_t take_input(struct app_watch *watch, struct bytes dump, int64_t now_ns, const struct app_scene *scene)
{
    struct input_wait wait;
    char app[APP_NAME_MAX];

    watch->is_input_unreadable = !parse_input_wait(dump, &wait);
    if (watch->is_input_unreadable)
        return UNKNOWN;
    const int64_t since_ns = max_i64(now_ns - max_i64(wait.waited_ns, 0), 0);
    const bool is_hang = wait.waited_ns > HUNG_NS && watch->asked_for_windows;

    /* A window of the system's that never answers would otherwise be taken for an app's at every other look. */
    watch->wants_windows =
        wait.waited_ns > SLOW_ANSWER_NS || (watch->asked_for_windows && bytes_contains(dump, " wait="));
    watch->input_clear_ns = is_hang ? now_ns : since_ns;
    text_clean(app, sizeof app, wait.app.size > 0 ? wait.app : bytes_of_text(scene->app));
    if (is_hang && app[0]) {
        tell_hang(watch, &watch->input_hang, app, wait.is_key ? "a key was not answered" : "a touch was not answered",
                  since_ns, now_ns);
        return UNKNOWN;
    }
    end_hang(watch, &watch->input_hang);
    return wait.waited_ns > SLOW_ANSWER_NS && !is_hang ? max_i64(HUNG_NS - wait.waited_ns, 0) : UNKNOWN;
}

/* The watermark trails the trace by over a second, so a frame that ends within that time speaks for itself, as a frozen
 * frame. Gives the time before which no frame can turn into a hang. */
static int64_t judge_frame(struct app_watch *watch, const struct app_scene *scene)
{
    const int32_t pid = app_log_pid(&watch->log, scene->app);

    if (pid != watch->frame_pid)
        watch->frame_depth = 0;
    watch->frame_pid = pid;
    const bool is_open = watch->frame_depth > 0 && watch->frames_close &&
                         watch->frame_began_ns - LAUNCH_NS > app_log_came_ns(&watch->log, scene->app);
    if (is_open && scene->complete_ns > watch->frame_began_ns + HUNG_NS) {
        tell_hang(watch, &watch->frame_hang, scene->app, "a frame began and did not end", watch->frame_began_ns,
                  scene->complete_ns);
        return INT64_MAX;
    }
    end_hang(watch, &watch->frame_hang);
    return is_open ? watch->frame_began_ns : INT64_MAX;
}

int64_t app_watch_take(struct app_watch *watch, const struct script_output *output, const struct app_scene *scene)
{
    const int64_t now_ns = parse_uptime_ns(output->of[PART_UPTIME]);

    if (!is_known(now_ns))
        return UNKNOWN;
    app_log_saw_in_front(&watch->log, bytes_of_text(scene->app), 0, now_ns);
    app_log_take(&watch->log, output, now_ns);
    surface_watch_take(&watch->surfaces, output, now_ns, scene);
    const int64_t again_ns = take_input(watch, output->of[watch->input_part], now_ns, scene);

    int64_t clear_ns = min_i64(scene->tick_ns, watch->input_clear_ns);
    clear_ns = min_i64(clear_ns, judge_frame(watch, scene));
    clear_ns = min_i64(clear_ns, app_log_clear_ns(&watch->log));
    clear_ns = min_i64(clear_ns, surface_watch_clear_ns(&watch->surfaces));
    /* Only that poll shows a death which was cleared from the log. */
    if (is_known(scene->polled_ns) && now_ns - scene->polled_ns < POLL_PATIENCE_NS)
        clear_ns = min_i64(clear_ns, scene->polled_ns);
    watch->clear_ns = max_i64(watch->clear_ns, clear_ns);
    tell_all_clear(watch);
    watch->has_looked = true;
    return again_ns;
}

const char *app_watch_problem(const struct app_watch *watch)
{
    if (watch->log.is_unreadable)
        return "the event log cannot be read, so a crash may go unseen and no run can pass";
    return watch->is_input_unreadable ? "dumpsys input shows no queues, so a hang may go unseen and no run can pass"
                                      : NULL;
}
