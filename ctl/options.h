/* jankctl's command line, in which each command names its own options. */
#pragma once
#include "model/status.h"
#include "transport/mqtt/broker.h"

enum option_flag {
    OPTION_RACK = 1,
    OPTION_DEVICE = 2,
    OPTION_ALERTS = 4,
    OPTION_SINCE = 8,
    OPTION_COMMAND = 16,   /* What follows "--" is a command to run. */
    OPTION_NO_BROKER = 32, /* It works on files alone. */
};

enum { OWN_OPTIONS_MAX = 32, OPTIONS_GO_ON = -1 };

/* An option of one command. Set one of the four destinations; all but `flag` take a value. */
struct own_option {
    const char *name;
    bool *flag;
    const char **text;
    int64_t *duration_ns;
    int (*take)(void *context, const char *value, struct error *err); /* For one that repeats, or needs checking. */
};

struct syntax {
    const char *usage; /* For --help. The options that all commands have are added to it. */
    unsigned allowed;  /* Of enum option_flag. */
    struct own_option own[OWN_OPTIONS_MAX];

    /* Gets each word that is no option, in its turn among the options. If NULL, there may be none. */
    int (*take_argument)(void *context, const char *word, struct error *err);
    void *context;
};

struct options {
    bool json;
    bool alerts_only;
    const char *rack; /* NULL for all, and so for `device`. */
    const char *device;
    int64_t since_ns; /* 0 for no history. */
    char **command;   /* Ends in NULL; NULL if there is none. */
    char broker[BROKER_URL_MAX];
    struct broker_access access;
};

/* `argv[0]` is the command. Returns OPTIONS_GO_ON, or the exit status after printing help or logging a mistake. */
MUST_CHECK int options_read(int argc, char **argv, const struct syntax *syntax, struct options *options);
