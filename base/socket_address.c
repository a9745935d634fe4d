#include "base/socket_address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

int socket_address_of_host(const char *host, int64_t port, struct socket_address *address, struct error *err)
{
    struct socket_address v4 = {.size = sizeof v4.v4, .v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    struct socket_address v6 = {.size = sizeof v6.v6, .v6 = {.sin6_family = AF_INET6, .sin6_port = v4.v4.sin_port}};

    if (port < 1 || port > UINT16_MAX)
        return error_set(err, -EINVAL, "the port must be a number from 1 to %d", UINT16_MAX);
    if (inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, &v4.v4.sin_addr) == 1)
        *address = v4;
    else if (inet_pton(AF_INET6, host, &v6.v6.sin6_addr) == 1)
        *address = v6;
    else
        return error_set(err, -EINVAL, "the host must be localhost or an IP address");
    return 0;
}

static int parse_path(struct bytes path, struct socket_address *address, struct error *err)
{
    if (!bytes_starts_with(path, "/") || path.size >= sizeof address->local.sun_path)
        return error_set(err, -EINVAL, "the path must start with / and be shorter than %zu bytes",
                         sizeof address->local.sun_path);
    *address = (struct socket_address){.size = sizeof address->local, .local.sun_family = AF_UNIX};
    memcpy(address->local.sun_path, path.data, path.size);
    return 0;
}

static int parse_host_and_port(struct bytes text, struct socket_address *address, struct error *err)
{
    const bool has_brackets = bytes_take_prefix(&text, "[");
    char host[SOCKET_ADDRESS_TEXT_MAX];
    struct bytes name;
    int64_t port = 0;

    if (!bytes_take_until(&text, has_brackets ? ']' : ':', &name) || (has_brackets && !bytes_take_prefix(&text, ":")) ||
        !bytes_to_integer(text, &port))
        return error_set(err, -EINVAL, "write HOST:PORT or UNIX:/path");
    text_clean(host, sizeof host, name);
    return socket_address_of_host(host, port, address, err);
}

int socket_address_parse(const char *text, struct socket_address *address, struct error *err)
{
    struct bytes rest = bytes_of_text(text);
    const int code =
        bytes_take_prefix(&rest, "UNIX:") ? parse_path(rest, address, err) : parse_host_and_port(rest, address, err);

    return code < 0 ? error_wrap(err, code, "the value is no address") : 0;
}

int socket_address_connect(const struct socket_address *address, int *fd, struct error *err)
{
    const int opened = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int yes = 1;

    if (opened < 0)
        return error_from_errno(err, "opening a socket");
    if (address->any.sa_family != AF_UNIX)
        setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    if (connect(opened, &address->any, address->size) < 0 && errno != EINPROGRESS) {
        const int code = error_from_errno(err, "connecting");

        close(opened);
        return code;
    }
    *fd = opened;
    return 0;
}

/* The folder is named by a descriptor, as a socket's own path has 107 bytes at most. */
int socket_open_path(const char *path, bool listens, struct error *err)
{
    struct socket_address address = {.size = sizeof address.local, .local.sun_family = AF_UNIX};
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char parent[PATH_MAX];
    struct stat old;

    snprintf(parent, sizeof parent, "%.*s.", (int)(name - path), path);
    const int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int result = fd;

    snprintf(address.local.sun_path, sizeof address.local.sun_path, "/proc/self/fd/%d/%.64s", folder, name);
    if (fd >= 0 && listens && lstat(path, &old) == 0 && S_ISSOCK(old.st_mode))
        unlink(path);
    if (fd < 0 ||
        (listens ? bind(fd, &address.any, address.size) < 0 || chmod(path, 0600) < 0 || listen(fd, SOMAXCONN) < 0
                 : connect(fd, &address.any, address.size) < 0))
        result = error_from_errno(err, "%s", path);
    if (result < 0 && fd >= 0)
        close(fd);
    if (folder >= 0)
        close(folder);
    return result;
}
