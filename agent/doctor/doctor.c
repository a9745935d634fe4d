/* A running agent is asked, as a second capture or broker connection would disturb it. Else the doctor tries both. */
#include "agent/doctor/doctor.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>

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

struct options {
    const char *config_path;
    bool json;
    bool wants_help;
};

static bool read_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {{"config", required_argument, NULL, 'c'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};

    opterr = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, ":c:h", known, NULL)) != -1;) {
        if (letter == 'c') {
            options->config_path = optarg;
        } else if (letter == 'j' || letter == 'h') {
            *(letter == 'j' ? &options->json : &options->wants_help) = true;
        } else {
            log_error(letter == ':' ? "%s needs a value" : "doctor has no option %s", argv[optind - 1]);
            return false;
        }
    }
    if (optind < argc)
        log_error("doctor takes no argument such as %s", argv[optind]);
    return optind == argc;
}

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
    struct options options = {.config_path = CONFIG_DEFAULT_PATH};
    struct config *config = NULL;
    struct error err;

    if (!read_options(argc, argv, &options))
        return EXIT_USAGE;
    if (options.wants_help)
        return fputs(usage, stdout) < 0 ? EXIT_FAILED : EXIT_DONE;
    signal(SIGPIPE, SIG_IGN);
    if (config_load(options.config_path, &config, &err) < 0) {
        checkup_add(&checkup, "config", NULL, CHECK_FAILED, err.message, "put that right; the other checks need it");
    } else {
        checkup_note(&checkup, "config", CHECK_OK, NULL, "%s is valid, and names rack %s", options.config_path,
                     config->agent.rack);
        examine(config, &checkup);
    }
    const int status = checkup_write(&checkup, config ? config->agent.rack : NULL, options.json, stdout);
    config_free(config);
    return fflush(stdout) == 0 ? status : EXIT_FAILED;
}
