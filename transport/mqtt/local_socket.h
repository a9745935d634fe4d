/* A rack and its commands on one host, with no broker between them. The rack listens on a Unix socket, keeps what is
 * retained, and passes messages on as a broker would, so nothing above this knows the difference. */
#pragma once
#include <limits.h>

#include "transport/mqtt/carrier.h"

extern const struct carrier local_carrier;

/* The socket in a state folder, which need not exist yet. */
MUST_CHECK int local_socket_url(const char *state_dir, char url[BROKER_URL_MAX], struct error *err);

/* $XDG_STATE_HOME/jankd, else ~/.local/state/jankd. */
MUST_CHECK int user_state_dir(char *path, size_t capacity, struct error *err);
