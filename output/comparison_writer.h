/* A judged comparison, on stdout. */
#pragma once
#include "model/comparison.h"

void comparison_print_text(const struct comparison *comparison, bool as_markdown);
void comparison_print_json(const struct comparison *comparison);
