/* The HTTP endpoint. It runs in the caller's loop: call server_turn() when server_fd() is readable, or the time that
 * it returned has come. That loop stands still while a scrape is written, so the next waits as long again. */
#pragma once
#include "base/socket_address.h"
#include "ctl/bridge/exposition.h"

struct server;

/* Writes one whole scrape, so that its figures are all of one instant. */
typedef void server_write(void *context, struct exposition *out);

MUST_CHECK int server_open(const struct socket_address *address, server_write *write, void *context,
                           struct server **opened, struct error *err);
void server_close(struct server *server);

int server_fd(const struct server *server);
int64_t server_turn(struct server *server, int64_t now_ns);
