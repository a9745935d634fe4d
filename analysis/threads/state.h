/* The tracker's insides, shared by its three parts: tracker.c (threads and the scheduler), slices.c and charge.c. */
#pragma once
#include "analysis/threads/cpus.h"
#include "analysis/threads/tracker.h"

enum { THREADS_MAX = 8192, OPEN_SLICES_MAX = 8192, WATCHES_MAX = 256, OPEN_FRAMES_MAX = 256, SLICE_LABEL_MAX = 80 };

struct open_slice {
    struct open_slice *around; /* NULL at depth 1, and once that slice is evicted. */
    int32_t tid;
    uint32_t depth;
    enum slice_role role;
    enum cause waits_for; /* Its own, or inherited from the slice around it. */
    uint8_t label_size;   /* 0 unless the thread is watched. */
    int64_t start_ns;
    int64_t work_before_ns;
    uint8_t label[SLICE_LABEL_MAX];
};

struct open_frame {
    struct thread_frame frame;
    int64_t resynced_token;
    int64_t states_before_ns[THREAD_STATES];
    bool handed_over;
    int64_t spent_at_handover_ns[CAUSE_COUNT];
    struct evidence queue_wait; /* What the render thread was doing while this frame waited for it. */
};

/* Kept only for threads that may draw: main threads, and any that has asked for a vsync or run a frame. */
struct watch {
    int32_t tid;
    bool is_render_thread;
    bool issued_io;          /* Since it last woke. */
    bool blocked_on_io;      /* The kernel has said so of the present wait. */
    bool waits_for_draw;     /* Its DrawFrame has begun, so this wait is counted there. */
    int64_t last_blocked_ns; /* The wait that has just ended, while its reason may still come. */
    int64_t work_ns;         /* Ever. */
    uint32_t open_frames;
    uint32_t wait_root_depth;
    struct tally tally;
};

struct thread {
    int32_t tid;
    int32_t pid;
    enum thread_state state;
    uint32_t cpu;
    uint32_t depth;
    uint32_t era;    /* The tracker's `era` when last touched: after a gap, threads are reset as they are met. */
    bool has_called; /* It may have an open binder call. */
    int64_t since_ns;
    struct open_slice *top;
    struct watch *watch;
    char name[THREAD_NAME_MAX];
    int64_t sync_since_ns;
    int64_t bare_group; /* A main thread's last doFrame without an id. */
    int64_t state_ns[THREAD_STATES];
};

struct tracker {
    struct processes *processes;
    struct tracker_listener listener;
    struct activity_listener activity;
    struct table *threads;
    struct table *slices;      /* By thread and depth. */
    struct table *open_frames; /* The same. */
    struct table *watches;
    struct cpus cpus;
    struct binder binder;
    struct block requests;
    struct block bios;
    struct tracker_totals totals;
    uint32_t era;
    int64_t now_ns;
    int64_t last_bare_group;
    struct thread *last_on_cpu[CPUS_MAX]; /* Guesses that spare most lookups. */
    bool has_switches;                    /* Since the last gap. */
    bool has_wakings;
    bool has_wakeups;
    uint64_t threads_evicted;
    uint64_t slices_evicted;
};

/* tracker.c. The pointer is valid until the next call but one. */
struct thread *tracker_thread(struct tracker *tracker, int32_t tid);

/* slices.c */
void slices_begin(struct tracker *tracker, struct thread *thread, const struct event *event);
void slices_end(struct tracker *tracker, struct thread *thread);
void slices_drop_thread(struct tracker *tracker, struct thread *thread);

/* charge.c: books the time since `thread->since_ns` under the thread's state and, if it is watched, under a cause. */
void charge_thread(struct tracker *tracker, struct thread *thread);

/* The thread has just been given `cpu`, after being runnable since `since_ns`. */
void charge_rivals(struct tracker *tracker, struct thread *thread, uint32_t cpu, int64_t since_ns);

void charge_blocked_reason(struct thread *thread, bool io_wait);
void charge_slice_work(struct thread *thread, const struct open_slice *slice);
