/* jankd: the agent, the measuring of a phone on this host, and the analysis of files. */
#include "agent/commands/agent_commands.h"

static const struct program_command commands[] = {
    {"run", run_main, "watch the attached phones, and publish or print summaries and alerts", NULL},
    {"measure", measure_main, "measure an attached phone while a test runs, and judge it by budgets", "-- CMD"},
    {"devices", devices_main, "list the attached phones", NULL},
    {"analyze", analyze_main, "say which frames of a capture were late, and why", "FILE"},
    {"doctor", doctor_main, "check the config, disk, broker and phones, and say how to fix them", NULL},
    {"cost", cost_main, "measure what capture costs an Android phone", "--device S"},
};

int main(int argc, char **argv)
{
    return program_run("jankd", commands, ARRAY_LENGTH(commands), argc, argv);
}
