/* jankctl: the operator's view of the fleet, through the broker alone. */
#include <locale.h>

#include "ctl/commands.h"

int main(int argc, char **argv)
{
    static const struct program_command commands[] = {COMMANDS(COMMAND_ROW)};

    setlocale(LC_CTYPE, "C.UTF-8"); /* For the width of names in tables. */
    return program_run("jankctl", commands, ARRAY_LENGTH(commands), argc, argv);
}
