/* Which runs may be set against each other: what `compare`, `trend` and a baseline all go by. */
#pragma once
#include "model/result.h"

#define DOUBT_NO_BASELINE "no_baseline"

enum { CONDITIONS_MAX = 2 * FACTS_MAX, NOTE_MAX = 768 };

struct note {
    char text[NOTE_MAX];
};

/* Empty if it has none of that name. */
const char *run_result_condition(const struct run_result *result, const char *name);

/* What was tested: its tag `test`, else its command. */
const char *run_result_test(const struct run_result *result);

/* Of what was measured, and not of how it was named or judged, so that a copy can be told. */
uint64_t run_result_digest(const struct run_result *result);

bool run_span_has_enough(const struct run_span *span, int64_t min_frames);

/* Empty if its figures can be relied on. With a `min_frames` of 0 it needs no frames. */
struct note run_result_why_unsound(const struct run_result *result, int64_t min_frames);

/* `ignored` holds lists of names, and ends in NULL or at CONDITIONS_MAX. The app's version always is. */
bool condition_is_ignored(const char *const *ignored, const char *name);

/* Its conditions but for those and `varied`, which may be NULL. `shared` is zeroed. */
void run_conditions_to_share(const struct run_result *result, const char *const *ignored, const char *varied,
                             struct fact_list *shared);

/* A word for its absence if there is none of that name, or no list. */
const char *condition_value(const struct fact_list *conditions, const char *name);

/* The name of a fact that differs, after `skipped` others; NULL if there is none. */
const char *fact_lists_difference(const struct fact_list *a, const struct fact_list *b, size_t skipped);

/* A change of no more than this is none. */
double figure_resolution(enum metric metric, struct figure figure);
double unit_resolution(enum metric_unit unit);

/* The metrics by which a build is judged unless the user names others. Of the first list, the first that the source can
 * tell leads. The second catches what misses alone do not show: longer ones, a lower pace that meets its deadlines,
 * and a slower answer to a launch or a touch. */
enum { LEADING_METRIC_COUNT = 3, GUARDING_METRIC_COUNT = 6 };
extern const enum metric leading_metrics[LEADING_METRIC_COUNT];
extern const enum metric guarding_metrics[GUARDING_METRIC_COUNT];

/* For an option that names a metric which is to decide. */
MUST_CHECK int deciding_metric_parse(const char *name, enum metric *metric, struct error *err);
