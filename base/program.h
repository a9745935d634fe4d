/* The main function of a program whose first argument names a command. */
#pragma once
#include "base/basics.h"

struct program_command {
    const char *name;
    int (*run)(int argc, char **argv); /* `argv[0]` is the command. Returns the exit status. */
    const char *summary;
    const char *arguments; /* The chief ones, for the list of commands; may be NULL. */
};

/* Runs the command, or answers --help, `help COMMAND` and --version. Returns the exit status. */
int program_run(const char *name, const struct program_command *commands, size_t count, int argc, char **argv);
