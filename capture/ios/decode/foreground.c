#include "capture/ios/decode/foreground.h"

#include "base/text.h"

enum { STATE_TERMINATED = 1, STATE_FOREGROUND_RUNNING = 8 };

/* The phone marks every process that shows anything as in front. Of several, the one of the highest standing is. */
enum standing { BYSTANDER, SYSTEM_APP, INSTALLED_APP };

static int32_t pid_in(const struct value *process)
{
    const int64_t pid = value_integer(value_get(process, "pid"));

    return pid > 0 && pid <= INT32_MAX ? (int32_t)pid : 0;
}

/* Takes the path of an executable or of its bundle. The system's overlays, such as InputUI and PosterBoard, lie among
 * its apps. One that is not known here still gives way to an installed app. */
static enum standing standing_of(struct bytes path)
{
    static const char *const overlays[] = {"UI", "Board", "Service", "Server", "Angel", "Dialog", "Spotlight", "Siri"};

    if (bytes_contains(path, ".appex/") || bytes_ends_with(path, ".appex") ||
        bytes_starts_with(path, "/System/Library/") || bytes_starts_with(path, "/usr/"))
        return BYSTANDER;
    if (bytes_contains(path, "/Bundle/Application/"))
        return INSTALLED_APP;
    if (bytes_ends_with(path, ".app"))
        path.size -= strlen(".app");
    for (size_t i = 0; i < ARRAY_LENGTH(overlays); i++) {
        if (bytes_ends_with(path, overlays[i]))
            return BYSTANDER;
    }
    return SYSTEM_APP;
}

static enum standing standing_in_list(const struct value *process)
{
    return value_is_true(value_get(process, "isApplication")) && pid_in(process) != 0
               ? standing_of(value_text(value_get(process, "realAppName")))
               : BYSTANDER;
}

bool cue_read(const struct value *notification, struct cue *cue)
{
    const int64_t number = value_integer(value_get(notification, "state"));
    const struct bytes words = value_text(value_get(notification, "state_description"));
    const struct bytes path = value_text(value_get(notification, "execName"));

    *cue = (struct cue){.state = APP_RUNS, .app.pid = pid_in(notification)};
    if (number == STATE_TERMINATED || bytes_is(words, "Terminated") || bytes_is(words, "Exited"))
        cue->state = APP_ENDED;
    else if (number == STATE_FOREGROUND_RUNNING || bytes_starts_with(words, "Foreground"))
        cue->state = APP_IN_FRONT;
    else if (bytes_contains(words, "Suspended") || bytes_starts_with(words, "Background"))
        cue->state = APP_BEHIND;

    /* Older phones give a bare name, which says nothing about an app that is not Apple's. */
    const bool can_tell = bytes_starts_with(path, "/") ||
                          bytes_starts_with(value_text(value_get(notification, "displayID")), "com.apple.");
    return cue->app.pid != 0 && (!can_tell || standing_of(path) != BYSTANDER);
}

static bool is_claim(const struct cue *cue)
{
    return cue->state >= APP_RUNS;
}

static const struct cue *first_cue_of(const struct foreground *foreground, int32_t pid)
{
    for (size_t i = 0; i < foreground->cue_count; i++) {
        if (foreground->cues[i].app.pid == pid)
            return &foreground->cues[i];
    }
    return NULL;
}

static void add_change(struct foreground *foreground, const struct front *front)
{
    while (foreground->change_count > foreground->changes_taken &&
           foreground->changes[foreground->change_count - 1].since_ns >= front->since_ns)
        foreground->change_count--;
    if (foreground->change_count == FRONT_CHANGES_MAX) {
        memmove(foreground->changes, foreground->changes + 1, --foreground->change_count * sizeof *front);
        if (foreground->changes_taken > 0)
            foreground->changes_taken--;
        else
            foreground->changes_lost++;
    }
    foreground->changes[foreground->change_count++] = *front;
    foreground->latest = *front;
    foreground->is_known = true;
}

/* Turns the oldest cues into changes. If they leave the front empty, `*empty_since_ns` is set. */
static void settle(struct foreground *foreground, size_t count, int64_t *empty_since_ns)
{
    for (const struct cue *cue = foreground->cues; cue < foreground->cues + count; cue++) {
        /* The phone's own word is enough for an app that had left again before the list was made. */
        const bool is_believed =
            cue->is_confirmed || (cue->state == APP_IN_FRONT && cue->app.name[0] && foreground->latest.pid == 0);

        if (is_believed && cue->app.pid != foreground->latest.pid) {
            add_change(foreground, &cue->app);
        } else if (!is_claim(cue) && cue->app.pid == foreground->latest.pid) {
            if (cue->app.pid != 0)
                add_change(foreground, &(struct front){.since_ns = cue->app.since_ns});
            *empty_since_ns = cue->app.since_ns;
        }
    }
    foreground->cue_count -= count;
    memmove(foreground->cues, foreground->cues + count, foreground->cue_count * sizeof foreground->cues[0]);
}

void foreground_stop_waiting(struct foreground *foreground)
{
    settle(foreground, foreground->cue_count, &(int64_t){0});
}

void foreground_notice(struct foreground *foreground, const struct cue *cue)
{
    if (!is_claim(cue) && cue->app.pid != foreground->latest.pid && foreground->is_known &&
        !first_cue_of(foreground, cue->app.pid))
        return;
    if (foreground->cue_count == FRONT_CUES_MAX) {
        settle(foreground, 1, &(int64_t){0});
        foreground->changes_lost++;
    }
    foreground->cues[foreground->cue_count++] = *cue;
    foreground->needs_list = true;
}

void foreground_list_asked(struct foreground *foreground)
{
    foreground->needs_list = false;
    for (size_t i = 0; i < foreground->cue_count; i++)
        foreground->cues[i].is_asked = true;
}

bool foreground_is_list(const struct value *value)
{
    return value_get(value_at(value, 0), "isApplication") != NULL;
}

/* An app that has not left goes first, then its standing, then the latest to start running, then the one in place. */
static size_t precedence_of(const struct foreground *foreground, int32_t pid, enum standing standing)
{
    enum { STEP = FRONT_CUES_MAX + 2 };
    size_t recency = pid == foreground->latest.pid;
    bool has_left = false;

    for (size_t i = 0; i < foreground->cue_count; i++) {
        if (foreground->cues[i].app.pid == pid) {
            has_left = !is_claim(&foreground->cues[i]);
            recency = has_left ? 0 : i + 2;
        }
    }
    return ((size_t)standing + (has_left ? 0 : INSTALLED_APP)) * STEP + recency;
}

/* NULL if there is none, or nothing to choose between several by. */
static const struct value *find_front(const struct foreground *foreground, const struct value *processes)
{
    const struct value *best = NULL;
    size_t highest = 0;

    for (size_t i = 0; i < value_length(processes); i++) {
        const struct value *process = value_at(processes, i);

        if (!value_is_true(value_get(process, "foregroundRunning")) || standing_in_list(process) == BYSTANDER)
            continue;
        const size_t precedence = precedence_of(foreground, pid_in(process), standing_in_list(process));
        if (precedence >= highest) {
            best = precedence > highest ? process : NULL;
            highest = precedence;
        }
    }
    return best;
}

static const struct value *find_process(const struct value *processes, int32_t pid)
{
    for (size_t i = 0; i < value_length(processes) && pid != 0; i++) {
        if (pid_in(value_at(processes, i)) == pid)
            return value_at(processes, i);
    }
    return NULL;
}

bool foreground_list_has(const struct value *processes, int32_t pid)
{
    return find_process(processes, pid) != NULL;
}

static void take_name(struct front *front, const struct value *process)
{
    const struct value *bundle = value_get(process, "bundleIdentifier");

    text_clean(front->name, sizeof front->name,
               value_text(value_text(bundle).size > 0 ? bundle : value_get(process, "name")));
}

/* The claim that brought the app to the front: since it last left, or else one made while the list was. */
static void confirm_claim(struct foreground *foreground, const struct value *processes, int32_t front_pid)
{
    struct cue *claim = NULL;

    for (struct cue *cue = foreground->cues; cue < foreground->cues + foreground->cue_count; cue++) {
        const struct value *process = find_process(processes, cue->app.pid);

        if (standing_in_list(process) == BYSTANDER)
            continue;
        take_name(&cue->app, process);
        if (cue->app.pid != front_pid)
            continue;
        if (cue->is_asked && !is_claim(cue))
            claim = NULL;
        else if (!claim && is_claim(cue) && (cue->is_asked || front_pid != foreground->latest.pid))
            claim = cue;
    }
    if (claim)
        claim->is_confirmed = true;
}

/* Whether the cues that are left may explain why the list differs, so that the next list is the one to go by. */
static bool is_overtaken(const struct foreground *foreground, int32_t front_pid)
{
    const struct cue *cue = first_cue_of(foreground, front_pid);

    return first_cue_of(foreground, foreground->latest.pid) ||
           (front_pid == 0 ? foreground->cue_count > 0 : cue && is_claim(cue));
}

void foreground_take_list(struct foreground *foreground, const struct value *processes, int64_t now_ns)
{
    const struct value *process = find_front(foreground, processes);
    struct front front = {.pid = pid_in(process), .since_ns = now_ns};
    int64_t empty_since_ns = now_ns;
    size_t count = 0;

    take_name(&front, process);
    confirm_claim(foreground, processes, front.pid);
    while (count < foreground->cue_count && (foreground->cues[count].is_asked || foreground->cues[count].is_confirmed))
        count++;
    settle(foreground, count, &empty_since_ns);

    /* An app that was running behind comes to the front unannounced. */
    if (foreground->latest.pid == 0)
        front.since_ns = empty_since_ns;
    if (foreground->cue_count > 0)
        front.since_ns = min_i64(front.since_ns, foreground->cues[0].app.since_ns);
    if (front.pid != foreground->latest.pid && !is_overtaken(foreground, front.pid))
        add_change(foreground, &front);
    else if (!foreground->is_known)
        add_change(foreground, &(struct front){.since_ns = front.since_ns});

    /* That an app has left which is not in front any more needs no further list. */
    while (foreground->cue_count > 0 && !is_claim(foreground->cues) &&
           foreground->cues->app.pid != foreground->latest.pid && front.pid == foreground->latest.pid)
        settle(foreground, 1, &empty_since_ns);
}

bool foreground_is_unsettled(const struct foreground *foreground, int64_t time_ns)
{
    return foreground->cue_count > 0 && time_ns >= foreground->cues[0].app.since_ns;
}

const struct front *foreground_at(const struct foreground *foreground, int64_t time_ns)
{
    static const struct front none;

    for (size_t i = foreground->change_count; i > 0; i--) {
        if (foreground->changes[i - 1].since_ns <= time_ns)
            return &foreground->changes[i - 1];
    }
    return &none;
}

size_t foreground_candidates(const struct foreground *foreground, int64_t time_ns, int32_t pids[FRONT_CUES_MAX + 1])
{
    size_t count = 1;

    pids[0] = foreground_at(foreground, time_ns)->pid;
    for (const struct cue *cue = foreground->cues; cue < foreground->cues + foreground->cue_count; cue++) {
        if (cue->app.since_ns <= time_ns && cue->app.pid != pids[0] && cue == first_cue_of(foreground, cue->app.pid))
            pids[count++] = cue->app.pid;
    }
    return count;
}

bool foreground_take_change(struct foreground *foreground, int64_t time_ns, struct front *change)
{
    if (foreground->changes_taken == foreground->change_count ||
        foreground->changes[foreground->changes_taken].since_ns > time_ns)
        return false;
    *change = foreground->changes[foreground->changes_taken++];
    return true;
}
