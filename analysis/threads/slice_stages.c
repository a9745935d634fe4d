#include "analysis/threads/slice_stages.h"

/* An app whose last frame is no older than this is taken to be animating. */
#define ANIMATING_NS (50 * NS_PER_MS)

/* An app may give its own sections any name, so each counts only inside the stage where Android has it. */
static enum window_stage stage_within(enum window_stage around, enum slice_role around_role, struct bytes name)
{
    if (around_role == ROLE_DO_FRAME || around_role == ROLE_RESYNC) {
        if (bytes_is(name, "input"))
            return STAGE_INPUT;
        if (bytes_is(name, "animation") || bytes_is(name, "insets_animation"))
            return STAGE_ANIMATION;
        if (bytes_is(name, "traversal") || bytes_is(name, "performTraversals"))
            return STAGE_LAYOUT;
    } else if (around == STAGE_LAYOUT) {
        if (bytes_is(name, "draw") || bytes_starts_with(name, "draw-") || bytes_is(name, "Record View#draw()"))
            return STAGE_DRAW;
    } else if (around == STAGE_DRAW || around == STAGE_UPLOAD || around == STAGE_RENDER_THREAD) {
        if (bytes_is(name, "postAndWait"))
            return STAGE_RENDER_THREAD;
        if (bytes_is(name, "syncFrameState"))
            return STAGE_UPLOAD;
        if (bytes_starts_with(name, "dequeueBuffer"))
            return STAGE_BUFFER_WAIT;
        if (bytes_is(name, "queueBuffer")) /* It waits until the GPU has finished the frame before. */
            return STAGE_GPU;
    }
    return around;
}

void stages_begin_slice(struct thread *thread, struct bytes name, int64_t now_ns)
{
    struct open_slice *slice = thread->top;
    struct watch *watch = thread->watch;

    if (slice->role == ROLE_DRAW_FRAME)
        slice->stage = STAGE_RENDER_THREAD;
    else if (slice->role == ROLE_DO_FRAME)
        slice->stage = STAGE_NONE;
    else if (slice->around)
        slice->stage = stage_within(slice->around->stage, slice->around->role, name);
    if (thread->depth == 1 && (now_ns - watch->idle_since_ns > BACK_TO_BACK_NS || watch->busy_since_ns == 0))
        watch->busy_since_ns = now_ns;
}

void stages_end_slice(struct thread *thread, int64_t now_ns)
{
    struct watch *watch = thread->watch;

    if (thread->depth == 1)
        watch->idle_since_ns = now_ns;
    if (thread->top->role == ROLE_DO_FRAME || thread->top->role == ROLE_DRAW_FRAME) {
        watch->frame_ended_ns = now_ns;
        watch->busy_since_ns = 0;
    }
}

void stages_hand_over(const struct thread *ui, const struct watch *render, struct thread_frame *frame, int64_t now_ns)
{
    enum window_stage stage = ui->top ? ui->top->stage : STAGE_NONE;

    /* It has waited its turn, so the time goes to whatever kept the render thread in the frame before. */
    if ((stage == STAGE_DRAW || stage == STAGE_RENDER_THREAD) && now_ns - render->frame_ended_ns <= BACK_TO_BACK_NS) {
        stage = STAGE_RENDER_THREAD;
        for (enum window_stage other = STAGE_BUFFER_WAIT; other <= STAGE_GPU; other++)
            stage = render->stage_ns[other] > render->stage_ns[stage] ? other : stage;
    }
    memcpy(frame->stage_ns, ui->watch->stage_ns, sizeof frame->stage_ns);
    frame->stage_ns[stage] += max_i64(0, now_ns - ui->since_ns);
}

void stages_begin_frame(struct watch *watch, struct thread_frame *frame)
{
    const bool was_held_up = watch->busy_since_ns > 0 && watch->frame_ended_ns > 0 &&
                             watch->busy_since_ns - watch->frame_ended_ns <= ANIMATING_NS;

    frame->busy_since_ns = was_held_up ? watch->busy_since_ns : UNKNOWN;
    memset(watch->stage_ns, 0, sizeof watch->stage_ns);
}
