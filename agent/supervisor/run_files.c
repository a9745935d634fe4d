#include "agent/supervisor/run_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/durable.h"

#define SUFFIX ".json"

struct path {
    char text[PATH_MAX + NAME_MAX];
};

static struct path path_of(const struct run_files *files, const char *name, const char *suffix)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s%s", files->folder, name, suffix);
    return path;
}

void run_files_init(struct run_files *files, const char *state_dir)
{
    snprintf(files->folder, sizeof files->folder, "%s/runs", state_dir);
}

/* Each new result pushes out at most one, and never itself, whatever the host's clock has done. */
static void make_room(const struct run_files *files)
{
    DIR *folder = opendir(files->folder);
    char oldest[NAME_MAX + 1] = "";
    struct timespec oldest_time = {0};
    size_t count = 0;
    struct stat file;

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!bytes_ends_with(bytes_of_text(entry->d_name), SUFFIX) ||
            fstatat(dirfd(folder), entry->d_name, &file, 0) < 0)
            continue;
        if (count++ == 0 || file.st_mtim.tv_sec < oldest_time.tv_sec ||
            (file.st_mtim.tv_sec == oldest_time.tv_sec && file.st_mtim.tv_nsec < oldest_time.tv_nsec)) {
            oldest_time = file.st_mtim;
            snprintf(oldest, sizeof oldest, "%s", entry->d_name);
        }
    }
    if (count >= RUN_RESULTS_MAX)
        unlinkat(dirfd(folder), oldest, 0);
    closedir(folder);
}

int run_files_put(const struct run_files *files, const char *id, struct bytes json, struct error *err)
{
    const struct path draft = path_of(files, "draft", "");

    if (durable_make_folder(files->folder) < 0)
        return error_from_errno(err, "making %s", files->folder);
    if (!is_known(run_files_size(files, id)))
        make_room(files);
    if (durable_replace_file(path_of(files, id, SUFFIX).text, draft.text, json) < 0)
        return error_from_errno(err, "writing %s", draft.text);
    return 0;
}

int64_t run_files_size(const struct run_files *files, const char *id)
{
    struct stat file;

    return stat(path_of(files, id, SUFFIX).text, &file) == 0 ? file.st_size : UNKNOWN;
}

int run_files_read(const struct run_files *files, const char *id, uint64_t offset, size_t size, struct buffer *out,
                   struct error *err)
{
    uint8_t *room = buffer_reserve(out, size);

    if (!room)
        return error_set(err, -ENOMEM, "out of memory");
    const int fd = open(path_of(files, id, SUFFIX).text, O_RDONLY | O_CLOEXEC);
    const ssize_t got = fd >= 0 ? pread(fd, room, size, (off_t)offset) : -1;
    const int code = got < 0 ? error_from_errno(err, "reading the result of run %s", id) : 0;

    if (fd >= 0)
        close(fd);
    out->size += got > 0 ? (size_t)got : 0;
    return code;
}
