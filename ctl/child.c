#include "ctl/child.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/socket_address.h"
#include "base/text.h"

/* `timeout` and CI servers signal a process and then its group. That is one request, and not a second, urgent one. */
#define SAME_SIGNAL_NS (500 * NS_PER_MS)

enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};

volatile sig_atomic_t child_interruption;
volatile sig_atomic_t child_has_ended;
static volatile sig_atomic_t child_pids[RUN_PHONES_MAX];

static void on_signal(int number, siginfo_t *info, void *unused)
{
    static int64_t same_until_ns;
    static int last_number;
    const int saved_errno = errno;

    (void)unused;
    if (number == SIGCHLD) {
        child_has_ended = 1;
        return;
    }
    if (number == last_number && clock_mono_ns() < same_until_ns)
        return;
    last_number = child_interruption = number;
    same_until_ns = clock_mono_ns() + SAME_SIGNAL_NS;
    for (size_t i = 0; i < RUN_PHONES_MAX && info->si_code != SI_KERNEL; i++) { /* The terminal tells them itself. */
        if (child_pids[i] > 0)
            kill(child_pids[i], number);
    }
    errno = saved_errno;
}

static void catch_signal(int number)
{
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART};
    struct sigaction before;

    if (sigaction(number, NULL, &before) == 0 && (before.sa_handler != SIG_IGN || number == SIGCHLD))
        sigaction(number, &action, NULL);
}

void child_catch_signals(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(interruptions); i++)
        catch_signal(interruptions[i]);
}

void child_release_signals(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(interruptions); i++) {
        if (signal(interruptions[i], SIG_DFL) == SIG_IGN)
            signal(interruptions[i], SIG_IGN);
    }
}

static void replace_pid(pid_t old, pid_t new)
{
    for (size_t i = 0; i < RUN_PHONES_MAX; i++) {
        if (child_pids[i] == old) {
            child_pids[i] = new;
            return;
        }
    }
}

static pid_t fork_listed(void)
{
    catch_signal(SIGCHLD); /* Were it ignored, no status would be kept. */
    const pid_t pid = fork();

    if (pid > 0)
        replace_pid(0, pid);
    if (pid != 0)
        return pid;
    child_release_signals();
    for (size_t i = 0; i < RUN_PHONES_MAX; i++)
        child_pids[i] = 0;
    return 0;
}

pid_t child_fork(void)
{
    const pid_t pid = fork_listed();

    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    return pid;
}

static int64_t status_of(pid_t pid, bool waits)
{
    int status = 0;
    pid_t ended = -1;

    while (pid > 0 && (ended = waitpid(pid, &status, waits ? 0 : WNOHANG)) < 0 && errno == EINTR)
        continue;
    if (ended == 0)
        return UNKNOWN;
    replace_pid(pid, 0);
    if (ended < 0)
        return STATUS_NOT_RUNNABLE;
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int child_await(pid_t pid)
{
    return (int)status_of(pid, true);
}

static enum child_order await_order(int gate_fd, int64_t start_by_mono_ns)
{
    struct pollfd gate = {.fd = gate_fd, .events = POLLIN};
    const int64_t wait_ms = max_i64(0, known_difference(start_by_mono_ns, clock_mono_ns())) / NS_PER_MS + 1;
    uint8_t order = CHILD_STAYS;

    if (is_known(start_by_mono_ns) && poll(&gate, 1, (int)wait_ms) == 0)
        return CHILD_RUNS_UNMEASURED;
    return read(gate_fd, &order, 1) == 1 ? order : CHILD_STAYS;
}

/* All that `jankctl run mark NAME` needs. None of it is secret: a password is named by its file. */
static void export_run(const struct options *options)
{
    const struct broker_access *access = &options->access;
    const char *const variables[][2] = {
        {RACK_VARIABLE, options->rack},
        {DEVICE_VARIABLE, options->device},
        {"JANKD_BROKER", options->broker},
        {"JANKD_CA_FILE", access->ca_file},
        {"JANKD_CERT_FILE", access->cert_file},
        {"JANKD_KEY_FILE", access->key_file},
        {"JANKD_USERNAME", access->username},
        {"JANKD_PASSWORD_FILE", access->password_file},
        {"JANKD_ALLOW_PLAIN", access->allow_plain ? "on" : ""},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        if (variables[i][1] && variables[i][1][0])
            setenv(variables[i][0], variables[i][1], true);
    }
}

static _Noreturn void become_command(int gate_fd, const struct child_plan *plan)
{
    const enum child_order order = await_order(gate_fd, plan->start_by_mono_ns);
    char *const *command = plan->options->command;

    if (order == CHILD_STAYS)
        _exit(EXIT_FAILED);
    export_run(plan->options);
    if (plan->run_id[0])
        setenv(RUN_VARIABLE, order == CHILD_RUNS ? plan->run_id : "", true);
    if (plan->options->json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!command)
        _exit(plan->stand_in(plan->options));
    execvp(command[0], command);

    const int cause = errno;
    log_error("cannot run %s: %s", command[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

/* It has a name but no file, so nothing is left behind. Returns -1 on failure. */
static int open_marks_socket(const char *run_id, bool listens)
{
    struct socket_address address = {.size = sizeof address.local, .local.sun_family = AF_UNIX};
    const int fd = run_id[0] ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;

    text_format(address.local.sun_path + 1, sizeof address.local.sun_path - 1, "jankd-marks-%s", run_id);
    if (fd < 0 || (listens ? bind(fd, &address.any, address.size) : connect(fd, &address.any, address.size)) == 0)
        return fd;
    close(fd);
    return -1;
}

bool child_report_lost_mark(const char *run_id, const char *name)
{
    const int fd = open_marks_socket(run_id, false);
    const bool is_told = fd >= 0 && (send(fd, name, strlen(name), 0) > 0 || errno == EAGAIN); /* Or others were. */

    if (fd >= 0)
        close(fd);
    return is_told;
}

int child_prepare(struct child *child, const struct child_plan *plan, struct error *err)
{
    int gate[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_from_errno(err, "starting the command");
    *child = (struct child){.pid = fork_listed(), .gate_fd = gate[0]};
    if (child->pid == 0) {
        close(gate[0]);
        become_command(gate[1], plan);
    }
    const int code = child->pid < 0 ? error_from_errno(err, "starting the command") : 0;
    close(gate[1]);
    if (code < 0)
        close(gate[0]);
    else
        child->marks_fd = open_marks_socket(plan->run_id, true);
    return code;
}

void child_release(struct child *child, enum child_order order)
{
    send(child->gate_fd, &(uint8_t){(uint8_t)order}, 1, MSG_NOSIGNAL);
    close(child->gate_fd);
}

int64_t child_status(struct child *child, bool waits)
{
    char name[RUN_NAME_MAX];

    child_has_ended = 0;
    const int64_t status = status_of(child->pid, waits);
    if (!is_known(status) || child->marks_fd < 0)
        return status;
    const ssize_t size = recv(child->marks_fd, name, sizeof name, 0);
    if (size > 0)
        text_clean(child->lost_mark, sizeof child->lost_mark, bytes_of(name, (size_t)size));
    close(child->marks_fd);
    child->marks_fd = -1;
    return status;
}
