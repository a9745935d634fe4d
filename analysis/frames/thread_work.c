#include "analysis/frames/thread_work.h"

#include <stdlib.h>

#include "analysis/frames/expectations.h"

/* Perfetto's stand-in for the vsync delay and the render thread's time, where either is missing. */
#define ESTIMATED_REST_NS (5 * NS_PER_MS)

struct ui_frame {
    int64_t stamp_ns;
    struct thread_frame frame;
};

bool thread_work_init(struct thread_work *work, const struct expectations *expectations,
                      const struct processes *processes)
{
    *work = (struct thread_work){.expectations = expectations,
                                 .processes = processes,
                                 .groups = table_new(WORK_GROUPS_MAX, sizeof(struct work_group)),
                                 .ui_frames = table_new(WORK_GROUPS_MAX, sizeof(struct ui_frame))};
    return work->groups && work->ui_frames;
}

void thread_work_done(struct thread_work *work)
{
    table_free(work->groups);
    table_free(work->ui_frames);
}

const struct work_group *thread_work_group(const struct thread_work *work, int32_t pid, int64_t group)
{
    return table_find(work->groups, table_key(pid, group));
}

bool thread_work_drew(const struct thread_work *work, const struct work_group *group)
{
    const unsigned signs = group ? group->signs : 0;

    if ((group && group->has_draw) || (signs & SIGN_PICTURE))
        return true;
    if (work->any_draw)
        return false;
    if (signs & (SIGN_TRAVERSAL | SIGN_DRAW))
        return (signs & SIGN_DRAW) || !(signs & SIGN_LAYOUT);
    return !work->any_callbacks;
}

static struct table_key ui_key(int32_t pid, int64_t group, uint32_t slot)
{
    return table_key((int64_t)slot << 32 | (uint32_t)pid, group);
}

const struct thread_frame *thread_work_ui_frame(const struct thread_work *work, int32_t pid, int64_t group,
                                                int64_t near_ns)
{
    const struct thread_frame *nearest = NULL;

    for (uint32_t slot = 0; slot < UI_FRAMES_PER_GROUP; slot++) {
        const struct ui_frame *ui = table_find(work->ui_frames, ui_key(pid, group, slot));

        if (ui && (!nearest || llabs(ui->frame.start_ns - near_ns) < llabs(nearest->start_ns - near_ns)))
            nearest = &ui->frame;
    }
    return nearest;
}

static void close_ui_frame(struct thread_work *work, struct ui_frame *ui)
{
    const struct thread_frame *frame = &ui->frame;
    const struct work_group *group = thread_work_group(work, frame->pid, frame->group);
    const struct expectation *expected = expectations_find(work->expectations, frame->pid, frame->token);
    struct thread_row row = {
        .ui = frame,
        .app = processes_best_name(work->processes, frame->pid),
        .render_ns = group && group->open_draws == 0 ? group->render_ns : UNKNOWN,
        .vsync_delay_ns = expected ? known_difference(expected->first_actual_start_ns, expected->start_ns) : UNKNOWN,
    };

    row.cpu_estimated = !is_known(row.render_ns) || !is_known(row.vsync_delay_ns);
    row.cpu_time_ns =
        frame->end_ns - frame->start_ns + (row.cpu_estimated ? ESTIMATED_REST_NS : row.render_ns + row.vsync_delay_ns);
    if (work->rows.take)
        work->rows.take(work->rows.context, &row);
    table_remove(work->ui_frames, ui);
}

static struct work_group *touch_group(struct thread_work *work, int32_t pid, int64_t number)
{
    struct work_group *group = table_find(work->groups, table_key(pid, number));

    if (!group) {
        group = table_add_evicting(work->groups, table_key(pid, number), &work->evicted);
        group->render_ns = group->draw_start_ns = group->draw_end_ns = group->touched_ns = UNKNOWN;
    }
    group->stamp_ns = work->now_ns;
    table_make_newest(work->groups, group);
    return group;
}

static void note_slice(struct thread_work *work, struct work_group *group, const struct thread_frame *frame)
{
    const bool had_both = group->has_ui && group->has_draw;

    *(frame->role == ROLE_DRAW_FRAME ? &group->has_draw : &group->has_ui) = true;
    work->frames_with_ids += is_known(frame->token) && !had_both && group->has_ui && group->has_draw;
}

void thread_work_begin(struct thread_work *work, const struct thread_frame *frame)
{
    work->any_draw |= frame->role == ROLE_DRAW_FRAME;
    if (!is_known(frame->group))
        return;
    struct work_group *group = touch_group(work, frame->pid, frame->group);
    if (frame->role == ROLE_DRAW_FRAME) {
        work->owned_bare_draws += frame->is_bare;
        group->draw_is_late_extra = frame->is_bare && group->open_ui == 0 && group->has_draw;
        group->open_draws++;
        group->open_ui += frame->serves_resynced;
    } else {
        group->open_ui++;
    }
    note_slice(work, group, frame);
}

static void end_draw(struct work_group *group, const struct thread_frame *frame)
{
    group->open_draws -= group->open_draws > 0;
    group->render_ns = min_i64(max_i64(group->render_ns, 0) + frame->end_ns - frame->start_ns, TIME_MAX_NS);
    if (group->draw_is_late_extra)
        return;
    if (!is_known(group->draw_start_ns)) {
        group->draw_start_ns = frame->start_ns;
        group->draw_lead_in = frame->lead_in;
    }
    group->draw_end_ns = frame->end_ns;
    group->render_tid = frame->tid;
    for (size_t stage = 0; stage < STAGE_NONE; stage++)
        group->stage_ns[stage] = min_i64(group->stage_ns[stage] + frame->stage_ns[stage], TIME_MAX_NS);
    time_spent_add(&group->draws, &frame->own, TIME_MAX_NS);
}

static void keep_ui_frame(struct thread_work *work, const struct thread_frame *frame, uint32_t slot)
{
    if (table_is_full(work->ui_frames)) {
        close_ui_frame(work, table_oldest(work->ui_frames));
        work->evicted++;
    }
    struct ui_frame *ui = table_add(work->ui_frames, ui_key(frame->pid, frame->drawn_group, slot));
    *ui = (struct ui_frame){.stamp_ns = work->now_ns, .frame = *frame};
}

void thread_work_end(struct thread_work *work, const struct thread_frame *frame)
{
    if (frame->role == ROLE_NATIVE_FRAME)
        keep_ui_frame(work, frame, UI_FRAMES_PER_GROUP);
    if (!is_known(frame->group))
        return;
    struct work_group *group = touch_group(work, frame->pid, frame->group);
    note_slice(work, group, frame);
    if (frame->role == ROLE_DRAW_FRAME) {
        end_draw(group, frame);
        return;
    }
    group->open_ui -= group->open_ui > 0;
    if (frame->drawn_group != frame->group) {
        group = touch_group(work, frame->pid, frame->drawn_group);
        group->open_ui -= group->open_ui > 0;
    }
    group->signs |= frame->signs;
    work->any_callbacks |= frame->signs & SIGN_CALLBACKS;
    const int64_t touched_ns = touches_answer(&work->touches, frame, thread_work_drew(work, group));
    if (!is_known(group->touched_ns))
        group->touched_ns = touched_ns;
    keep_ui_frame(work, frame, group->ui_count);
    group->ui_count += group->ui_count < UI_FRAMES_PER_GROUP;
}

void thread_work_advance(struct thread_work *work, int64_t now_ns)
{
    struct ui_frame *ui = NULL;
    struct work_group *group = NULL;

    work->now_ns = now_ns;
    while ((ui = table_oldest(work->ui_frames)) && stream_time_has_passed(now_ns, ui->stamp_ns, JOIN_WINDOW_NS))
        close_ui_frame(work, ui);
    while ((group = table_oldest(work->groups)) && stream_time_has_passed(now_ns, group->stamp_ns, JOIN_WINDOW_NS))
        table_remove(work->groups, group);
}
