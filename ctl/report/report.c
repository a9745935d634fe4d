/* jankctl report: a saved result as a page. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/report/result_file.h"
#include "output/page/page.h"

static const char usage[] =
    "usage: jankctl report RESULT [-o PAGE.html]\n\n"
    "Writes a run's result as one self-contained page. RESULT is a file of --out, a folder of --artifacts, or -.\n\n"
    "  -o, --out FILE    where the page goes; else to stdout\n";

static int take_result(void *context, const char *word, struct error *err)
{
    const char **path = context;

    if (*path)
        return error_set(err, -EINVAL, "report takes one result; the page's name goes after -o");
    *path = word;
    return 0;
}

static int write_page(const struct run_result *result, const char *path, struct error *err)
{
    FILE *out = path ? fopen(path, "we") : stdout;

    if (!out)
        return error_from_errno(err, "cannot write %s", path);
    run_page_write(result, out);
    const bool failed = ferror(out) | (path ? fclose(out) : fflush(out));
    return failed ? error_from_errno(err, "cannot write %s", path ? path : "the page") : 0;
}

static const char *mistake_in(const struct options *options, const char *result_path, const char *page_path)
{
    if (!result_path)
        return "name a result, such as jankctl run --out writes";
    if (options->json)
        return "report writes HTML; the result itself is the JSON";
    if (!page_path && isatty(STDOUT_FILENO))
        return "say where the page goes, with -o PAGE.html";
    return page_path && result_file_is(result_path, page_path) ? "the page would overwrite the result itself" : NULL;
}

int command_report(int argc, char **argv)
{
    const char *result_path = NULL;
    const char *page_path = NULL;
    const struct syntax syntax = {.usage = usage,
                                  .allowed = OPTION_NO_BROKER,
                                  .own = {{"out", .text = &page_path}},
                                  .take_argument = take_result,
                                  .context = &result_path};
    struct options options;
    struct run_result *result = NULL;
    struct error err;
    int code = options_read(argc, argv, &syntax, &options);

    if (code != OPTIONS_GO_ON)
        return code;
    const char *mistake = mistake_in(&options, result_path, page_path);
    if (mistake) {
        log_error("%s", mistake);
        return EXIT_USAGE;
    }
    code = result_file_read(result_path, &result, &err);
    if (code == 0)
        code = write_page(result, page_path && strcmp(page_path, "-") != 0 ? page_path : NULL, &err);
    free(result);
    if (code < 0)
        log_error("%s", err.message);
    return code < 0 ? EXIT_FAILED : EXIT_DONE;
}
