#include "agent/recordings/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/recordings/segment_file.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/log.h"

#define DAY_NS (86400 * NS_PER_S)
#define REOPEN_NS (10 * NS_PER_S)

/* After a quota is lowered the files go a few at a time, so that no alert waits for them. */
enum { EVICTIONS_AT_ONCE = 64 };

/* With this much room a lack of it is over, even if nothing is being written. */
enum { SEGMENT_ROOM = 2 * 1024 * 1024 };

struct archive {
    char folder[PATH_MAX];
    int folder_fd;
    struct index *index;
    int64_t reopen_due_ns;
    struct archive_counter counter;
    struct recording_settings settings;
    int64_t used_bytes;
    int64_t file_count;
    int64_t last_id;
    struct error problem;
    bool lacks_room; /* That is the problem. */

    double alert_debt_bytes;
    int64_t debt_reckoned_ns;
};

static int64_t on_disk(int64_t size)
{
    return (size + ARCHIVE_FILE_UNIT - 1) / ARCHIVE_FILE_UNIT * ARCHIVE_FILE_UNIT;
}

/* A file has grown or shrunk; one of no bytes does not exist. */
static void account(struct archive *archive, int64_t size_before, int64_t size)
{
    archive->used_bytes += on_disk(size) - on_disk(size_before);
    archive->file_count += (size > 0) - (size_before > 0);
}

void archive_count(struct archive *archive, enum loss loss, uint64_t count)
{
    archive->counter.count(archive->counter.context, loss, count);
}

static void note_problem(struct archive *archive, const struct error *err)
{
    if (!archive->problem.message[0])
        log_warning("recordings are not being written: %s", err->message);
    archive->problem = *err;
    archive->lacks_room = false;
}

static void end_problem(struct archive *archive)
{
    if (archive->problem.message[0])
        log_info("recordings can be written again");
    archive->problem.message[0] = '\0';
    archive->lacks_room = false;
}

const char *archive_problem(const struct archive *archive)
{
    return archive->problem.message;
}

/* A file that the index does not describe was being written when jankd or the power stopped. It may have been an
 * alert's, so it counts as pinned. */
static void adopt(struct archive *archive, const char *name, int64_t id)
{
    const int fd = openat(archive->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct segment segment;
    char device[DEVICE_ID_MAX];
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        const int64_t indexed = index_segment_size(archive->index, id);
        const bool is_described = indexed == status.st_size && !index_segment_is_growing(archive->index, id);
        const int result = is_described ? 1 : segment_file_scan(fd, id, &segment, device);

        if (result == 0)
            index_put_segment(archive->index, device, &segment, !is_known(indexed), false);
        if (result == -EBADMSG && unlinkat(archive->folder_fd, name, 0) == 0)
            archive_count(archive, LOSS_SEGMENTS_UNREADABLE, 1);
        else
            account(archive, 0, status.st_size);
    }
    if (fd >= 0)
        close(fd);
    archive->last_id = max_i64(archive->last_id, id);
}

static void reconcile(struct archive *archive)
{
    DIR *folder = opendir(archive->folder);

    archive->used_bytes = archive->file_count = 0;
    index_begin(archive->index);
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        if (is_known(segment_file_id(entry->d_name)))
            adopt(archive, entry->d_name, segment_file_id(entry->d_name));
    }
    if (folder)
        closedir(folder);
    for (int64_t id = 0; is_known(id = index_segment_after(archive->index, id));) {
        if (!archive_holds(archive, id))
            index_remove_segment(archive->index, id);
    }
    index_close_all(archive->index);
    index_commit(archive->index);
    archive->last_id = max_i64(archive->last_id, index_highest_id(archive->index));
}

void archive_check(struct archive *archive)
{
    struct error err;
    int result = archive->index ? index_check(archive->index, &err) : 0;

    if (result == -EBADMSG) {
        reconcile(archive);
        result = index_check(archive->index, &err);
    }
    const unsigned set_aside = archive->index ? index_take_set_aside(archive->index) : 0;
    if (set_aside > 0)
        archive_count(archive, LOSS_RECORDING_INDEXES_SET_ASIDE, set_aside);
    if (result == 0)
        return;
    /* Opening it again brings back the rows that were not written. */
    archive_count(archive, LOSS_RECORDING_INDEX_FAILURES, 1);
    note_problem(archive, &err);
    index_close(archive->index);
    archive->index = NULL;
    archive->reopen_due_ns = clock_mono_ns() + REOPEN_NS;
}

static int open_files(struct archive *archive, struct error *err)
{
    archive->reopen_due_ns = clock_mono_ns() + REOPEN_NS;
    if (archive->folder_fd >= 0)
        close(archive->folder_fd);
    durable_make_folder(archive->folder);
    archive->folder_fd = open(archive->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int result = archive->folder_fd < 0 ? error_from_errno(err, "opening %s", archive->folder)
                                              : index_open(archive->folder, &archive->index, err);
    if (result < 0)
        return result;
    reconcile(archive);
    archive_check(archive);
    return 0;
}

struct index *archive_index(struct archive *archive)
{
    struct error err;

    if (!archive->index && clock_mono_ns() >= archive->reopen_due_ns && open_files(archive, &err) < 0)
        note_problem(archive, &err);
    return archive->index;
}

int archive_open(const char *state_dir, const struct recording_settings *settings, struct archive_counter counter,
                 struct archive **opened, struct error *err)
{
    struct archive *archive = calloc(1, sizeof *archive);

    if (!archive)
        return error_set(err, -ENOMEM, "out of memory");
    snprintf(archive->folder, sizeof archive->folder, "%s/recordings", state_dir);
    archive->folder_fd = -1;
    archive->counter = counter;
    archive->settings = *settings;
    archive->last_id = max_i64(0, clock_wall_ns() / NS_PER_MS); /* Above those of a folder that was wiped. */
    const int result = open_files(archive, err);
    if (result == -EPROTO) {
        archive_close(archive);
        return result;
    }
    if (result < 0)
        note_problem(archive, err);
    *opened = archive;
    return 0;
}

void archive_close(struct archive *archive)
{
    if (!archive)
        return;
    index_close(archive->index);
    if (archive->folder_fd >= 0)
        close(archive->folder_fd);
    free(archive);
}

void archive_set_limits(struct archive *archive, const struct recording_settings *settings)
{
    archive->settings = *settings;
}

int64_t archive_new_id(struct archive *archive)
{
    return ++archive->last_id;
}

static bool evict(struct archive *archive)
{
    bool is_pinned = false;
    const int64_t id = index_victim(archive->index, &is_pinned);
    struct stat status;

    if (!is_known(id))
        return false;
    const struct segment_name name = segment_file_name(id);
    if (fstatat(archive->folder_fd, name.text, &status, 0) < 0)
        account(archive, max_i64(0, index_segment_size(archive->index, id)), 0); /* Someone deleted it. */
    else if (unlinkat(archive->folder_fd, name.text, 0) == 0)
        account(archive, status.st_size, 0);
    index_remove_segment(archive->index, id);
    if (is_pinned)
        archive_count(archive, LOSS_PINNED_SEGMENTS_EVICTED, 1);
    return true;
}

/* What stands against `bytes` more, or NULL. */
static const char *lack_of_room(const struct archive *archive, int64_t bytes)
{
    struct statvfs disk;

    if (fstatvfs(archive->folder_fd, &disk) == 0 &&
        (double)disk.f_bavail * (double)disk.f_frsize < (double)archive->settings.min_free_bytes + (double)bytes)
        return "the disk has less than [recording] min_free left";
    if (archive->file_count > ARCHIVE_FILES_MAX)
        return "there are too many segments";
    return archive->used_bytes + bytes > archive->settings.quota_bytes ? "[recording] quota is too small" : NULL;
}

bool archive_make_room(struct archive *archive, int64_t bytes)
{
    const char *lack = NULL;
    struct error err;
    int evicted = 0;

    if (!archive_index(archive))
        return false;
    while ((lack = lack_of_room(archive, on_disk(bytes))) && evicted < EVICTIONS_AT_ONCE && evict(archive))
        evicted++;
    if (evicted > 0)
        archive_check(archive);
    if (lack && evicted < EVICTIONS_AT_ONCE) {
        error_set(&err, -ENOSPC, "%s", lack);
        note_problem(archive, &err);
        archive->lacks_room = true;
    } else if (archive->lacks_room && !lack_of_room(archive, SEGMENT_ROOM)) {
        end_problem(archive);
    }
    return archive->index && (!lack || evicted == EVICTIONS_AT_ONCE);
}

int archive_write(struct archive *archive, int64_t id, int64_t offset, struct bytes content)
{
    const struct segment_name name = segment_file_name(id);
    struct error err;

    if (!archive_make_room(archive, (int64_t)content.size))
        return -ENOSPC;
    const int fd = openat(archive->folder_fd, name.text, O_WRONLY | O_CLOEXEC | (offset == 0 ? O_CREAT : 0), 0640);
    if (fd < 0 && errno == ENOENT && offset > 0)
        return -ENOENT;
    errno = fd < 0 ? errno : ENOSPC; /* What a short write means. */
    const bool is_written = fd >= 0 && pwrite(fd, content.data, content.size, offset) == (ssize_t)content.size;
    const int result = is_written ? 0 : error_from_errno(&err, "writing %s/%s", archive->folder, name.text);
    if (fd >= 0)
        close(fd);
    if (result < 0) {
        if (offset == 0)
            unlinkat(archive->folder_fd, name.text, 0);
        note_problem(archive, &err);
        return -EIO;
    }
    if (!archive->lacks_room || offset > 0)
        end_problem(archive); /* A label alone may fit where nothing else does. */
    account(archive, offset, offset + (int64_t)content.size);
    return 0;
}

bool archive_holds(const struct archive *archive, int64_t id)
{
    return faccessat(archive->folder_fd, segment_file_name(id).text, F_OK, 0) == 0;
}

int64_t archive_read(const struct archive *archive, int64_t id, int64_t offset, uint8_t *out, size_t size)
{
    const int fd =
        openat(archive->folder_fd, segment_file_name(id).text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (fd < 0)
        return -errno;
    const ssize_t got = pread(fd, out, size, offset);
    const int64_t result = got < 0 ? -errno : got;
    close(fd);
    return result;
}

bool archive_allows_alerts(struct archive *archive, int64_t now_mono_ns)
{
    const double daily_bytes = (double)archive->settings.daily_bytes;

    if (!is_known(archive->settings.daily_bytes))
        return true;
    archive->alert_debt_bytes -= daily_bytes * (double)(now_mono_ns - archive->debt_reckoned_ns) / (double)DAY_NS;
    archive->alert_debt_bytes = archive->alert_debt_bytes > 0 ? archive->alert_debt_bytes : 0;
    archive->debt_reckoned_ns = now_mono_ns;
    return archive->alert_debt_bytes < daily_bytes;
}

void archive_charge_alerts(struct archive *archive, int64_t bytes)
{
    archive->alert_debt_bytes += is_known(archive->settings.daily_bytes) ? (double)bytes : 0;
}
