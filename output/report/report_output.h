/* A file's report as `jankd analyze` writes it. Write errors show in ferror(); the rest are the temporary files'. */
#pragma once
#include "analysis/report/capture_health.h"
#include "base/csv.h"
#include "base/json.h"

/* `kind` is the file's format. With `has_verdict` they give the result's budgets too. */
MUST_CHECK int report_write_json(struct report *report, const char *kind, const struct health *health, bool has_verdict,
                                 FILE *out, struct error *err);
MUST_CHECK int report_write_text(struct report *report, const char *kind, const struct health *health, bool has_verdict,
                                 FILE *out, struct error *err);

/* Parts of the JSON. `app` is NULL for the whole span. */
MUST_CHECK int report_write_fps(struct report *report, const struct app_report *app, struct json *json, const char *key,
                                struct error *err);
MUST_CHECK int report_write_gauges(const struct report *report, struct json *json, const char *key, struct error *err);
MUST_CHECK int report_write_kernel_members(const struct report *report, struct json *json, struct error *err);

/* --per-second */
MUST_CHECK int report_write_seconds_csv(struct report *report, FILE *out, struct error *err);

/* --frames. The last two are callbacks of struct report_options, whose context is the struct csv. */
void frames_csv_write_header(struct csv *csv);
void frames_csv_write_frame(void *context, const struct frame *frame);
void frames_csv_write_thread_row(void *context, const struct thread_row *row);

/* --explain: what the threads did during the frames with one token. One pass over the file finds the frames, and a
 * second one their threads' steps. free() it. NULL when out of memory. */
struct story *story_new(int64_t token);
struct report_options story_finding(struct story *story, const char *app);
bool story_was_found(const struct story *story);
struct report_options story_gathering(struct story *story);
void story_write(struct story *story, const struct report *gathered, FILE *out);
