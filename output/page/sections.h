/* The parts of a page. One that has nothing to show writes nothing, or says why. */
#pragma once
#include "model/result.h"
#include "output/page/html.h"

/* page.css, which the build embeds. */
extern const char page_style[];

void page_write_timeline(const struct run_result *result, FILE *out);
void page_write_gauges(const struct run_result *result, FILE *out);
void page_write_distribution(const struct run_result *result, FILE *out);

void page_write_budgets(const struct run_result *result, FILE *out);
void page_write_steps(const struct run_result *result, FILE *out);
void page_write_causes(const struct run_result *result, FILE *out);
void page_write_worst_frames(const struct run_result *result, FILE *out);
void page_write_incidents(const struct run_result *result, FILE *out);

void page_write_raw_session(const struct run_result *result, FILE *out);
void page_write_conditions(const struct run_result *result, FILE *out);
