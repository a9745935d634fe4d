/* The medians and intervals of a result that stands for several runs. Each writes nothing for a single run. */
#pragma once
#include <stdio.h>

#include "model/result.h"

void repeats_write_text(const struct run_result *result, FILE *out);
void repeats_write_markdown(const struct run_result *result, FILE *out);
void repeats_write_page_section(const struct run_result *result, FILE *out);
