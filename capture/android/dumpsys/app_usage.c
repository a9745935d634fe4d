#include "capture/android/dumpsys/app_usage.h"

#include <math.h>

#include "base/text.h"

/* A task that is found this soon after its start counts from there, so that a cold launch has all its CPU time. Its
 * reading is kept for as long, so that it cannot do so twice. */
#define YOUNG_NS (5 * NS_PER_S)

uint64_t app_pids_take(struct app_pids *pids, const char *package, struct bytes listing)
{
    uint64_t left_out = 0;
    int64_t pid = 0;

    pids->count = min_size(pids->count, 1);
    for (struct bytes line; pids->count > 0 && bytes_take_part(&listing, '\n', &line);) {
        line = bytes_trim(line);
        if (!bytes_take_integer(&line, &pid) || pid <= 0 || pid > INT32_MAX || pid == pids->list[0])
            continue;
        line = bytes_trim(line);
        if (!bytes_take_prefix(&line, package) || (line.size > 0 && line.data[0] != ':'))
            continue;
        if (pids->count < LOAD_PROCESSES_MAX)
            pids->list[pids->count++] = (int32_t)pid;
        else
            left_out++;
    }
    return left_out;
}

static struct task_reading *find_task(struct usage_meter *meter, int64_t key)
{
    for (struct task_reading *task = meter->tasks; task < meter->tasks + meter->count; task++) {
        if (task->key == key)
            return task;
    }
    return NULL;
}

/* Notes the reading in `next`, and gives the CPU time since the one before. False where there is none to go by. */
static bool take_task(struct usage_meter *meter, struct usage_meter *next, struct task_reading now, struct vital *used)
{
    struct task_reading *known = find_task(meter, now.key);
    struct task_reading before = {.time_ns = now.started_ns};

    next->tasks[next->count++] = now;
    if (known)
        known->key = 0;
    if (known && known->started_ns == now.started_ns)
        before = *known;
    else if (!is_known(now.started_ns) || now.time_ns - now.started_ns > YOUNG_NS)
        return false;
    used->since_ns = before.time_ns;
    used->amount = now.cpu_ns - before.cpu_ns;
    return now.time_ns > before.time_ns && used->amount >= 0;
}

static double percent_of(const struct vital *used, int64_t time_ns)
{
    return 100 * (double)used->amount / (double)(time_ns - used->since_ns);
}

static void rank_thread(struct app_usage *usage, struct bytes name, const struct vital *used, int64_t time_ns)
{
    size_t place = usage->busiest_count;

    for (; place > 0 && usage->busiest[place - 1].cpu_ns < used->amount; place--) {
        if (place < LOAD_BUSIEST_MAX)
            usage->busiest[place] = usage->busiest[place - 1];
    }
    if (place == LOAD_BUSIEST_MAX)
        return;
    usage->busiest[place] = (struct busy_thread){"", used->since_ns, used->amount, percent_of(used, time_ns)};
    text_clean(usage->busiest[place].name, LOAD_NAME_MAX, name);
    usage->busiest_count = min_size(usage->busiest_count + 1, LOAD_BUSIEST_MAX);
}

static void tell_threads_and_memory(const struct app_usage *usage, struct vital vital, int64_t time_ns,
                                    struct event_sink sink)
{
    vital.kind = VITAL_THREAD;
    for (const struct busy_thread *thread = usage->busiest; thread < usage->busiest + usage->busiest_count; thread++) {
        vital.since_ns = thread->since_ns;
        vital.amount = thread->cpu_ns;
        text_copy(vital.name, sizeof vital.name, thread->name);
        event_emit_vital(sink, time_ns, &vital);
    }
    if (isnan(usage->memory_bytes))
        return;
    vital.kind = VITAL_MEMORY;
    vital.since_ns = UNKNOWN;
    vital.amount = (int64_t)usage->memory_bytes;
    text_copy(vital.name, sizeof vital.name, MEMORY_RSS);
    event_emit_vital(sink, time_ns, &vital);
}

struct app_usage usage_meter_read(struct usage_meter *meter, const struct usage_text *text, struct event_sink sink)
{
    const int64_t time_ns = text->time_ns;
    struct app_usage usage = {.percent = NAN, .memory_bytes = parse_rss_bytes(text->memory)};
    struct vital used = {.kind = VITAL_CPU, .pid = text->pid};
    struct usage_meter next = {.count = 0};
    struct bytes rest = text->processes;
    struct task_time task;
    struct bytes line;

    if (!is_valid_time(time_ns))
        return usage;
    text_copy(used.app, sizeof used.app, text->app);
    while (next.count < LOAD_PROCESSES_MAX && bytes_take_part(&rest, '\n', &line)) {
        if (!parse_task_time(line, &task) ||
            !take_task(meter, &next, (struct task_reading){-task.id, task.started_ns, time_ns, task.cpu_ns}, &used))
            continue;
        usage.percent = fmax(usage.percent, 0) + percent_of(&used, time_ns);
        event_emit_vital(sink, time_ns, &used);
    }
    usage.is_readable = next.count > 0;
    const size_t full_count = next.count + LOAD_THREADS_MAX;
    for (rest = text->threads; usage.is_readable && bytes_take_part(&rest, '\n', &line);) {
        if (!parse_task_time(line, &task))
            continue;
        if (next.count == full_count)
            usage.left_out++;
        else if (take_task(meter, &next, (struct task_reading){task.id, task.started_ns, time_ns, task.cpu_ns},
                           &used) &&
                 used.amount > 0)
            rank_thread(&usage, task.id == text->pid ? bytes_of_text("main") : task.name, &used, time_ns);
    }
    for (size_t i = 0; i < meter->count && next.count < LOAD_TASKS_MAX; i++) {
        if (meter->tasks[i].key != 0 && time_ns - meter->tasks[i].time_ns <= YOUNG_NS)
            next.tasks[next.count++] = meter->tasks[i];
    }
    *meter = next;
    tell_threads_and_memory(&usage, used, time_ns, sink);
    return usage;
}
