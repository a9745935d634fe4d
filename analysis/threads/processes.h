/* The name of each process, from whatever tells it first and best. */
#pragma once
#include "base/table.h"
#include "model/bounds.h"
#include "model/frame.h"

enum name_quality {
    NAME_NONE,
    NAME_OF_MAIN_THREAD, /* The kernel's 15 bytes: the last resort for an app. */
    NAME_FROM_LAYER,
    NAME_EXACT,
};

struct process {
    enum name_quality quality;
    uint32_t listings; /* When it was last named. */
    bool has_frames;
    bool name_overdue; /* Frames have waited for its name once, and do not wait again. */
    char name[APP_NAME_MAX];
};

struct processes {
    struct table *by_pid;
    uint32_t listings;
    bool any_exact;
    uint64_t names_cut;
    uint64_t evicted; /* Only living ones with frames: any other is simply named again when it matters. */
};

bool processes_init(struct processes *processes);
void processes_done(struct processes *processes);

struct process *processes_get(struct processes *processes, int32_t pid);

/* A better name replaces a worse one. An equally good one replaces it too, unless it is only a hint. The name
 * of a process that is gone gives way to a layer's too. */
void processes_name(struct processes *processes, int32_t pid, struct bytes name, enum name_quality quality,
                    bool is_hint);

/* "" if it has none. */
const char *processes_best_name(const struct processes *processes, int32_t pid);

/* The best name that there is, else "pid 123". */
void processes_describe(const struct processes *processes, int32_t pid, char *out, size_t capacity);
