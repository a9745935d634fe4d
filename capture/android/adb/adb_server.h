/* Where the adb server listens: at an address, or at a host name, as in a container. Nothing here waits. */
#pragma once
#include "base/socket_address.h"
#include "capture/finder.h"

/* Takes what socket_address_parse() does, and NAME:PORT. */
MUST_CHECK int adb_server_check(const char *text, struct error *err);

/* Transport ids hold on one server only, so a phone is reached at the address where its finder met it. */
struct socket_address adb_server_of(const char *text, const struct found_phone *phone);

struct name_lookup;

/* Start one from `text`. */
struct adb_server {
    char text[SOCKET_ADDRESS_TEXT_MAX];
    struct name_lookup *lookup; /* NULL unless a name is being looked up, or has been. */
    size_t failures;            /* Among its addresses. */
};

/* The address to try. Gives -EAGAIN while the name is being looked up. */
MUST_CHECK int adb_server_address(struct adb_server *server, struct socket_address *address, struct error *err);

/* Moves on to the name's next address. After the last it gives false, and the name will be looked up anew. */
bool adb_server_try_next(struct adb_server *server);

void adb_server_forget(struct adb_server *server);
