#include "analysis/frames/frame_causes.h"

#include <stdlib.h>

#include "base/text.h"

enum { NORMAL_WORK_SHARE = 4, SECOND_CAUSE_SHARE = 5, REAL_SHARE = 4, LEFT_SHARE = 5 };
#define EVIDENCE_MIN_NS NS_PER_MS
#define SECOND_CAUSE_MIN_NS (2 * NS_PER_MS)

/* The time on the frame's way from its vsync to its end: the main thread, then the render thread, then the GPU. */
struct path {
    struct time_spent ui;
    struct time_spent render;
};

static void add_delay(struct time_spent *spent, const struct time_spent *lead_in, int64_t delay_ns)
{
    if (delay_ns > 0)
        spent->spent_ns[CAUSE_UNKNOWN] += delay_ns - time_spent_add(spent, lead_in, delay_ns);
}

static struct path path_of(const struct frame *frame, const struct frame_witnesses *witnesses)
{
    const struct thread_frame *ui = witnesses->ui;
    const struct work_group *group = witnesses->group;
    /* One doFrame may draw several windows: what came after this one was done did not delay it. */
    const int64_t end_ns = is_known(frame->end_ns) ? frame->end_ns : TIME_MAX_NS;
    struct path path = {0};

    if (ui) {
        time_spent_add(&path.ui, &ui->own, end_ns - ui->start_ns);
        add_delay(&path.ui, &ui->lead_in, known_difference(ui->start_ns, frame->expected_start_ns));
    }
    if (group && is_known(group->draw_end_ns)) {
        time_spent_add(&path.render, &group->draws, end_ns - group->draw_start_ns);
        if (!ui)
            add_delay(&path.render, &group->draw_lead_in,
                      known_difference(group->draw_start_ns, frame->expected_start_ns));
        /* A frame ends with its GPU fence. A dropped one ends when it is dropped, which says nothing of the GPU. */
        if (!frame_was_dropped(frame))
            path.render.spent_ns[CAUSE_GPU] += max_i64(0, known_difference(frame->end_ns, group->draw_end_ns));
    } else if (ui) {
        path.ui.spent_ns[CAUSE_UNKNOWN] += max_i64(0, known_difference(frame->end_ns, ui->end_ns));
    }
    return path;
}

static int64_t spent_ns(const struct path *path, enum cause cause)
{
    return path->ui.spent_ns[cause] + path->render.spent_ns[cause];
}

/* Every frame needs some work on each of the three, so only what goes beyond a normal share counts against it. */
static int64_t excess_ns(const struct path *path, enum cause cause, int64_t budget_ns)
{
    return spent_ns(path, cause) - (cause_is_work(cause) || cause == CAUSE_GPU ? budget_ns / NORMAL_WORK_SHARE : 0);
}

static enum cause largest_cause(const struct path *path, int64_t budget_ns, enum cause except)
{
    enum cause largest = except == CAUSE_APP_WORK ? CAUSE_UNKNOWN : CAUSE_APP_WORK;

    for (enum cause cause = CAUSE_UNKNOWN; cause < CAUSE_COUNT; cause++) {
        if (cause != except && excess_ns(path, cause, budget_ns) > excess_ns(path, largest, budget_ns))
            largest = cause;
    }
    return largest;
}

static void describe(struct explanation *explanation, const struct path *path, enum cause cause)
{
    const bool on_ui = path->ui.spent_ns[cause] >= path->render.spent_ns[cause];
    const bool is_render_threads = cause == CAUSE_RENDER_THREAD || !on_ui;
    const struct time_spent *spent = on_ui ? &path->ui : &path->render;

    explanation->cause = cause;
    explanation->thread = cause == CAUSE_GPU  ? CAUSE_THREAD_NONE
                          : is_render_threads ? CAUSE_THREAD_RENDER
                                              : CAUSE_THREAD_UI;
    explanation->evidence_ns = spent_ns(path, cause);
    text_copy(explanation->culprit, sizeof explanation->culprit, time_spent_culprit(spent, cause));
    if (spent->chained == cause && explanation->culprit[0])
        memcpy(explanation->chain, spent->chain, sizeof explanation->chain);
}

static int64_t budget_of(const struct frame *frame)
{
    return max_i64(0, known_difference(frame->deadline_ns, frame->expected_start_ns));
}

/* A frame in a stuffed queue is late by one turn whatever it does. */
static int64_t delay_to_explain_ns(const struct frame *frame)
{
    return max_i64(0, frame_overrun_ns(frame)) - (frame->jank_type & JANK_BUFFER_STUFFING ? budget_of(frame) : 0);
}

static bool is_real_share(const struct frame *frame, int64_t evidence_ns)
{
    return frame_was_dropped(frame) || max_i64(0, evidence_ns) >= delay_to_explain_ns(frame) / REAL_SHARE;
}

static void forget(struct explanation *explanation)
{
    memset(explanation, 0, sizeof *explanation);
    explanation->evidence_ns = UNKNOWN;
}

static void give_up(struct explanation *explanation, const char *reason)
{
    explanation->cause = CAUSE_UNKNOWN;
    text_copy(explanation->culprit, sizeof explanation->culprit, reason);
}

/* The culprit so far is the slice in which the time went, if any. */
static void place_unknown(struct explanation *explanation)
{
    char slice[CULPRIT_MAX];

    memcpy(slice, explanation->culprit, sizeof slice);
    text_format(explanation->culprit, CULPRIT_MAX, "%s%s", slice[0] ? "chiefly in " : "", slice);
}

static void explain_by_threads(struct frame *frame, const struct frame_witnesses *witnesses)
{
    const struct path path = path_of(frame, witnesses);
    const int64_t budget_ns = budget_of(frame);
    const int64_t overrun_ns = frame_overrun_ns(frame);
    enum cause first = largest_cause(&path, budget_ns, CAUSE_NONE);

    if (excess_ns(&path, first, budget_ns) < EVIDENCE_MIN_NS || (frame_was_dropped(frame) && overrun_ns <= 0)) {
        give_up(&frame->cause, "its threads show nothing unusual");
        return;
    }
    /* Work that would have been on time at full speed is not the app's fault. */
    if (cause_is_work(first) && overrun_ns > 0 && spent_ns(&path, CAUSE_CPU_CAPPED) >= overrun_ns)
        first = CAUSE_CPU_CAPPED;
    if (!is_real_share(frame, spent_ns(&path, first))) {
        give_up(&frame->cause, "nothing that its threads did covers much of the delay");
        return;
    }
    describe(&frame->cause, &path, first);
    if (first == CAUSE_UNKNOWN)
        place_unknown(&frame->cause);
    const enum cause second = largest_cause(&path, budget_ns, first);
    const int64_t worth_naming_ns =
        max_i64(SECOND_CAUSE_MIN_NS, excess_ns(&path, first, budget_ns) / SECOND_CAUSE_SHARE);
    if (second != CAUSE_UNKNOWN && excess_ns(&path, second, budget_ns) >= worth_naming_ns)
        describe(&frame->second_cause, &path, second);
}

static void explain_by_compositor(struct explanation *explanation, uint32_t jank_type,
                                  const struct display_frame *display)
{
    const int64_t lateness_ns = display ? display->lateness_ns : UNKNOWN;

    if (jank_type & JANK_SF_GPU)
        explanation->cause = CAUSE_COMPOSITOR_GPU;
    else if (jank_type & (JANK_SF_CPU | JANK_SF_SCHEDULING))
        explanation->cause = CAUSE_COMPOSITOR_CPU;
    else
        explanation->cause = jank_type & JANK_DISPLAY_HAL ? CAUSE_DISPLAY : CAUSE_PREDICTION_ERROR;
    if (explanation->cause == CAUSE_PREDICTION_ERROR && is_known(lateness_ns))
        explanation->evidence_ns = llabs(lateness_ns);
    else
        explanation->evidence_ns = lateness_ns > 0 ? lateness_ns : UNKNOWN;
}

static const char *what_is_missing(const struct frame *frame, const struct frame_witnesses *witnesses)
{
    if (frame->kind == FRAME_DISPLAY)
        return "the compositor skipped it";
    if (source_kinds[frame->source].no_cause)
        return source_kinds[frame->source].no_cause;
    return witnesses->threads_were_traced ? "it has no doFrame or DrawFrame" : "";
}

/* The stage is the cause where the threads tell no more, and else stands beside theirs. */
static void explain_by_stage(struct frame *frame, const struct frame_witnesses *witnesses)
{
    if (frame->stage.stage == CAUSE_NONE || (frame_was_dropped(frame) && frame_overrun_ns(frame) <= 0))
        return;
    if (frame->cause.cause != CAUSE_UNKNOWN) {
        frame->cause.stage = stage_of_cause(frame, witnesses);
        return;
    }
    if (!is_real_share(frame, stage_growth_ns(&frame->stage)))
        return;
    frame->cause = explanation_of_stage(&frame->stage);
    text_copy(frame->cause.culprit, CULPRIT_MAX, stage_slice(frame, witnesses));
    if (frame->second_cause.cause == frame->cause.cause)
        forget(&frame->second_cause);
}

static void explain_by_app(struct frame *frame, const struct frame_witnesses *witnesses)
{
    if (witnesses->ui || (witnesses->group && is_known(witnesses->group->draw_end_ns)))
        explain_by_threads(frame, witnesses);
    else
        give_up(&frame->cause, what_is_missing(frame, witnesses));
    explain_by_stage(frame, witnesses);
}

/* The platform names the compositor's faults however slight they were, and the app's only if its own work was late. */
static void explain_by_both(struct frame *frame, const struct frame_witnesses *witnesses)
{
    struct explanation compositor;

    forget(&compositor);
    explain_by_compositor(&compositor, frame->jank_type, witnesses->display);
    if (!(frame->jank_type & JANK_MASK_APP) &&
        (frame->kind == FRAME_DISPLAY || is_real_share(frame, compositor.evidence_ns))) {
        frame->cause = compositor;
        return;
    }
    explain_by_app(frame, witnesses);
    if (frame->cause.cause == CAUSE_UNKNOWN && compositor.evidence_ns > max_i64(0, frame_overrun_ns(frame)))
        frame->cause = compositor;
    else if (frame->second_cause.cause == CAUSE_NONE &&
             max_i64(0, compositor.evidence_ns) >= delay_to_explain_ns(frame) / SECOND_CAUSE_SHARE)
        frame->second_cause = compositor;
}

static void say_what_is_left(struct frame *frame)
{
    const int64_t late_ns = frame_lateness(frame).length_ns;
    const int64_t left_ns =
        late_ns - min_i64(frame->cause.evidence_ns, late_ns) - max_i64(0, frame->second_cause.evidence_ns);

    if (left_ns >= max_i64(SECOND_CAUSE_MIN_NS, late_ns / LEFT_SHARE))
        frame->cause.left_ns = left_ns;
}

void explain_frame(struct frame *frame, const struct frame_witnesses *witnesses)
{
    const bool blames_compositor = frame->jank_type & JANK_MASK_COMPOSITOR;

    if (blames_compositor && witnesses->display && !frame_was_dropped(frame))
        frame->shown_late_ns = min_i64(max_i64(0, witnesses->display->lateness_ns), TIME_MAX_NS);
    if (blames_compositor)
        explain_by_both(frame, witnesses);
    else
        explain_by_app(frame, witnesses);
    if (frame->cause.cause > CAUSE_UNKNOWN && frame->cause.evidence_ns >= 0 && is_known(frame_overrun_ns(frame)))
        say_what_is_left(frame);
}
