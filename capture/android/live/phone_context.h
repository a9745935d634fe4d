/* Polls what surrounds the frames: foreground app, screen, heat, battery, load and test conditions, and whether
 * the app has died or stalled. Its commands run in the background, so that a slow one delays no frame. A failure here
 * never ends the capture. */
#pragma once
#include "capture/android/live/android_phone.h"

enum { CONTEXT_FDS_MAX = 4 };

struct context;

/* NULL when out of memory. */
struct context *context_new(struct android_phone *phone);
void context_free(struct context *context);

/* Starts the polls that are due by the phone's `now_ns`. */
void context_ask(struct context *context);

/* When context_ask() is needed before the next step of the rung; INT64_MAX if it is not. */
int64_t context_due_mono_ns(const struct context *context);

/* Fills in what to wait on, and gives the count. */
size_t context_watch(const struct context *context, struct pollfd watched[CONTEXT_FDS_MAX]);

/* Takes what has arrived, without waiting. Sends gauges and changed facts, and updates the phone's `foreground`. */
void context_collect(struct context *context);

/* Waits for the phone's `foreground`, and sends nothing. */
MUST_CHECK int context_read_foreground(struct android_phone *phone, struct error *err);

enum { READING_NAMES_MAX = 24 }; /* More than the context has. Beyond it, facts would be sent at every poll. */

/* Sends every gauge that has a value, and a fact only when it changes. What the phone does not offer, gauge or fact,
 * becomes a fact with the value FACT_UNAVAILABLE. Start one as `{.sink = sink}`. Names must outlive it. */
struct readings {
    struct event_sink sink;
    int64_t time_ns; /* Of what is sent next. */
    size_t count;
    struct sent_fact {
        const char *name;
        uint64_t value_hash;
    } facts[READING_NAMES_MAX];
};

/* NAN, an empty run and NULL stand for "not offered". */
void readings_gauge(struct readings *readings, const char *name, double value);
void readings_fact(struct readings *readings, const char *name, struct bytes value);
void readings_word(struct readings *readings, const char *name, const char *value);

/* Runs the commands that otherwise wait for an incident, so that a bundle has their answers. */
void context_ask_rare(struct android_phone *phone);
