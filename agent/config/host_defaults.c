#include "agent/config/host_defaults.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static const char *variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);

    return value && value[0] ? value : otherwise;
}

/* A container often reaches its host's adb server by name. That is looked up once, here, as finders never wait. */
static int resolve(struct bytes name, const char *port, char value[INI_LINE_MAX], struct error *err)
{
    char host[NI_MAXHOST];
    struct addrinfo *found = NULL;

    if (bytes_take_prefix(&name, "[") && bytes_ends_with(name, "]"))
        name.size--;
    text_clean(host, sizeof host, name.size == 0 || bytes_is(name, "localhost") ? bytes_of_text("127.0.0.1") : name);
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code != 0)
        return error_set(err, -EINVAL, "%s: %s", host, gai_strerror(code));

    const struct addrinfo *best = found;
    while (best->ai_family != AF_INET && best->ai_next)
        best = best->ai_next;
    code = getnameinfo(best->ai_addr, best->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    text_format(value, INI_LINE_MAX, best->ai_family == AF_INET ? "%s:%s" : "[%s]:%s", host, port);
    freeaddrinfo(found);
    return code == 0 ? 1 : error_set(err, -EINVAL, "%s", gai_strerror(code));
}

/* As adb does, the socket wins over the address and the port. */
static int find_adb(char value[INI_LINE_MAX], struct error *err)
{
    const char *host = variable("ANDROID_ADB_SERVER_ADDRESS", "");
    const char *port = variable("ANDROID_ADB_SERVER_PORT", NULL);
    struct bytes socket = bytes_of_text(variable("ADB_SERVER_SOCKET", ""));

    if (socket.size == 0)
        return host[0] || port ? resolve(bytes_of_text(host), port ? port : "5037", value, err) : 0;
    if (bytes_take_prefix(&socket, "localfilesystem:") || bytes_take_prefix(&socket, "local:")) {
        text_format(value, INI_LINE_MAX, "UNIX:%s", (const char *)socket.data);
        return 1;
    }
    if (!bytes_take_prefix(&socket, "tcp:"))
        return error_set(err, -EINVAL, "jankd takes tcp:PORT, tcp:HOST:PORT or localfilesystem:PATH");
    const char *rest = (const char *)socket.data;
    const char *colon = strrchr(rest, ':');
    return resolve(bytes_of(rest, colon ? (size_t)(colon - rest) : 0), colon ? colon + 1 : rest, value, err);
}

static int find_usbmuxd(char value[INI_LINE_MAX], struct error *err)
{
    (void)err;
    text_copy(value, INI_LINE_MAX, getenv("USBMUXD_SOCKET_ADDRESS"));
    return value[0] != '\0';
}

void serial_as_pattern(const char *serial, char pattern[INI_LINE_MAX])
{
    text_copy(pattern, INI_LINE_MAX, serial);
    for (char *odd = pattern; (odd = strpbrk(odd, " ,*[]\\#;"));)
        *odd = '?';
}

static int find_serial(char value[INI_LINE_MAX], struct error *err)
{
    (void)err;
    serial_as_pattern(getenv("ANDROID_SERIAL"), value);
    return value[0] != '\0';
}

const struct host_default host_defaults[] = {
    {"android", "adb", "ADB_SERVER_SOCKET, ANDROID_ADB_SERVER_ADDRESS or ANDROID_ADB_SERVER_PORT", find_adb},
    {"ios", "usbmuxd", "USBMUXD_SOCKET_ADDRESS", find_usbmuxd},
    {"agent", "allow", "ANDROID_SERIAL", find_serial},
    {NULL, NULL, NULL, NULL},
};

/* The kernel's table has the port 1883 in hex, then the peer, then 0A for a socket that listens. */
static bool lists_broker(const char *path)
{
    FILE *table = fopen(path, "re");
    char line[256];
    char state[3];
    bool is_listed = false;

    while (table && !is_listed && fgets(line, sizeof line, table))
        is_listed = sscanf(line, "%*s %*[0-9A-F]:075B %*s %2s", state) == 1 && strcmp(state, "0A") == 0;
    if (table)
        fclose(table);
    return is_listed;
}

bool host_has_broker(void)
{
    static int answer = -1;

    if (answer < 0)
        answer = variable("NOTIFY_SOCKET", NULL) || variable("STATE_DIRECTORY", NULL) ||
                 lists_broker("/proc/net/tcp") || lists_broker("/proc/net/tcp6");
    return answer;
}
