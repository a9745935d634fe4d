/* Follows every thread through the kernel's events, and folds each doFrame and DrawFrame into one record. */
#pragma once
#include "analysis/threads/binder.h"
#include "analysis/threads/block.h"
#include "analysis/threads/evidence.h"
#include "analysis/threads/slice_names.h"
#include "model/losses.h"

enum { THREAD_NAME_MAX = 32, THREAD_STATES = THREAD_BLOCKED + 1 };

/* A frame slice. Only the first block is set when it begins. */
struct thread_frame {
    enum slice_role role;
    int32_t pid;
    int32_t tid;
    int64_t token; /* From its name; or UNKNOWN. */
    int64_t group; /* What it shares with its DrawFrames: the token, else a negative number of ours, else UNKNOWN. */
    bool is_bare;
    bool serves_resynced; /* A DrawFrame whose doFrame, still open, began under another token. */
    int64_t start_ns;

    int64_t end_ns;
    int64_t drawn_group;             /* A doFrame's `group`, unless it was drawn under the token that it resynced to. */
    int64_t state_ns[THREAD_STATES]; /* By enum thread_state; UNKNOWN where the trace does not tell. */
    struct evidence lead_in;         /* What the thread had been busy with, since it last had nothing to do. */
    struct evidence own;             /* For a doFrame, only up to where the render thread took over. */
};

/* A finished slice (`state` is THREAD_UNKNOWN), or a stretch in one state, of a thread that draws. */
struct thread_activity {
    int32_t tid;
    int64_t start_ns;
    int64_t end_ns;
    uint32_t depth;
    enum thread_state state;
    enum cause cause;
    const char *name; /* Clean text, valid for the call. */
};

struct tracker_listener {
    void (*frame_begun)(void *context, const struct thread_frame *frame);
    void (*frame_ended)(void *context, const struct thread_frame *frame);
    void *context;
};

struct activity_listener {
    void (*take)(void *context, const struct thread_activity *activity);
    void *context;
};

struct tracker_totals {
    struct latency slices;
    struct latency syncs;
    const struct binder_totals *binder;
    const struct block_totals *requests;
    const struct block_totals *bios;
};

struct tracker;

/* NULL when out of memory. Keeps `processes`. */
struct tracker *tracker_new(struct processes *processes, struct tracker_listener listener);
void tracker_free(struct tracker *tracker);

void tracker_listen_to_activity(struct tracker *tracker, struct activity_listener listener);

/* EVENT_THREAD, and the kernel events. */
void tracker_take(struct tracker *tracker, const struct event *event);

/* Moves the counts of what reached a bound into `losses`. */
void tracker_take_losses(struct tracker *tracker, struct losses *losses);

const struct tracker_totals *tracker_totals(const struct tracker *tracker);

/* "RenderThread (com.example)", as far as that is known. */
void tracker_describe_thread(const struct tracker *tracker, int32_t tid, char *out, size_t capacity);
