/* The state folder's lock, which gives it to one jankd, and the socket in it on which that jankd answers the doctor. */
#pragma once
#include <limits.h>

#include "base/error.h"
#include "model/status.h"

/* Finds the folder or, before the first start, the one in which it would be made. -ENOTDIR unless this user can write
 * to that. */
MUST_CHECK int state_dir_find_nearest(const char *path, char nearest[PATH_MAX], struct error *err);

/* Whether an agent could start on the folder, which is left as it is. After -EBADMSG it could, with a new store. */
MUST_CHECK int state_dir_peek(const char *path, struct error *err);

/* Makes the folder if need be, and locks it until `*lock_fd` is closed or the process ends. */
MUST_CHECK int state_dir_claim(const char *path, int *lock_fd, struct error *err);

/* If the locked file was deleted or replaced, claims the folder anew and returns 1. */
MUST_CHECK int state_dir_keep_claim(const char *path, int *lock_fd, struct error *err);

/* The socket on which a running agent gives `jankd doctor` a Checkup, reading nothing and needing no broker.
 * Returns a descriptor or a negative errno. Only the holder of the state folder's lock may listen. */
MUST_CHECK int doctor_socket_listen(const char *state_dir, struct error *err);

/* Adds the running agent's checks. Without one, it gives the error of connect(). */
MUST_CHECK int doctor_socket_ask(const char *state_dir, struct checkup *checkup, struct error *err);
