#include "unit/power/cached_disk.h"

#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/text.h"
#include "unit/support/unit.h"

enum { FILES_MAX = 4, FILE_BYTES_MAX = 1024 * 1024 };
enum change_kind { CHANGE_WRITE, CHANGE_TRUNCATE, CHANGE_DELETE };

/* In a file's list, a write is followed by its bytes. */
struct cached_change {
    enum change_kind kind;
    size_t offset;
    size_t size;
};

struct disk_file {
    char name[64];
    struct buffer synced;
    struct buffer cached;
};

/* Lies behind the real VFS's own handle, whose methods are replaced. */
struct handle {
    struct disk_file *file; /* NULL outside the folder. */
    bool syncs_folder;      /* SQLite does that at the first sync of a journal or a log. */
};

static struct {
    sqlite3_vfs vfs;
    sqlite3_vfs *real;
    sqlite3_io_methods methods[2]; /* A journal has no locks. */
    const sqlite3_io_methods *real_methods;
    const char *folder;
    struct disk_watcher watcher;
    struct disk_file files[FILES_MAX];
    const struct disk_file *changed_last;
    enum disk_fault fault;
    int64_t operations_before;
} disk;

static struct handle *handle_of(sqlite3_file *opened)
{
    return (struct handle *)((char *)opened + disk.real->szOsFile);
}

static struct disk_file *file_at(const char *path)
{
    struct bytes name = bytes_of_text(path ? path : "");
    struct disk_file *file = disk.files;

    if (!bytes_take_prefix(&name, disk.folder) || !bytes_take_prefix(&name, "/"))
        return NULL;
    while (file->name[0] && !bytes_is(name, file->name))
        assert_true(++file < disk.files + FILES_MAX);
    text_clean(file->name, sizeof file->name, name);
    file->synced.limit = file->cached.limit = FILE_BYTES_MAX;
    return file;
}

static bool take_change(struct bytes *list, struct cached_change *change, struct bytes *content)
{
    struct bytes header;

    if (!bytes_take(list, sizeof *change, &header))
        return false;
    memcpy(change, header.data, sizeof *change);
    return bytes_take(list, change->size, content);
}

static void resize(struct buffer *image, size_t size)
{
    if (size > image->size) {
        assert_non_null(buffer_reserve(image, size - image->size));
        memset(image->data + image->size, 0, size - image->size);
    }
    image->size = size;
}

static void land(struct buffer *image, const struct cached_change *change, struct bytes content)
{
    if (change->kind != CHANGE_WRITE || image->size < change->offset + content.size)
        resize(image, change->offset + content.size);
    if (content.size > 0)
        memcpy(image->data + change->offset, content.data, content.size);
}

/* Syncing the folder settles a deletion, and with it all that came before. */
static void settle(struct disk_file *file, bool only_deletions)
{
    struct bytes rest = buffer_bytes(&file->cached);
    struct cached_change change;
    struct bytes content;
    size_t settled = 0;

    while (take_change(&rest, &change, &content)) {
        if (!only_deletions || change.kind == CHANGE_DELETE) {
            land(&file->synced, &change, content);
            settled = file->cached.size - rest.size;
        }
    }
    buffer_drop_front(&file->cached, settled);
}

static enum disk_fault next_fault(const struct disk_file *file)
{
    if (!file)
        return FAULT_NONE;
    const int64_t before = disk.operations_before--;
    return before == 0 || (before < 0 && disk.fault == FAULT_DEATH) ? disk.fault : FAULT_NONE;
}

static void tell_watcher(const struct disk_file *file)
{
    disk.changed_last = file;
    if (disk.watcher.changed)
        disk.watcher.changed(disk.watcher.context);
}

static void cache(struct disk_file *file, struct cached_change change, const void *content)
{
    if (!file)
        return;
    assert_true(buffer_append(&file->cached, &change, sizeof change));
    assert_true(buffer_append(&file->cached, content, change.size));
    tell_watcher(file);
}

static int write_file(sqlite3_file *opened, const void *data, int size, sqlite3_int64 offset)
{
    struct disk_file *file = handle_of(opened)->file;
    const enum disk_fault fault = next_fault(file);

    if (fault == FAULT_NONE || fault == FAULT_TORN) {
        size /= fault == FAULT_TORN ? 2 : 1;
        assert_int_equal(disk.real_methods->xWrite(opened, data, size, offset), SQLITE_OK);
        cache(file, (struct cached_change){CHANGE_WRITE, (size_t)offset, (size_t)size}, data);
    }
    return fault == FAULT_NONE ? SQLITE_OK : fault == FAULT_FULL ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *opened, sqlite3_int64 size)
{
    if (next_fault(handle_of(opened)->file) != FAULT_NONE)
        return SQLITE_IOERR_TRUNCATE;
    assert_int_equal(disk.real_methods->xTruncate(opened, size), SQLITE_OK);
    cache(handle_of(opened)->file, (struct cached_change){CHANGE_TRUNCATE, (size_t)size, 0}, "");
    return SQLITE_OK;
}

static void sync_folder(void)
{
    for (size_t i = 0; i < FILES_MAX; i++)
        settle(&disk.files[i], true);
}

static int sync_file(sqlite3_file *opened, int flags)
{
    struct handle *handle = handle_of(opened);

    (void)flags;
    if (next_fault(handle->file) != FAULT_NONE)
        return SQLITE_IOERR_FSYNC;
    if (!handle->file)
        return SQLITE_OK;
    if (handle->syncs_folder)
        sync_folder();
    handle->syncs_folder = false;
    settle(handle->file, false);
    tell_watcher(handle->file);
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs_folder)
{
    struct disk_file *file = file_at(path);

    (void)vfs;
    if (next_fault(file) != FAULT_NONE)
        return SQLITE_IOERR_DELETE;
    const int result = disk.real->xDelete(disk.real, path, false);
    cache(file, (struct cached_change){CHANGE_DELETE, 0, 0}, "");
    if (file && syncs_folder)
        sync_folder();
    return result;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *opened, int flags, int *granted)
{
    const bool is_database = flags & SQLITE_OPEN_MAIN_DB;
    const int result = disk.real->xOpen(disk.real, path, opened, flags, granted);
    sqlite3_io_methods *methods = &disk.methods[is_database];

    (void)vfs;
    if (result != SQLITE_OK)
        return result;
    disk.real_methods = opened->pMethods;
    *methods = *opened->pMethods;
    methods->xWrite = write_file;
    methods->xTruncate = truncate_file;
    methods->xSync = sync_file;
    opened->pMethods = methods;
    *handle_of(opened) = (struct handle){file_at(path), !is_database};
    return SQLITE_OK;
}

void disk_mount(const char *folder, struct disk_watcher watcher)
{
    if (disk.real) /* A test has failed. */
        disk_unmount();
    disk.real = sqlite3_vfs_find(NULL);
    disk.vfs = *disk.real;
    disk.vfs.zName = "cached_disk";
    disk.vfs.szOsFile += (int)sizeof(struct handle);
    disk.vfs.xOpen = open_file;
    disk.vfs.xDelete = delete_file;
    disk.folder = folder;
    disk.watcher = watcher;
    assert_int_equal(sqlite3_vfs_register(&disk.vfs, true), SQLITE_OK);
}

void disk_unmount(void)
{
    sqlite3_vfs_unregister(&disk.vfs);
    sqlite3_vfs_register(disk.real, true);
    for (size_t i = 0; i < FILES_MAX; i++) {
        buffer_done(&disk.files[i].synced);
        buffer_done(&disk.files[i].cached);
    }
    memset(&disk, 0, sizeof disk);
}

void disk_arm(enum disk_fault fault, unsigned operations_before)
{
    disk.fault = fault;
    disk.operations_before = operations_before;
}

bool disk_has_faulted(void)
{
    return disk.fault != FAULT_NONE && disk.operations_before < 0;
}

static void replay_cache(const struct disk_file *file, enum power_cut cut, uint64_t *seed, struct buffer *image)
{
    enum { LANDS, IS_LOST, IS_TORN, ENDS_IN_NOISE, FATES };
    struct cached_change change;
    struct bytes content;

    for (struct bytes rest = buffer_bytes(&file->cached); take_change(&rest, &change, &content);) {
        const bool is_last = rest.size == 0 && file == disk.changed_last;
        const size_t fate = cut == CUT_SCRAMBLES          ? random_below(seed, FATES)
                            : cut == CUT_TEARS && is_last ? IS_TORN
                                                          : 0;
        const size_t whole = fate == LANDS ? content.size : random_below(seed, content.size);

        if (fate == IS_LOST && change.kind == CHANGE_DELETE)
            return; /* What follows was done to a new file. */
        if (fate != IS_LOST)
            land(image, &change, bytes_of(content.data, fate == IS_TORN ? whole : content.size));
        for (size_t at = whole; fate == ENDS_IN_NOISE && at < content.size; at++)
            image->data[change.offset + at] = (uint8_t)random_next(seed);
    }
}

void disk_copy_after_cut(enum power_cut cut, uint64_t *seed, const char *folder)
{
    char path[PATH_MAX];

    for (const struct disk_file *file = disk.files; file < disk.files + FILES_MAX && file->name[0]; file++) {
        struct buffer image = {.limit = FILE_BYTES_MAX};

        buffer_append(&image, file->synced.data, file->synced.size);
        if (cut != CUT_LOSES)
            replay_cache(file, cut, seed, &image);
        if (image.size > 0) {
            text_format(path, sizeof path, "%s/%s", folder, file->name);
            const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
            assert_int_equal(write(fd, image.data, image.size), image.size);
            close(fd);
        }
        buffer_done(&image);
    }
}
