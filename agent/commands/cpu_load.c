#include "agent/commands/cpu_load.h"

#include <math.h>

const char *const CPU_USER_NAMES[CPU_USER_COUNT] = {"traced",         "traced_probes", "adbd",
                                                    "surfaceflinger", "adbd_commands", "whole_phone"};

/* A child has its parent's name until it runs its command, so the oldest of a name is the daemon. */
static void take_process(struct cpu_reading *reading, const struct task_time *task)
{
    for (size_t user = 0; user < CPU_DAEMON_COUNT; user++) {
        struct cpu_counter *counter = &reading->of[user];

        if (!bytes_is(task->name, CPU_USER_NAMES[user]) ||
            (is_known(counter->cpu_ns) && counter->started_ns <= task->started_ns))
            continue;
        *counter = (struct cpu_counter){task->cpu_ns, task->id, task->started_ns};
        if (user == CPU_ADBD)
            reading->of[CPU_ADBD_COMMANDS] = (struct cpu_counter){task->children_cpu_ns, task->id, task->started_ns};
    }
}

struct cpu_reading cpu_reading_parse(struct bytes text)
{
    struct cpu_reading reading = {.time_ns = parse_uptime_ns(text)};
    struct task_time task;
    struct bytes line;

    for (size_t user = 0; user < CPU_USER_COUNT; user++)
        reading.of[user].cpu_ns = UNKNOWN;
    reading.of[CPU_WHOLE_PHONE].cpu_ns = parse_busy_ns(text);
    while (bytes_take_part(&text, '\n', &line)) {
        if (parse_task_time(line, &task) && is_known(task.started_ns))
            take_process(&reading, &task);
    }
    return reading;
}

struct cpu_load cpu_load_between(const struct cpu_reading *from, const struct cpu_reading *to, enum cpu_user user)
{
    const struct cpu_counter *before = &from->of[user];
    const struct cpu_counter *after = &to->of[user];
    const int64_t span_ns = known_difference(to->time_ns, from->time_ns);

    if (span_ns <= 0)
        return (struct cpu_load){NAN, "the phone's clock did not advance"};
    if (!is_known(before->cpu_ns) || !is_known(after->cpu_ns))
        return (struct cpu_load){NAN, user == CPU_WHOLE_PHONE ? "/proc/stat cannot be read"
                                                              : "it was not running, or cannot be read"};
    if (before->pid != after->pid || before->started_ns != after->started_ns)
        return (struct cpu_load){NAN, "it restarted"};
    if (after->cpu_ns < before->cpu_ns)
        return (struct cpu_load){NAN, "its counter went back"};
    return (struct cpu_load){100 * (double)(after->cpu_ns - before->cpu_ns) / (double)span_ns, NULL};
}
