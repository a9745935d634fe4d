/* Where a local daemon listens, as a config file names it. Nothing here waits, so no host name is looked up. */
#pragma once
#include <netinet/in.h>
#include <sys/un.h>

#include "base/error.h"

enum { SOCKET_ADDRESS_TEXT_MAX = 128 };

struct socket_address {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
};

/* "UNIX:/path", "IPv4:PORT", "[IPv6]:PORT" or "localhost:PORT". */
MUST_CHECK int socket_address_parse(const char *text, struct socket_address *address, struct error *err);

/* `host` is an IP address without brackets, or "localhost". */
MUST_CHECK int socket_address_of_host(const char *host, int64_t port, struct socket_address *address,
                                      struct error *err);

/* A non-blocking socket that is connected or still connecting: the first send on it tells. */
MUST_CHECK int socket_address_connect(const struct socket_address *address, int *fd, struct error *err);

/* A non-blocking Unix socket that listens at `path`, for this user alone, or is connected to it. Only the last part of
 * the path must be short. Returns it, or an error. */
MUST_CHECK int socket_open_path(const char *path, bool listens, struct error *err);
