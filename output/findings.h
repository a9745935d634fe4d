/* Where a result went wrong and why, for the forms that people act on: the page, Markdown and JUnit. */
#pragma once
#include "model/result.h"

/* Fills `ranked`, which holds `count`, with those that lost most time first. Others keep their order. */
void spans_rank(const struct run_span *spans, size_t count, const struct run_span **ranked);

/* The one that lost most time; NULL if none missed a frame or had a jank. */
const struct run_span *worst_span(const struct run_span *spans, size_t count);

/* The worst verdict of the budgets that limit this step or screen itself; RUN_UNJUDGED if none does. */
enum run_verdict span_verdict(const struct run_result *result, enum budget_scope scope, const struct run_span *span);

/* The step that an offset lies in; NULL without steps. */
const struct run_span *step_at_offset(const struct run_result *result, int64_t offset_ns);

/* Empty if there is nothing to say. Returned by value, to stand in a printf. */
struct finding_text {
    char text[1024];
};

/* "1.20 s lost in 40 of 300 frames, chiefly to binder" */
struct finding_text span_loss_text(const struct run_span *span);

/* The same, and its worst frame with that frame's explanation. */
struct finding_text span_finding(const struct run_result *result, enum budget_scope scope, const struct run_span *span);

/* What lies behind a budget's figure: the step, the cause and the worst frame, or the launch, or the busiest thread. */
struct finding_text budget_finding(const struct run_result *result, const struct budget *budget);
