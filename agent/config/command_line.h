/* The command line of a command that takes the config file and one switch. */
#pragma once
#include "base/basics.h"

enum { COMMAND_LINE_GO_ON = -1 };

struct command_line {
    const char *config_path;
    bool has_switch;
};

/* `argv[0]` is the command. Returns COMMAND_LINE_GO_ON, or the exit status after printing help or logging a mistake. */
MUST_CHECK int command_line_read(int argc, char **argv, const char *usage, const char *switch_name,
                                 struct command_line *line);
