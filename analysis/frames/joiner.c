#include "analysis/frames/joiner.h"

#include "analysis/frames/expectations.h"
#include "analysis/frames/frame_causes.h"
#include "base/histogram.h"

enum { SAMPLES_NEEDED = 3 };
#define PERIOD_MIN_NS (3 * NS_PER_MS)  /* 333 Hz */
#define PERIOD_MAX_NS (45 * NS_PER_MS) /* 22 Hz */

/* Sticks to one source for as long as that keeps beating. */
static void beat(struct refresh_samples *samples, uint64_t source, int64_t time_ns)
{
    const int64_t interval_ns = time_ns - samples->last_ns;
    const bool is_recent = interval_ns >= 0 && interval_ns <= PERIOD_MAX_NS;

    if (source != samples->source && is_recent)
        return;
    if (is_recent && interval_ns >= PERIOD_MIN_NS)
        samples->intervals_ns[samples->count++ % REFRESH_SAMPLES] = interval_ns;
    samples->source = source;
    samples->last_ns = time_ns;
}

void refresh_meter_take_counter(struct refresh_meter *meter, const struct event *event)
{
    const struct bytes name = event->marker.name;

    if (bytes_is(name, "VSYNC-app") || bytes_is(name, "VSYNC-sf") || bytes_is(name, "VSYNC"))
        beat(&meter->vsyncs, name.size, event->time_ns);
}

void refresh_meter_take_frame(struct refresh_meter *meter, int32_t tid, int64_t start_ns)
{
    beat(&meter->frames, (uint32_t)tid, start_ns);
}

static int64_t median_ns(const struct refresh_samples *samples)
{
    const size_t count = (size_t)(samples->count < REFRESH_SAMPLES ? samples->count : REFRESH_SAMPLES);
    int64_t sorted_ns[REFRESH_SAMPLES];

    memcpy(sorted_ns, samples->intervals_ns, sizeof sorted_ns);
    return count < SAMPLES_NEEDED ? UNKNOWN : percentile_of(sorted_ns, count, 50);
}

int64_t refresh_meter_period_ns(const struct refresh_meter *meter)
{
    const int64_t period_ns = median_ns(&meter->vsyncs);

    return is_known(period_ns) ? period_ns : median_ns(&meter->frames);
}

/* A DrawFrame begins before its doFrame ends, or at the latest just after. */
#define DRAW_FOLLOWS_WITHIN_NS (100 * NS_PER_MS)

/* Shorter than the window by more than one step of time, so that a frame never outwaits its thread work. */
#define WAIT_MAX_NS (JOIN_WINDOW_NS - NS_PER_S)

/* No phone animates below 30 Hz. */
#define LATE_ON_ANY_DISPLAY_NS (NS_PER_S / 30)

/* A present's FrameTimeline row, if it has one, is written at the compositor's next frame. */
#define ROW_FOLLOWS_WITHIN_NS (100 * NS_PER_MS)

bool joiner_init(struct joiner *joiner)
{
    joiner->behind.limit = 2 * WAITING_FRAMES_MAX * (sizeof(struct waiting_frame) + PACKED_RECORD_MAX);
    return stage_finder_init(&joiner->stages);
}

void joiner_done(struct joiner *joiner)
{
    buffer_done(&joiner->behind);
    stage_finder_done(&joiner->stages);
}

static bool awaits_name(const struct joiner *joiner, const struct frame *frame)
{
    if (frame->app[0] || frame->pid <= 0 || !joiner->processes->any_exact)
        return false;
    const struct process *process = processes_get(joiner->processes, frame->pid);
    return process->quality < NAME_FROM_LAYER && !process->name_overdue;
}

static bool timeline_frame_is_ready(const struct joiner *joiner, const struct frame *frame,
                                    const struct work_group *group)
{
    const struct expectation *expected = expectations_find(joiner->expectations, frame->pid, frame->token);

    if (frame->prediction_type == PREDICTION_VALID && frame->token != 0 && !(expected && is_known(expected->start_ns)))
        return false;
    if (frame->kind == FRAME_DISPLAY)
        return true;
    /* An expired transaction has no expected row, but the next layer of its process may bring one for its token. */
    const struct display_frame *display = expectations_display(joiner->expectations, frame->display_token);
    if (!frame->drawn && frame->token != 0 && !(expected && is_known(expected->start_ns)) && display &&
        joiner->now_ns <= display->present_ns + ROW_FOLLOWS_WITHIN_NS)
        return false;
    if (frame->verdict == VERDICT_MISSED && group && group->open_ui + group->open_draws > 0)
        return false;
    if (stage_finder_awaits(&joiner->stages, frame))
        return false;
    return frame->display_token <= 0 || display;
}

static bool slice_frame_is_ready(const struct joiner *joiner, const struct frame *frame, const struct work_group *group)
{
    const bool draw_may_follow = !(group && group->has_draw) && joiner->now_ns < frame->end_ns + DRAW_FOLLOWS_WITHIN_NS;

    return joiner->work->any_draw && !draw_may_follow && !(group && group->open_draws > 0) &&
           (is_known(frame->refresh_ns) || is_known(refresh_meter_period_ns(joiner->refresh)));
}

/* The render thread drew it alone. It may wait a whole refresh for a buffer and be on time, so it gets no verdict. */
static bool is_animation(const struct frame *frame, int64_t group_number)
{
    return frame->render_tid != 0 && !is_known(group_number);
}

static bool is_ready(const struct joiner *joiner, const struct frame *frame, int64_t group_number)
{
    const struct work_group *group = thread_work_group(joiner->work, frame->pid, group_number);

    if (frame->kind == FRAME_SURFACE && awaits_name(joiner, frame))
        return false;
    if (source_is_timeline(frame->source))
        return timeline_frame_is_ready(joiner, frame, group);
    if (source_can(frame->source, FILLS_IN_LAYERS) && is_known(group_number))
        return joiner->now_ns > frame_time_ns(frame) + ROW_FOLLOWS_WITHIN_NS;
    return !source_is_slices(frame->source) || is_animation(frame, group_number) ||
           slice_frame_is_ready(joiner, frame, group);
}

static void complete_timeline_frame(const struct joiner *joiner, struct frame *frame,
                                    const struct display_frame *display)
{
    const struct expectation *expected = expectations_find(joiner->expectations, frame->pid, frame->token);

    if (expected) {
        frame->expected_start_ns = expected->start_ns;
        frame->deadline_ns = expected->end_ns;
    }
    if (!frame_was_dropped(frame))
        frame->present_ns = frame->kind == FRAME_DISPLAY ? frame->end_ns : display ? display->present_ns : UNKNOWN;
}

/* Without FrameTimeline nobody states a deadline, so the frame gets one refresh period from its start. */
static void complete_slice_frame(const struct joiner *joiner, struct frame *frame,
                                 const struct frame_witnesses *witnesses)
{
    const struct work_group *group = witnesses->group;
    const struct thread_frame *ui = witnesses->ui;

    frame->drawn = thread_work_drew(joiner->work, group);
    frame->unfinished = group && group->open_draws > 0 && !is_known(group->draw_end_ns);
    frame->end_ns = frame->unfinished ? UNKNOWN : max_i64(frame->end_ns, group ? group->draw_end_ns : UNKNOWN);
    if (!is_known(frame->refresh_ns))
        frame->refresh_ns = refresh_meter_period_ns(joiner->refresh);
    if (frame->unfinished || !frame->drawn)
        return;
    if (!is_known(frame->refresh_ns)) {
        frame->verdict = frame->end_ns - frame->start_ns > LATE_ON_ANY_DISPLAY_NS ? VERDICT_MISSED : VERDICT_UNKNOWN;
        return;
    }
    /* If other work held the doFrame up, its vsync came within a period of that work's start at the latest. */
    frame->expected_start_ns = ui && is_known(ui->busy_since_ns)
                                   ? min_i64(frame->start_ns, ui->busy_since_ns + frame->refresh_ns)
                                   : frame->start_ns;
    frame->deadline_ns = frame->expected_start_ns + frame->refresh_ns;
    frame->verdict = frame->end_ns > frame->deadline_ns ? VERDICT_MISSED : VERDICT_ON_TIME;
}

static void name_app(struct joiner *joiner, struct frame *frame)
{
    if (frame->app[0] || frame->pid <= 0)
        return;
    struct process *process = processes_get(joiner->processes, frame->pid);
    process->has_frames = true;
    process->name_overdue |= process->quality < NAME_FROM_LAYER;
    /* A text trace may never name its processes. The end of the name, which a main thread keeps, beats none. */
    if (process->quality >= NAME_FROM_LAYER || source_is_slices(frame->source))
        memcpy(frame->app, process->name, sizeof frame->app);
}

static struct late_spell *spell_of(struct joiner *joiner, const struct frame *frame)
{
    const uint64_t owner = frame->pid > 0 ? (uint64_t)frame->pid : frame->layer_id;
    struct late_spell *oldest = joiner->spells;

    for (struct late_spell *spell = joiner->spells; spell < joiner->spells + LATE_SPELLS_KEPT; spell++) {
        if (spell->owner == owner)
            return spell;
        oldest = spell->until_ns < oldest->until_ns ? spell : oldest;
    }
    *oldest = (struct late_spell){.owner = owner};
    return oldest;
}

/* Frames that queue behind a late one are late with it, and so are its app's other windows. The user waits once. */
static void share_lateness(struct joiner *joiner, struct frame *frame)
{
    struct late_spell *spell = spell_of(joiner, frame);
    const struct lateness late = frame_lateness(frame);
    const int64_t from_ns = late.until_ns - late.length_ns;

    if (late.length_ns > 0) {
        const int64_t shared_ns = min_i64(late.until_ns, spell->until_ns) - max_i64(from_ns, spell->from_ns);

        frame->shared_ns = max_i64(0, shared_ns);
        spell->from_ns = shared_ns < 0 ? from_ns : min_i64(from_ns, spell->from_ns);
        spell->until_ns = shared_ns < 0 ? late.until_ns : max_i64(late.until_ns, spell->until_ns);
    }
    /* Where no deadline is told, the next frame is not due until a refresh after this one. */
    if (!is_known(frame->deadline_ns) && is_known(frame->refresh_ns))
        *spell = (struct late_spell){spell->owner, 0, frame_time_ns(frame) + frame->refresh_ns};
}

/* The touch of a dropped frame is answered by its app's next picture. */
static void time_answer(struct joiner *joiner, struct frame *frame, int64_t touched_ns)
{
    if (frame->kind != FRAME_SURFACE || !frame->drawn)
        return;
    if (frame->pid != 0 && frame->pid == joiner->unanswered.pid) {
        if (frame_time_ns(frame) - joiner->unanswered.dropped_ns <= FROZEN_OVER_NS)
            touched_ns = joiner->unanswered.touched_ns;
        joiner->unanswered.pid = 0;
    }
    if (is_known(touched_ns) && frame_was_dropped(frame))
        joiner->unanswered = (struct unanswered_touch){frame->pid, touched_ns, frame_time_ns(frame)};
    frame->input_latency_ns = max_i64(0, known_difference(frame->present_ns, touched_ns));
}

static void send(struct joiner *joiner, struct record *record, int64_t group_number)
{
    struct frame *frame = &record->frame;

    if (source_can(frame->source, FILLS_IN_LAYERS) && is_known(group_number) &&
        layers_take_repeated_present(joiner->layers, group_number, frame_time_ns(frame), joiner->expectations))
        return;
    struct frame_witnesses witnesses = {.group = thread_work_group(joiner->work, frame->pid, group_number),
                                        .display = expectations_display(joiner->expectations, frame->display_token),
                                        .threads_were_traced = joiner->threads_are_traced};

    name_app(joiner, frame);
    if (witnesses.group) {
        witnesses.ui = thread_work_ui_frame(joiner->work, frame->pid, group_number, frame->start_ns);
        frame->ui_tid = witnesses.ui ? witnesses.ui->tid : 0;
        frame->render_tid = witnesses.group->render_tid;
    }
    if (source_is_timeline(frame->source))
        complete_timeline_frame(joiner, frame, witnesses.display);
    else if (source_is_slices(frame->source) && !is_animation(frame, group_number))
        complete_slice_frame(joiner, frame, &witnesses);
    stage_finder_see(&joiner->stages, frame, &witnesses);
    if (frame->verdict == VERDICT_MISSED)
        explain_frame(frame, &witnesses);
    else if (frame->stage.stage != CAUSE_NONE) /* A long wait for a picture that has no deadline. */
        frame->cause = explanation_of_stage(&frame->stage);
    if (frame->cause.cause == CAUSE_UNKNOWN && !witnesses.group && frame->kind == FRAME_SURFACE)
        circumstances_tell(&joiner->circumstances, frame);
    if (frame->verdict == VERDICT_MISSED || (!is_known(frame->deadline_ns) && is_known(frame->refresh_ns)))
        share_lateness(joiner, frame);
    if (frame->input_latency_ns == 0)
        time_answer(joiner, frame, witnesses.group ? witnesses.group->touched_ns : UNKNOWN);
    record->time_ns = frame_time_ns(frame);
    joiner->records.take(joiner->records.context, record);
}

static bool take_waiting(struct bytes *behind, struct waiting_frame *waiting, struct bytes *packed)
{
    if (!bytes_take(behind, sizeof *waiting, packed))
        return false;
    memcpy(waiting, packed->data, sizeof *waiting);
    return bytes_take(behind, waiting->packed_size, packed);
}

static struct bytes those_behind(const struct joiner *joiner)
{
    struct bytes behind = buffer_bytes(&joiner->behind);

    bytes_skip(&behind, joiner->behind_start);
    return behind;
}

static void send_first(struct joiner *joiner)
{
    struct bytes behind = those_behind(joiner);
    struct bytes packed;

    send(joiner, &joiner->first_record, joiner->first.group);
    joiner->waiting_count--;
    if (!take_waiting(&behind, &joiner->first, &packed))
        return;
    record_unpack(packed, &joiner->first_record);
    joiner->behind_start = joiner->behind.size - behind.size;
    if (joiner->behind_start >= behind.size) {
        buffer_drop_front(&joiner->behind, joiner->behind_start);
        joiner->behind_start = 0;
    }
}

void joiner_add(struct joiner *joiner, struct record *record, int64_t group)
{
    struct waiting_frame waiting = {joiner->now_ns, group, frame_time_ns(&record->frame), 0};
    uint8_t *room = NULL;

    record->type = RECORD_FRAME;
    record->time_ns = waiting.time_ns;
    if (joiner->waiting_count == 0 && is_ready(joiner, &record->frame, group)) {
        send(joiner, record, group);
        return;
    }
    while (
        joiner->waiting_count == WAITING_FRAMES_MAX ||
        (joiner->waiting_count > 0 && !(room = buffer_reserve(&joiner->behind, sizeof waiting + PACKED_RECORD_MAX)))) {
        joiner->sent_early++;
        send_first(joiner);
    }
    joiner->waiting_count++;
    if (!room) {
        joiner->first = waiting;
        joiner->first_record = *record;
        return;
    }
    waiting.packed_size = record_pack(record, room + sizeof waiting);
    memcpy(room, &waiting, sizeof waiting);
    joiner->behind.size += sizeof waiting + waiting.packed_size;
}

void joiner_advance(struct joiner *joiner, int64_t now_ns)
{
    joiner->now_ns = now_ns;
    while (joiner->waiting_count > 0 && (stream_time_has_passed(now_ns, joiner->first.stamp_ns, WAIT_MAX_NS) ||
                                         is_ready(joiner, &joiner->first_record.frame, joiner->first.group)))
        send_first(joiner);
}

int64_t joiner_earliest_ns(const struct joiner *joiner)
{
    int64_t earliest_ns = joiner->waiting_count > 0 ? joiner->first.time_ns : INT64_MAX;
    struct waiting_frame waiting;
    struct bytes packed;

    for (struct bytes behind = those_behind(joiner); take_waiting(&behind, &waiting, &packed);)
        earliest_ns = min_i64(earliest_ns, waiting.time_ns);
    return earliest_ns;
}
