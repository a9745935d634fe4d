/* jankctl report: a saved result as a page. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctl/commands.h"
#include "ctl/result_file.h"
#include "output/earlier_output.h"
#include "output/result_forms.h"

static void write_page(const void *result, FILE *out)
{
    run_page_write(result, out);
}

static const char *mistake_in(const struct options *options, const char *result_path, const char *page_path)
{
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
    const struct command_syntax syntax = {
        .usage = "RESULT [-o PAGE.html]",
        .about = "Writes a run's result as one self-contained page. RESULT is a file of --out, a folder of "
                 "--artifacts, or -.",
        .options = OPTIONS({"out", "FILE", "where the page goes; else to stdout", .text = &page_path, .letter = 'o',
                            .is_output = true}),
        .operand = &result_path,
    };
    struct options options;
    struct run_result *result = NULL;
    struct error err;
    int code = command_line_read_offline(argc, argv, &syntax, &options);

    if (code != EXIT_DONE)
        output_discard(page_path, &page_output);
    if (code != OPTIONS_PARSED)
        return code;
    const char *mistake = mistake_in(&options, result_path, page_path);
    if (mistake)
        return options_mistake("%s", mistake);
    code = result_file_read(result_path, &result, &err);
    if (code == 0)
        code = output_write(page_path && strcmp(page_path, "-") != 0 ? page_path : NULL, &page_output, write_page,
                            result, &err);
    free(result);
    return command_finish(code, &err);
}
