/* jankctl: the operator's view of the fleet, through the broker alone. */
#include <locale.h>

#include "base/options.h"
#include "ctl/commands.h"
#include "ctl/reader.h"

static const struct program_command commands[] = {
    {"watch", command_watch, "the live feed of summaries, alerts and changes of state", NULL},
    {"racks", command_racks, "each rack, and how it is doing", NULL},
    {"devices", command_devices, "each phone, and how to fix those that are not capturing", NULL},
    {"doctor", command_doctor, "have a rack check itself, and say how to fix what fails", NULL},
    {"config", command_config, "show or change the config of a rack or of the fleet", NULL},
    {"hold", command_hold, "take jankd off a phone while a command runs", NULL},
    {"forget", command_forget, "clear what a retired phone or rack has left behind", NULL},
    {"sessions", command_sessions, "the raw sessions that racks have recorded", NULL},
    {"pull", command_pull, "fetch a raw session, by alert, run or time, as a Perfetto trace", NULL},
    {"record", command_record, "record a phone deeply, now", NULL},
    {"run", command_run, "measure a phone while a test runs, and judge it by budgets", NULL},
    {"compare", command_compare, "whether repeated runs of two builds differ", NULL},
    {"report", command_report, "a run's result as one HTML page", NULL},
    {"bridge", command_bridge, "metrics for Prometheus; alerts to Alertmanager, webhooks and Slack", NULL},
};

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* For the width of names in tables. */
    const int status = program_run("jankctl", commands, ARRAY_LENGTH(commands), argc, argv);

    reader_hang_up();
    return status;
}
