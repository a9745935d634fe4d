#include "agent/supervisor/state_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/durable.h"

int state_dir_claim(const char *path, int *lock_fd, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK};
    char below[PATH_MAX];
    int result = 0;

    snprintf(below, sizeof below, "%s/" STATE_DIR_PHONES, path);
    if (durable_make_folder(below) < 0)
        return error_from_errno(err, "making %s for [agent] state_dir", below);
    snprintf(below, sizeof below, "%s/jankd.lock", path);
    const int fd = open(below, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_from_errno(err, "opening %s", below);
    if (fcntl(fd, F_SETLK, &lock) == 0) {
        *lock_fd = fd;
        return 0;
    }
    if ((errno == EAGAIN || errno == EACCES) && fcntl(fd, F_GETLK, &lock) == 0)
        result = error_set(err, -EBUSY, "another jankd (process %d) is using %s", (int)lock.l_pid, path);
    else
        result = error_from_errno(err, "locking %s", below);
    close(fd);
    return result;
}
