#include "analysis/run/evidence.h"

#include "base/text.h"

/* A blank entry at its rank, or NULL if the frame is not among the worst. */
static struct run_frame *rank_frame(struct evidence *evidence, int64_t time_ns, int64_t lateness_ns)
{
    struct run_result *result = evidence->result;
    size_t rank = result->worst_count;

    while (rank > 0 && evidence->lateness_ns[rank - 1] < lateness_ns)
        rank--;
    if (rank == RUN_WORST_MAX)
        return NULL;
    result->worst_count = min_size(result->worst_count + 1, RUN_WORST_MAX);
    for (size_t i = result->worst_count - 1; i > rank; i--) {
        result->worst[i] = result->worst[i - 1];
        evidence->lateness_ns[i] = evidence->lateness_ns[i - 1];
    }
    evidence->lateness_ns[rank] = lateness_ns;
    result->worst[rank] = (struct run_frame){.offset_ns = time_ns,
                                             .time_ns = time_ns,
                                             .token = UNKNOWN,
                                             .overrun_ns = UNKNOWN,
                                             .cause.evidence_ns = UNKNOWN};
    return &result->worst[rank];
}

static void take_missed(struct evidence *evidence, const struct frame *frame)
{
    const int64_t overrun_ns = frame_overrun_ns(frame);
    struct run_frame *worst =
        rank_frame(evidence, frame_time_ns(frame), is_known(overrun_ns) ? overrun_ns : frame_length_ns(frame));
    struct explanation *strongest = &evidence->strongest[frame->cause.cause < CAUSE_COUNT ? frame->cause.cause : 0];

    if (strongest->cause == CAUSE_NONE || frame->cause.evidence_ns > strongest->evidence_ns)
        *strongest = frame->cause;
    if (!worst)
        return;
    worst->token = frame->token;
    worst->duration_ns = frame_length_ns(frame);
    worst->overrun_ns = overrun_ns;
    worst->cause = frame->cause;
    memcpy(worst->app, frame->app, sizeof worst->app);
    memcpy(worst->layer, frame->layer, sizeof worst->layer);
    if (frame->source == SOURCE_FRAMETIMELINE) {
        worst->tag = jank_tag_of(frame->jank_type, frame->present_type, false);
        jank_types_text(frame->jank_type, worst->jank_type);
    }
}

void evidence_take_interval(struct evidence *evidence, const struct fps_interval *interval)
{
    if (interval->picture->verdict != VERDICT_UNKNOWN || interval->hitch_ns == 0)
        return;
    struct run_frame *worst = rank_frame(evidence, interval->picture->time_ns, interval->hitch_ns);

    if (worst)
        worst->duration_ns = interval->length_ns;
}

static struct run_death *find_death(struct run_result *result, const char *app, int32_t pid)
{
    for (struct run_death *death = result->deaths; death < result->deaths + result->death_count; death++) {
        if (death->pid == pid && strcmp(death->app, app) == 0)
            return death;
    }
    return NULL;
}

static struct run_death *add_death(struct run_result *result, const char *app, int32_t pid, int64_t time_ns)
{
    struct run_death *death = find_death(result, app, pid);

    if (death)
        return death;
    if (result->death_count == RUN_DEATHS_MAX) {
        losses_add(&result->losses, LOSS_DEATHS_NOT_LISTED, 1);
        return NULL;
    }
    death = &result->deaths[result->death_count++];
    *death = (struct run_death){.offset_ns = time_ns, .restarted_offset_ns = UNKNOWN, .pid = pid};
    text_copy(death->app, sizeof death->app, app);
    return death;
}

void evidence_take_death(struct evidence *evidence, const char *app, int32_t pid, int64_t time_ns)
{
    add_death(evidence->result, app, pid, time_ns);
}

static struct drawing_process *process_of(struct evidence *evidence, const struct frame *frame)
{
    struct drawing_process *oldest = evidence->processes;

    for (size_t i = 0; i < evidence->process_count; i++) {
        if (strcmp(evidence->processes[i].name, frame->app) == 0)
            return &evidence->processes[i];
        if (evidence->processes[i].last_ns < oldest->last_ns)
            oldest = &evidence->processes[i];
    }
    if (evidence->process_count < EVIDENCE_PROCESSES_MAX)
        oldest = &evidence->processes[evidence->process_count++];
    else
        losses_add(&evidence->result->losses, LOSS_PROCESSES_NOT_FOLLOWED, 1);
    *oldest = (struct drawing_process){.pid = frame->pid, .last_ns = UNKNOWN};
    memcpy(oldest->name, frame->app, sizeof oldest->name);
    return oldest;
}

/* An app that draws under a new pid has died under the old one, unless that draws again: a phone can run two copies. */
static void follow_process(struct evidence *evidence, const struct frame *frame)
{
    struct run_result *result = evidence->result;
    struct drawing_process *process = process_of(evidence, frame);
    const int64_t time_ns = frame_time_ns(frame);

    if (process->pid != frame->pid && time_ns < process->last_ns)
        return;
    if (process->pid != frame->pid) {
        struct run_death *death = find_death(result, frame->app, frame->pid);

        if (death) {
            memmove(death, death + 1, (size_t)(result->deaths + --result->death_count - death) * sizeof *death);
        } else if ((death = add_death(result, frame->app, process->pid, process->last_ns))) {
            death->offset_ns = process->last_ns;
            death->restarted_offset_ns = time_ns;
        }
    }
    process->pid = frame->pid;
    process->last_ns = max_i64(process->last_ns, time_ns);
}

void evidence_take_frame(struct evidence *evidence, const struct frame *frame)
{
    if (frame->verdict == VERDICT_MISSED)
        take_missed(evidence, frame);
    if (frame->pid > 0 && frame->app[0] && frame->drawn && !frame->unfinished)
        follow_process(evidence, frame);
}

static void rank_causes(const struct evidence *evidence)
{
    struct run_result *result = evidence->result;

    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        struct run_cause entry = {result->whole.frames.causes[cause], evidence->strongest[cause]};
        size_t rank = result->cause_count;

        if (entry.frames == 0)
            continue;
        if (entry.worst.cause != cause)
            entry.worst = (struct explanation){.cause = cause, .evidence_ns = UNKNOWN};
        for (; rank > 0 && result->causes[rank - 1].frames < entry.frames; rank--)
            result->causes[rank] = result->causes[rank - 1];
        result->causes[rank] = entry;
        result->cause_count++;
    }
}

void evidence_finish(struct evidence *evidence, int64_t origin_ns)
{
    struct run_result *result = evidence->result;

    rank_causes(evidence);
    for (size_t i = 0; i < result->worst_count; i++)
        result->worst[i].offset_ns = known_difference(result->worst[i].offset_ns, origin_ns);
    for (struct run_death *death = result->deaths; death < result->deaths + result->death_count; death++) {
        death->offset_ns = known_difference(death->offset_ns, origin_ns);
        death->restarted_offset_ns = known_difference(death->restarted_offset_ns, origin_ns);
    }
}
