#include "agent/supervisor/state_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"
#include "base/socket_address.h"
#include "history/history.h"
#include "recording/segment_store.h"
#include "transport/codec/fields.h"
#include "transport/store/database.h"

#define LOCK_NAME "jankd.lock"

int state_dir_find_nearest(const char *path, char nearest[PATH_MAX], struct error *err)
{
    struct stat entry;

    snprintf(nearest, PATH_MAX, "%s%s", path[0] == '/' ? "" : "./", path);
    for (char *slash = NULL; lstat(nearest, &entry) < 0 && nearest[1] && (slash = strrchr(nearest, '/'));)
        slash[slash == nearest] = '\0';
    if (stat(nearest, &entry) == 0 && S_ISDIR(entry.st_mode) && access(nearest, W_OK | X_OK) == 0)
        return 0;
    return error_set(err, -ENOTDIR, "%s is no folder that this user can write to", nearest);
}

int state_dir_peek(const char *path, struct error *err)
{
    char file[PATH_MAX];
    int result = state_dir_find_nearest(path, file, err);

    snprintf(file, sizeof file, "%s/" LOCK_NAME, path);
    if (result < 0 || (result = database_check_file(file, err)) < 0 || (result = segment_store_peek(path, err)) < 0 ||
        (result = history_peek(path, err)) < 0)
        return result;
    return database_peek(rack_store_kind(), path, err);
}

int state_dir_claim(const char *path, int *lock_fd, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK};
    char lock_path[PATH_MAX];
    int result = 0;

    if (durable_make_folder(path) < 0)
        return error_from_errno(err, "making %s for [agent] state_dir", path);
    snprintf(lock_path, sizeof lock_path, "%s/" LOCK_NAME, path);
    const int fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (fd < 0)
        return error_from_errno(err, "opening %s", lock_path);
    if (fcntl(fd, F_SETLK, &lock) == 0) {
        *lock_fd = fd;
        return 0;
    }
    if ((errno == EAGAIN || errno == EACCES) && fcntl(fd, F_GETLK, &lock) == 0)
        result = error_set(err, -EBUSY, "another jankd (process %d) is using %s", (int)lock.l_pid, path);
    else
        result = error_from_errno(err, "locking %s", lock_path);
    close(fd);
    return result;
}

int state_dir_keep_claim(const char *path, int *lock_fd, struct error *err)
{
    char lock_path[PATH_MAX];
    struct stat held;
    struct stat named;
    const int old_fd = *lock_fd;

    snprintf(lock_path, sizeof lock_path, "%s/" LOCK_NAME, path);
    if (fstat(old_fd, &held) == 0 && stat(lock_path, &named) == 0 && held.st_dev == named.st_dev &&
        held.st_ino == named.st_ino)
        return 0;
    const int result = state_dir_claim(path, lock_fd, err);
    if (result < 0)
        return result;
    close(old_fd);
    return 1;
}

#define SOCKET_NAME "doctor.sock"

enum { ANSWER_MS = 10000, READ_BYTES = 4096 };

static int open_socket(const char *state_dir, bool listens, struct error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/" SOCKET_NAME, state_dir);
    return socket_open_path(path, listens, err);
}

int doctor_socket_listen(const char *state_dir, struct error *err)
{
    return open_socket(state_dir, true, err);
}

static bool read_to_end(int fd, struct buffer *content)
{
    uint8_t part[READ_BYTES];
    ssize_t size = 1;

    while (size > 0 && poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_MS) > 0) {
        size = read(fd, part, sizeof part);
        if (size > 0 && !buffer_append(content, part, (size_t)size))
            return false;
    }
    return size == 0 && content->size > 0;
}

int doctor_socket_ask(const char *state_dir, struct checkup *checkup, struct error *err)
{
    struct buffer answer = {.limit = MESSAGE_MAX};
    struct arena arena = {0};
    const int fd = open_socket(state_dir, false, err);

    if (fd < 0)
        return fd;
    const Jankd__V1__Checkup *message =
        read_to_end(fd, &answer) ? message_unpack(&arena, &jankd__v1__checkup__descriptor, buffer_bytes(&answer), err)
                                 : NULL;
    if (message)
        checkup_take(checkup, message);
    close(fd);
    arena_done(&arena);
    buffer_done(&answer);
    return message ? 0 : error_set(err, -ETIMEDOUT, "jankd is running, but does not answer");
}
