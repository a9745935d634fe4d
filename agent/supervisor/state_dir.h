/* The state folder's lock, which gives it to one jankd, and the socket in it on which that jankd answers the doctor. */
#pragma once
#include "base/error.h"
#include "model/status.h"

/* Makes the folder if need be, and locks it until `*lock_fd` is closed or the process ends. */
MUST_CHECK int state_dir_claim(const char *path, int *lock_fd, struct error *err);

/* The socket on which a running agent gives `jankd doctor` a Checkup, reading nothing and needing no broker.
 * Returns a descriptor or a negative errno. Only the holder of the state folder's lock may listen. */
MUST_CHECK int doctor_socket_listen(const char *state_dir, struct error *err);

/* Adds the running agent's checks. Without one, it gives the error of connect(). */
MUST_CHECK int doctor_socket_ask(const char *state_dir, struct checkup *checkup, struct error *err);
