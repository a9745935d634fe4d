/* Which broker jankctl uses, and with what credentials. Each key of [broker] comes from its option, else its variable,
 * else the config file. The file's keys are for the file's broker: they are never shown to another. */
#pragma once
#include "transport/mqtt/broker.h"

enum { ACCESS_KEYS_MAX = 8 };

/* What the command line gave, by row of `broker_keys`; NULL for nothing. */
struct access_options {
    const char *values[ACCESS_KEYS_MAX];
    const char *config;
};

MUST_CHECK int access_find(const struct access_options *given, struct broker_settings *found, struct error *err);
