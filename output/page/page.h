/* A result as one HTML page that needs nothing else: no script, no font and no network. */
#pragma once
#include "model/result.h"

/* Write errors show in ferror(out). */
void run_page_write(const struct run_result *result, FILE *out);
