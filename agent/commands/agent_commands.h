/* The commands of jankd. `argv[0]` is the command, and each returns the exit status. */
#pragma once
#include "base/options.h"

int run_main(int argc, char **argv);
int measure_main(int argc, char **argv);
int devices_main(int argc, char **argv);
int analyze_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int cost_main(int argc, char **argv);

/* `jankd run --check`, for the config that was read from `config_path`. Run by root, it may give up root for good. */
struct config;
int start_check(const struct config *config, const char *config_path);

#define CONFIG_OPTION(path)                                                                                            \
    {                                                                                                                  \
        "config", "FILE", "the config file; else /etc/jankd/jankd.conf, if there is one", .text = (path),              \
                                                                                          .letter = 'c'                \
    }
