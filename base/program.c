#include "base/program.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/spelling.h"

static size_t synopsis_width(const struct program_command *command)
{
    return strlen(command->name) + (command->arguments ? 1 + strlen(command->arguments) : 0);
}

static void print_usage(FILE *out, const char *name, const struct program_command *commands, size_t count)
{
    size_t width = 0;

    for (size_t i = 0; i < count; i++)
        width = synopsis_width(&commands[i]) > width ? synopsis_width(&commands[i]) : width;
    fprintf(out, "usage: %s COMMAND [OPTION...]\n\n", name);
    for (const struct program_command *command = commands; command < commands + count; command++)
        fprintf(out, "  %s %-*s  %s\n", command->name, (int)(width - strlen(command->name)),
                command->arguments ? command->arguments : "", command->summary);
    fprintf(out, "\nEach command takes --help. %s --version prints the version.\n", name);
}

int program_run(const char *name, const struct program_command *commands, size_t count, int argc, char **argv)
{
    log_set_name(name);
    if (argc < 2) {
        print_usage(stderr, name, commands, count);
        return EXIT_USAGE;
    }
    const bool wants_help =
        strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (wants_help && argc == 2) {
        print_usage(stdout, name, commands, count);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0)
        return printf("%s " JANKD_VERSION "\n", name) < 0 ? EXIT_FAILED : EXIT_DONE;

    char *const word = argv[wants_help ? 2 : 1];
    struct spelling spelling = {.typed = word};
    for (const struct program_command *command = commands; command < commands + count; command++) {
        if (strcmp(word, command->name) == 0)
            return wants_help ? command->run(2, (char *[]){word, "--help", NULL}) : command->run(argc - 1, argv + 1);
        spelling_offer(&spelling, command->name);
    }
    if (spelling.best)
        log_error("'%s' is not a command; did you mean '%s'?", word, spelling.best);
    else
        log_error("'%s' is not a command; %s --help lists them", word, name);
    return EXIT_USAGE;
}
