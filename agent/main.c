/* jankd: the agent, and the analysis of files. */
#include "agent/commands/agent_commands.h"
#include "agent/supervisor/supervisor.h"
#include "base/log.h"

static int run_main(int argc, char **argv)
{
    const char *config_path = NULL;
    bool only_checks = false;
    struct config *config = NULL;
    struct error err;
    const struct command_syntax syntax = {
        .usage = "[--config FILE] [--check]",
        .about = "Captures every attached phone and publishes summaries and alerts, until SIGTERM. SIGHUP reloads the "
                 "config file.",
        .options = OPTIONS(CONFIG_OPTION(&config_path),
                           {"check", NULL, "only check that it would start", .flag = &only_checks}),
    };
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    int result = config_load(config_path, &config, &err);
    if (result >= 0 && only_checks) {
        result = start_check(config, config_path);
        config_free(config);
        return result;
    }
    if (result >= 0)
        result = supervisor_run(config, config_path, &err);
    if (result < 0)
        log_error("%s", err.message);
    return result < 0 ? EXIT_FAILED : EXIT_DONE;
}

static const struct program_command commands[] = {
    {"run", run_main, "watch this rack's phones, and publish summaries and alerts", "--config FILE"},
    {"analyze", analyze_main, "say which frames of a capture were late, and why", "FILE"},
    {"doctor", doctor_main, "check the config, disk, broker and phones, and say how to fix them", NULL},
    {"cost", cost_main, "measure what capture costs an Android phone", "--device S"},
};

int main(int argc, char **argv)
{
    return program_run("jankd", commands, ARRAY_LENGTH(commands), argc, argv);
}
