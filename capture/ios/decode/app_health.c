#include "capture/ios/decode/app_health.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/frame.h"
#include "model/readings.h"

#define FROZEN_NS (FROZEN_OVER_MS * NS_PER_MS)
#define REPORT_PATIENCE_NS (5 * NS_PER_S)
#define LATE_REPORT_NS (60 * NS_PER_S)     /* One that comes this late still corrects an end that seemed asked for. */
#define SAMPLE_PATIENCE_NS (17 * NS_PER_S) /* A little over how late a system sample can be. */
#define STEADY_NS (3 * NS_PER_S)
#define STEADY_INTERVAL_NS (100 * NS_PER_MS)

/* Nothing tells a still screen from a hung app until the hang ends, the hang tracer times out after 9 s, or the
 * watchdog strikes after 10 s. */
#define HANG_SHOWS_WITHIN_NS (11 * NS_PER_S)

struct description {
    bool is_told;
    bool is_game;
    char bundle_id[APP_NAME_MAX];
    char version[APP_VERSION_MAX]; /* Empty if the phone does not tell. */
};

struct process {
    enum { ALIVE, AWAITS_REPORT, UNREPORTED, EXPLAINED } state;
    int32_t pid;
    char name[APP_NAME_MAX]; /* Empty if it died before it was confirmed in front. */
    struct description about;

    int64_t hung_since_ns; /* Of its last hang, or UNKNOWN. */
    bool logs_hangs;
    int64_t died_ns;  /* At the earliest. */
    int64_t found_ns; /* When it was found gone; UNKNOWN if the phone told when it died. */
    int64_t clear_ns; /* The all-clear stays here while the report is awaited. */
    bool may_lack_report;
};

static int64_t now_of(const struct app_health *health)
{
    return health->timeline->clocks->now_ns;
}

static struct process *find(const struct app_health *health, int32_t pid)
{
    return table_find(health->processes, table_key(pid, 0));
}

static struct process *follow(struct app_health *health, int32_t pid, const char *name)
{
    uint64_t evicted = 0;
    struct process *process = table_add_evicting(health->processes, table_key(pid, 0), &evicted);
    struct description *recapped = table_find(health->recapped, table_key(pid, 0));

    event_emit_loss(health->sink, LOSS_APPS_NOT_WATCHED, evicted, NULL);
    *process = (struct process){.pid = pid, .hung_since_ns = UNKNOWN};
    if (recapped) {
        process->about = *recapped;
        table_remove(health->recapped, recapped);
    }
    text_copy(process->name, sizeof process->name, name);
    return process;
}

static void tell(const struct app_health *health, const struct process *process, struct incident incident,
                 const char *reason, int64_t time_ns)
{
    incident.pid = process->pid;
    text_copy(incident.app, sizeof incident.app, process->name);
    text_copy(incident.reason, sizeof incident.reason, reason);
    event_emit_incident(health->sink, time_ns, &incident);
}

static void tell_death(const struct app_health *health, const struct process *process, enum incident_kind kind,
                       const char *reason)
{
    const int64_t since_ns = is_known(process->found_ns) ? process->died_ns : UNKNOWN;

    tell(health, process, (struct incident){.kind = kind, .since_ns = since_ns}, reason,
         max_i64(process->died_ns, process->found_ns));
}

bool health_init(struct app_health *health, const struct timeline *timeline, struct foreground *foreground,
                 struct event_sink sink)
{
    *health = (struct app_health){.sink = sink,
                                  .timeline = timeline,
                                  .foreground = foreground,
                                  .processes = table_new(WATCHED_APPS_MAX, sizeof(struct process)),
                                  .recapped = table_new(RECAP_MESSAGES_MAX, sizeof(struct description)),
                                  .asked_ns = UNKNOWN,
                                  .alive_ns = UNKNOWN,
                                  .sampled_ns = UNKNOWN,
                                  .drawn_ns = UNKNOWN,
                                  .clear_ns = UNKNOWN};
    return health->processes && health->recapped;
}

void health_done(struct app_health *health)
{
    table_free(health->processes);
    table_free(health->recapped);
    health->processes = health->recapped = NULL;
}

/* Deaths */

static void announce_death(const struct app_health *health, const struct process *process)
{
    char value[APP_NAME_MAX + 16];

    if (process->state == EXPLAINED || !process->name[0])
        return;
    text_format(value, sizeof value, "%d %s", (int)process->pid, process->name);
    event_emit_fact(health->sink, now_of(health), FACT_APP_DIED, bytes_of_text(value));
    tell_death(health, process, INCIDENT_DIED, "");
}

/* `time_ns` is UNKNOWN unless the phone has told it. */
static void note_death(struct app_health *health, struct process *process, int64_t time_ns)
{
    const int64_t last_seen_ns = is_known(health->alive_ns) ? health->alive_ns : now_of(health);

    process->found_ns = is_known(time_ns) ? UNKNOWN : now_of(health);
    process->died_ns = is_known(time_ns) ? time_ns : last_seen_ns;
    process->state =
        process->died_ns >= health->timeline->began_ns && is_known(process->died_ns) ? AWAITS_REPORT : EXPLAINED;
    process->clear_ns = health->clear_ns;
    process->may_lack_report = !health->sees_reports;
    announce_death(health, process);
}

void health_notice(struct app_health *health, const struct cue *cue)
{
    struct process *process = find(health, cue->app.pid);

    foreground_notice(health->foreground, cue);
    /* An app that crashes as it is launched is never listed. Its report will say whether it was in front. */
    if (cue->state == APP_ENDED && (!process || process->state == ALIVE))
        note_death(health, process ? process : follow(health, cue->app.pid, ""), cue->app.since_ns);
}

void health_list_asked(struct app_health *health)
{
    health->asked_ns = now_of(health);
    foreground_list_asked(health->foreground);
}

static void check_against_list(struct app_health *health, const struct value *processes)
{
    for (struct process *process = table_oldest(health->processes), *newer = NULL; process; process = newer) {
        newer = table_newer(health->processes, process);
        if (process->state == ALIVE && !foreground_list_has(processes, process->pid))
            note_death(health, process, UNKNOWN);
        else if (process->state >= UNREPORTED && known_difference(now_of(health), process->died_ns) > LATE_REPORT_NS)
            table_remove(health->processes, process);
    }
}

/* The app may have died while the list was made. If it died before, its pid has been given out again. */
static void follow_front(struct app_health *health, const struct front *front)
{
    struct process *process = find(health, front->pid);

    if (!process || (process->state != ALIVE && known_difference(health->asked_ns, process->died_ns) > NS_PER_S)) {
        if (process)
            table_remove(health->processes, process);
        follow(health, front->pid, front->name);
    } else if (process->state == ALIVE) {
        table_make_newest(health->processes, process);
    } else if (!process->name[0]) {
        text_copy(process->name, sizeof process->name, front->name);
        announce_death(health, process);
    }
}

void health_take_list(struct app_health *health, const struct value *processes)
{
    check_against_list(health, processes);
    health->alive_ns = max_i64(health->alive_ns, health->asked_ns);
    foreground_take_list(health->foreground, processes, now_of(health));

    /* While a cue is unsettled, the latest front may be an app that has died. */
    if (health->foreground->latest.pid != 0 && foreground_list_has(processes, health->foreground->latest.pid))
        follow_front(health, &health->foreground->latest);
}

void health_take_absence(struct app_health *health, int32_t pid)
{
    struct process *process = find(health, pid);

    if (!process || process->state != ALIVE)
        return;
    note_death(health, process, UNKNOWN);
    health->foreground->needs_list = true;
}

void health_take_sample(struct app_health *health, int64_t time_ns)
{
    health->sampled_ns = max_i64(health->sampled_ns, time_ns);
    if (health->foreground->is_known)
        health->alive_ns = max_i64(health->alive_ns, time_ns);
}

/* The oldest death whose report has had its time. */
static struct process *overdue(const struct app_health *health)
{
    TABLE_FOR_EACH (struct process, process, health->processes) {
        if (process->state == AWAITS_REPORT && now_of(health) - process->died_ns >= REPORT_PATIENCE_NS)
            return process;
    }
    return NULL;
}

void health_take_look(struct app_health *health, struct bytes content)
{
    struct process *process = overdue(health);
    uint64_t outcome = LOOK_FAILED;

    bytes_take_le(&content, 4, &outcome);
    health->has_looked = true;
    health->sees_reports |= outcome == LOOK_DONE;
    if (!process)
        return;
    process->state = UNREPORTED;
    if (outcome == LOOK_DONE && !process->may_lack_report && process->name[0])
        tell_death(health, process, INCIDENT_ENDED, "the phone wrote no report");
}

/* Hangs and reports */

enum incident_kind hang_kind_named(struct bytes type)
{
    if (bytes_is(type, "Timed Out Runloop Hang"))
        return INCIDENT_ANR;
    return bytes_is(type, "Completed Runloop Hang") || bytes_is(type, "User Switched Away Runloop Hang") ||
                   bytes_is(type, "App Exit Runloop Hang")
               ? INCIDENT_HANG
               : INCIDENT_NONE;
}

static void tell_hang(struct app_health *health, struct process *process, const struct finding *hang, int64_t end_ns)
{
    const int64_t began_ns = health->timeline->began_ns;

    if (hang->waited_ns <= FROZEN_NS || !is_known(began_ns) || end_ns < began_ns ||
        end_ns - hang->waited_ns == process->hung_since_ns)
        return;
    process->hung_since_ns = end_ns - hang->waited_ns;
    tell(health, process,
         (struct incident){.kind = hang->kind == INCIDENT_ANR ? INCIDENT_ANR : INCIDENT_HANG,
                           .since_ns = max_i64(process->hung_since_ns, began_ns),
                           .is_over = hang->kind != INCIDENT_ANR},
         hang->reason, end_ns);
}

/* An app logs its own hang once that is over. A daemon logs one that is not, under the app's bundle id. */
void health_take_hang(struct app_health *health, const struct finding *hang, int64_t end_ns)
{
    struct process *hung = find(health, hang->pid);

    TABLE_FOR_EACH (struct process, process, health->processes) {
        if (!find(health, hang->pid) && hang->name[0] &&
            (strcmp(process->about.bundle_id, hang->name) == 0 || strcmp(process->name, hang->name) == 0))
            hung = process;
    }
    if (!hung || !hung->name[0])
        return;
    hung->logs_hangs = true;
    tell_hang(health, hung, hang, end_ns);
}

static void explain_death(struct app_health *health, struct process *process, const struct finding *report)
{
    const bool is_routine = report->kind == INCIDENT_LOW_MEMORY && !report->was_in_front;

    if (process->state == ALIVE)
        note_death(health, process, UNKNOWN);
    if (process->state == EXPLAINED)
        return;
    process->state = EXPLAINED;
    if (!process->name[0] && report->was_in_front)
        text_copy(process->name, sizeof process->name, report->name);
    if (!process->name[0])
        return;
    /* The wait is what a run that ended inside it needs to know. */
    if (report->kind == INCIDENT_WATCHDOG && report->was_in_front && is_known(report->waited_ns) &&
        process->hung_since_ns < process->died_ns - report->waited_ns - NS_PER_S)
        tell_hang(health, process, report, process->died_ns);
    tell_death(health, process, is_routine ? INCIDENT_ENDED : report->kind, report->reason);
}

/* A report names the executable, which says nothing about a process that goes by its bundle id. */
static void doubt_deaths(struct app_health *health, const char *name)
{
    TABLE_FOR_EACH (struct process, process, health->processes)
        process->may_lack_report |=
            !name[0] || strcmp(name, process->name) == 0 || bytes_contains(bytes_of_text(process->name), ".");
}

void health_write_report(struct buffer *out, const struct finding *finding)
{
    buffer_append_le(out, finding->kind, 4);
    buffer_append_le(out, (uint32_t)finding->pid, 4);
    buffer_append_le(out, finding->was_in_front, 4);
    buffer_append_le(out, (uint64_t)finding->wall_ns, 8);
    buffer_append_le(out, (uint64_t)finding->waited_ns, 8);
    buffer_append(out, finding->name, strlen(finding->name) + 1);
    buffer_append(out, finding->reason, strlen(finding->reason));
}

static int64_t take_up_to(struct bytes *content, size_t size, uint64_t most)
{
    uint64_t number = 0;

    return bytes_take_le(content, size, &number) && number <= most ? (int64_t)number : UNKNOWN;
}

static bool read_report(struct bytes content, struct finding *finding)
{
    const int64_t kind = take_up_to(&content, 4, INCIDENT_ANR);
    struct bytes name;

    finding->kind = (enum incident_kind)max_i64(kind, INCIDENT_DIED);
    finding->pid = (int32_t)max_i64(take_up_to(&content, 4, INT32_MAX), 0);
    finding->was_in_front = take_up_to(&content, 4, 1) == 1;
    finding->wall_ns = take_up_to(&content, 8, WALL_MAX_NS);
    finding->waited_ns = take_up_to(&content, 8, TIME_MAX_NS);
    if (!bytes_take_until(&content, '\0', &name))
        return false;
    text_clean(finding->name, sizeof finding->name, name);
    text_clean(finding->reason, sizeof finding->reason, content);
    return true;
}

void health_take_report(struct app_health *health, struct bytes content)
{
    struct finding report;

    if (!read_report(content, &report) || !is_known(now_of(health)))
        return;
    struct process *process = find(health, report.pid);
    const int64_t dated_ns = known_difference(report.wall_ns, health->timeline->clocks->wall_at_zero_ns);
    if (report.pid == 0) {
        event_emit_loss(health->sink, LOSS_CRASH_REPORTS_UNREADABLE, 1, report.reason);
        doubt_deaths(health, report.name);
    } else if (!process || (is_known(dated_ns) && dated_ns < health->timeline->began_ns)) {
        return;
    } else if (report.kind != INCIDENT_ANR) {
        explain_death(health, process, &report);
    } else if (!process->logs_hangs && process->name[0] && process->state == ALIVE) {
        tell_hang(health, process, &report, is_known(dated_ns) ? min_i64(dated_ns, now_of(health)) : now_of(health));
    }
}

/* Games */

/* A game has no way to show an iPhone's host that it asked for a lower rate. Of other apps nothing can be said, as one
 * that plays a video looks like any other. */
static void tell_of_front(struct app_health *health, int64_t time_ns)
{
    const struct process *front = find(health, health->timeline->front.pid);
    const bool is_game = front && front->about.is_game;

    if (is_game || health->has_told_game)
        event_emit_fact(health->sink, time_ns, FACT_ASKED_FPS,
                        bytes_of_text(is_game ? ASKED_FPS_NONE : FACT_UNAVAILABLE));
    health->has_told_game = is_game;
    if (front && front->about.is_told)
        event_emit_fact(health->sink, time_ns, FACT_APP_VERSION,
                        bytes_of_text(front->about.version[0] ? front->about.version : FACT_UNAVAILABLE));
}

void health_write_app(struct buffer *out, int32_t pid, bool is_game, const char *bundle_id, const char *version)
{
    buffer_append_le(out, (uint32_t)pid, 4);
    buffer_append_le(out, is_game, 4);
    buffer_append(out, bundle_id, strlen(bundle_id) + 1);
    buffer_append(out, version, strlen(version));
}

void health_take_app(struct app_health *health, struct bytes content)
{
    const int32_t pid = (int32_t)max_i64(take_up_to(&content, 4, INT32_MAX), 0);
    struct process *process = find(health, pid);
    struct description *about = process ? &process->about : table_find(health->recapped, table_key(pid, 0));
    struct bytes bundle_id = {0};
    uint64_t evicted = 0;

    if (!about)
        about = table_add_evicting(health->recapped, table_key(pid, 0), &evicted);
    event_emit_loss(health->sink, LOSS_APPS_NOT_WATCHED, evicted, NULL);
    about->is_told = true;
    about->is_game = take_up_to(&content, 4, 1) == 1;
    bytes_take_part(&content, '\0', &bundle_id);
    text_clean(about->bundle_id, sizeof about->bundle_id, bundle_id);
    text_clean(about->version, sizeof about->version, content);
    if (process && pid == health->timeline->front.pid)
        tell_of_front(health, now_of(health));
}

static bool is_steady(const struct presenting *game)
{
    const int64_t span_ns = game->last_ns - game->first_ns;

    return game->pid != 0 && span_ns >= STEADY_NS && (uint64_t)(span_ns / STEADY_INTERVAL_NS) < game->frames;
}

/* Nothing has been shown since the game's last frame and up to `until_ns`. */
static void judge_silence(struct app_health *health, int64_t until_ns, bool is_over)
{
    struct presenting *game = &health->game;
    struct incident freeze = {
        .kind = INCIDENT_FREEZE, .pid = game->pid, .since_ns = game->last_ns, .reason = "display"};

    freeze.is_over = is_over || until_ns >= game->left_ns;
    until_ns = min_i64(until_ns, game->left_ns);
    if (is_steady(game) && (game->is_frozen || known_difference(until_ns, game->last_ns) > FROZEN_NS)) {
        memcpy(freeze.app, game->app, sizeof freeze.app);
        game->is_frozen = true;
        event_emit_incident(health->sink, max_i64(until_ns, game->last_ns), &freeze);
    }
    if (freeze.is_over)
        *game = (struct presenting){0};
}

static void take_frame(struct app_health *health, const struct source_frame *frame)
{
    struct presenting *game = &health->game;
    const struct process *process = find(health, frame->pid);
    /* Such a frame counts as frozen by itself. */
    const bool was_slow = known_difference(frame->present_ns, frame->start_ns) > FROZEN_NS;

    health->drawn_ns = max_i64(health->drawn_ns, frame->present_ns);
    if (was_slow && !game->is_frozen)
        *game = (struct presenting){0};
    else if (frame->pid != game->pid || frame->present_ns - game->last_ns > FROZEN_NS)
        judge_silence(health, frame->present_ns, true);
    if (!process || !process->about.is_game)
        return;
    if (game->pid == 0) {
        *game = (struct presenting){.pid = frame->pid, .first_ns = frame->present_ns, .left_ns = INT64_MAX};
        memcpy(game->app, process->name, sizeof game->app);
    }
    game->frames++;
    game->last_ns = max_i64(game->last_ns, frame->present_ns);
}

/* The all-clear */

static void give_all_clear(struct app_health *health, int64_t tick_ns)
{
    int64_t clear_ns = min_i64(tick_ns, health->alive_ns);

    /* A run ends with the all-clear, and must have its samples by then. */
    if (is_known(health->sampled_ns) && tick_ns - health->sampled_ns < SAMPLE_PATIENCE_NS)
        clear_ns = min_i64(clear_ns, health->sampled_ns);
    for (size_t i = 0; i < health->timeline->reading_count; i++) {
        if (health->timeline->readings[i].pid != 0)
            clear_ns = min_i64(clear_ns, health->timeline->readings[i].since_ns);
    }
    if (health->timeline->front.pid != 0 || health->foreground->cue_count > 0)
        clear_ns = min_i64(clear_ns, max_i64(health->drawn_ns, tick_ns - HANG_SHOWS_WITHIN_NS));
    TABLE_FOR_EACH (struct process, process, health->processes) {
        if (process->state == AWAITS_REPORT)
            clear_ns = min_i64(clear_ns, process->clear_ns);
    }
    clear_ns = max_i64(clear_ns, health->timeline->began_ns);
    if (!health->has_looked || !health->foreground->is_known || clear_ns <= health->clear_ns)
        return;
    health->clear_ns = clear_ns;
    event_emit_incident(health->sink, clear_ns, &(struct incident){.kind = INCIDENT_NONE, .since_ns = UNKNOWN});
}

static void take_event(void *context, const struct event *event)
{
    struct app_health *health = context;

    if (event->type == EVENT_FRAME) {
        take_frame(health, &event->frame);
    } else if (event->type == EVENT_GAP) {
        judge_silence(health, event->gap.start_ns, true);
    } else if (event->type == EVENT_GAUGE && strcmp(event->gauge.name, GAUGE_FPS) == 0 && event->gauge.value > 0) {
        health->drawn_ns = max_i64(health->drawn_ns, event->time_ns - NS_PER_S);
    } else if (event->type == EVENT_TICK) {
        judge_silence(health, event->tick.complete_ns, false);
        give_all_clear(health, event->time_ns);
    }
    event_emit(health->sink, event);
    if (event->type == EVENT_FACT && strcmp(event->fact.name, FACT_FOREGROUND_APP) == 0) {
        health->game.left_ns = min_i64(health->game.left_ns, event->time_ns);
        tell_of_front(health, event->time_ns);
    }
}

struct event_sink health_sink(struct app_health *health)
{
    return (struct event_sink){take_event, health};
}

struct health_needs health_needs(const struct app_health *health)
{
    const struct process *front = find(health, health->foreground->latest.pid);
    const struct process *unreported = overdue(health);
    struct health_needs needs = {.unreported_app = unreported ? unreported->name : NULL,
                                 .stranger = front && !front->about.is_told ? &health->foreground->latest : NULL};

    TABLE_FOR_EACH (struct process, process, health->processes)
        needs.awaits_report |= process->state == AWAITS_REPORT;
    return needs;
}
