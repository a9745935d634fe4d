/* A running agent is asked, as a second capture or broker connection would disturb it. Else the doctor tries both. */
#include "agent/doctor/doctor.h"

#include <errno.h>
#include <signal.h>

#include "agent/config/command_line.h"
#include "agent/doctor/probes.h"
#include "agent/supervisor/doctor_socket.h"
#include "agent/supervisor/health.h"
#include "base/log.h"
#include "transport/store/database.h"

static const char usage[] = "usage: jankd doctor [--config FILE] [--json]\n"
                            "\n"
                            "Checks the config, the disk, the broker and each phone, and says how to fix what fails.\n"
                            "\n"
                            "  --config FILE   the config file (default: " CONFIG_DEFAULT_PATH ")\n"
                            "  --json          one JSON object\n";

static void check_store(const char *state_dir, struct checkup *checkup)
{
    struct error err;
    const int result = database_peek(state_dir, &err);

    if (result == -EBADMSG)
        checkup_add(checkup, "store", NULL, CHECK_WARNING, err.message, "jankd will set it aside, and begin another");
    else if (result < 0)
        checkup_add(checkup, "store", NULL, CHECK_FAILED, err.message, "jankd will not start until this is put right");
}

static void examine(const struct config *config, struct checkup *checkup)
{
    struct error err;
    const int code = doctor_socket_ask(config->agent.state_dir, checkup, &err);

    if (code == -ENOENT || code == -ENOTDIR || code == -ECONNREFUSED) {
        checkup_add(checkup, "agent", NULL, CHECK_WARNING, "jankd is not running", "systemctl start jankd");
        health_check_host(config, checkup);
        check_store(config->agent.state_dir, checkup);
        probe_broker(config, checkup);
        probe_phones(config, checkup);
    } else if (code < 0) {
        checkup_add(checkup, "agent", NULL, CHECK_FAILED, err.message,
                    code == -EACCES ? "run the doctor as root, or as the user who runs jankd" : "restart jankd");
    }
}

int doctor_main(int argc, char **argv)
{
    static struct checkup checkup;
    struct command_line line;
    struct config *config = NULL;
    struct error err;
    const int early_status = command_line_read(argc, argv, usage, "json", &line);

    if (early_status != COMMAND_LINE_GO_ON)
        return early_status;
    signal(SIGPIPE, SIG_IGN);
    if (config_load(line.config_path, &config, &err) < 0) {
        checkup_add(&checkup, "config", NULL, CHECK_FAILED, err.message, "put that right; the other checks need it");
    } else {
        checkup_note(&checkup, "config", CHECK_OK, NULL, "%s is valid, and names rack %s", line.config_path,
                     config->agent.rack);
        examine(config, &checkup);
    }
    const int status = checkup_write(&checkup, config ? config->agent.rack : NULL, line.has_switch, stdout);
    config_free(config);
    return fflush(stdout) == 0 ? status : EXIT_FAILED;
}
