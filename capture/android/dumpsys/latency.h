/* `dumpsys SurfaceFlinger --latency LAYER`, and the `--list` that tells which of an app's layers to ask about. */
#pragma once
#include "capture/android/dumpsys/dump_poll.h"

struct latency;

/* NULL when out of memory. A decoder follows one layer, whose name neither the dump nor its frames have. */
struct latency *latency_new(struct event_sink sink);
void latency_free(struct latency *latency);

/* May change between polls, as the offset does when the phone has slept. */
void latency_set_clock(struct latency *latency, struct poll_clock clock);

/* A second poll's first line also ends the first poll. */
void latency_feed(struct latency *latency, struct bytes chunk);
struct poll_report latency_end_poll(struct latency *latency);

/* No poll follows: sends the frames that were waiting for one. */
void latency_finish(struct latency *latency);

/* Saved dumps: one poll, or many appended. */
extern const struct file_format latency_format;

enum { LAYER_CHOICES_MAX = 8, LISTED_NAME_MAX = 512, LISTED_PACKAGE_MAX = 256 };

/* In rising order of interest. */
enum layer_role {
    LAYER_WINDOW_WITH_HASH, /* On most releases only the parent of the next. */
    LAYER_WINDOW,           /* An activity or dialog. */
    LAYER_SURFACE_VIEW,     /* Holds the buffers up to Android 11; from 12 it is only the parent of the next. */
    LAYER_SURFACE_VIEW_BUFFERS,
};

struct listed_layer {
    enum layer_role role;
    int64_t id;                 /* The number after '#', or UNKNOWN. */
    char name[LISTED_NAME_MAX]; /* As --latency wants it. Not cleaned, not quoted; without NUL or LF. */
};

struct layer_list {
    size_t count;
    struct listed_layer choices[LAYER_CHOICES_MAX]; /* Best first: by role, then the newest. */
    uint64_t left_out;                              /* The app's, for a name too long or too many choices. */
    char package[LISTED_PACKAGE_MAX];
};

void layer_list_read(struct layer_list *list, const char *package, struct bytes text);
