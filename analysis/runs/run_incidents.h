/* A run's deaths, hangs and freezes. Until incidents_finish(), their offsets hold times on the phone's clock. */
#pragma once
#include "model/result.h"

/* Start one as `{.result = result}`. */
struct run_incidents {
    struct run_result *result;
    size_t process_count;
    struct drawing_process {
        int32_t pid;
        int64_t last_ns;
        char name[APP_NAME_MAX];
    } processes[RUN_PROCESSES_MAX]; /* When it is full, the one that drew longest ago is no longer followed. */
};

/* False if it only adds to one that is known. */
bool incidents_take(struct run_incidents *incidents, const struct incident *incident, int64_t time_ns);

/* An app that draws under a new pid has died under the old one. */
void incidents_take_frame(struct run_incidents *incidents, const struct frame *frame);

void incidents_finish(struct run_incidents *incidents, int64_t origin_ns);
