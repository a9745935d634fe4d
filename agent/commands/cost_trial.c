#include "agent/commands/cost_trial.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/histogram.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/android/adb/adb_server.h"
#include "capture/android/adb/adb_shell.h"
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/live/android_settings.h"
#include "capture/android/live/traced_consumer.h"
#include "model/readings.h"

const char *const CPU_USER_NAMES[CPU_USER_COUNT] = {"traced",         "traced_probes", "adbd",
                                                    "surfaceflinger", "adbd_commands", "whole_phone"};

/* A child has its parent's name until it runs its command, so the oldest of a name is the daemon. */
static void take_process(struct cpu_reading *reading, const struct task_time *task)
{
    for (size_t user = 0; user < CPU_DAEMON_COUNT; user++) {
        struct cpu_counter *counter = &reading->of[user];

        if (!bytes_is(task->name, CPU_USER_NAMES[user]) ||
            (is_known(counter->cpu_ns) && counter->started_ns <= task->started_ns))
            continue;
        *counter = (struct cpu_counter){task->cpu_ns, task->id, task->started_ns};
        if (user == CPU_ADBD)
            reading->of[CPU_ADBD_COMMANDS] = (struct cpu_counter){task->children_cpu_ns, task->id, task->started_ns};
    }
}

struct cpu_reading cpu_reading_parse(struct bytes text)
{
    struct cpu_reading reading = {.time_ns = parse_uptime_ns(text)};
    struct task_time task;
    struct bytes line;

    for (size_t user = 0; user < CPU_USER_COUNT; user++)
        reading.of[user].cpu_ns = UNKNOWN;
    reading.of[CPU_WHOLE_PHONE].cpu_ns = parse_busy_ns(text);
    while (bytes_take_part(&text, '\n', &line)) {
        if (parse_task_time(line, &task) && is_known(task.started_ns))
            take_process(&reading, &task);
    }
    return reading;
}

struct cpu_load cpu_load_between(const struct cpu_reading *from, const struct cpu_reading *to, enum cpu_user user)
{
    const struct cpu_counter *before = &from->of[user];
    const struct cpu_counter *after = &to->of[user];
    const int64_t span_ns = known_difference(to->time_ns, from->time_ns);

    if (span_ns <= 0)
        return (struct cpu_load){NAN, "the phone's clock did not advance"};
    if (!is_known(before->cpu_ns) || !is_known(after->cpu_ns))
        return (struct cpu_load){NAN, user == CPU_WHOLE_PHONE ? "/proc/stat cannot be read"
                                                              : "it was not running, or cannot be read"};
    if (before->pid != after->pid || before->started_ns != after->started_ns)
        return (struct cpu_load){NAN, "it restarted"};
    if (after->cpu_ns < before->cpu_ns)
        return (struct cpu_load){NAN, "its counter went back"};
    return (struct cpu_load){100 * (double)(after->cpu_ns - before->cpu_ns) / (double)span_ns, NULL};
}

enum { PIDS_MAX = 64 };

/* No wait is longer, so that a signal which came just before it is seen soon. */
#define SIGNAL_LOOK_NS (200 * NS_PER_MS)

/* Asks the phone over a connection of our own, beside its worker's. Each call gives -ECANCELED once `*is_interrupted`.
 */
struct probe {
    struct live live; /* First, so that a stream's pointer leads back here. */
    struct adb_phone adb;
    const volatile sig_atomic_t *is_interrupted;
};

static int wait_for(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_mono_ns, bool is_idle)
{
    const struct probe *probe = (const struct probe *)live;

    (void)is_idle;
    while (!*probe->is_interrupted) {
        const int ready = poll(fds, count, (int)(SIGNAL_LOOK_NS / NS_PER_MS));

        if (ready < 0 && errno != EINTR)
            return -errno;
        if (ready > 0 || (ready == 0 && clock_mono_ns() >= deadline_mono_ns))
            return ready;
    }
    return -ECANCELED;
}

static void probe_init(struct probe *probe, const struct link_start *start, const volatile sig_atomic_t *is_interrupted)
{
    static const struct live_host host = {.wait = wait_for};
    const struct android_settings *settings = (const void *)start->settings;

    *probe = (struct probe){
        .live = {.phone = start->phone, .host = &host}, .adb.live = &probe->live, .is_interrupted = is_interrupted};
    probe->adb.server = adb_server_of(settings->adb, &start->phone);
}

/* Appends the path of each daemon's stat file. */
static int find_daemons(struct probe *probe, struct buffer *command, struct error *err)
{
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;
    size_t count = 0;

    for (size_t user = 0; user < CPU_DAEMON_COUNT; user++)
        script_add(&script, "pidof %s", CPU_USER_NAMES[user]);
    const int code = shell_run(&shell, &probe->adb, &script, &output, err);
    for (size_t user = 0; code == 0 && user < CPU_DAEMON_COUNT; user++) {
        struct bytes pids = bytes_trim(output.of[user]);
        struct bytes word;

        for (; count < PIDS_MAX && bytes_take_part(&pids, ' ', &word) && is_known(parse_pid(word)); count++)
            buffer_printf(command, " /proc/%" PRId64 "/stat", parse_pid(word));
    }
    shell_close(&shell);
    return code;
}

static int probe_read_cpu(struct probe *probe, struct cpu_reading *reading, struct error *err)
{
    struct buffer command = {.limit = SCRIPT_MAX};
    struct script script = {0};
    struct shell shell = {0};
    struct script_output output;
    int code = buffer_printf(&command, CPU_COMMAND) ? find_daemons(probe, &command, err)
                                                    : error_set(err, -ENOMEM, "out of memory");
    const size_t times = script_add(&script, "%.*s", (int)command.size, (const char *)command.data);

    if (code == 0 && (code = shell_run(&shell, &probe->adb, &script, &output, err)) == 0) {
        *reading = cpu_reading_parse(output.of[times]);
        if (!is_known(reading->time_ns))
            code = error_set(err, -EBADMSG, "/proc/uptime does not give the phone's clock");
    }
    shell_close(&shell);
    buffer_done(&command);
    return code < 0 ? error_wrap(err, code, "reading the phone's CPU times") : 0;
}

/* Gives -EBUSY if traced has a session. A phone whose traced cannot be asked passes. */
static int probe_check_untraced(struct probe *probe, struct error *err)
{
    struct consumer consumer = {0};
    struct traced_state state = {0};
    int code = consumer_open(&consumer, &probe->adb, NULL, err);

    if (code == 0)
        code = consumer_query(&consumer, &state, err);
    consumer_close(&consumer);
    if (code == 0 && state.sessions > 0)
        return error_set(err, -EBUSY, "the phone is being traced");
    return code == -EACCES || code == -ENOSYS ? 0 : code;
}

#define START_NS (60 * NS_PER_S)

/* Reads before a trial begins. The first ones carry a list of all processes, and what the last session repeats. */
enum { SETTLING_TICKS = 4 };

const char *const TRIAL_NAMES[TRIAL_COUNT] = {"none", "light", "deep"};

/* The worker's totals at one of its ticks. */
struct traffic {
    int64_t time_ns;
    double bytes;
    uint64_t frames;
};

struct bench {
    struct probe *probe;
    int64_t span_ns;
    sd_event *loop;
    struct process *process;
    struct error failure; /* Why the worker ended. */

    struct live_status status;
    char foreground[APP_NAME_MAX];
    bool is_deep;
    uint64_t steady_ticks; /* Since the last gap, or change of profile. */
    uint64_t breaks;
    uint64_t frames;
    struct traffic traffic;
};

static void take_record(struct bench *bench, const struct record *record)
{
    const bool is_profile = record->type == RECORD_FACT && strcmp(record->fact.name, FACT_PROFILE) == 0;

    if (record->type == RECORD_FACT && strcmp(record->fact.name, FACT_FOREGROUND_APP) == 0)
        text_copy(bench->foreground, sizeof bench->foreground, record->fact.value);
    if (is_profile)
        bench->is_deep = strcmp(record->fact.value, TRIAL_NAMES[TRIAL_DEEP]) == 0;
    if (is_profile || (record->type == RECORD_GAP && record->gap.reason == LOSS_CAPTURE_FAILURES)) {
        bench->steady_ticks = 0;
        bench->breaks++;
    } else if (record->type == RECORD_FRAME) {
        bench->frames += record->frame.kind == FRAME_SURFACE && record->frame.drawn;
    } else if (record->type == RECORD_GAUGE && strcmp(record->gauge.name, LINK_GAUGE_RECEIVED) == 0) {
        bench->traffic = (struct traffic){record->time_ns, record->gauge.value, bench->frames};
        bench->steady_ticks++;
    }
}

static void on_report(void *context, const struct link_report *report)
{
    struct bench *bench = context;

    if (report->type == LINK_STATUS) {
        bench->breaks += strcmp(bench->status.rung, report->status.rung) != 0;
        bench->status = report->status;
    }
    for (size_t i = 0; report->type == LINK_RECORDS && i < report->record_count; i++)
        take_record(bench, &report->records[i]);
}

static void on_ended(void *context, enum process_end end, const char *reason)
{
    struct bench *bench = context;

    bench->process = NULL;
    error_set(&bench->failure, -ECHILD, "%s", end == PROCESS_STOPPED ? "the worker was stopped from outside" : reason);
}

static void run_loop(struct bench *bench)
{
    if (bench->process)
        process_tend(bench->process, clock_mono_ns());
    sd_event_run(bench->loop, SIGNAL_LOOK_NS / NS_PER_US);
}

static int take_turn(struct bench *bench, struct error *err)
{
    run_loop(bench);
    if (*bench->probe->is_interrupted)
        return error_set(err, -ECANCELED, "interrupted");
    return bench->failure.message[0] ? error_set(err, -ECHILD, "%s", bench->failure.message) : 0;
}

/* What the worker says against `profile`, or NULL. */
static const char *obstacle(const struct live_status *status, enum trial_profile profile)
{
    if (status->problem.name[0] && strcmp(status->problem.name, PROBLEM_BOOTING) != 0)
        return status->problem.reason;
    for (size_t i = 0; profile == TRIAL_DEEP && i < status->note_count; i++) {
        if (text_in_list("deep consumer_socket", status->notes[i].subject))
            return status->notes[i].text;
    }
    return NULL;
}

static int await_steady(struct bench *bench, enum trial_profile profile, struct trial *trial, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + START_NS;
    int code = 0;

    while (code == 0 && (bench->is_deep != (profile == TRIAL_DEEP) || bench->steady_ticks < SETTLING_TICKS)) {
        const char *why = obstacle(&bench->status, profile);

        if (why || clock_mono_ns() >= deadline_ns) {
            text_copy(trial->problem, sizeof trial->problem, why ? why : "the capture did not start in time");
            return 0;
        }
        code = take_turn(bench, err);
    }
    return code;
}

static void settle_traffic(struct traffic first, struct traffic last, struct trial *trial)
{
    const double seconds = (double)(last.time_ns - first.time_ns) / (double)NS_PER_S;

    if (seconds <= 0)
        return;
    trial->link_bytes_per_second = (last.bytes - first.bytes) / seconds;
    trial->frames_per_second = (double)(last.frames - first.frames) / seconds;
}

static int measure(struct bench *bench, enum trial_profile profile, struct trial *trial, struct error *err)
{
    const uint64_t breaks = bench->breaks;
    const struct traffic traffic = bench->traffic;
    struct cpu_reading first = {0};
    struct cpu_reading last = {0};

    log_info("measuring profile %s for %s", TRIAL_NAMES[profile], units_duration(bench->span_ns).text);
    int code = probe_read_cpu(bench->probe, &first, err);
    const int64_t until_ns = clock_mono_ns() + bench->span_ns;
    while (code == 0 && clock_mono_ns() < until_ns)
        code = take_turn(bench, err);
    if (code < 0 || (code = probe_read_cpu(bench->probe, &last, err)) < 0)
        return code;
    const char *why = obstacle(&bench->status, profile);
    if (why || bench->breaks != breaks) {
        text_copy(trial->problem, sizeof trial->problem, why ? why : "the capture broke off meanwhile");
        return 0;
    }
    text_copy(trial->rung, sizeof trial->rung, bench->status.rung);
    trial->seconds = (double)(last.time_ns - first.time_ns) / (double)NS_PER_S;
    for (enum cpu_user user = 0; user < CPU_USER_COUNT; user++)
        trial->cpu[user] = cpu_load_between(&first, &last, user);
    settle_traffic(traffic, bench->traffic, trial);
    return 0;
}

/* The time is the whole command's, so the app's render thread is held for less. */
static void time_dumps(struct bench *bench, struct cost *cost)
{
    enum { DUMPS = 5 };
    struct script script = {0};
    const size_t dump = script_add_quoting(&script, "dumpsys gfxinfo ", bench->foreground, " framestats");
    int64_t took_ns[DUMPS];
    int64_t sizes[DUMPS];
    size_t count = 0;

    for (size_t i = 0; i < DUMPS && count == i && bench->foreground[0]; i++) {
        const int64_t from_ns = clock_mono_ns();
        struct shell shell = {0};
        struct script_output output;
        struct error ignored;

        if (shell_run(&shell, &bench->probe->adb, &script, &output, &ignored) == 0 &&
            bytes_contains(output.of[dump], FRAMESTATS_FENCE)) {
            took_ns[count] = clock_mono_ns() - from_ns;
            sizes[count++] = (int64_t)output.of[dump].size;
        }
        shell_close(&shell);
    }
    if (count < DUMPS)
        return;
    cost->dump_ms = (double)percentile_of(took_ns, count, 50) / (double)NS_PER_MS;
    cost->dump_bytes = (double)percentile_of(sizes, count, 50);
}

static int measure_profiles(struct bench *bench, struct cost *cost, struct error *err)
{
    int code = 0;

    for (enum trial_profile profile = TRIAL_LIGHT; code == 0 && profile < TRIAL_COUNT; profile++) {
        struct trial *trial = &cost->trials[profile];

        process_steer(bench->process, profile == TRIAL_DEEP ? LIVE_PROFILE_DEEP : LIVE_PROFILE_LIGHT, false, false);
        code = await_steady(bench, profile, trial, err);
        if (code == 0 && !trial->problem[0])
            code = measure(bench, profile, trial, err);
    }
    text_copy(cost->model, sizeof cost->model, bench->status.model);
    text_copy(cost->os_version, sizeof cost->os_version, bench->status.os_version);
    return code;
}

static void clear_cost(struct cost *cost)
{
    *cost = (struct cost){.dump_ms = NAN, .dump_bytes = NAN};
    for (struct trial *trial = cost->trials; trial < cost->trials + TRIAL_COUNT; trial++) {
        trial->seconds = trial->link_bytes_per_second = trial->frames_per_second = NAN;
        for (size_t user = 0; user < CPU_USER_COUNT; user++)
            trial->cpu[user].percent = NAN;
    }
}

int cost_measure(struct process_plan *worker, int64_t span_ns, const volatile sig_atomic_t *is_interrupted,
                 struct cost *cost, struct error *err)
{
    struct probe probe;
    struct bench bench = {.probe = &probe, .span_ns = span_ns};
    int code = sd_event_new(&bench.loop) < 0 ? error_set(err, -ENOMEM, "out of memory") : 0;

    probe_init(&probe, &worker->order.start, is_interrupted);
    clear_cost(cost);
    worker->listener = (struct process_listener){on_report, on_ended, &bench};
    if (code == 0 && (code = probe_check_untraced(&probe, err)) == 0 &&
        (code = measure(&bench, TRIAL_NONE, &cost->trials[TRIAL_NONE], err)) == 0 &&
        (code = probe_check_untraced(&probe, err)) == 0 &&
        (code = process_start(bench.loop, worker, &bench.process, err)) == 0)
        code = measure_profiles(&bench, cost, err);
    if (bench.process)
        process_stop(bench.process, clock_mono_ns());
    while (bench.process)
        run_loop(&bench);
    if (code == 0)
        time_dumps(&bench, cost);
    sd_event_unref(bench.loop);
    return code;
}
