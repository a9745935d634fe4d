/* The socket in the state folder on which a running agent gives `jankd doctor` a Checkup. It reads nothing, and it
 * works without the broker. */
#pragma once
#include "base/error.h"
#include "model/checkup.h"

/* Returns a descriptor or a negative errno. Only the holder of the state folder's lock may listen. */
MUST_CHECK int doctor_socket_listen(const char *state_dir, struct error *err);

/* Adds the running agent's checks. Without one, it gives the error of connect(). */
MUST_CHECK int doctor_socket_ask(const char *state_dir, struct checkup *checkup, struct error *err);
