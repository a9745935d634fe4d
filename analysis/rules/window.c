#include "analysis/rules/window.h"

#include <stdlib.h>

void window_done(struct window *window)
{
    free(window->steps);
    window->steps = NULL;
}

void window_init(struct window *window, int64_t length_ns)
{
    window_done(window);
    *window = (struct window){.step_ns = length_ns / WINDOW_STEPS};
}

static int64_t step_of(const struct window *window, int64_t time_ns)
{
    return max_i64(time_ns, 0) / window->step_ns;
}

void window_slide(struct window *window, int64_t time_ns)
{
    const int64_t step = step_of(window, time_ns);

    if (step - window->used_step >= WINDOW_STEPS)
        window_done(window);
    while (window->steps && window->newest_step < step)
        window->steps[++window->newest_step % WINDOW_STEPS] = (struct tally){0};
    window->newest_step = max_i64(window->newest_step, step);
}

struct tally *window_at(struct window *window, int64_t time_ns)
{
    const int64_t step = step_of(window, time_ns);

    window_slide(window, time_ns);
    if (step <= window->newest_step - WINDOW_STEPS)
        return NULL;
    if (!window->steps && !(window->steps = calloc(WINDOW_STEPS, sizeof *window->steps)))
        return NULL;
    window->used_step = max_i64(window->used_step, step);
    return &window->steps[step % WINDOW_STEPS];
}

struct tally window_sum_from(const struct window *window, int64_t from_ns)
{
    struct tally sum = {0};

    for (int64_t step = max_i64(step_of(window, from_ns), window->newest_step - WINDOW_STEPS + 1);
         window->steps && step <= window->newest_step; step++)
        tally_merge(&sum, &window->steps[step % WINDOW_STEPS]);
    return sum;
}

struct tally window_sum(const struct window *window)
{
    return window_sum_from(window, 0);
}

int64_t window_first_ns(const struct window *window, bool (*holds)(const struct tally *step))
{
    for (int64_t step = max_i64(0, window->newest_step - WINDOW_STEPS + 1);
         window->steps && step <= window->newest_step; step++) {
        if (holds(&window->steps[step % WINDOW_STEPS]))
            return step * window->step_ns;
    }
    return UNKNOWN;
}
