/* A run's worst frames, ranked causes and deaths. Until evidence_finish(), offsets hold times on the phone's clock. */
#pragma once
#include "analysis/fps/pacing.h"
#include "model/result.h"

enum { EVIDENCE_PROCESSES_MAX = 64 }; /* Past it, the one that drew longest ago is no longer followed. */

/* Start one as `{.result = result}`. */
struct evidence {
    struct run_result *result;
    int64_t lateness_ns[RUN_WORST_MAX];
    struct explanation strongest[CAUSE_COUNT];
    size_t process_count;
    struct drawing_process {
        int32_t pid;
        int64_t last_ns;
        char name[APP_NAME_MAX];
    } processes[EVIDENCE_PROCESSES_MAX];
};

void evidence_take_frame(struct evidence *evidence, const struct frame *frame);

/* For a source without verdicts, whose late frames show only as long waits. */
void evidence_take_interval(struct evidence *evidence, const struct fps_interval *interval);

void evidence_take_death(struct evidence *evidence, const char *app, int32_t pid, int64_t time_ns);

void evidence_finish(struct evidence *evidence, int64_t origin_ns);
