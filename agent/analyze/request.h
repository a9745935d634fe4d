/* The command line of `jankd analyze`. */
#pragma once
#include "capture/files/capture_file.h"
#include "model/budget.h"

/* The files that a run's result goes to. */
enum { FORM_OUT, FORM_JUNIT, FORM_MARKDOWN, FORM_HTML, FORM_COUNT };

struct request {
    const char *path;
    const char *frames_path;
    const char *per_second_path;
    const char *perfetto_path;
    const char *form_paths[FORM_COUNT];
    bool wants_result;
    struct budgets budgets;
    const char *app;
    int64_t explain_token;
    bool as_json;
    bool wants_help;
    struct read_options reading;
};

extern const char request_usage[];

/* Every error is wrong usage. */
MUST_CHECK int request_parse(int argc, char **argv, struct request *request, struct error *err);
