/* An SQLite VFS that models a disk with a volatile cache. The real files are the cache; beside them it remembers what
 * has been synced, so it can show what a power cut would leave. Nothing is really synced. */
#pragma once
#include "base/basics.h"

enum disk_fault {
    FAULT_NONE,
    FAULT_FULL,  /* Nothing of the operation happens. */
    FAULT_TORN,  /* An I/O error, after half of a write. */
    FAULT_DEATH, /* The process is killed: this and all later operations do nothing, until the next disk_arm(). */
};

/* What becomes of the changes that were not synced. */
enum power_cut {
    CUT_LOSES,
    CUT_KEEPS,
    CUT_TEARS,     /* They land in order, and the last only in part. */
    CUT_SCRAMBLES, /* Each lands, is lost, lands in part, or ends in noise. */
};

struct disk_watcher {
    void (*changed)(void *context); /* After each write, sync, truncation and deletion. It may use other folders. */
    void *context;
};

/* Becomes the default VFS, and follows the files in `folder`, which is empty. */
void disk_mount(const char *folder, struct disk_watcher watcher);
void disk_unmount(void);

/* The fault meets the operation that comes after this many more. */
void disk_arm(enum disk_fault fault, unsigned operations_before);
bool disk_has_faulted(void);

/* Writes the files, as the cut would leave them, into the empty `folder`. */
void disk_copy_after_cut(enum power_cut cut, uint64_t *seed, const char *folder);
