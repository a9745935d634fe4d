/* The stages that a frame passes through, and which of them grew most against the same window's on-time frames. */
#pragma once
#include "model/cause.h"

enum { STAGES_MAX = 9, USUAL_FRAMES = 31 };

/* Where one frame's time went. A source always lists its stages in the same order, and leaves the rest zeroed. */
struct stage_times {
    struct stage_time {
        enum cause stage;
        int64_t took_ns; /* UNKNOWN if this frame does not tell. */
    } of[STAGES_MAX];
};

/* The places of an Android window's stages, in the order in which a frame passes them. */
enum window_stage {
    STAGE_MAIN_THREAD_BUSY,
    STAGE_INPUT,
    STAGE_ANIMATION,
    STAGE_LAYOUT,
    STAGE_DRAW,
    STAGE_UPLOAD,
    STAGE_RENDER_THREAD,
    STAGE_BUFFER_WAIT,
    STAGE_GPU,
    STAGE_NONE,
};

/* Each of them, with no time yet. */
struct stage_times window_stages_empty(void);

/* Zeroed is none: the frame's evidence is missing. */
struct grown_stage {
    enum cause stage;
    int64_t took_ns;
    int64_t usual_ns; /* The median of the on-time frames; UNKNOWN if there were none. */
};

/* The latest on-time frames of one window. Zeroed is empty. */
struct usual_stages {
    uint64_t counts[STAGES_MAX];
    int64_t took_ns[STAGES_MAX][USUAL_FRAMES];
};

void usual_stages_add(struct usual_stages *usual, const struct stage_times *on_time);

/* The median of the stage in this place; UNKNOWN if there is none. */
int64_t usual_stage_ns(const struct usual_stages *usual, size_t stage);

/* Without on-time frames, the longest stage. None if no stage grew. */
struct grown_stage stage_that_grew(const struct usual_stages *usual, const struct stage_times *late);

/* By how much. */
int64_t stage_growth_ns(const struct grown_stage *grown);

struct explanation explanation_of_stage(const struct grown_stage *grown);
