/* What jankctl's commands share: the options that all of them take, which broker those lead to, and how they end. */
#pragma once
#include "base/options.h"
#include "transport/mqtt/broker.h"
#include "transport/topic.h"

struct options {
    bool json;
    const char *rack; /* NULL for all, and so for `device`. */
    const char *device;
    int64_t since_ns; /* 0 for no history. */
    char **command;   /* Ends in NULL; NULL if there is none. */
    char broker[BROKER_URL_MAX];
    struct broker_access access;
};

#define RACK_OPTION(options, help)                                                                                     \
    {                                                                                                                  \
        "rack", "NAME", help, .text = &(options)->rack, .check = rack_name_check                                       \
    }
#define DEVICE_OPTION(options, help)                                                                                   \
    {                                                                                                                  \
        "device", "SERIAL", help, .text = &(options)->device, .check = serial_check                                    \
    }

MUST_CHECK int serial_check(const char *serial, struct error *err);

/* Like options_parse(), with --json and the broker's options added to the syntax. `options` is zeroed first. */
MUST_CHECK int command_line_read(int argc, char **argv, const struct command_syntax *syntax, struct options *options);

/* The same for a command that works on files alone, and so needs no broker to be named. */
MUST_CHECK int command_line_read_offline(int argc, char **argv, const struct command_syntax *syntax,
                                         struct options *options);

/* The exit status for `result`, whose failure it logs. Output that was lost is one too, unless its reader went away. */
int command_finish(int result, const struct error *err);

enum { ACCESS_KEYS_MAX = 8 };

/* What the command line gave, by row of `broker_keys`; NULL for nothing. */
struct access_options {
    const char *values[ACCESS_KEYS_MAX];
    const char *config;
};

/* Each key of [broker] comes from its option, else its variable, else the config file. The file's keys are for the
 * file's broker: they are never shown to another. -EDESTADDRREQ if no broker is named. */
MUST_CHECK int access_find(const struct access_options *given, struct broker_settings *found, struct error *err);

/* The two halves of command_line_read(), for a command that may turn out to need no broker. */
MUST_CHECK int command_line_parse(int argc, char **argv, const struct command_syntax *own, struct options *options,
                                  struct access_options *given);
MUST_CHECK int options_find_broker(struct options *options, const struct access_options *given, struct error *err);

/* `ignored` is a zeroed list for condition_is_ignored(). */
int take_ignored_condition(void *ignored, const char *name, struct error *err);
#define IGNORE_OPTION(ignored)                                                                                         \
    {                                                                                                                  \
        "ignore", "NAME", "compare although this condition differs, such as os_build; may be repeated",                \
            .take = take_ignored_condition, .context = (ignored)                                                       \
    }
