/* `jankd analyze` as a gate: the capture as a run's result, its budgets, and the files that they go to. */
#pragma once
#include "analysis/run/meter.h"
#include "model/budget.h"

/* Zeroed is closed. */
struct gate {
    struct run_result *result;
    struct run_meter *meter;
};

/* `app` may be NULL. */
MUST_CHECK int gate_open(struct gate *gate, const char *file_name, const char *app, struct error *err);
void gate_close(struct gate *gate);

/* Once the meter has had all of the finished report's records. */
void gate_judge(struct gate *gate, const struct budgets *budgets);
