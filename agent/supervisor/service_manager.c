#include "agent/supervisor/service_manager.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/basics.h"
#include "base/log.h"
#include "base/text.h"

static sigset_t stopping;
static int announcer_fd;

static void *await_stop(void *unused)
{
    sigset_t ringing;
    int number = 0;

    (void)unused;
    sigwait(&stopping, &number);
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

int stop_signal_open(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t others;

    announcer_fd = eventfd(0, EFD_CLOEXEC);
    if (announcer_fd < 0)
        return -errno;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);

    sigfillset(&all); /* The thread inherits this, and so takes none of the loop's signals. */
    pthread_sigmask(SIG_SETMASK, &all, &others);
    const int code = pthread_create(&thread, NULL, await_stop, NULL);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    return code == 0 ? announcer_fd : -code;
}

static void compose(const struct roster *roster, struct uplink *uplink, char text[STATUS_LINE_MAX])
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

int64_t status_line_tend(struct status_line *line, const struct roster *roster, struct uplink *uplink,
                         int64_t now_mono_ns)
{
    char text[STATUS_LINE_MAX];

    if (!getenv("NOTIFY_SOCKET"))
        return INT64_MAX;
    if (now_mono_ns < line->next_ns)
        return line->next_ns;
    line->next_ns = now_mono_ns + NS_PER_S;
    compose(roster, uplink, text);
    if (strcmp(text, line->shown) != 0) {
        text_copy(line->shown, sizeof line->shown, text);
        sd_notifyf(0, "STATUS=%s", text);
    }
    return INT64_MAX;
}
