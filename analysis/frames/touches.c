#include "analysis/frames/touches.h"

/* Touches that are delivered within a refresh of each other wait for the same frame. */
#define TOGETHER_NS (20 * NS_PER_MS)

/* No trace says whether a touch called for a frame. A tap nearly always does, however late that comes. The lift at the
 * end of a drag need not, and the next frame may then be a scroll bar that fades. */
#define TAP_PATIENCE_NS NS_PER_S
#define LIFT_PATIENCE_NS (100 * NS_PER_MS)

static struct touched_thread *find_thread(struct touches *touches, int32_t tid)
{
    for (struct touched_thread *thread = touches->threads; thread < touches->threads + TOUCHED_THREADS_MAX; thread++) {
        if (thread->tid == tid && tid > 0)
            return thread;
    }
    return NULL;
}

void touches_take(struct touches *touches, const struct event *touch)
{
    struct touched_thread *thread = find_thread(touches, touch->tid);

    if (touch->tid <= 0)
        return;
    if (!thread) {
        thread = touches->threads;
        for (size_t i = 1; i < TOUCHED_THREADS_MAX; i++)
            thread = touches->threads[i].delivered_ns < thread->delivered_ns ? &touches->threads[i] : thread;
        *thread = (struct touched_thread){.tid = touch->tid};
    }
    if (!thread->is_waiting || thread->was_passed_over || touch->time_ns - thread->delivered_ns > TOGETHER_NS)
        thread->touched_ns = touch->touched_ns;
    thread->is_waiting = true;
    thread->was_passed_over = false;
    thread->ends_drag = thread->dragged_ns > 0 && touch->time_ns - thread->dragged_ns <= LIFT_PATIENCE_NS;
    thread->delivered_ns = touch->time_ns;
}

int64_t touches_answer(struct touches *touches, const struct thread_frame *frame, bool drew)
{
    struct touched_thread *thread = find_thread(touches, frame->tid);

    if (!thread || !thread->is_waiting)
        return UNKNOWN;
    const int64_t waited_ns = frame->start_ns - thread->delivered_ns;
    const bool is_in_time = waited_ns <= (thread->ends_drag ? LIFT_PATIENCE_NS : TAP_PATIENCE_NS);

    if (waited_ns <= 0)
        thread->dragged_ns = thread->delivered_ns;
    thread->is_waiting = is_in_time && !drew;
    thread->was_passed_over = true;
    return is_in_time && drew ? thread->touched_ns : UNKNOWN;
}
