/* jankctl: the operator's view of the fleet, through the broker alone. */
#include <locale.h>

#include "base/log.h"
#include "ctl/commands.h"
#include "ctl/reader.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"watch", command_watch, "the live feed of summaries, alerts and changes of state"},
    {"racks", command_racks, "each rack, and how it is doing"},
    {"devices", command_devices, "each phone, and how to fix those that are not capturing"},
    {"doctor", command_doctor, "have a rack check itself, and say how to fix what fails"},
    {"config", command_config, "show or change the config of a rack or of the fleet"},
    {"hold", command_hold, "take jankd off a phone while a command runs"},
    {"forget", command_forget, "clear what a retired phone or rack has left behind"},
    {"sessions", command_sessions, "the raw sessions that racks have recorded"},
    {"pull", command_pull, "fetch a raw session, by alert, run or time, as a Perfetto trace"},
    {"record", command_record, "record a phone deeply, now"},
    {"run", command_run, "measure a phone while a test runs, and judge it by budgets"},
    {"compare", command_compare, "whether repeated runs of two builds differ"},
    {"report", command_report, "a run's result as one HTML page"},
    {"bridge", command_bridge, "metrics for Prometheus; alerts to Alertmanager, webhooks and Slack"},
};

static int print_usage(FILE *out, int status)
{
    fputs("usage: jankctl COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\nEach command takes --help. jankctl --version prints the version.\n", out);
    return status;
}

int main(int argc, char **argv)
{
    log_set_name("jankctl");
    setlocale(LC_CTYPE, "C.UTF-8"); /* For the width of names in tables. */
    if (argc < 2)
        return print_usage(stderr, EXIT_USAGE);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        return print_usage(stdout, EXIT_DONE);
    if (strcmp(argv[1], "--version") == 0)
        return puts("jankctl " JANKD_VERSION) < 0 ? EXIT_FAILED : EXIT_DONE;
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(argv[1], commands[i].name) != 0)
            continue;
        const int status = commands[i].run(argc - 1, argv + 1);
        reader_hang_up();
        return status;
    }
    log_error("'%s' is not a command; jankctl --help lists them", argv[1]);
    return EXIT_USAGE;
}
