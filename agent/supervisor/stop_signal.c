#include "agent/supervisor/stop_signal.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/basics.h"
#include "base/log.h"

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
