/* The files that a judged result goes to, and the options that name them. */
#pragma once
#include "model/budget.h"
#include "output/earlier_output.h"
#include "output/phone_results.h"
#include "output/result_forms.h"

enum result_form { FORM_OUT, FORM_JUNIT, FORM_MARKDOWN, FORM_HTML, FORM_COUNT };

/* Any of them may be NULL. */
struct result_files {
    const char *paths[FORM_COUNT];
    const char *folder; /* Gets all four, under their usual names. */
};

/* Rows for base/options.h. */
#define RESULT_OPTIONS(budgets, files)                                                                                 \
    {"budget", "EXPR",                                                                                                 \
     "a limit such as 'missed_percent<1', 'STEP:jank<1' or 'screen:NAME:jank<1', where a name may be a pattern; "      \
     "exits with 3 if missed, 4 if inconclusive; may be repeated",                                                     \
     .take = take_budget_option, .context = (budgets)},                                                                \
        {"budgets", "FILE", "read a budget from each line", .take = take_budgets_option, .context = (budgets)},        \
        {"min-frames",     "N",         "the fewest frames that allow a verdict", .integer = &(budgets)->min_frames,   \
         .fallback = "50", .least = "1"},                                                                              \
        {"out",        "FILE", "write the result as JSON", .text = &(files)->paths[FORM_OUT], .is_output = true,       \
         .letter = 'o'},                                                                                               \
        {"junit", "FILE", "write the verdict as JUnit XML", .text = &(files)->paths[FORM_JUNIT], .is_output = true},   \
        {"markdown", "FILE", "write a summary", .text = &(files)->paths[FORM_MARKDOWN], .is_output = true},            \
    {                                                                                                                  \
        "html", "FILE", "write a self-contained page with charts", .text = &(files)->paths[FORM_HTML],                 \
                                                                   .is_output = true                                   \
    }

int take_budget_option(void *budgets, const char *text, struct error *err);
int take_budgets_option(void *context, const char *path, struct error *err);

const struct output_kind *result_form_kind(enum result_form form);

/* After wrong usage: empties those that hold an earlier verdict, and touches nothing else. */
void result_files_discard(const struct result_files *files);

/* Makes the folders and empties the files, so that a wrong path shows early and no earlier verdict is left standing. */
MUST_CHECK int result_files_empty(const struct result_files *files, struct error *err);

/* Writes all that can be written, and logs every failure but the last. */
MUST_CHECK int result_files_write(const struct result_files *files, const struct run_result *result, struct error *err);
MUST_CHECK int result_files_write_many(const struct result_files *files, const struct phone_results *all,
                                       struct error *err);
