#include "analysis/threads/slice_stack.h"

#include "analysis/threads/slice_stages.h"
#include "analysis/threads/time_charging.h"
#include "base/text.h"

/* What the names of Android's own slices say about a thread. */

struct slice_meaning {
    enum slice_role role;
    int64_t token;        /* UNKNOWN if the name has no valid one. */
    bool is_bare;         /* A frame slice from before Android 12, whose name has no id at all. */
    enum cause waits_for; /* What a wait inside it is for, or CAUSE_NONE. */
    int32_t owner_tid;
    struct bytes label; /* The part of the name worth showing. */
};

static inline bool role_is_frame(enum slice_role role)
{
    return role == ROLE_DO_FRAME || role == ROLE_NATIVE_FRAME || role == ROLE_DRAW_FRAME;
}

static int64_t take_token(struct bytes rest)
{
    int64_t token = 0;

    return bytes_take_integer(&rest, &token) && token > 0 && (rest.size == 0 || rest.data[0] == ' ') ? token : UNKNOWN;
}

static void read_frame_name(struct slice_meaning *meaning, enum slice_role role, struct bytes rest)
{
    rest = rest.size > 0 && rest.data[rest.size - 1] == '\r' ? bytes_of(rest.data, rest.size - 1) : rest;
    if (rest.size > 0 && !bytes_take_prefix(&rest, " "))
        return;
    meaning->is_bare = rest.size == 0;
    meaning->role = role == ROLE_DO_FRAME && bytes_take_prefix(&rest, "- resynced to ") ? ROLE_RESYNC : role;
    meaning->token = take_token(rest);
}

static int32_t tid_after(struct bytes name, const char *words)
{
    int64_t tid = 0;

    return bytes_skip_past(&name, words) && bytes_take_integer(&name, &tid) && tid > 0 && tid <= INT32_MAX
               ? (int32_t)tid
               : 0;
}

static void read_lock_name(struct slice_meaning *meaning, struct bytes name)
{
    if (bytes_take_prefix(&name, "Lock contention on ")) {
        meaning->waits_for = bytes_starts_with(name, "GC ") ? CAUSE_GC : CAUSE_LOCK;
        meaning->owner_tid = tid_after(name, "(owner tid: ");
        meaning->label = name;
    } else if (bytes_take_prefix(&name, "monitor contention with ")) {
        struct bytes after = name;

        meaning->waits_for = CAUSE_LOCK;
        meaning->label = bytes_skip_past(&after, ") ") ? bytes_of(name.data, name.size - after.size - 1) : name;
        meaning->owner_tid = tid_after(name, " (");
    } else if (bytes_starts_with(name, "Contending for pthread mutex")) {
        meaning->waits_for = CAUSE_LOCK;
        bytes_take_prefix(&meaning->label, "Contending for ");
    }
}

/* Skia's slices for OpenGL and for Vulkan. Drivers compile on helper threads, so a wait inside them counts too. */
static bool is_shader_compilation(struct bytes name)
{
    return bytes_is(name, "shader_compile") || bytes_is(name, "driver_compile_shader") ||
           bytes_is(name, "driver_link_program") || bytes_is(name, "CreateGraphicsPipeline");
}

/* ART names a collection "<cause> <collector> GC". The rest are the ways in which a thread waits for one. */
static bool is_collection(struct bytes name)
{
    return (name.size > 3 && memcmp(name.data + name.size - 3, " GC", 3) == 0) || bytes_starts_with(name, "GC: ") ||
           bytes_starts_with(name, "WaitForGcToComplete") || bytes_starts_with(name, "Full suspend check") ||
           bytes_starts_with(name, "IncrementDisableThreadFlip");
}

static struct slice_meaning slice_meaning_of(struct bytes name)
{
    struct slice_meaning meaning = {.token = UNKNOWN, .label = name};
    struct bytes rest = name;

    if (bytes_take_prefix(&rest, "Choreographer#doFrame"))
        read_frame_name(&meaning, ROLE_DO_FRAME, rest);
    else if (bytes_take_prefix(&rest, "DrawFrames") || bytes_take_prefix(&rest, "DrawFrame"))
        read_frame_name(&meaning, ROLE_DRAW_FRAME, rest);
    else if (bytes_is(name, "Choreographer#scheduleVsyncLocked"))
        meaning.role = ROLE_VSYNC_REQUEST;
    else if (bytes_is(name, "prepareAndDraw"))
        meaning.role = ROLE_ANIMATION;
    else if (bytes_take_prefix(&rest, "AChoreographer_vsyncCallback"))
        read_frame_name(&meaning, ROLE_NATIVE_FRAME, rest);
    else if (bytes_starts_with(name, "dequeueBuffer") || bytes_starts_with(name, "waitForBufferRelease"))
        meaning.waits_for = CAUSE_BUFFER_WAIT;
    else if (bytes_starts_with(name, "waiting for GPU completion") || bytes_starts_with(name, "waitOnFences"))
        meaning.waits_for = CAUSE_GPU;
    else if (bytes_is(name, "postAndWait"))
        meaning.waits_for = CAUSE_RENDER_THREAD;
    else if (is_shader_compilation(name))
        meaning.waits_for = CAUSE_SHADER_COMPILE;
    else if (is_collection(name))
        meaning.waits_for = CAUSE_GC;
    else
        read_lock_name(&meaning, name);
    return meaning;
}

static unsigned sign_of(struct bytes name)
{
    if (bytes_is(name, "input") || bytes_is(name, "animation") || bytes_is(name, "insets_animation") ||
        bytes_is(name, "commit"))
        return SIGN_CALLBACKS;
    if (bytes_is(name, "traversal") || bytes_is(name, "performTraversals"))
        return SIGN_TRAVERSAL;
    if (bytes_is(name, "measure") || bytes_is(name, "layout"))
        return SIGN_LAYOUT;
    if (bytes_is(name, "draw") || bytes_starts_with(name, "draw-"))
        return SIGN_DRAW;
    return bytes_is(name, "Record View#draw()") || bytes_is(name, "queueBuffer") ? SIGN_PICTURE : 0;
}

static void start_watching(struct tracker *tracker, struct thread *thread)
{
    if (table_is_full(tracker->watches)) {
        struct watch *oldest = table_oldest(tracker->watches);
        struct thread *owner = table_find(tracker->threads, table_key(0, oldest->tid));

        /* Between frames, it loses only what it had been busy with. */
        tracker->threads_evicted += oldest->open_frames > 0;
        if (owner)
            owner->watch = NULL;
        table_remove(tracker->watches, oldest);
    }
    thread->watch = table_add(tracker->watches, table_key(0, thread->tid));
    thread->watch->tid = thread->tid;
}

static struct open_slice *push_slice(struct tracker *tracker, struct thread *thread)
{
    if (table_is_full(tracker->slices)) {
        struct open_slice *oldest = table_oldest(tracker->slices);
        struct thread *owner = table_find(tracker->threads, table_key(0, oldest->tid));
        struct open_slice *inside = table_find(tracker->slices, table_key(oldest->tid, oldest->depth + 1));

        if (owner && owner->top == oldest)
            owner->top = NULL;
        if (inside)
            inside->around = NULL;
        table_remove(tracker->slices, oldest);
        tracker->slices_evicted++;
    }
    const enum cause inherited = thread->top ? thread->top->waits_for : CAUSE_NONE;
    struct open_slice *slice = table_add_unset(tracker->slices, table_key(thread->tid, ++thread->depth));
    slice->around = thread->top;
    slice->tid = thread->tid;
    slice->depth = thread->depth;
    slice->start_ns = tracker->now_ns;
    slice->waits_for = inherited;
    slice->stage = STAGE_NONE;
    slice->work_before_ns = 0;
    return thread->top = slice;
}

/* Before Android 12 slices have no ids: a DrawFrame belongs to the last doFrame of its process's main thread. */
static int64_t group_of(struct tracker *tracker, struct thread *thread, const struct slice_meaning *meaning)
{
    if (meaning->role == ROLE_NATIVE_FRAME)
        return UNKNOWN;
    if (is_known(meaning->token))
        return meaning->token;
    if (meaning->role == ROLE_DO_FRAME)
        return thread->bare_group = --tracker->last_bare_group;
    const struct thread *main_thread = table_find(tracker->threads, table_key(0, thread->pid));
    const bool is_owned =
        meaning->is_bare && main_thread && main_thread->era == tracker->era && main_thread->bare_group;
    return is_owned ? main_thread->bare_group : UNKNOWN;
}

/* Of the doFrames that this DrawFrame may serve, the one that has been waiting for the render thread longest. */
static struct open_frame *find_waiting_frame(const struct tracker *tracker, const struct thread_frame *draw,
                                             struct thread **ui_thread)
{
    struct open_frame *best = NULL;
    int64_t best_rank = INT64_MAX;

    TABLE_FOR_EACH (struct open_frame, open, tracker->open_frames) {
        if (open->frame.role != ROLE_DO_FRAME || open->frame.pid != draw->pid ||
            (open->frame.group != draw->group && open->resynced_token != draw->group))
            continue;
        struct thread *thread = table_find(tracker->threads, table_key(0, open->frame.tid));
        if (!thread || !thread->watch)
            continue;
        const bool has_asked = thread->top && thread->top->waits_for == CAUSE_RENDER_THREAD;
        const int64_t rank =
            has_asked && !thread->watch->waits_for_draw ? thread->since_ns : TIME_MAX_NS + open->handed_over;
        if (rank < best_rank) {
            best = open;
            best_rank = rank;
            *ui_thread = thread;
        }
    }
    return best;
}

/* From here the frame's fate lies with the render thread. The wait for it is put down to what it was doing. */
static void hand_over(struct tracker *tracker, const struct watch *render, struct thread_frame *draw)
{
    struct thread *ui_thread = NULL;
    struct open_frame *open = find_waiting_frame(tracker, draw, &ui_thread);

    if (!open)
        return;
    struct watch *watch = ui_thread->watch;
    stages_hand_over(ui_thread, render, &open->frame, tracker->now_ns);
    if (ui_thread->state == THREAD_SLEEPING) {
        const int64_t waited_ns = tracker->now_ns - ui_thread->since_ns;

        if (!open->handed_over)
            open->queue_wait.spent_ns[CAUSE_UNKNOWN] +=
                waited_ns - time_spent_add(&open->queue_wait, &draw->lead_in, waited_ns);
        watch->waits_for_draw = true;
    } else {
        charge_thread(tracker, ui_thread);
    }
    if (!open->handed_over) {
        draw->serves_resynced = draw->group != open->frame.group;
        open->frame.drawn_group = draw->group;
    }
    open->handed_over = true;
    memcpy(open->spent_at_handover_ns, watch->account.spent_ns, sizeof open->spent_at_handover_ns);
}

static void begin_frame(struct tracker *tracker, struct thread *thread, const struct slice_meaning *meaning)
{
    struct watch *watch = thread->watch;
    struct open_frame *open =
        table_add_evicting(tracker->open_frames, table_key(thread->tid, thread->depth), &tracker->slices_evicted);
    struct thread_frame *frame = &open->frame;

    open->resynced_token = UNKNOWN;
    frame->role = meaning->role;
    frame->pid = thread->pid;
    frame->tid = thread->tid;
    frame->token = meaning->token;
    frame->is_bare = meaning->is_bare;
    frame->group = frame->drawn_group = group_of(tracker, thread, meaning);
    frame->start_ns = tracker->now_ns;
    memcpy(open->states_before_ns, thread->state_ns, sizeof open->states_before_ns);
    time_spent_from_account(&frame->lead_in, &watch->account, watch->account.spent_ns);
    account_clear(&watch->account);
    if (watch->open_frames++ == 0)
        watch->signs = 0;
    table_make_newest(tracker->watches, watch);
    binder_abandon_calls(&tracker->binder, thread->tid, UNKNOWN);
    if (meaning->role == ROLE_DRAW_FRAME) {
        watch->is_render_thread = true;
        if (is_known(frame->group))
            hand_over(tracker, watch, frame);
    }
    stages_begin_frame(watch, frame);
    tracker->listener.frame_begun(tracker->listener.context, frame);
}

/* An animation may find nothing to draw. */
static void note_picture(struct open_slice *slice, struct bytes name)
{
    if (!bytes_starts_with(name, "eglSwapBuffers") && !bytes_is(name, "queueBuffer"))
        return;
    for (; slice; slice = slice->around)
        slice->role = slice->role == ROLE_ANIMATION ? ROLE_ANIMATION_FRAME : slice->role;
}

void slices_begin(struct tracker *tracker, struct thread *thread, const struct event *event)
{
    const struct slice_meaning meaning = slice_meaning_of(event->marker.name);

    if (event->marker.pid > 0)
        thread->pid = event->marker.pid;
    if (!thread->watch && (meaning.role != ROLE_NONE || thread->tid == thread->pid))
        start_watching(tracker, thread);

    struct open_slice *slice = push_slice(tracker, thread);
    slice->role = meaning.role;
    slice->owner_tid = meaning.owner_tid;
    note_picture(slice, event->marker.name);
    if (role_is_frame(meaning.role) || slice->waits_for == CAUSE_NONE)
        slice->waits_for = meaning.waits_for;
    slice->label_size = (uint8_t)min_size(meaning.label.size, sizeof slice->label);
    if (slice->label_size > 0)
        memcpy(slice->label, meaning.label.data, slice->label_size);
    if (!thread->watch)
        return;
    stages_begin_slice(thread, event->marker.name, tracker->now_ns);
    thread->watch->draws |= meaning.role != ROLE_NONE;
    slice->work_before_ns = thread->watch->work_ns;

    if (role_is_frame(meaning.role)) {
        begin_frame(tracker, thread, &meaning);
    } else if (meaning.role == ROLE_RESYNC && is_known(meaning.token)) {
        struct open_frame *open = open_frame_at(tracker, thread->tid, thread->depth - 1);

        if (open)
            open->resynced_token = meaning.token;
    } else if (!thread->watch->is_render_thread) {
        thread->watch->signs |= sign_of(event->marker.name);
    }
}

static void set_states(const struct tracker *tracker, const struct thread *thread, struct open_frame *open)
{
    int64_t *state_ns = open->frame.state_ns;
    const bool tells_waits = tracker->has_wakings || tracker->has_wakeups;

    for (size_t state = 0; state < THREAD_STATES; state++)
        state_ns[state] = thread->state_ns[state] - open->states_before_ns[state];
    const bool is_whole = state_ns[THREAD_UNKNOWN] == 0 && tracker->has_switches && thread->watch;
    for (size_t state = 0; state < THREAD_STATES; state++) {
        if (!is_whole || (state != THREAD_RUNNING && !tells_waits))
            state_ns[state] = UNKNOWN;
    }
}

static void end_frame(struct tracker *tracker, struct thread *thread, struct open_frame *open)
{
    struct thread_frame *frame = &open->frame;
    struct watch *watch = thread->watch;

    frame->end_ns = tracker->now_ns;
    set_states(tracker, thread, open);
    if (watch) {
        frame->signs = watch->signs;
        if (!open->handed_over)
            memcpy(frame->stage_ns, watch->stage_ns, sizeof frame->stage_ns);
        time_spent_from_account(&frame->own, &watch->account,
                                open->handed_over ? open->spent_at_handover_ns : watch->account.spent_ns);
        time_spent_add(&frame->own, &open->queue_wait, TIME_MAX_NS);
        watch->open_frames -= watch->open_frames > 0;
    }
    tracker->listener.frame_ended(tracker->listener.context, frame);
    table_remove(tracker->open_frames, open);
}

static void report_slice(const struct tracker *tracker, const struct thread *thread, const struct open_slice *slice)
{
    char name[SLICE_LABEL_MAX + 1];

    text_clean(name, sizeof name, bytes_of(slice->label, slice->label_size));
    tracker->activity.take(tracker->activity.context, &(struct thread_activity){.tid = thread->tid,
                                                                                .start_ns = slice->start_ns,
                                                                                .end_ns = tracker->now_ns,
                                                                                .depth = thread->depth - 1,
                                                                                .cause = slice->waits_for,
                                                                                .name = name});
}

/* It has no doFrame and no id, so nothing joins it. */
static void end_animation_frame(const struct tracker *tracker, const struct thread *thread, int64_t start_ns)
{
    const struct thread_frame frame = {.role = ROLE_ANIMATION_FRAME,
                                       .pid = thread->pid,
                                       .tid = thread->tid,
                                       .token = UNKNOWN,
                                       .group = UNKNOWN,
                                       .drawn_group = UNKNOWN,
                                       .start_ns = start_ns,
                                       .end_ns = tracker->now_ns};

    tracker->listener.frame_ended(tracker->listener.context, &frame);
}

void slices_end(struct tracker *tracker, struct thread *thread)
{
    struct open_slice *slice = thread->top;

    if (thread->depth == 0)
        return;
    if (slice) {
        struct open_frame *open =
            role_is_frame(slice->role) ? open_frame_at(tracker, thread->tid, thread->depth) : NULL;

        latency_add(&tracker->totals.slices, tracker->now_ns - slice->start_ns);
        if (thread->has_called)
            thread->has_called = binder_abandon_calls(&tracker->binder, thread->tid, slice->start_ns);
        if (thread->watch && tracker->activity.take)
            report_slice(tracker, thread, slice);
        if (thread->watch)
            stages_end_slice(thread, tracker->now_ns);
        if (open)
            end_frame(tracker, thread, open);
        else if (thread->watch && (slice->role == ROLE_NONE || slice->role >= ROLE_ANIMATION))
            charge_slice_work(thread, slice);
        if (slice->role == ROLE_ANIMATION_FRAME)
            end_animation_frame(tracker, thread, slice->start_ns);
        thread->top = slice->around;
        table_remove(tracker->slices, slice);
    }
    thread->depth--;
}
