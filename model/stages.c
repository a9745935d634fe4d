#include "model/stages.h"

#include <string.h>

#include "base/histogram.h"

struct stage_times window_stages_empty(void)
{
    return (struct stage_times){{
        [STAGE_MAIN_THREAD_BUSY] = {.stage = CAUSE_MAIN_THREAD_BUSY},
        [STAGE_INPUT] = {.stage = CAUSE_INPUT},
        [STAGE_ANIMATION] = {.stage = CAUSE_ANIMATION},
        [STAGE_LAYOUT] = {.stage = CAUSE_LAYOUT},
        [STAGE_DRAW] = {.stage = CAUSE_DRAW},
        [STAGE_UPLOAD] = {.stage = CAUSE_UPLOAD},
        [STAGE_RENDER_THREAD] = {.stage = CAUSE_RENDER_THREAD},
        [STAGE_BUFFER_WAIT] = {.stage = CAUSE_BUFFER_WAIT},
        [STAGE_GPU] = {.stage = CAUSE_GPU},
    }};
}

void usual_stages_add(struct usual_stages *usual, const struct stage_times *on_time)
{
    for (size_t i = 0; i < STAGES_MAX; i++) {
        if (on_time->of[i].stage != CAUSE_NONE && is_known(on_time->of[i].took_ns))
            usual->took_ns[i][usual->counts[i]++ % USUAL_FRAMES] = on_time->of[i].took_ns;
    }
}

int64_t usual_stage_ns(const struct usual_stages *usual, size_t stage)
{
    const size_t count = usual->counts[stage] < USUAL_FRAMES ? (size_t)usual->counts[stage] : USUAL_FRAMES;
    int64_t took_ns[USUAL_FRAMES];

    memcpy(took_ns, usual->took_ns[stage], sizeof took_ns);
    return percentile_of(took_ns, count, 50);
}

int64_t stage_growth_ns(const struct grown_stage *grown)
{
    return grown->took_ns - max_i64(0, grown->usual_ns);
}

struct grown_stage stage_that_grew(const struct usual_stages *usual, const struct stage_times *late)
{
    struct grown_stage most = {0};

    for (size_t i = 0; i < STAGES_MAX; i++) {
        if (late->of[i].stage == CAUSE_NONE || late->of[i].took_ns <= stage_growth_ns(&most))
            continue;
        const struct grown_stage each = {late->of[i].stage, late->of[i].took_ns, usual_stage_ns(usual, i)};
        if (stage_growth_ns(&each) > stage_growth_ns(&most))
            most = each;
    }
    return most;
}

struct explanation explanation_of_stage(const struct grown_stage *grown)
{
    return (struct explanation){.cause = grown->stage,
                                .thread = grown->stage == CAUSE_RENDER_THREAD ? CAUSE_THREAD_RENDER : CAUSE_THREAD_NONE,
                                .evidence_ns = grown->took_ns,
                                .has_usual = is_known(grown->usual_ns),
                                .usual_ns = max_i64(0, grown->usual_ns)};
}
