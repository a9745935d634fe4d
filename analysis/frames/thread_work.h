/* Keeps the doFrames and DrawFrames of the last seconds, grouped by process and token, for frames to be joined to. */
#pragma once
#include "analysis/frames/expectations.h"
#include "analysis/frames/touches.h"
#include "analysis/threads/tracker.h"

enum { UI_FRAMES_PER_GROUP = 8 }; /* Further doFrames are reported, but explain no frame. */

struct work_group {
    int64_t stamp_ns;
    bool has_ui;
    bool has_draw;
    unsigned signs;          /* Of its doFrames. */
    bool draw_is_late_extra; /* The open DrawFrame came after the frame's own: an animation on the render thread. */
    uint32_t ui_count;
    uint32_t open_ui;
    uint32_t open_draws;
    int32_t render_tid;
    int64_t render_ns; /* These three are UNKNOWN until a DrawFrame has ended. */
    int64_t draw_start_ns;
    int64_t draw_end_ns;
    int64_t touched_ns;           /* Of the touch that it answers, or UNKNOWN. */
    int64_t stage_ns[STAGE_NONE]; /* Of its DrawFrames. */
    struct time_spent draw_lead_in;
    struct time_spent draws;
};

/* A finished doFrame or native callback, once all that belongs to it has had time to come. Times may be UNKNOWN. */
struct thread_row {
    const struct thread_frame *ui;
    const char *app;
    int64_t render_ns;
    int64_t vsync_delay_ns;
    int64_t cpu_time_ns;
    bool cpu_estimated;
};

struct thread_row_listener {
    void (*take)(void *context, const struct thread_row *row);
    void *context;
};

struct thread_work {
    const struct expectations *expectations;
    const struct processes *processes;
    struct thread_row_listener rows;
    struct table *groups;
    struct table *ui_frames;
    struct touches touches;
    int64_t now_ns;
    bool any_draw;
    bool any_callbacks;       /* The trace shows Choreographer's steps. */
    uint64_t frames_with_ids; /* The two ways in which Perfetto's standard library counts android_frames. */
    uint64_t owned_bare_draws;
    uint64_t evicted;
};

/* Keeps both pointers. */
bool thread_work_init(struct thread_work *work, const struct expectations *expectations,
                      const struct processes *processes);
void thread_work_done(struct thread_work *work);

void thread_work_begin(struct thread_work *work, const struct thread_frame *frame);
void thread_work_end(struct thread_work *work, const struct thread_frame *frame);

/* Reports and forgets what has left the window. INT64_MAX ends the stream. */
void thread_work_advance(struct thread_work *work, int64_t now_ns);

const struct work_group *thread_work_group(const struct thread_work *work, int32_t pid, int64_t group);

/* Whether the group's doFrames gave a new picture. They did if the trace cannot show otherwise. `group` may be NULL. */
bool thread_work_drew(const struct thread_work *work, const struct work_group *group);

/* Of the group's doFrames, the one that began closest to `near_ns`; NULL if it has none. */
const struct thread_frame *thread_work_ui_frame(const struct thread_work *work, int32_t pid, int64_t group,
                                                int64_t near_ns);
