/* Every thread and CPU as the kernel's events have left it. These are the tracker's insides. */
#pragma once
#include "analysis/threads/processes.h"
#include "analysis/threads/round_trips.h"
#include "analysis/threads/time_spent.h"
#include "model/event.h"

enum { CPU_RUNS_KEPT = 16 };

/* Who has lately run on each CPU, and whether its frequency is held down. Zeroed, then cpus_forget_runs(). */
struct cpus {
    bool has_limits;
    struct cpu_state {
        int32_t running_tid;
        uint32_t run_count; /* Ever; the last CPU_RUNS_KEPT are in `runs`. */
        int64_t running_since_ns;
        struct cpu_run {
            int32_t tid;
            int64_t start_ns;
            int64_t end_ns;
        } runs[CPU_RUNS_KEPT];
        int64_t khz; /* These three are 0 until reported. */
        int64_t limit_khz;
        int64_t highest_khz;
    } all[CPUS_MAX];
};

void cpus_forget_runs(struct cpus *cpus);
void cpus_switch(struct cpus *cpus, uint32_t cpu, int32_t leaving_tid, int32_t next_tid, int64_t time_ns);

/* EVENT_CPU_FREQUENCY or EVENT_CPU_LIMIT. */
void cpus_take_frequency(struct cpus *cpus, const struct event *event);

struct cpu_cap {
    int64_t limit_khz;
    int64_t highest_khz;
};

/* Whether the CPU runs at a limit well under the highest frequency that it has been seen to allow. */
bool cpus_is_capped(const struct cpus *cpus, uint32_t cpu, struct cpu_cap *cap);

/* A thread that begins a slice within this of ending one was not idle between them. */
#define BACK_TO_BACK_NS (500 * NS_PER_US)

enum { OPEN_FRAMES_MAX = 256, SLICE_LABEL_MAX = 80 };

struct open_slice {
    struct open_slice *around; /* NULL at depth 1, and once that slice is evicted. */
    int32_t tid;
    uint32_t depth;
    enum slice_role role;
    enum window_stage stage;
    enum cause waits_for; /* Its own, or inherited from the slice around it. */
    int32_t owner_tid;    /* Of the lock that it waits for; 0 if its name does not say. */
    uint8_t label_size;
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
    struct time_spent queue_wait; /* What the render thread was doing while this frame waited for it. */
};

/* Kept only for threads that may draw: main threads, and any that has asked for a vsync or run a frame. */
struct watch {
    int32_t tid;
    bool is_render_thread;
    bool draws;              /* It has asked for a vsync or run a frame. */
    bool issued_io;          /* Since it last woke. */
    bool blocked_on_io;      /* The kernel has said so of the present wait. */
    bool waits_for_draw;     /* Its DrawFrame has begun, so this wait is counted there. */
    int64_t last_blocked_ns; /* The wait that has just ended, while its reason may still come. */
    int64_t work_ns;         /* Ever. */
    uint32_t open_frames;
    unsigned signs;                   /* Since its outermost frame began. */
    int64_t stage_ns[STAGE_NONE + 1]; /* Since its last frame began. */
    int64_t frame_ended_ns;           /* These three are 0 if there is no such time. */
    int64_t idle_since_ns;
    int64_t busy_since_ns;
    struct time_account account;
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
    struct block_queue requests;
    struct block_queue bios;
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

    /* The drawing threads that may be waiting for another, and up to when their chains are booked. */
    size_t waiter_count;
    int32_t waiters[WATCHES_MAX];
    int64_t sampled_ns;
};

/* Finds or adds it. The pointer is valid until the next call but one. */
struct thread *kernel_state_thread(struct tracker *tracker, int32_t tid);
void kernel_state_remove_thread(struct tracker *tracker, struct thread *thread);

/* After a gap nothing from before holds, but names. */
void kernel_state_forget(struct tracker *tracker);

/* "RenderThread (com.example)", as far as that is known. */
void kernel_state_describe_thread(const struct tracker *tracker, int32_t tid, char *out, size_t capacity);

static inline struct open_frame *open_frame_at(const struct tracker *tracker, int32_t tid, uint32_t depth)
{
    return table_find(tracker->open_frames, table_key(tid, depth));
}

/* Of a slice that waits for something: the outermost around it that says so. */
static inline const struct open_slice *wait_root_of(const struct open_slice *slice)
{
    while (slice->around && slice->around->waits_for == slice->waits_for)
        slice = slice->around;
    return slice;
}
