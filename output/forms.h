/* A judged result as CI servers and people read it. Write errors show in ferror(out). */
#pragma once
#include "model/result.h"

/* A test case for the measurement, for the command and for each budget. Inconclusive is an error, since CI servers
 * show a skipped test as green. */
void run_result_write_junit(const struct run_result *result, FILE *out);

void run_result_write_markdown(const struct run_result *result, FILE *out);

/* The figures, steps and deaths, then the verdict. */
void run_result_write_text(const struct run_result *result, FILE *out);
void run_result_write_verdict_text(const struct run_result *result, FILE *out);

/* What the forms share. */
enum { RUN_HEADLINE_COUNT = 7 };
extern const enum metric run_headlines[RUN_HEADLINE_COUNT];

/* "com.example.shop on R58M", or the file's name. Returned by value, to stand in a printf. */
struct run_title {
    char text[2 * RUN_TEXT_MAX + 8];
};

struct run_title run_result_title(const struct run_result *result);

/* "PASS", "FAIL", "INCONCLUSIVE", "MEASURED" */
const char *run_verdict_word(enum run_verdict verdict);

/* Text from outside, as a code span. */
void markdown_put_code(const char *text, bool is_in_table, FILE *out);
