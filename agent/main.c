#include <stdio.h>
#include <string.h>

#include "agent/analyze/analyze.h"
#include "agent/cost/cost.h"
#include "agent/doctor/doctor.h"
#include "agent/supervisor/supervisor.h"
#include "base/log.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *usage;
} commands[] = {
    {"run", supervisor_main, "run --config FILE   watch this rack's phones, and publish summaries and alerts"},
    {"analyze", analyze_main, "analyze FILE        say which frames of a capture were late, and why"},
    {"doctor", doctor_main, "doctor              check the config, disk, broker and phones, and say how to fix them"},
    {"cost", cost_main, "cost --device S     measure what capture costs an Android phone"},
};

static int print_usage(FILE *out, int status)
{
    fputs("usage: jankd COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(out, "  %s\n", commands[i].usage);
    fputs("\nEach command takes --help. jankd --version prints the version.\n", out);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return print_usage(stderr, EXIT_USAGE);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        return print_usage(stdout, EXIT_DONE);
    if (strcmp(argv[1], "--version") == 0)
        return puts("jankd " JANKD_VERSION) < 0 ? EXIT_FAILED : EXIT_DONE;
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    log_error("unknown command \"%s\"; jankd --help lists them", argv[1]);
    return EXIT_USAGE;
}
