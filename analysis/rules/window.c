#include "analysis/rules/window.h"

#include <stdlib.h>

static void empty_step(struct window *window, int64_t step)
{
    free(window->steps[step % WINDOW_STEPS]);
    window->steps[step % WINDOW_STEPS] = NULL;
}

void window_done(struct window *window)
{
    for (int64_t step = 0; step < WINDOW_STEPS; step++)
        empty_step(window, step);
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

    window->newest_step = max_i64(window->newest_step, step - WINDOW_STEPS);
    while (window->newest_step < step)
        empty_step(window, ++window->newest_step);
}

struct tally *window_at(struct window *window, int64_t time_ns)
{
    const int64_t step = step_of(window, time_ns);

    window_slide(window, time_ns);
    if (step <= window->newest_step - WINDOW_STEPS)
        return NULL;
    struct tally **kept = &window->steps[step % WINDOW_STEPS];

    return *kept ? *kept : (*kept = calloc(1, sizeof **kept));
}

struct tally window_sum_from(const struct window *window, int64_t from_ns)
{
    struct tally sum = {0};

    for (int64_t step = max_i64(step_of(window, from_ns), window->newest_step - WINDOW_STEPS + 1);
         step <= window->newest_step; step++) {
        if (window->steps[step % WINDOW_STEPS])
            tally_merge(&sum, window->steps[step % WINDOW_STEPS]);
    }
    return sum;
}

struct tally window_sum(const struct window *window)
{
    return window_sum_from(window, 0);
}

int64_t window_first_ns(const struct window *window, bool (*holds)(const struct tally *step))
{
    for (int64_t step = max_i64(0, window->newest_step - WINDOW_STEPS + 1); step <= window->newest_step; step++) {
        if (window->steps[step % WINDOW_STEPS] && holds(window->steps[step % WINDOW_STEPS]))
            return step * window->step_ns;
    }
    return UNKNOWN;
}
