#include "recording/segment_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/durable.h"
#include "base/log.h"
#include "recording/segment.h"

#define FIELD(field) SETTING_FIELD(struct recording_settings, field)
static const struct setting rows[] = {
    {"record", SETTING_CHOICE, FIELD(choice), .fallback = "alerts", SETTING_CHOICES("always", "alerts", "runs", "off"),
     .flags = SETTING_PER_DEVICE,
     .help = "What is written to disk: everything, alerts and runs, runs alone, or nothing."},
    {"history", SETTING_DURATION, FIELD(history_ns), .fallback = "1m", .least = "10s", .most = "1h",
     .flags = SETTING_PER_DEVICE, .help = "How much of each phone's past is held in memory, for alerts and pulls."},
    {"history_memory", SETTING_SIZE, FIELD(history_bytes), .fallback = "5MiB", .least = "64KiB", .most = "256MiB",
     .flags = SETTING_PER_DEVICE, .help = "The most memory that one phone's past may take, beside its newest segment."},
    {"quota", SETTING_SIZE, FIELD(quota_bytes), .fallback = "1GiB", .least = "64KiB",
     .help = "The most that recordings may take on disk."},
    {"min_free", SETTING_SIZE, FIELD(min_free_bytes), .fallback = "256MiB",
     .help = "Recordings are deleted, and then not written, to keep this much of the disk free."},
    {"daily_writes", SETTING_SIZE, FIELD(daily_bytes), .fallback = "2GiB", .least = "1KiB", .none = "off",
     .help = "The most that alerts may have written in a day, under `record = alerts`."},
};
const struct setting_table recording_keys = {rows, ARRAY_LENGTH(rows), sizeof(struct recording_settings)};

#define DAY_NS (86400 * NS_PER_S)
#define REOPEN_NS (10 * NS_PER_S)

/* After a quota is lowered the files go a few at a time, so that no alert waits for them. */
enum { EVICTIONS_AT_ONCE = 64 };

/* With this much room a lack of it is over, even if nothing is being written. */
enum { SEGMENT_ROOM = 2 * 1024 * 1024 };

/* A file counts against the quota as whole units. */
enum { FILE_UNIT = 4096 };

struct segment_store {
    char folder[PATH_MAX];
    int folder_fd;
    struct segment_index *index;
    int64_t reopen_due_ns;
    struct segment_store_counter counter;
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
    return (size + FILE_UNIT - 1) / FILE_UNIT * FILE_UNIT;
}

/* A file has grown or shrunk; one of no bytes does not exist. */
static void account(struct segment_store *store, int64_t size_before, int64_t size)
{
    store->used_bytes += on_disk(size) - on_disk(size_before);
    store->file_count += (size > 0) - (size_before > 0);
}

void segment_store_count(struct segment_store *store, enum loss loss, uint64_t count)
{
    store->counter.count(store->counter.context, loss, count);
}

static void note_problem(struct segment_store *store, const struct error *err)
{
    if (!store->problem.message[0])
        log_warning("recordings are not being written: %s", err->message);
    store->problem = *err;
    store->lacks_room = false;
}

static void end_problem(struct segment_store *store)
{
    if (store->problem.message[0])
        log_info("recordings can be written again");
    store->problem.message[0] = '\0';
    store->lacks_room = false;
}

const char *segment_store_problem(const struct segment_store *store)
{
    return store->problem.message;
}

/* A file that the index does not describe was being written when jankd or the power stopped. It may have been an
 * alert's, so it counts as pinned. */
static void adopt(struct segment_store *store, const char *name, int64_t id)
{
    const int fd = openat(store->folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct segment segment;
    char device[DEVICE_ID_MAX];
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        const int64_t indexed = segment_index_size(store->index, id);
        const bool is_described = indexed == status.st_size && !segment_index_is_growing(store->index, id);
        const int result = is_described ? 1 : segment_file_scan(fd, id, &segment, device);

        if (result == 0)
            segment_index_put(store->index, device, &segment, !is_known(indexed), false);
        if (result == -EBADMSG && unlinkat(store->folder_fd, name, 0) == 0)
            segment_store_count(store, LOSS_SEGMENTS_UNREADABLE, 1);
        else
            account(store, 0, status.st_size);
    }
    if (fd >= 0)
        close(fd);
    store->last_id = max_i64(store->last_id, id);
}

static void reconcile(struct segment_store *store)
{
    DIR *folder = opendir(store->folder);

    store->used_bytes = store->file_count = 0;
    segment_index_begin(store->index);
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        if (is_known(segment_file_id(entry->d_name)))
            adopt(store, entry->d_name, segment_file_id(entry->d_name));
    }
    if (folder)
        closedir(folder);
    for (int64_t id = 0; is_known(id = segment_index_after(store->index, id));) {
        if (!segment_store_holds(store, id))
            segment_index_remove(store->index, id);
    }
    segment_index_close_all(store->index);
    segment_index_commit(store->index);
    store->last_id = max_i64(store->last_id, segment_index_highest_id(store->index));
}

void segment_store_check(struct segment_store *store)
{
    struct error err;
    int result = store->index ? segment_index_check(store->index, &err) : 0;

    if (result == -EBADMSG) {
        reconcile(store);
        result = segment_index_check(store->index, &err);
    }
    const unsigned set_aside = store->index ? segment_index_take_set_aside(store->index) : 0;
    if (set_aside > 0)
        segment_store_count(store, LOSS_RECORDING_INDEXES_SET_ASIDE, set_aside);
    if (result == 0)
        return;
    /* Opening it again brings back the rows that were not written. */
    segment_store_count(store, LOSS_RECORDING_INDEX_FAILURES, 1);
    note_problem(store, &err);
    segment_index_close(store->index);
    store->index = NULL;
    store->reopen_due_ns = clock_mono_ns() + REOPEN_NS;
}

static int open_files(struct segment_store *store, struct error *err)
{
    store->reopen_due_ns = clock_mono_ns() + REOPEN_NS;
    if (store->folder_fd >= 0)
        close(store->folder_fd);
    durable_make_folder(store->folder);
    store->folder_fd = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int result = store->folder_fd < 0 ? error_from_errno(err, "opening %s", store->folder)
                                            : segment_index_open(store->folder, &store->index, err);
    if (result < 0)
        return result;
    reconcile(store);
    segment_store_check(store);
    return 0;
}

struct segment_index *segment_store_index(struct segment_store *store)
{
    struct error err;

    if (!store->index && clock_mono_ns() >= store->reopen_due_ns && open_files(store, &err) < 0)
        note_problem(store, &err);
    return store->index;
}

int segment_store_open(const char *state_dir, const struct recording_settings *settings,
                       struct segment_store_counter counter, struct segment_store **opened, struct error *err)
{
    struct segment_store *store = calloc(1, sizeof *store);

    if (!store)
        return error_set(err, -ENOMEM, "out of memory");
    snprintf(store->folder, sizeof store->folder, "%s/" RECORDINGS_FOLDER, state_dir);
    store->folder_fd = -1;
    store->counter = counter;
    store->settings = *settings;
    store->last_id = max_i64(0, clock_wall_ns() / NS_PER_MS); /* Above those of a folder that was wiped. */
    const int result = open_files(store, err);
    if (result == -EPROTO) {
        segment_store_close(store);
        return result;
    }
    if (result < 0)
        note_problem(store, err);
    *opened = store;
    return 0;
}

void segment_store_keep_in_place(struct segment_store *store)
{
    if (!store->index || !segment_index_is_displaced(store->index))
        return;
    log_warning("%s was deleted or replaced; recording goes on in what is there now", store->folder);
    segment_store_count(store, LOSS_RECORDING_INDEX_FAILURES, 1);
    segment_index_close(store->index);
    store->index = NULL;
    store->reopen_due_ns = 0;
    segment_store_index(store);
}

int segment_store_peek(const char *state_dir, struct error *err)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%s/" RECORDINGS_FOLDER, state_dir);
    return segment_index_peek(folder, err) == -EPROTO ? -EPROTO : 0;
}

void segment_store_close(struct segment_store *store)
{
    if (!store)
        return;
    segment_index_close(store->index);
    if (store->folder_fd >= 0)
        close(store->folder_fd);
    free(store);
}

void segment_store_set_limits(struct segment_store *store, const struct recording_settings *settings)
{
    store->settings = *settings;
}

int64_t segment_store_new_id(struct segment_store *store)
{
    return ++store->last_id;
}

static bool evict(struct segment_store *store)
{
    bool is_pinned = false;
    const int64_t id = segment_index_victim(store->index, &is_pinned);
    struct stat status;

    if (!is_known(id))
        return false;
    const struct segment_name name = segment_file_name(id);
    if (fstatat(store->folder_fd, name.text, &status, 0) < 0)
        account(store, max_i64(0, segment_index_size(store->index, id)), 0); /* Someone deleted it. */
    else if (unlinkat(store->folder_fd, name.text, 0) == 0)
        account(store, status.st_size, 0);
    segment_index_remove(store->index, id);
    if (is_pinned)
        segment_store_count(store, LOSS_PINNED_SEGMENTS_EVICTED, 1);
    return true;
}

/* What stands against `bytes` more, or NULL. */
static const char *lack_of_room(const struct segment_store *store, int64_t bytes)
{
    struct statvfs disk;

    if (fstatvfs(store->folder_fd, &disk) == 0 &&
        (double)disk.f_bavail * (double)disk.f_frsize < (double)store->settings.min_free_bytes + (double)bytes)
        return "the disk has less than [recording] min_free left";
    if (store->file_count > SEGMENT_FILES_MAX)
        return "there are too many segments";
    return store->used_bytes + bytes > store->settings.quota_bytes ? "[recording] quota is too small" : NULL;
}

bool segment_store_make_room(struct segment_store *store, int64_t bytes)
{
    const char *lack = NULL;
    struct error err;
    int evicted = 0;

    if (!segment_store_index(store))
        return false;
    while ((lack = lack_of_room(store, on_disk(bytes))) && evicted < EVICTIONS_AT_ONCE && evict(store))
        evicted++;
    if (evicted > 0)
        segment_store_check(store);
    if (lack && evicted < EVICTIONS_AT_ONCE) {
        error_set(&err, -ENOSPC, "%s", lack);
        note_problem(store, &err);
        store->lacks_room = true;
    } else if (store->lacks_room && !lack_of_room(store, SEGMENT_ROOM)) {
        end_problem(store);
    }
    return store->index && (!lack || evicted == EVICTIONS_AT_ONCE);
}

int segment_store_write(struct segment_store *store, int64_t id, int64_t offset, struct bytes content)
{
    const struct segment_name name = segment_file_name(id);
    struct error err;

    if (!segment_store_make_room(store, (int64_t)content.size))
        return -ENOSPC;
    const int fd = openat(store->folder_fd, name.text, O_WRONLY | O_CLOEXEC | (offset == 0 ? O_CREAT : 0), 0640);
    if (fd < 0 && errno == ENOENT && offset > 0)
        return -ENOENT;
    errno = fd < 0 ? errno : ENOSPC; /* What a short write means. */
    const bool is_written = fd >= 0 && pwrite(fd, content.data, content.size, offset) == (ssize_t)content.size;
    const int result = is_written ? 0 : error_from_errno(&err, "writing %s/%s", store->folder, name.text);
    if (fd >= 0)
        close(fd);
    if (result < 0) {
        if (offset == 0)
            unlinkat(store->folder_fd, name.text, 0);
        note_problem(store, &err);
        return -EIO;
    }
    if (!store->lacks_room || offset > 0)
        end_problem(store); /* A label alone may fit where nothing else does. */
    account(store, offset, offset + (int64_t)content.size);
    return 0;
}

bool segment_store_holds(const struct segment_store *store, int64_t id)
{
    return faccessat(store->folder_fd, segment_file_name(id).text, F_OK, 0) == 0;
}

int64_t segment_store_read(const struct segment_store *store, int64_t id, int64_t offset, uint8_t *out, size_t size)
{
    const int fd = openat(store->folder_fd, segment_file_name(id).text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (fd < 0)
        return -errno;
    const ssize_t got = pread(fd, out, size, offset);
    const int64_t result = got < 0 ? -errno : got;
    close(fd);
    return result;
}

bool segment_store_allows_alerts(struct segment_store *store, int64_t now_mono_ns)
{
    const double daily_bytes = (double)store->settings.daily_bytes;

    if (!is_known(store->settings.daily_bytes))
        return true;
    store->alert_debt_bytes -= daily_bytes * (double)(now_mono_ns - store->debt_reckoned_ns) / (double)DAY_NS;
    store->alert_debt_bytes = store->alert_debt_bytes > 0 ? store->alert_debt_bytes : 0;
    store->debt_reckoned_ns = now_mono_ns;
    return store->alert_debt_bytes < daily_bytes;
}

void segment_store_charge_alerts(struct segment_store *store, int64_t bytes)
{
    store->alert_debt_bytes += is_known(store->settings.daily_bytes) ? (double)bytes : 0;
}
