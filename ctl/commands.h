/* jankctl's commands. A row `X(name, ...)` stands for `int command_name(int argc, char **argv)` in ctl/commands/, which
 * returns an exit status, having said on stderr what went wrong. */
#pragma once
#include "ctl/common_options.h"

#define COMMANDS(X)                                                                                                    \
    X(watch, "the live feed of summaries, alerts and changes of state")                                                \
    X(racks, "each rack, and how it is doing")                                                                         \
    X(devices, "each phone, and how to fix those that are not capturing")                                              \
    X(alerts, "the alerts that are firing now")                                                                        \
    X(doctor, "have a rack check itself, and say how to fix what fails")                                               \
    X(config, "show or change the config of a rack or of the fleet")                                                   \
    X(hold, "take jankd off a phone while a command runs")                                                             \
    X(forget, "clear what a retired phone or rack has left behind")                                                    \
    X(sessions, "the raw sessions that racks have recorded")                                                           \
    X(pull, "fetch a raw session, by alert, run or time, as a Perfetto trace")                                         \
    X(record, "record a phone deeply, now")                                                                            \
    X(run, "measure a phone while a test runs, and judge it by budgets")                                               \
    X(runs, "the runs that racks remember, or one's result")                                                           \
    X(top, "what cost users the most time across the fleet")                                                           \
    X(trend, "the builds at which results changed")                                                                    \
    X(compare, "whether repeated runs of two builds differ")                                                           \
    X(report, "a run's result as one HTML page")                                                                       \
    X(bridge, "metrics for Prometheus; alerts to Alertmanager, webhooks and Slack")

COMMANDS(COMMAND_PROTOTYPE)
