#include "agent/supervisor/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "agent/config/command_line.h"
#include "agent/supervisor/rack_services.h"
#include "agent/supervisor/run_requests.h"
#include "agent/supervisor/service_manager.h"
#include "agent/supervisor/state_dir.h"
#include "base/log.h"
#include "transport/mqtt/tls.h"

/* Counted from the signal. They leave room, within the 3 s that are promised, for a slow disk. */
#define WORKERS_GONE_NS (PROCESS_STOP_NS + 100 * NS_PER_MS)
#define MESSAGES_SENT_NS (2400 * NS_PER_MS)

static const char usage[] = "usage: jankd run [--config FILE] [--check]\n"
                            "\n"
                            "Captures every attached phone and publishes summaries and alerts, until SIGTERM.\n"
                            "SIGHUP reloads the config file.\n"
                            "\n"
                            "  --config FILE   the config file (default: " CONFIG_DEFAULT_PATH ")\n"
                            "  --check         only check the config file, and the files that [broker] names\n";

struct supervisor {
    struct rack rack;
    struct uplink *uplink;
    struct roster roster;
    struct rack_services services;
    struct recording_service recordings;
    struct status_line status_line;
    int lock_fd;
    bool uplink_is_ready;
    int64_t signalled_ns;
};

static int check_broker_files(const struct config *config, struct error *err)
{
    struct broker_access access = config->broker.access;
    const int result = broker_access_find_credentials(&access, err);

    if (result != -ENOKEY)
        return result < 0 ? result : tls_check_access(&access, err);
    log_warning("the files of [broker] were not checked: %s", err->message);
    return 0;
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
    signal(SIGCHLD, SIG_DFL); /* If it was inherited as ignored, no worker's end would be seen. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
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

static int start(struct supervisor *supervisor, const char *config_path, struct error *err)
{
    struct rack *rack = &supervisor->rack;
    const struct config *config = rack->config;

    int result = open_loop(supervisor);
    if (result < 0)
        return error_set(err, result, "starting the event loop: %s", strerror(-result));
    if ((result = state_dir_claim(config->agent.state_dir, &supervisor->lock_fd, err)) < 0 ||
        (result = outbox_open(config->agent.state_dir, config->agent.outbox_quota_bytes, &rack->outbox, err)) < 0)
        return result;
    const struct uplink_settings settings = {config->agent.rack, rack->outbox, config->broker.url,
                                             &config->broker.access};
    if ((result = uplink_open(&settings, &supervisor->uplink, err)) < 0)
        return result;
    rack->states = uplink_phone_states(supervisor->uplink);
    result = sd_event_add_io(rack->loop, NULL, uplink_fd(supervisor->uplink), EPOLLIN, on_uplink_ready, supervisor);
    if (result < 0)
        return error_set(err, result, "watching the broker connection: %s", strerror(-result));
    rack->clock_synchronised = clock_is_synchronised();
    if ((result = rack_services_open(&supervisor->services, rack, &supervisor->roster, supervisor->uplink, config_path,
                                     err)) < 0)
        return result;
    if ((result = rack_services_open_recordings(&supervisor->recordings, rack, &supervisor->roster, err)) < 0)
        return result;
    if ((result = run_requests_open(rack, &supervisor->roster, err)) < 0)
        return result;
    return roster_open(&supervisor->roster, rack, err);
}

static void end_runs(struct rack *rack)
{
    runs_free(rack->runs);
    rack->runs = NULL;
}

/* Does all that is due, and returns when more will be. */
static int64_t tend(struct supervisor *supervisor, int64_t now_mono_ns)
{
    struct uplink *uplink = supervisor->uplink;

    if (supervisor->uplink_is_ready || now_mono_ns >= uplink_deadline_ns(uplink)) {
        supervisor->uplink_is_ready = false;
        uplink_process(uplink); /* First, so that what a request changes is tended in this turn. */
    }
    if (supervisor->rack.stopping)
        end_runs(&supervisor->rack);
    int64_t due_ns = runs_tend(supervisor->rack.runs, now_mono_ns);
    due_ns = min_i64(due_ns, roster_tend(&supervisor->roster, now_mono_ns));
    if (supervisor->rack.stopping)
        due_ns = min_i64(due_ns, supervisor->signalled_ns + WORKERS_GONE_NS);
    else
        due_ns = min_i64(due_ns, status_line_tend(&supervisor->status_line, &supervisor->roster, uplink, now_mono_ns));
    uplink_set_worker_restarts(uplink, supervisor->rack.worker_restarts);
    return min_i64(due_ns, uplink_deadline_ns(uplink));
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
        const int64_t due_ns = tend(supervisor, clock_mono_ns());
        const int64_t wait_ns = min_i64(max_i64(0, due_ns - clock_mono_ns()), 3600 * NS_PER_S);
        const int result = sd_event_run(supervisor->rack.loop, (uint64_t)((wait_ns + NS_PER_US - 1) / NS_PER_US));

        if (result < 0 && result != -EINTR)
            return error_set(err, result, "the event loop failed: %s", strerror(-result));
    }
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
    outbox_close(rack->outbox);
    rack_services_close(&supervisor->services);
    if (supervisor->lock_fd >= 0)
        close(supervisor->lock_fd);
    config_free(rack->config);
}

int supervisor_main(int argc, char **argv)
{
    struct supervisor supervisor = {.lock_fd = -1};
    struct command_line line;
    struct error err;
    const int early_status = command_line_read(argc, argv, usage, "check", &line);
    const bool only_check = line.has_switch;

    if (early_status != COMMAND_LINE_GO_ON)
        return early_status;
    int result = config_load(line.config_path, &supervisor.rack.config, &err);
    if (result >= 0 && only_check)
        result = check_broker_files(supervisor.rack.config, &err);
    else if (result >= 0 && (result = start(&supervisor, line.config_path, &err)) >= 0)
        result = serve(&supervisor, &err);
    if (result < 0)
        log_error("%s", err.message);
    finish(&supervisor);
    return result < 0 ? EXIT_FAILED : EXIT_DONE;
}
