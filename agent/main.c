/* jankd: the agent, and the analysis of files. */
#include "agent/analyze/analyze.h"
#include "agent/commands/agent_commands.h"
#include "agent/supervisor/supervisor.h"
#include "base/options.h"

static const struct program_command commands[] = {
    {"run", supervisor_main, "watch this rack's phones, and publish summaries and alerts", "--config FILE"},
    {"analyze", analyze_main, "say which frames of a capture were late, and why", "FILE"},
    {"doctor", doctor_main, "check the config, disk, broker and phones, and say how to fix them", NULL},
    {"cost", cost_main, "measure what capture costs an Android phone", "--device S"},
};

int main(int argc, char **argv)
{
    return program_run("jankd", commands, ARRAY_LENGTH(commands), argc, argv);
}
