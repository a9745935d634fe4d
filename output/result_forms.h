/* A result as programs, CI servers and people read it. Write errors show in ferror(out). */
#pragma once
#include "base/json.h"
#include "model/result.h"

/* One object and a newline. */
void run_result_write_json(const struct run_result *result, FILE *out);
void run_result_write_object(const struct run_result *result, struct json *json);

/* `result` is fresh from run_result_new(). Members that this version does not know are skipped. */
MUST_CHECK int run_result_read_json(struct run_result *result, struct bytes document, struct error *err);

/* One self-contained page. */
void run_page_write(const struct run_result *result, FILE *out);

/* A test case for the measurement, for the command, for each budget and for each step. Inconclusive is an error,
 * since CI servers show a skipped test as green. */
void run_result_write_junit(const struct run_result *result, FILE *out);
void run_results_write_junit(const struct run_result *results, size_t count, FILE *out); /* A suite each. */

void run_result_write_markdown(const struct run_result *result, FILE *out);

/* The figures, steps and deaths, then the verdict. */
void run_result_write_text(const struct run_result *result, FILE *out);

/* Parts of those, for a file's report. The first five add members to an object that is open. */
void run_result_write_verdict(const struct run_result *result, struct json *json);
void run_span_write_members(const struct run_span *span, struct json *json);
void run_result_write_steps(const struct run_result *result, struct json *json);
void run_result_write_incidents(const struct run_result *result, struct json *json);
void run_result_write_vitals(const struct run_result *result, struct json *json);
void run_result_write_spans_text(const struct run_result *result, FILE *out);
void run_result_write_vitals_text(const struct run_result *result, FILE *out);
void run_result_write_incidents_text(const struct run_result *result, FILE *out);
void run_result_write_verdict_text(const struct run_result *result, FILE *out);

/* What the forms share. */
enum { RUN_HEADLINE_COUNT = 8 };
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
