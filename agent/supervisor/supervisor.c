#include "agent/supervisor/supervisor.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "agent/supervisor/rack_services.h"
#include "agent/supervisor/state_dir.h"
#include "base/log.h"
#include "base/text.h"
#include "transport/store/salvage.h"

/* Counted from the signal. They leave room, within the 3 s that are promised, for a slow disk. */
#define WORKERS_GONE_NS (PROCESS_STOP_NS + 100 * NS_PER_MS)
#define MESSAGES_SENT_NS (2400 * NS_PER_MS)

/* Well beyond the 3 s that a stop takes, so that a slow disk still gets the last summaries, and within the unit's
 * TimeoutStopSec. */
enum { STOP_CUT_OFF_S = 8 };

/* A block of this size is mapped by itself, so a phone's monitor costs only the pages that it uses. Unless it is set,
 * glibc raises the size at the first such free. */
enum { OWN_MAPPING_FROM_BYTES = 128 * 1024 };

enum { STATUS_LINE_MAX = 768 };

/* What `systemctl status jankd` shows. */
struct status_line {
    char shown[STATUS_LINE_MAX];
    int64_t next_ns;
};

struct supervisor {
    struct rack rack;
    struct uplink *uplink;
    struct roster roster;
    struct rack_services services;
    struct status_line status_line;
    int lock_fd;
    int64_t folder_due_ns; /* When to see whether the state folder is still the one in use. */
    bool uplink_is_ready;
    int64_t signalled_ns;
};

static sigset_t stop_signals;
static int announcer_fd;

static void *await_stop(void *unused)
{
    sigset_t ringing;
    int number = 0;

    (void)unused;
    sigwait(&stop_signals, &number);
    eventfd_write(announcer_fd, 1);
    sleep(STOP_CUT_OFF_S);

    /* The log may be what hangs. */
    sigemptyset(&ringing);
    sigaddset(&ringing, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &ringing, NULL);
    alarm(1);
    log_error("not stopped after %d s, so ending without the last summaries; does the disk hang?", STOP_CUT_OFF_S);
    _exit(EXIT_FAILED);
}

/* Takes SIGTERM and SIGINT on a thread of its own, which ends the process if the main thread is stuck, as on a disk
 * that hangs. Like a power cut, that loses nothing that was committed.
 * Blocks both signals; call it once, before any other thread starts. Returns a descriptor that is readable from the
 * first of them on, or a negative errno. */
static int stop_signal_open(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t others;

    announcer_fd = eventfd(0, EFD_CLOEXEC);
    if (announcer_fd < 0)
        return -errno;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

    sigfillset(&all); /* The thread inherits this, and so takes none of the loop's signals. */
    pthread_sigmask(SIG_SETMASK, &all, &others);
    const int code = pthread_create(&thread, NULL, await_stop, NULL);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    return code == 0 ? announcer_fd : -code;
}

static void compose_status_line(const struct roster *roster, struct uplink *uplink, char text[STATUS_LINE_MAX])
{
    struct rack_status status;
    const bool is_connected = uplink_status(uplink, &status);

    text_format(text, STATUS_LINE_MAX,
                "%" PRId64 " of %" PRId64 " phones capturing; alerts firing: %" PRId64 "; broker %s; unsent: %" PRId64,
                status.capturing, status.devices, status.alerts_firing, is_connected ? "connected" : "not connected",
                status.outbox_unsent);
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        const size_t used = strlen(text);

        if (roster->platforms[i].problem.name[0])
            text_format(text + used, STATUS_LINE_MAX - used, "; %s", roster->platforms[i].problem.reason);
    }
}

/* Tells systemd of a change, at most once a second. Returns when to call again; INT64_MAX for never. */
static int64_t status_line_tend(struct status_line *line, const struct roster *roster, struct uplink *uplink,
                                int64_t now_mono_ns)
{
    char text[STATUS_LINE_MAX];

    if (!getenv("NOTIFY_SOCKET"))
        return INT64_MAX;
    if (now_mono_ns < line->next_ns)
        return line->next_ns;
    line->next_ns = now_mono_ns + NS_PER_S;
    compose_status_line(roster, uplink, text);
    if (strcmp(text, line->shown) != 0) {
        text_copy(line->shown, sizeof line->shown, text);
        sd_notifyf(0, "STATUS=%s", text);
    }
    return INT64_MAX;
}

static int on_hang_up(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
    struct supervisor *supervisor = context;

    (void)source, (void)info;
    if (supervisor->rack.stopping)
        return 0;
    sd_notify(0, "RELOADING=1");
    reconfigurer_reload(&supervisor->services.reconfigurer);
    sd_notify(0, "READY=1");
    return 0;
}

static int on_stop(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct supervisor *supervisor = context;

    (void)fd, (void)events;
    supervisor->rack.stopping = true;
    supervisor->signalled_ns = clock_mono_ns();
    sd_notify(0, "STOPPING=1");
    return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int on_uplink_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct supervisor *supervisor = context;

    (void)source, (void)fd, (void)events;
    supervisor->uplink_is_ready = true;
    return 0;
}

static int open_loop(struct supervisor *supervisor)
{
    sigset_t blocked;

    signal(SIGPIPE, SIG_IGN);
    process_take_child_signal();
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    const int stop_fd = stop_signal_open();
    int result = stop_fd < 0 ? stop_fd : sd_event_new(&supervisor->rack.loop);
    if (result >= 0)
        result = sd_event_add_io(supervisor->rack.loop, NULL, stop_fd, EPOLLIN, on_stop, supervisor);
    if (result >= 0)
        result = sd_event_add_signal(supervisor->rack.loop, NULL, SIGHUP, on_hang_up, supervisor);
    return result < 0 ? result : sd_event_set_watchdog(supervisor->rack.loop, true);
}

static void show_life(void)
{
    sd_notify(0, "WATCHDOG=1\nEXTEND_TIMEOUT_USEC=90000000");
}

static int start(struct supervisor *supervisor, const char *config_path, struct error *err)
{
    struct rack *rack = &supervisor->rack;
    const struct config *config = rack->config;

    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_FROM_BYTES);
    salvage_set_heartbeat(show_life);
    int result = open_loop(supervisor);
    if (result < 0)
        return error_set(err, result, "starting the event loop: %s", strerror(-result));
    if ((result = state_dir_claim(config->agent.state_dir, &supervisor->lock_fd, err)) < 0 ||
        (result = outbox_open(config->agent.state_dir, config->agent.outbox_quota_bytes, &rack->outbox, err)) < 0)
        return result;
    if ((result = history_open(config->agent.state_dir, config->agent.history_quota_bytes, rack->outbox, &rack->history,
                               err)) < 0)
        return result;
    stored_runs_adopt_files(rack->history, config->agent.state_dir);
    const struct uplink_settings settings = {config->agent.rack, rack->outbox, config->broker.url,
                                             &config->broker.access};
    if ((result = uplink_open(&settings, &supervisor->uplink, err)) < 0)
        return result;
    rack->states = uplink_phone_states(supervisor->uplink);
    result = sd_event_add_io(rack->loop, NULL, uplink_fd(supervisor->uplink), EPOLLIN, on_uplink_ready, supervisor);
    if (result < 0)
        return error_set(err, result, "watching the broker connection: %s", strerror(-result));
    rack->clock_synchronised = clock_is_synchronised();
    result = rack_services_open(&supervisor->services, rack, &supervisor->roster, supervisor->uplink, config_path, err);
    return result < 0 ? result : roster_open(&supervisor->roster, rack, err);
}

static void end_runs(struct rack *rack)
{
    runs_free(rack->runs);
    rack->runs = NULL;
}

/* Open files outlive their names, so nothing fails when the state folder is deleted or replaced: it has to be looked
 * for. The agent's own store is the true one, as it has given the last numbers. */
static void keep_state_dir(struct supervisor *supervisor)
{
    struct rack *rack = &supervisor->rack;
    const char *path = rack->config->agent.state_dir;
    struct error err = {""};
    const int claimed = state_dir_keep_claim(path, &supervisor->lock_fd, &err);
    const int result = claimed < 0 ? claimed : outbox_keep_in_place(rack->outbox, &err);

    if (result > 0)
        log_warning("%s was deleted or replaced; the store is there again, whole", path);
    if (claimed > 0 || result > 0)
        rack_services_listen_for_doctor(&supervisor->services);
    if (result >= 0) {
        segment_store_keep_in_place(rack->segments);
        history_keep_in_place(rack->history);
        err.message[0] = '\0';
    } else {
        error_wrap(&err, result, "the state folder was deleted or replaced, and a stop would lose the store");
        if (!rack->folder_problem.message[0])
            log_error("%s", err.message);
    }
    rack->folder_problem = err;
    uplink_set_problem(supervisor->uplink, err.message);
}

/* Does all that is due, and returns when more will be. */
static int64_t tend(struct supervisor *supervisor, int64_t now_mono_ns)
{
    struct uplink *uplink = supervisor->uplink;

    if (now_mono_ns >= supervisor->folder_due_ns) {
        keep_state_dir(supervisor);
        supervisor->folder_due_ns = now_mono_ns + NS_PER_S;
    }
    if (supervisor->uplink_is_ready || now_mono_ns >= uplink_deadline_ns(uplink)) {
        supervisor->uplink_is_ready = false;
        uplink_process(uplink); /* First, so that what a request changes is tended in this turn. */
    }
    if (supervisor->rack.stopping)
        end_runs(&supervisor->rack);
    int64_t due_ns = runs_tend(supervisor->rack.runs, now_mono_ns);
    due_ns = min_i64(due_ns, roster_tend(&supervisor->roster, now_mono_ns));
    if (!supervisor->rack.stopping)
        due_ns = min_i64(due_ns, history_service_tend(&supervisor->services.history, now_mono_ns));
    if (supervisor->rack.stopping)
        due_ns = min_i64(due_ns, supervisor->signalled_ns + WORKERS_GONE_NS);
    else
        due_ns = min_i64(due_ns, status_line_tend(&supervisor->status_line, &supervisor->roster, uplink, now_mono_ns));
    uplink_set_worker_restarts(uplink, supervisor->rack.worker_restarts);
    return min_i64(min_i64(due_ns, supervisor->folder_due_ns), uplink_deadline_ns(uplink));
}

static bool has_stopped(const struct supervisor *supervisor)
{
    return supervisor->rack.stopping &&
           (!roster_has_workers(&supervisor->roster) || clock_mono_ns() >= supervisor->signalled_ns + WORKERS_GONE_NS);
}

static int serve(struct supervisor *supervisor, struct error *err)
{
    const struct config *config = supervisor->rack.config;

    log_info("version " JANKD_VERSION ", rack %s, state in %s", config->agent.rack, config->agent.state_dir);
    sd_notify(0, "READY=1");
    while (!has_stopped(supervisor)) {
        const int result = loop_run_until(supervisor->rack.loop, tend(supervisor, clock_mono_ns()));

        if (result < 0 && result != -EINTR)
            return error_set(err, result, "the event loop failed: %s", strerror(-result));
    }
    keep_state_dir(supervisor);
    return 0;
}

static void finish(struct supervisor *supervisor)
{
    struct rack *rack = &supervisor->rack;

    rack->stopping = true; /* Also after a failure: no request may reach what is being closed. */
    end_runs(rack);
    roster_close(&supervisor->roster);
    segment_store_close(rack->segments);
    sd_event_unref(rack->loop);
    uplink_close(supervisor->uplink, max_i64(0, supervisor->signalled_ns + MESSAGES_SENT_NS - clock_mono_ns()));
    history_close(rack->history);
    outbox_close(rack->outbox);
    rack_services_close(&supervisor->services);
    if (supervisor->lock_fd >= 0)
        close(supervisor->lock_fd);
    config_free(rack->config);
}

int supervisor_run(struct config *config, const char *config_path, int ready_fd, struct error *err)
{
    struct supervisor supervisor = {.rack.config = config, .lock_fd = -1};
    int result = start(&supervisor, config_path, err);

    if (result >= 0 && ready_fd >= 0)
        (void)!write(ready_fd, "", 1);
    if (result >= 0)
        result = serve(&supervisor, err);
    finish(&supervisor);
    return result;
}
