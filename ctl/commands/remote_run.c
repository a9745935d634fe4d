/* jankctl run. */
#include "ctl/commands.h"
#include "ctl/runs/run_phones.h"

int command_run(int argc, char **argv)
{
    return run_phones_main(argc, argv, NULL);
}
