/* The parts of a page. One that has nothing to show writes nothing, or says why. */
#pragma once
#include "model/result.h"
#include "output/page/html.h"

/* page.css and page.js, which the build embeds. */
extern const char page_style[];
extern const char page_script[];
extern const char page_script_hash[];

/* "1.20 s", "59.8", "212 MiB"; a dash if it is unknown. */
struct label label_metric(const struct run_span *span, enum metric metric);

void page_write_timeline(const struct run_result *result, FILE *out);
void page_write_distribution(const struct run_result *result, FILE *out);

void page_write_budgets(const struct run_result *result, FILE *out);
void page_write_fixes(const struct run_result *result, FILE *out);
void page_write_vitals(const struct run_result *result, FILE *out);
void page_write_signatures(const struct run_result *result, FILE *out);
void page_write_explanation(const struct run_result *result, const struct late_frame *frame, const char *id, FILE *out);
void page_write_spans(const struct run_result *result, FILE *out);
void page_write_causes(const struct run_result *result, FILE *out);
void page_write_worst_frames(const struct run_result *result, FILE *out);
void page_write_incidents(const struct run_result *result, FILE *out);

void page_write_raw_session(const struct run_result *result, FILE *out);
void page_write_conditions(const struct run_result *result, FILE *out);
