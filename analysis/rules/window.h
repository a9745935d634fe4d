/* The tally of the latest stretch of phone time. It slides in steps of a fiftieth of its length. */
#pragma once
#include "model/tally.h"

enum { WINDOW_STEPS = 50 };

struct window {
    int64_t step_ns;
    int64_t newest_step;
    struct tally *steps[WINDOW_STEPS]; /* NULL where empty, so that an app costs memory only while it draws. */
};

/* `window` is zeroed, or was in use. */
void window_init(struct window *window, int64_t length_ns);
void window_done(struct window *window);

/* It never slides back. */
void window_slide(struct window *window, int64_t time_ns);

/* Slides, and gives the tally to add to. NULL if `time_ns` has already left the window, or memory has run out. */
struct tally *window_at(struct window *window, int64_t time_ns);

struct tally window_sum(const struct window *window);

/* Only of the steps from the one that holds `from_ns`. */
struct tally window_sum_from(const struct window *window, int64_t from_ns);

/* The start of the oldest step that `holds`; UNKNOWN if there is none. */
int64_t window_first_ns(const struct window *window, bool (*holds)(const struct tally *step));
