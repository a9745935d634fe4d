#include "agent/supervisor/worker_process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

enum {
    READS_PER_TURN = 2,     /* Then the other phones have theirs, so that a flood holds nobody up. */
    READS_AFTER_EXIT = 4096 /* More than a socket holds; a child of the worker could write for ever. */
};

struct process {
    pid_t pid; /* Also its process group. 0 once it has ended. */
    int fd;
    sd_event_source *link_source;
    sd_event_source *exit_source;
    struct process_listener listener;

    int64_t timeout_ns;
    int64_t heard_ns;
    int64_t may_block_ns;
    int64_t stop_by_ns; /* INT64_MAX until it is asked to stop. */

    bool is_killed;
    enum process_end end; /* PROCESS_STOPPED until something goes wrong. */
    struct error reason;
};

static void kill_as(struct process *process, enum process_end end)
{
    process->end = end;
    process->is_killed = true;
    if (process->pid > 0)
        kill(-process->pid, SIGKILL);
}

static void close_link(struct process *process)
{
    process->link_source = sd_event_source_disable_unref(process->link_source);
    if (process->fd >= 0)
        close(process->fd);
    process->fd = -1;
}

static void take_report(struct process *process, const struct link_report *report)
{
    if (report->type == LINK_HEARTBEAT) {
        process->may_block_ns = report->may_block_ns;
    } else if (report->type == LINK_FAILURE) {
        process->end = PROCESS_FAILED;
        process->reason = report->failure;
    } else {
        process->listener.take(process->listener.context, report);
    }
}

static void take_packet(struct process *process, struct bytes packet)
{
    struct link_report report;

    process->heard_ns = clock_mono_ns();
    while (packet.size > 0 && process->fd >= 0) {
        if (link_take(&packet, &report, &process->reason) < 0) {
            error_wrap(&process->reason, -EBADMSG, "the worker broke its protocol");
            kill_as(process, PROCESS_GARBLED);
            close_link(process);
        } else {
            take_report(process, &report);
        }
    }
}

static void read_link(struct process *process, size_t most)
{
    uint8_t packet[LINK_PACKET_MAX];

    for (size_t i = 0; i < most && process->fd >= 0; i++) {
        const ssize_t size = recv(process->fd, packet, sizeof packet, MSG_DONTWAIT);

        if (size < 0 && errno == EAGAIN)
            return;
        if (size < 0 && errno == ECONNRESET)
            continue; /* It left an order unread. What it sent is still queued behind this error. */
        if (size <= 0)
            close_link(process);
        else
            take_packet(process, bytes_of(packet, (size_t)size));
    }
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd, (void)events;
    read_link(context, READS_PER_TURN);
    return 0;
}

static void judge_exit(struct process *process, const siginfo_t *info)
{
    const bool exited = info->si_code == CLD_EXITED;

    if (process->end != PROCESS_STOPPED || (exited && info->si_status == EXIT_DONE))
        return;
    process->end = PROCESS_CRASHED;
    if (exited)
        error_set(&process->reason, -ECHILD, "the worker exited with status %d", info->si_status);
    else
        error_set(&process->reason, -ECHILD, "the worker died of signal %d (%s)", info->si_status,
                  strsignal(info->si_status));
}

static int on_exited(sd_event_source *source, const siginfo_t *info, void *context)
{
    struct process *process = context;

    (void)source;
    kill(-process->pid, SIGKILL); /* Whatever it started. The id is still its own: it is reaped after this call. */
    process->pid = 0;
    read_link(process, READS_AFTER_EXIT);
    judge_exit(process, info);

    const struct process ended = *process;
    process_free(process);
    ended.listener.ended(ended.listener.context, ended.end, ended.reason.message);
    return 0;
}

/* The worker gets the link, stderr and nothing else: not the broker's socket, the lock or our signal settings. Its own
 * process group keeps a terminal's Ctrl-C from it, so that it stops when and how it is told to. */
static int spawn(struct process *process, const struct process_plan *plan, int worker_end)
{
    char *const arguments[] = {(char *)plan->program, (char *)plan->order.start.id, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, worker_end, LINK_FD);
    posix_spawn_file_actions_addclosefrom_np(&files, LINK_FD + 1);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    const int failure = posix_spawn(&process->pid, plan->program, &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return -failure;
}

/* Only the soft limit, so that a program which the worker starts may lift it. */
static int limit_memory(pid_t pid, int64_t memory_bytes)
{
    struct rlimit limit;

    if (!is_known(memory_bytes))
        return 0;
    if (prlimit(pid, RLIMIT_DATA, NULL, &limit) < 0)
        return -errno;
    if ((rlim_t)memory_bytes < limit.rlim_max)
        limit.rlim_cur = (rlim_t)memory_bytes;
    return prlimit(pid, RLIMIT_DATA, &limit, NULL) < 0 ? -errno : 0;
}

static int send_order(struct process *process, const struct link_order *order)
{
    return send(process->fd, order, link_order_size(order), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* The worker does nothing until its first order, so the limit is in place in time. */
static int launch(struct process *process, sd_event *loop, const struct process_plan *plan)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    process->fd = ends[0];
    int result = spawn(process, plan, ends[1]);
    close(ends[1]);
    if (result >= 0)
        result = limit_memory(process->pid, plan->memory_bytes);
    if (result >= 0)
        result = send_order(process, &plan->order);
    if (result >= 0)
        result = sd_event_add_io(loop, &process->link_source, process->fd, EPOLLIN, on_readable, process);
    if (result >= 0)
        result = sd_event_add_child(loop, &process->exit_source, process->pid, WEXITED, on_exited, process);
    return result;
}

void process_plan_init(struct process_plan *plan, const struct config *config, size_t platform,
                       struct config_subject subject, const struct found_phone *found)
{
    const struct setting_table *settings = platforms[platform].finder->settings;
    struct link_start *start = &plan->order.start;

    *plan = (struct process_plan){.order = {.type = LINK_START, .profile = LIVE_PROFILE_LIGHT},
                                  .memory_bytes = config->agent.worker_memory_bytes,
                                  .timeout_ns = config->agent.worker_timeout_ns};
    *start = (struct link_start){.build = LINK_BUILD,
                                 .report_size = sizeof(struct link_report),
                                 .settings_size = settings->values_size,
                                 .phone = *found};
    text_copy(start->id, sizeof start->id, subject.device_id);
    config_resolve(config, settings, subject, start->settings);
}

void process_take_child_signal(void)
{
    sigset_t children;

    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
}

int process_start(sd_event *loop, const struct process_plan *plan, struct process **started, struct error *err)
{
    struct process *process = malloc(sizeof *process);

    if (!process)
        return error_set(err, -ENOMEM, "out of memory");
    *process = (struct process){.fd = -1,
                                .listener = plan->listener,
                                .timeout_ns = plan->timeout_ns,
                                .heard_ns = clock_mono_ns(),
                                .stop_by_ns = INT64_MAX};
    const int result = launch(process, loop, plan);
    if (result < 0) {
        const pid_t pid = process->pid;

        process_free(process);
        if (pid > 0)
            waitpid(pid, NULL, 0);
        return error_set(err, result, "starting %s: %s", plan->program, strerror(-result));
    }
    *started = process;
    return 0;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    if (process->pid > 0)
        kill(-process->pid, SIGKILL);
    close_link(process);
    sd_event_source_unref(process->exit_source);
    free(process);
}

/* An order fails only to reach a worker that has ended or stopped reading, and both are noticed anyway. */
void process_steer(struct process *process, enum live_profile profile, bool records, bool is_in_run)
{
    send_order(process, &(struct link_order){
                            .type = LINK_PROFILE, .profile = profile, .records = records, .is_in_run = is_in_run});
}

pid_t process_id(const struct process *process)
{
    return process->pid;
}

void process_stop(struct process *process, int64_t now_mono_ns)
{
    if (process->stop_by_ns != INT64_MAX)
        return;
    process->stop_by_ns = now_mono_ns + PROCESS_STOP_NS;
    send_order(process, &(struct link_order){.type = LINK_STOP});
}

static int64_t overdue_at_ns(const struct process *process)
{
    return min_i64(process->stop_by_ns, process->heard_ns + process->may_block_ns + process->timeout_ns);
}

int64_t process_tend(struct process *process, int64_t now_mono_ns)
{
    if (!process->is_killed && now_mono_ns >= overdue_at_ns(process))
        read_link(process, 1); /* It may be the supervisor that was held up. */
    if (process->is_killed)
        return INT64_MAX;
    if (now_mono_ns < overdue_at_ns(process))
        return overdue_at_ns(process);
    if (now_mono_ns >= process->stop_by_ns)
        error_set(&process->reason, -ETIME, "the worker did not stop in time, and was killed");
    else
        error_set(&process->reason, -ETIME, "the worker was silent for %s, and was killed",
                  units_duration(now_mono_ns - process->heard_ns).text);
    kill_as(process, PROCESS_HUNG);
    return INT64_MAX;
}

int process_find_program(const char *name, char path[PATH_MAX], struct error *err)
{
    static const char *const folders[] = {"", "/" WORKERS_FROM_BINDIR};
    char own[PATH_MAX / 2] = "";

    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0)
        return error_from_errno(err, "reading /proc/self/exe");
    char *last_slash = strrchr(own, '/');
    if (last_slash)
        *last_slash = '\0';
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        snprintf(path, PATH_MAX, "%s%s/%s", own, folders[i], name);
        if (access(path, X_OK) == 0)
            return 0;
    }
    return error_from_errno(err, "the worker %s is neither beside jankd nor at %s", name, path);
}
