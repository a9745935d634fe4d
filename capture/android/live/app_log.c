#include "capture/android/live/app_log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "capture/android/dumpsys/app_reports.h"
#include "model/frame.h"

#define READ_PERIOD_NS (900 * NS_PER_MS)
#define LATELY_NS (600 * NS_PER_S)
#define CLOCK_JUMP_NS NS_PER_S

/* An entry is stamped before the log has it, so the latest are left to the next read. */
#define ENTRY_DELAY_NS (250 * NS_PER_MS)

/* How long the system gets to find out why a process died. */
#define EXPLAIN_NS (2 * NS_PER_S)

/* A process that has crashed natively stands still while its tombstone is written, and only then is it logged. */
#define TOMBSTONE_NS (2 * NS_PER_S)

enum { MS_PER_S = 1000, MEMORY_LOG_S = 30 };

void app_log_init(struct app_log *log, struct event_sink sink, bool has_exit_info, int64_t now_ns)
{
    *log = (struct app_log){
        .sink = sink, .has_exit_info = has_exit_info, .read_ns = now_ns, .tried_ns = now_ns, .read_ms = UNKNOWN};
}

static struct bytes package_part(struct bytes process)
{
    struct bytes package = process;

    bytes_take_part(&process, ':', &package);
    return package;
}

/* FRONT_APPS_MAX if it is none of them. */
static size_t find_app(const struct app_log *log, struct bytes process)
{
    size_t index = 0;

    while (index < FRONT_APPS_MAX &&
           !(log->apps[index].name[0] && bytes_is(package_part(process), log->apps[index].name)))
        index++;
    return index;
}

static void note_front(struct app_log *log, struct bytes process, int64_t time_ns, bool has_come)
{
    size_t index = find_app(log, process);

    if (index == FRONT_APPS_MAX) {
        index = 0;
        for (size_t i = 1; i < FRONT_APPS_MAX; i++)
            index = log->apps[i].seen_ns < log->apps[index].seen_ns ? i : index;
        text_clean(log->apps[index].name, sizeof log->apps[index].name, package_part(process));
        has_come = true;
    }
    log->apps[index].seen_ns = max_i64(log->apps[index].seen_ns, time_ns);
    if (has_come)
        log->apps[index].came_ns = time_ns;
}

static void note_interruption(struct app_log *log, int64_t time_ns)
{
    log->interruptions[log->interruption_count++ % INTERRUPTIONS_MAX] = time_ns;
}

static void tell(struct app_log *log, struct app_process *process)
{
    if (!process->is_told && process->death.kind != INCIDENT_NONE)
        event_emit_incident(log->sink, process->died_ns, &process->death);
    process->is_told = true;
}

/* The newest of that name and pid. A native crash is logged without a pid, so 0 on either side stands for any. */
static struct app_process *find_process(struct app_log *log, struct bytes name, int32_t pid)
{
    for (size_t age = 1; age <= min_size(log->process_count, APP_PROCESSES_MAX); age++) {
        struct app_process *process = &log->processes[(log->process_count - age) % APP_PROCESSES_MAX];

        if (bytes_is(name, process->death.app) && (pid == 0 || process->death.pid == 0 || process->death.pid == pid))
            return process;
    }
    return NULL;
}

static struct app_process *add_process(struct app_log *log, struct bytes name, int32_t pid)
{
    struct app_process *process = &log->processes[log->process_count++ % APP_PROCESSES_MAX];

    tell(log, process);
    *process = (struct app_process){.death = {.pid = pid, .since_ns = UNKNOWN}};
    text_clean(process->death.app, sizeof process->death.app, name);
    return process;
}

static void note_alive(struct app_log *log, struct bytes name, int32_t pid)
{
    const struct app_process *process = find_process(log, name, pid);

    if (pid != 0 && !(process && process->death.pid == pid))
        add_process(log, name, pid);
}

static void note_death(struct app_log *log, const struct log_entry *entry, int64_t time_ns)
{
    struct app_process *process = find_process(log, entry->process, entry->pid);
    const bool is_fault = incident_is(entry->kind, IS_CRASH | IS_HANG);

    if (!process || (entry->pid == 0 && process->is_told))
        process = add_process(log, entry->process, entry->pid);
    if (entry->pid != 0)
        process->death.pid = entry->pid;
    if (process->is_told)
        return;
    if (entry->was_visible || is_fault)
        note_interruption(log, time_ns);
    if (entry->kind == INCIDENT_NATIVE_CRASH)
        note_interruption(log, time_ns - TOMBSTONE_NS);
    process->died_ns = process->death.kind == INCIDENT_NONE ? time_ns : min_i64(process->died_ns, time_ns);
    process->death.since_ns = UNKNOWN;
    process->was_visible = entry->was_visible;
    process->death.kind = entry->kind;
    if (entry->reason[0])
        memcpy(process->death.reason, entry->reason, sizeof entry->reason);
    if (!is_fault && !entry->was_visible && bytes_contains(entry->process, ":"))
        process->is_told = true; /* An app's helpers come and go. */
    else if (entry->kind != INCIDENT_DIED)
        tell(log, process);
}

static void take_entry(struct app_log *log, const struct log_entry *entry, int64_t time_ns)
{
    const size_t app = find_app(log, entry->process);

    if (entry->type == LOG_INTERRUPTED) {
        note_interruption(log, time_ns);
    } else if (entry->type != LOG_INCIDENT) {
        note_front(log, entry->process, time_ns, true);
        note_alive(log, entry->process, entry->pid);
    } else if (app == FRONT_APPS_MAX || time_ns - log->apps[app].seen_ns > LATELY_NS) {
        return;
    } else if (entry->kind == INCIDENT_ANR) {
        struct incident anr = {.kind = INCIDENT_ANR, .pid = entry->pid, .since_ns = UNKNOWN};

        text_clean(anr.app, sizeof anr.app, entry->process);
        memcpy(anr.reason, entry->reason, sizeof anr.reason);
        event_emit_incident(log->sink, time_ns, &anr);
    } else {
        note_death(log, entry, time_ns);
    }
}

/* Two entries may tell of one launch, and the first has its type. */
static void take_launch(struct app_log *log, struct vital *launch, int64_t time_ns)
{
    const struct vital *last = &log->last_launch;

    launch->since_ns = time_ns - launch->amount;
    if (launch->kind == VITAL_LAUNCH && launch->launch == LAUNCH_UNTOLD && launch->amount == last->amount &&
        strcmp(launch->app, last->app) == 0 && launch->since_ns - last->since_ns < NS_PER_S)
        return;
    if (launch->kind == VITAL_LAUNCH)
        log->last_launch = *launch;
    event_emit_vital(log->sink, time_ns, launch);
}

void app_log_saw_in_front(struct app_log *log, struct bytes app, int32_t pid, int64_t now_ns)
{
    if (app.size == 0)
        return;
    note_front(log, app, now_ns, false);
    note_alive(log, app, pid);
}

/* The log has missed it if someone cleared that, and otherwise will explain it in time. */
void app_log_found_dead(struct app_log *log, const char *app, int32_t pid, int64_t last_seen_ns, int64_t now_ns)
{
    struct app_process *process = find_process(log, bytes_of_text(app), pid);

    if (!process || process->death.kind != INCIDENT_NONE)
        return;
    process->death.kind = INCIDENT_DIED;
    process->death.since_ns = min_i64(last_seen_ns, now_ns);
    process->died_ns = now_ns;
    process->was_visible = true;
}

static bool is_unexplained(const struct app_process *process)
{
    return process->death.kind == INCIDENT_DIED && !process->is_told;
}

static void ask_exits(struct app_log *log, struct script *script)
{
    char package[APP_NAME_MAX];

    log->asked_about = NULL;
    for (struct app_process *process = log->processes; process < log->processes + APP_PROCESSES_MAX; process++) {
        if (is_unexplained(process) && (!log->asked_about || process->died_ns < log->asked_about->died_ns))
            log->asked_about = process;
    }
    if (!log->asked_about)
        return;
    text_clean(package, sizeof package, process_package(log->asked_about->death.app));
    log->exits_part = log->has_exit_info
                          ? script_add_quoting(script, "dumpsys activity exit-info ", package, "")
                          : script_add(script, MEMORY_KILLS_FORMAT, max_i64(log->read_ms / MS_PER_S - MEMORY_LOG_S, 0));
}

void app_log_ask_clock(struct app_log *log, struct script *script, int64_t now_ns)
{
    const bool is_due = !is_known(log->read_ms) || now_ns - log->tried_ns >= READ_PERIOD_NS + ENTRY_DELAY_NS;

    log->clock_part = is_due ? script_add(script, WALL_CLOCK_COMMAND) : 0;
}

void app_log_ask(struct app_log *log, struct script *script)
{
    log->log_part = log->clock_part && is_known(log->read_ms)
                        ? script_add(script, EVENT_LOG_FORMAT, log->read_ms / MS_PER_S, (int)(log->read_ms % MS_PER_S))
                        : 0;
    ask_exits(log, script);
}

static void take_log(struct app_log *log, const struct script_output *output, int64_t now_ns)
{
    const int64_t wall_ms = parse_wall_ms(output->of[log->clock_part]);
    struct bytes text = bytes_trim(output->of[log->log_part]);
    struct log_entry entry;
    struct vital launch;
    struct bytes line;

    log->is_unreadable = !is_known(wall_ms) || (log->log_part && !bytes_ends_with(text, EVENT_LOG_END));
    if (log->is_unreadable) {
        log->tried_ns = now_ns - ENTRY_DELAY_NS;
        return;
    }
    const int64_t offset_ns = wall_ms * NS_PER_MS - now_ns;
    const bool has_jumped = log->log_part && llabs(offset_ns - log->offset_ns) > CLOCK_JUMP_NS;
    log->offset_ns = offset_ns;
    if (!log->log_part || has_jumped) { /* The log was asked from the wrong time, if at all. */
        event_emit_loss(log->sink, LOSS_CONTEXT_POLLS, has_jumped, "the phone's date changed, which reorders its log");
        log->read_ms = max_i64((log->read_ns + offset_ns) / NS_PER_MS, 0);
        return;
    }
    const int64_t until_ms = max_i64(log->read_ms, wall_ms - ENTRY_DELAY_NS / NS_PER_MS);
    while (bytes_take_part(&text, '\n', &line)) {
        if (parse_log_entry(line, &entry) && entry.wall_ms > log->read_ms && entry.wall_ms <= until_ms)
            take_entry(log, &entry, max_i64(entry.wall_ms * NS_PER_MS - offset_ns, log->read_ns));
        else if (parse_launch_entry(line, &entry.wall_ms, &launch) && entry.wall_ms > log->read_ms &&
                 entry.wall_ms <= until_ms)
            take_launch(log, &launch, max_i64(entry.wall_ms * NS_PER_MS - offset_ns, log->read_ns));
    }
    log->read_ms = until_ms;
    log->tried_ns = log->read_ns = max_i64(log->read_ns, now_ns - ENTRY_DELAY_NS);
}

static void take_exits(struct app_log *log, struct app_process *process, struct bytes text)
{
    struct incident *death = &process->death;

    if (log->has_exit_info)
        death->kind = parse_exit_info(text, death->pid, death->reason);
    else if (process->was_visible && parse_memory_kill(text, death->pid))
        death->kind = INCIDENT_LOW_MEMORY;
    if (death->kind == INCIDENT_DIED && log->tried_ns - process->died_ns < EXPLAIN_NS)
        return;
    if (death->kind == INCIDENT_DIED && !process->was_visible) /* The system ends those as it likes. */
        death->kind = INCIDENT_ENDED;
    tell(log, process);
}

void app_log_take(struct app_log *log, const struct script_output *output, int64_t now_ns)
{
    struct app_process *process = log->asked_about;

    if (log->clock_part)
        take_log(log, output, now_ns);
    /* The log has more to say of a crash, so it is heard first. */
    if (process && is_unexplained(process) && log->tried_ns >= process->died_ns)
        take_exits(log, process, output->of[log->exits_part]);
}

int64_t app_log_clear_ns(const struct app_log *log)
{
    int64_t clear_ns = log->read_ns;

    for (size_t i = 0; i < APP_PROCESSES_MAX; i++) {
        if (is_unexplained(&log->processes[i]))
            clear_ns = min_i64(clear_ns, incident_began_ns(&log->processes[i].death, log->processes[i].died_ns));
    }
    return clear_ns;
}

int32_t app_log_pid(struct app_log *log, const char *app)
{
    const struct app_process *process = find_process(log, bytes_of_text(app), 0);

    return process && process->death.kind == INCIDENT_NONE ? process->death.pid : 0;
}

int64_t app_log_came_ns(const struct app_log *log, const char *app)
{
    const size_t index = find_app(log, bytes_of_text(app));

    return index < FRONT_APPS_MAX ? log->apps[index].came_ns : UNKNOWN;
}

int64_t app_log_interrupted_ns(const struct app_log *log, int64_t from_ns)
{
    int64_t first_ns = INT64_MAX;

    for (size_t i = 0; i < min_size(log->interruption_count, INTERRUPTIONS_MAX); i++) {
        if (log->interruptions[i] >= from_ns)
            first_ns = min_i64(first_ns, log->interruptions[i]);
    }
    return first_ns;
}
