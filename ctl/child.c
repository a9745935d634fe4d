#include "ctl/child.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};

volatile sig_atomic_t child_interruption;
volatile sig_atomic_t child_has_ended;
static volatile sig_atomic_t child_pid;

static void on_signal(int number, siginfo_t *info, void *unused)
{
    const int saved_errno = errno;

    (void)unused;
    if (number == SIGCHLD) {
        child_has_ended = 1;
        return;
    }
    child_interruption = number;
    if (child_pid > 0 && info->si_code != SI_KERNEL) /* The terminal has told the command itself. */
        kill(child_pid, number);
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

static bool may_run(int gate_fd, int64_t start_by_mono_ns)
{
    struct pollfd gate = {.fd = gate_fd, .events = POLLIN};
    const int64_t wait_ms = max_i64(0, known_difference(start_by_mono_ns, clock_mono_ns())) / NS_PER_MS + 1;
    char word = 0;

    if (is_known(start_by_mono_ns) && poll(&gate, 1, (int)wait_ms) == 0)
        return true;
    return read(gate_fd, &word, 1) == 1;
}

/* All that `jankctl run mark NAME` needs. None of it is secret: a password is named by its file. */
static void export_run(const struct options *options, const char *run_id)
{
    const struct broker_access *access = &options->access;
    const char *const variables[][2] = {
        {RUN_VARIABLE, run_id},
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
        if (variables[i][1][0])
            setenv(variables[i][0], variables[i][1], true);
    }
}

static _Noreturn void become_command(int gate_fd, const struct options *options, const char *run_id,
                                     int64_t start_by_mono_ns)
{
    char *const *command = options->command;

    if (!may_run(gate_fd, start_by_mono_ns))
        _exit(EXIT_FAILED);
    export_run(options, run_id);
    if (options->json)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command[0], command);

    const int cause = errno;
    log_error("cannot run %s: %s", command[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
}

int child_prepare(struct child *child, const struct options *options, const char *run_id, int64_t start_by_mono_ns,
                  struct error *err)
{
    int gate[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
        return error_from_errno(err, "starting %s", options->command[0]);
    catch_signal(SIGCHLD);
    *child = (struct child){.pid = fork(), .gate_fd = gate[0]};
    if (child->pid == 0) {
        close(gate[0]);
        become_command(gate[1], options, run_id, start_by_mono_ns);
    }
    const int code = child->pid < 0 ? error_from_errno(err, "starting %s", options->command[0]) : 0;
    close(gate[1]);
    if (code < 0)
        close(gate[0]);
    child_pid = child->pid;
    return code;
}

void child_release(struct child *child, bool should_run)
{
    if (should_run)
        send(child->gate_fd, "", 1, MSG_NOSIGNAL);
    close(child->gate_fd);
}

int64_t child_status(struct child *child, bool waits)
{
    int status = 0;
    pid_t ended = 0;

    child_has_ended = 0;
    do
        ended = waitpid(child->pid, &status, waits ? 0 : WNOHANG);
    while (ended < 0 && errno == EINTR);
    if (ended == 0)
        return UNKNOWN;
    child_pid = 0;
    if (ended < 0)
        return STATUS_NOT_RUNNABLE;
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
