/* Whether runs were made under the same conditions. */
#pragma once
#include "model/result.h"

enum { CONDITIONS_MAX = 2 * RUN_CONDITIONS_MAX, CONDITION_VALUE_MAX = RUN_TEXT_MAX };

/* Zeroed is empty. */
struct conditions {
    const char *ignored[CONDITIONS_MAX]; /* Names, up to the first NULL. */
    const char *first_run;
    bool overflowed;
    size_t count;
    struct condition {
        char name[READING_NAME_MAX];
        char first[CONDITION_VALUE_MAX]; /* Its value in `first_run`. */
        char other[CONDITION_VALUE_MAX];
        const char *other_run; /* The first run in which it differs, or NULL. */
    } list[CONDITIONS_MAX];
};

/* `run` names the result, and outlives `conditions`. */
void conditions_add(struct conditions *conditions, const char *run, const struct run_result *result);
