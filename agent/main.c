/* jankd: the agent, and the analysis of files. */
#include <errno.h>

#include "agent/commands/agent_commands.h"
#include "agent/supervisor/supervisor.h"
#include "base/log.h"
#include "transport/mqtt/tls_check.h"

static int check_broker_files(const struct config *config, struct error *err)
{
    struct broker_access access = config->broker.access;
    const int result = broker_access_find_credentials(&access, err);

    if (result != -ENOKEY)
        return result < 0 ? result : tls_check_access(&access, err);
    log_warning("the files of [broker] were not checked: %s", err->message);
    return 0;
}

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
        .options = OPTIONS(
            CONFIG_OPTION(&config_path),
            {"check", NULL, "only check the config file, and the files that [broker] names", .flag = &only_checks}),
    };
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    int result = config_load(config_path, &config, &err);
    if (result >= 0 && only_checks) {
        result = check_broker_files(config, &err);
        config_free(config);
    } else if (result >= 0) {
        result = supervisor_run(config, config_path, &err);
    }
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
