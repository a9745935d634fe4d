/* The results of one test on several phones, side by side. Write errors show in ferror(out). */
#pragma once
#include <stdio.h>

#include "model/result.h"

#define PHONES_FORMAT "jankd-phones"

struct phone_results {
    size_t count;                     /* At least 1. */
    const struct run_result *results; /* Judged by the same budgets. */
    bool has_folders;                 /* Each phone's own artifacts lie in one, beside these. */
    char folders[RUN_PHONES_MAX][DEVICE_ID_MAX + 4];
};

void phone_results_write_json(const struct phone_results *all, FILE *out);
void phone_results_write_junit(const struct phone_results *all, FILE *out);
void phone_results_write_markdown(const struct phone_results *all, FILE *out);
void phone_results_write_page(const struct phone_results *all, FILE *out);
void phone_results_write_text(const struct phone_results *all, FILE *out);
