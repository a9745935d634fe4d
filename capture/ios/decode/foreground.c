#include "capture/ios/decode/foreground.h"

#include "base/text.h"

enum { STATE_FOREGROUND_RUNNING = 8 };

static int32_t pid_in(const struct value *process)
{
    const int64_t pid = value_integer(value_get(process, "pid"));

    return pid > 0 && pid <= INT32_MAX ? (int32_t)pid : 0;
}

static void drop_oldest_change(struct foreground *foreground)
{
    memmove(foreground->changes, foreground->changes + 1, --foreground->change_count * sizeof(foreground->changes[0]));
}

static void add_change(struct foreground *foreground, const struct front *front)
{
    while (foreground->change_count > 0 &&
           foreground->changes[foreground->change_count - 1].since_ns >= front->since_ns)
        foreground->change_count--;
    if (foreground->change_count == FRONT_CHANGES_MAX) {
        drop_oldest_change(foreground);
        foreground->changes_lost++;
    }
    foreground->changes[foreground->change_count++] = *front;
    foreground->latest = *front;
    foreground->is_known = true;
}

void foreground_notice(struct foreground *foreground, const struct value *state, int64_t time_ns)
{
    const int32_t pid = pid_in(state);
    const bool claims_front = value_integer(value_get(state, "state")) == STATE_FOREGROUND_RUNNING ||
                              bytes_starts_with(value_text(value_get(state, "state_description")), "Foreground");

    foreground->needs_list = true;
    foreground->is_unsettled = true;
    foreground->cues[foreground->cue_count++ % FRONT_CUES_MAX] = (struct cue){.pid = pid, .time_ns = time_ns};
    if (claims_front)
        foreground->claimed_by = pid;
    else if (pid != 0 && pid == foreground->latest.pid)
        add_change(foreground, &(struct front){.since_ns = time_ns});
}

void foreground_list_asked(struct foreground *foreground)
{
    foreground->needs_list = false;
}

bool foreground_is_list(const struct value *value)
{
    return value_get(value_at(value, 0), "isApplication") != NULL;
}

/* SpringBoard is always marked as in front, but is no application. Between several, only other evidence may choose. */
static const struct value *find_front(const struct foreground *foreground, const struct value *processes)
{
    const struct value *any = NULL;
    const struct value *current = NULL;
    size_t count = 0;

    for (size_t i = 0; i < value_length(processes); i++) {
        const struct value *process = value_at(processes, i);

        if (!value_is_true(value_get(process, "foregroundRunning")) ||
            !value_is_true(value_get(process, "isApplication")) || pid_in(process) == 0)
            continue;
        if (pid_in(process) == foreground->claimed_by)
            return process;
        if (pid_in(process) == foreground->latest.pid)
            current = process;
        any = process;
        count++;
    }
    return count == 1 ? any : current;
}

int64_t foreground_noticed_at(const struct foreground *foreground, int32_t pid)
{
    for (size_t age = 1; age <= min_size(foreground->cue_count, FRONT_CUES_MAX); age++) {
        const struct cue *cue = &foreground->cues[(foreground->cue_count - age) % FRONT_CUES_MAX];

        if (cue->pid == pid)
            return cue->time_ns;
    }
    return UNKNOWN;
}

/* The time of the process's own last notification, else of anybody's. */
static int64_t changed_at(const struct foreground *foreground, int32_t pid, int64_t now_ns)
{
    const int64_t noticed_ns = foreground_noticed_at(foreground, pid);

    if (is_known(noticed_ns))
        return noticed_ns;
    return foreground->cue_count > 0 ? foreground->cues[(foreground->cue_count - 1) % FRONT_CUES_MAX].time_ns : now_ns;
}

void foreground_take_list(struct foreground *foreground, const struct value *processes, int64_t now_ns)
{
    const struct value *process = find_front(foreground, processes);
    const struct value *bundle = value_get(process, "bundleIdentifier");
    struct front front = {.pid = pid_in(process)};

    front.since_ns = changed_at(foreground, front.pid, now_ns);
    text_clean(front.name, sizeof(front.name),
               value_text(value_text(bundle).size > 0 ? bundle : value_get(process, "name")));
    if (!foreground->is_known || front.pid != foreground->latest.pid)
        add_change(foreground, &front);
    foreground->is_unsettled = false;
    foreground->cue_count = 0;
}

bool foreground_list_has(const struct value *processes, int32_t pid)
{
    for (size_t i = 0; i < value_length(processes); i++) {
        if (pid_in(value_at(processes, i)) == pid)
            return true;
    }
    return false;
}

bool foreground_take_change(struct foreground *foreground, int64_t time_ns, struct front *change)
{
    if (foreground->change_count == 0 || foreground->changes[0].since_ns > time_ns)
        return false;
    *change = foreground->changes[0];
    drop_oldest_change(foreground);
    return true;
}
