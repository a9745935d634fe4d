#include "capture/android/adb/adb_server.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

#define NUMERIC "0123456789."
#define NAME_CHARACTERS NUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"

struct name_lookup {
    struct gaicb request;
    struct addrinfo hints;
    char name[SOCKET_ADDRESS_TEXT_MAX];
    char port[8];
};

static bool split_named(const char *text, struct name_lookup *lookup)
{
    const size_t size = strspn(text, NAME_CHARACTERS);
    int64_t port = 0;

    if (size == strspn(text, NUMERIC) || text[size] != ':' ||
        !bytes_to_integer(bytes_of_text(text + size + 1), &port) || port < 1 || port > UINT16_MAX)
        return false;
    text_format(lookup->port, sizeof lookup->port, "%d", (int)port);
    return text_clean(lookup->name, sizeof lookup->name, bytes_of(text, size));
}

int adb_server_check(const char *text, struct error *err)
{
    struct socket_address address;
    struct name_lookup lookup;

    if (split_named(text, &lookup) || socket_address_parse(text, &address, err) == 0)
        return 0;
    return error_set(err, -EINVAL,
                     "the value is no address: write HOST:PORT, with a name or an IP address and a port from 1 to %d, "
                     "or UNIX:/path",
                     UINT16_MAX);
}

struct socket_address adb_server_of(const char *text, const struct found_phone *phone)
{
    struct socket_address address;
    struct error ignored;

    return socket_address_parse(text, &address, &ignored) == 0 ? address : phone->daemon;
}

static int begin_lookup(struct adb_server *server, struct error *err)
{
    struct name_lookup *lookup = calloc(1, sizeof *lookup);

    if (!lookup)
        return error_set(err, -ENOMEM, "out of memory");
    lookup->hints = (struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->request = (struct gaicb){.ar_name = lookup->name, .ar_service = lookup->port, .ar_request = &lookup->hints};
    struct gaicb *requests[] = {&lookup->request};
    if (!split_named(server->text, lookup) || getaddrinfo_a(GAI_NOWAIT, requests, 1, NULL) != 0) {
        free(lookup);
        return error_set(err, -EIO, "its name cannot be looked up");
    }
    server->lookup = lookup;
    return 0;
}

/* IPv4 first, which is all that older servers listen on. NULL past the last. */
static const struct addrinfo *address_to_try(const struct adb_server *server)
{
    static const int families[] = {AF_INET, AF_INET6};
    size_t passed = 0;

    if (!server->lookup || gai_error(&server->lookup->request) != 0)
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
        for (const struct addrinfo *each = server->lookup->request.ar_result; each; each = each->ai_next) {
            if (each->ai_family == families[i] && passed++ == server->failures)
                return each;
        }
    }
    return NULL;
}

int adb_server_address(struct adb_server *server, struct socket_address *address, struct error *err)
{
    if (socket_address_parse(server->text, address, err) == 0)
        return 0;
    if (!server->lookup && begin_lookup(server, err) < 0)
        return -EIO;
    const int outcome = gai_error(&server->lookup->request);
    if (outcome == EAI_INPROGRESS)
        return -EAGAIN;
    const struct addrinfo *found = address_to_try(server);
    if (!found)
        return error_set(err, -ENOENT, "its name is not found: %s", gai_strerror(outcome ? outcome : EAI_NONAME));
    *address = (struct socket_address){.size = found->ai_addrlen};
    memcpy(&address->v6, found->ai_addr, min_size(found->ai_addrlen, sizeof address->v6));
    return 0;
}

bool adb_server_try_next(struct adb_server *server)
{
    server->failures++;
    if (address_to_try(server))
        return true;
    adb_server_forget(server);
    return false;
}

void adb_server_forget(struct adb_server *server)
{
    server->failures = 0;
    /* The C library cannot be kept from writing to a lookup under way, so the finder that ends in one leaves it. */
    if (!server->lookup || gai_cancel(&server->lookup->request) == EAI_NOTCANCELED)
        return;
    if (server->lookup->request.ar_result)
        freeaddrinfo(server->lookup->request.ar_result);
    free(server->lookup);
    server->lookup = NULL;
}
