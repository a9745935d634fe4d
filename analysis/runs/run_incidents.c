#include "analysis/runs/run_incidents.h"

#include "base/text.h"

/* An ANR comes while the hang that led to it lasts, or soon after the last sight of it. */
#define SAME_HANG_NS (3 * NS_PER_S)

static unsigned gravity_of(enum incident_kind kind)
{
    return incident_is(kind, IS_CRASH | IS_HANG) ? 2 : kind != INCIDENT_ENDED;
}

static struct run_incident *find_death(struct run_result *result, const char *app, int32_t pid)
{
    for (struct run_incident *known = result->incidents; known < result->incidents + result->incident_count; known++) {
        if (incident_is(known->kind, IS_DEATH) && pid > 0 && known->pid == pid && strcmp(known->app, app) == 0)
            return known;
    }
    return NULL;
}

static struct run_incident *find_wait(struct run_result *result, const struct incident *incident, int64_t began_ns)
{
    for (struct run_incident *known = result->incidents; known < result->incidents + result->incident_count; known++) {
        const bool is_same = known->kind == incident->kind && known->offset_ns == began_ns;
        const bool is_its_anr = known->kind != incident->kind && incident_is(known->kind, IS_HANG) &&
                                incident_is(incident->kind, IS_HANG) && !incident_is(known->kind, IS_DEATH) &&
                                began_ns <= known->offset_ns + max_i64(0, known->duration_ns) + SAME_HANG_NS;

        if ((is_same || is_its_anr) && strcmp(known->app, incident->app) == 0)
            return known;
    }
    return NULL;
}

static void remove_entry(struct run_result *result, struct run_incident *entry)
{
    memmove(entry, entry + 1, (size_t)(result->incidents + --result->incident_count - entry) * sizeof *entry);
}

/* NULL if the list is full of graver ones. */
static struct run_incident *add_entry(struct run_result *result, enum incident_kind kind, const char *app, int32_t pid,
                                      int64_t time_ns)
{
    losses_add(&result->losses, LOSS_DEATHS_NOT_LISTED, result->incident_count == RUN_INCIDENTS_MAX);
    for (size_t i = RUN_INCIDENTS_MAX; i > 0 && result->incident_count == RUN_INCIDENTS_MAX; i--) {
        if (gravity_of(result->incidents[i - 1].kind) < gravity_of(kind))
            remove_entry(result, &result->incidents[i - 1]);
    }
    if (result->incident_count == RUN_INCIDENTS_MAX)
        return NULL;
    struct run_incident *entry = &result->incidents[result->incident_count++];
    *entry = (struct run_incident){
        .kind = kind, .pid = pid, .offset_ns = time_ns, .duration_ns = UNKNOWN, .restarted_offset_ns = UNKNOWN};
    text_copy(entry->app, sizeof entry->app, app);
    return entry;
}

/* An unexplained death takes any explanation, an asked one only a graver one, and a hang its ANR. */
static bool explains(enum incident_kind kind, enum incident_kind known)
{
    return known == INCIDENT_DIED || (known == INCIDENT_ENDED && incident_is(kind, IS_CRASH | IS_HANG)) ||
           (known == INCIDENT_HANG && kind == INCIDENT_ANR);
}

bool incidents_take(struct run_incidents *incidents, const struct incident *incident, int64_t time_ns)
{
    struct run_result *result = incidents->result;
    const bool is_death = incident_is(incident->kind, IS_DEATH);
    const int64_t began_ns = incident_began_ns(incident, time_ns);
    struct run_incident *entry =
        is_death ? find_death(result, incident->app, incident->pid) : find_wait(result, incident, began_ns);
    const bool is_new = !entry;

    if (is_new && !(entry = add_entry(result, incident->kind, incident->app, incident->pid, began_ns)))
        return incident->is_over;
    const bool is_better = is_new || (incident->kind != INCIDENT_DIED && explains(incident->kind, entry->kind));

    if (is_better) {
        entry->kind = incident->kind;
        entry->offset_ns =
            is_death ? min_i64(max_i64(entry->offset_ns, began_ns), time_ns) : min_i64(entry->offset_ns, began_ns);
    }
    if (is_better || (incident->kind == entry->kind && !entry->reason[0]))
        text_copy(entry->reason, sizeof entry->reason, incident->reason);
    if (!is_death && time_ns > entry->offset_ns)
        entry->duration_ns = max_i64(entry->duration_ns, time_ns - entry->offset_ns);
    return is_new;
}

static struct drawing_process *process_of(struct run_incidents *incidents, const struct frame *frame)
{
    struct drawing_process *oldest = incidents->processes;

    for (size_t i = 0; i < incidents->process_count; i++) {
        if (strcmp(incidents->processes[i].name, frame->app) == 0)
            return &incidents->processes[i];
        if (incidents->processes[i].last_ns < oldest->last_ns)
            oldest = &incidents->processes[i];
    }
    if (incidents->process_count < RUN_PROCESSES_MAX)
        oldest = &incidents->processes[incidents->process_count++];
    else
        losses_add(&incidents->result->losses, LOSS_PROCESSES_NOT_FOLLOWED, 1);
    *oldest = (struct drawing_process){.pid = frame->pid, .last_ns = UNKNOWN};
    memcpy(oldest->name, frame->app, sizeof oldest->name);
    return oldest;
}

static void take_new_pid(struct run_result *result, const struct drawing_process *process, const struct frame *frame)
{
    struct run_incident *death = find_death(result, frame->app, frame->pid);

    if (death && death->kind == INCIDENT_DIED && death->offset_ns < frame_time_ns(frame)) {
        remove_entry(result, death); /* It draws again: a phone can run two copies. */
        return;
    }
    if (!(death = find_death(result, frame->app, process->pid)))
        death = add_entry(result, INCIDENT_DIED, frame->app, process->pid, process->last_ns);
    if (death && death->kind == INCIDENT_DIED)
        death->offset_ns = process->last_ns;
    if (death)
        death->restarted_offset_ns = frame_time_ns(frame);
}

void incidents_take_frame(struct run_incidents *incidents, const struct frame *frame)
{
    if (frame->pid <= 0 || !frame->app[0] || !frame->drawn || frame->unfinished)
        return;
    struct drawing_process *process = process_of(incidents, frame);

    if (process->pid != frame->pid && frame_time_ns(frame) < process->last_ns)
        return;
    if (process->pid != frame->pid)
        take_new_pid(incidents->result, process, frame);
    process->pid = frame->pid;
    process->last_ns = max_i64(process->last_ns, frame_time_ns(frame));
}

void incidents_finish(struct run_incidents *incidents, int64_t origin_ns)
{
    struct run_result *result = incidents->result;

    for (struct run_incident *entry = result->incidents; entry < result->incidents + result->incident_count; entry++) {
        entry->offset_ns = known_difference(max_i64(entry->offset_ns, origin_ns), origin_ns);
        entry->restarted_offset_ns = known_difference(entry->restarted_offset_ns, origin_ns);
    }
}
