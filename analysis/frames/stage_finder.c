#include "analysis/frames/stage_finder.h"

bool stage_finder_init(struct stage_finder *finder)
{
    finder->usual = table_new(USUAL_LAYERS_MAX, sizeof(struct usual_stages));
    finder->fetched = table_new(FETCHED_STAGES_MAX, sizeof(struct fetched_stage));
    return finder->usual && finder->fetched;
}

void stage_finder_done(struct stage_finder *finder)
{
    table_free(finder->usual);
    table_free(finder->fetched);
}

/* The oldest of either table is long out of use when it has to make room. */
static void *find_or_add(struct table *table, struct table_key key)
{
    void *value = table_find(table, key);
    uint64_t evicted = 0;

    if (!value)
        return table_add_evicting(table, key, &evicted);
    table_keep(table, value);
    return value;
}

void stage_finder_take(struct stage_finder *finder, const struct fetched_stage *fetched)
{
    struct fetched_stage *kept = find_or_add(finder->fetched, table_key(fetched->pid, fetched->token));

    /* Two windows may share a token, and the first one's answer serves both. */
    if (kept->grown.stage == CAUSE_NONE)
        *kept = *fetched;
}

bool stage_finder_awaits(const struct stage_finder *finder, const struct frame *frame)
{
    if (frame->verdict != VERDICT_MISSED)
        return false;
    const struct fetched_stage *fetched = table_find(finder->fetched, table_key(frame->pid, frame->token));
    return fetched && fetched->is_coming;
}

static bool has_draws(const struct frame_witnesses *witnesses)
{
    return witnesses->group && is_known(witnesses->group->draw_end_ns);
}

/* Gives the frame's time that lies in no stage. */
static int64_t time_stages(const struct frame *frame, const struct frame_witnesses *witnesses,
                           struct stage_times *times)
{
    const struct thread_frame *ui = witnesses->ui;
    const struct work_group *group = has_draws(witnesses) ? witnesses->group : NULL;

    *times = window_stages_empty();
    for (size_t stage = 0; stage < STAGES_MAX; stage++)
        times->of[stage].took_ns = (ui ? ui->stage_ns[stage] : 0) + (group ? group->stage_ns[stage] : 0);
    if (ui)
        times->of[STAGE_MAIN_THREAD_BUSY].took_ns =
            max_i64(0, known_difference(ui->start_ns, frame->expected_start_ns));
    /* A frame ends with its GPU fence. A dropped one ends when it is dropped, which says nothing of the GPU. */
    if (group && source_can(frame->source, KNOWS_JANK_TYPES) && !frame_was_dropped(frame))
        times->of[STAGE_GPU].took_ns += max_i64(0, known_difference(frame->end_ns, group->draw_end_ns));
    return ui ? ui->stage_ns[STAGE_NONE] : 0;
}

void stage_finder_see(struct stage_finder *finder, struct frame *frame, const struct frame_witnesses *witnesses)
{
    const bool has_slices = witnesses->ui || has_draws(witnesses);
    struct stage_times times;

    if (!has_slices && frame->verdict == VERDICT_MISSED) {
        const struct fetched_stage *fetched = table_find(finder->fetched, table_key(frame->pid, frame->token));

        frame->stage = fetched ? fetched->grown : frame->stage;
    }
    if (!has_slices || !frame->drawn || frame->verdict == VERDICT_UNKNOWN)
        return;
    struct usual_stages *usual = find_or_add(finder->usual, table_key(0, (int64_t)frame->layer_id));
    const int64_t untold_ns = time_stages(frame, witnesses, &times);

    if (frame->verdict == VERDICT_ON_TIME) {
        usual_stages_add(usual, &times);
        return;
    }
    const struct grown_stage grown = stage_that_grew(usual, &times);
    if (stage_growth_ns(&grown) > untold_ns)
        frame->stage = grown;
}

enum cause stage_of_cause(const struct frame *frame, const struct frame_witnesses *witnesses)
{
    const bool is_on_ui = frame->cause.thread == CAUSE_THREAD_UI;
    struct stage_time longest = {CAUSE_NONE, 0};
    struct stage_times times;

    if (frame->cause.thread == CAUSE_THREAD_NONE)
        return frame->stage.stage;
    time_stages(frame, witnesses, &times);
    for (size_t stage = is_on_ui ? 0 : STAGE_UPLOAD; stage < (is_on_ui ? STAGE_UPLOAD : STAGE_NONE); stage++) {
        if (times.of[stage].stage == frame->stage.stage)
            return frame->stage.stage;
        longest = times.of[stage].took_ns > longest.took_ns ? times.of[stage] : longest;
    }
    return longest.stage;
}

const char *stage_slice(const struct frame *frame, const struct frame_witnesses *witnesses)
{
    const struct stage_times order = window_stages_empty();
    const struct thread_frame *ui = witnesses->ui;
    const char *name = "";

    for (enum window_stage stage = 0; stage < STAGE_NONE; stage++) {
        if (order.of[stage].stage != frame->stage.stage)
            continue;
        if (ui && stage <= STAGE_DRAW)
            name = time_spent_culprit(stage == STAGE_MAIN_THREAD_BUSY ? &ui->lead_in : &ui->own, CAUSE_UNKNOWN);
        else if (has_draws(witnesses) && witnesses->group->stage_ns[stage] > frame->stage.took_ns / 2)
            name = time_spent_culprit(&witnesses->group->draws, CAUSE_UNKNOWN);
    }
    return name[0] && strcmp(name, cause_name(frame->stage.stage)) == 0 ? "" : name;
}
