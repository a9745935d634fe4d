/* jankctl compare: did this build get worse? */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "ctl/commands.h"
#include "ctl/result_file.h"
#include "model/budget.h"
#include "model/repeats.h"
#include "output/comparison_writer.h"

struct request {
    enum side side; /* Whose results are being named; SIDE_COUNT before either. */
    size_t counts[SIDE_COUNT];
    const char *paths[SIDE_COUNT][SIDE_RUNS_MAX];
    bool as_markdown;
    struct budgets budgets; /* For `min_frames` alone. */
    struct comparison comparison;
};

static int take_result(void *context, const char *path, struct error *err)
{
    struct request *request = context;

    if (request->side == SIDE_COUNT)
        return error_set(err, -EINVAL, "put --baseline or --candidate before %s", path);
    if (strncmp(path, "--", 2) == 0)
        return error_set(err, -EINVAL, "name a result before %s", path);
    if (request->counts[request->side] == SIDE_RUNS_MAX)
        return error_set(err, -E2BIG, "a side takes at most %d results", SIDE_RUNS_MAX);
    request->paths[request->side][request->counts[request->side]++] = path;
    return 0;
}

static int take_baseline(void *context, const char *path, struct error *err)
{
    ((struct request *)context)->side = BASELINE;
    return take_result(context, path, err);
}

static int take_candidate(void *context, const char *path, struct error *err)
{
    ((struct request *)context)->side = CANDIDATE;
    return take_result(context, path, err);
}

static int take_figure(void *context, const char *name, struct error *err)
{
    enum metric metric = METRIC_COUNT;

    if (deciding_metric_parse(name, &metric, err) < 0)
        return -EINVAL;
    ((struct request *)context)->comparison.figures[metric].decides = true;
    return 0;
}

/* A result of --repeat counts as each of its runs. */
static int add_result(struct request *request, enum side side, const char *path, struct run_result *result,
                      size_t *added, struct error *err)
{
    const size_t count = result && result->repeats.count > 0 ? result->repeats.count : 1;

    if ((*added += count) > SIDE_RUNS_MAX)
        return error_set(err, -E2BIG, "a side takes at most %d runs", SIDE_RUNS_MAX);
    if (!result)
        comparison_leave_out(&request->comparison, path, "it is empty");
    for (size_t i = 0; result && i < count; i++) {
        if (result->repeats.count > 0)
            repeats_single_out(result, i);
        comparison_add(&request->comparison, side, path, result);
    }
    return 0;
}

static int read_side(struct request *request, enum side side, struct error *err)
{
    size_t added = 0;
    int code = 0;

    for (size_t i = 0; i < request->counts[side] && code == 0; i++) {
        const char *path = request->paths[side][i];
        struct run_result *result = NULL;

        code = result_file_read(path, &result, err);
        if (code == 0 || code == -ENODATA)
            code = add_result(request, side, path, result, &added, err);
        free(result);
    }
    return code;
}

static int compare(struct request *request, bool as_json, struct error *err)
{
    struct comparison *comparison = &request->comparison;

    comparison->min_frames = request->budgets.min_frames;
    if (read_side(request, BASELINE, err) < 0 || read_side(request, CANDIDATE, err) < 0)
        return -EINVAL;
    comparison_judge(comparison);
    if (as_json)
        comparison_print_json(comparison);
    else
        comparison_print_text(comparison, request->as_markdown);
    return fflush(stdout) != 0 || ferror(stdout) ? error_from_errno(err, "cannot write the output") : 0;
}

int command_compare(int argc, char **argv)
{
    static struct request kept; /* Too large for the stack. */
    struct request *request = &kept;
    const struct command_syntax syntax = {
        .usage = "--baseline RESULT... --candidate RESULT... [OPTION...]",
        .about = "Compares repeated runs of two builds, at least three of each. A RESULT is a file of --out or a "
                 "folder of --artifacts. Exits with 3 for a regression, and with 4 if it cannot tell.",
        .options = OPTIONS(
            {"baseline", "RESULT...", "the runs of the build before", .take = take_baseline, .is_required = true},
            {"candidate", "RESULT...", "the runs of the build in question", .take = take_candidate,
             .is_required = true},
            {"figure", "METRIC", "let only this figure decide; may be repeated", .take = take_figure},
            IGNORE_OPTION(request->comparison.conditions.ignored),
            {"min-frames", "N", "leave out a run that drew fewer", .integer = &request->budgets.min_frames,
             .fallback = "50", .least = "1"},
            {"markdown", NULL, "print Markdown", .flag = &request->as_markdown}),
        .take_operand = take_result,
        .context = request,
    };
    struct options options;
    struct error err;

    request->side = SIDE_COUNT;
    request->budgets.min_frames = BUDGET_MIN_FRAMES;
    const int status = command_line_read_offline(argc, argv, &syntax, &options);
    if (status != OPTIONS_PARSED)
        return status;
    if (options.json && request->as_markdown)
        return options_mistake("choose --json or --markdown");
    if (compare(request, options.json, &err) < 0)
        return command_finish(-EIO, &err);
    const enum finding finding = request->comparison.finding;
    return finding == FINDING_REGRESSION     ? EXIT_BUDGET_MISSED
           : finding == FINDING_INCONCLUSIVE ? EXIT_INCONCLUSIVE
                                             : EXIT_DONE;
}
