#include "analysis/threads/processes.h"

#include "base/text.h"
#include "model/listings.h"

bool processes_init(struct processes *processes)
{
    *processes = (struct processes){.by_pid = table_new(NAMED_PROCESSES_MAX, sizeof(struct process))};
    return processes->by_pid != NULL;
}

void processes_done(struct processes *processes)
{
    table_free(processes->by_pid);
}

static bool is_gone(const struct processes *processes, const struct process *process)
{
    return listings_have_left_out(processes->listings, process->listings);
}

struct process *processes_get(struct processes *processes, int32_t pid)
{
    struct process *process = table_find(processes->by_pid, table_key(0, pid));

    if (process) {
        table_make_newest(processes->by_pid, process);
        return process;
    }
    if (table_is_full(processes->by_pid)) {
        process = table_oldest(processes->by_pid);
        processes->evicted += process->has_frames && !is_gone(processes, process);
        table_remove(processes->by_pid, process);
    }
    return table_add(processes->by_pid, table_key(0, pid));
}

/* What an app is called between its fork and its start. */
static bool is_placeholder(struct bytes name)
{
    return bytes_is(name, "<pre-initialized>") || bytes_is(name, "zygote") || bytes_is(name, "zygote64") ||
           bytes_is(name, "usap32") || bytes_is(name, "usap64");
}

void processes_name(struct processes *processes, int32_t pid, struct bytes name, enum name_quality quality,
                    bool is_hint)
{
    if (name.size == 0 || pid <= 0)
        return;
    if (is_placeholder(name))
        quality = NAME_OF_MAIN_THREAD;
    struct process *process = processes_get(processes, pid);
    processes->listings += pid == INIT_PID && quality == NAME_EXACT && !is_hint;
    if (quality >= NAME_FROM_LAYER && is_gone(processes, process))
        *process = (struct process){0};
    if (quality >= process->quality)
        process->listings = processes->listings;
    if (quality < process->quality || (quality == process->quality && is_hint))
        return;
    process->quality = quality;
    processes->any_exact |= quality == NAME_EXACT;
    processes->names_cut += !text_clean(process->name, sizeof process->name, name) && process->has_frames;
}

const char *processes_best_name(const struct processes *processes, int32_t pid)
{
    const struct process *process = table_find(processes->by_pid, table_key(0, pid));

    return process ? process->name : "";
}

void processes_describe(const struct processes *processes, int32_t pid, char *out, size_t capacity)
{
    const char *name = processes_best_name(processes, pid);

    if (name[0])
        text_copy(out, capacity, name[0] == '/' ? strrchr(name, '/') + 1 : name);
    else
        text_format(out, capacity, "pid %d", (int)pid);
}
