#include "transport/mqtt/paho_haste.h"

#include <MQTTAsync.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/socket_address.h"

enum { THREAD_NAME_MAX = 16, DESCRIPTORS_SEARCHED = 1024 };

static atomic_bool stays_awake;

void haste_set_awake(bool is_awake)
{
    stays_awake = is_awake;
}

/* Takes the place of the C library's for the whole program, and differs from it in that one thread alone. */
int usleep(useconds_t useconds)
{
    char thread[THREAD_NAME_MAX] = "";
    int64_t wait_ns = (int64_t)useconds * NS_PER_US;

    if (stays_awake && prctl(PR_GET_NAME, thread) == 0 && strcmp(thread, "MQTTAsync_rcv") == 0)
        wait_ns = min_i64(wait_ns, NS_PER_MS);
    return nanosleep(&(struct timespec){.tv_sec = wait_ns / NS_PER_S, .tv_nsec = (long)(wait_ns % NS_PER_S)}, NULL);
}

/* All clients share the thread, and any command wakes it. This client never connects, and holds one message. */
void haste_wake_sender(void)
{
    static MQTTAsync bell;
    MQTTAsync_createOptions options = MQTTAsync_createOptions_initializer;

    options.sendWhileDisconnected = options.allowDisconnectedSendAtAnyTime = options.deleteOldestMessages = 1;
    options.maxBufferedMessages = 1;
    if (bell || MQTTAsync_createWithOptions(&bell, "tcp://invalid", "bell", MQTTCLIENT_PERSISTENCE_NONE, NULL,
                                            &options) == MQTTASYNC_SUCCESS)
        MQTTAsync_send(bell, "bell", 0, "", 0, 0, NULL);
}

int haste_adopt_socket(unsigned port)
{
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
        struct socket_address peer = {.size = sizeof peer.v6};

        /* Our own sockets are closed on exec from the start. The port is at one place in both kinds of address. */
        if (fcntl(fd, F_GETFD) != 0 || getpeername(fd, &peer.any, &peer.size) < 0 ||
            (peer.any.sa_family != AF_INET && peer.any.sa_family != AF_INET6) || ntohs(peer.v4.sin_port) != port)
            continue;
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        return fd;
    }
    return -1;
}

void haste_acknowledge(int socket)
{
    if (socket >= 0)
        setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}
