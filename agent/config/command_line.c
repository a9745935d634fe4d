#include "agent/config/command_line.h"

#include <getopt.h>
#include <stdio.h>

#include "agent/config/config.h"
#include "base/log.h"

int command_line_read(int argc, char **argv, const char *usage, const char *switch_name, struct command_line *line)
{
    const struct option known[] = {{"config", required_argument, NULL, 'c'},
                                   {switch_name, no_argument, NULL, 's'},
                                   {"help", no_argument, NULL, 'h'},
                                   {0}};

    *line = (struct command_line){.config_path = CONFIG_DEFAULT_PATH};
    opterr = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, ":c:h", known, NULL)) != -1;) {
        if (letter == 'h')
            return fputs(usage, stdout) < 0 ? EXIT_FAILED : EXIT_DONE;
        if (letter == ':')
            log_error("%s needs a value", argv[optind - 1]);
        else if (letter == '?')
            log_error("%s has no option %s", argv[0], argv[optind - 1]);
        if (letter == ':' || letter == '?')
            return EXIT_USAGE;
        line->config_path = letter == 'c' ? optarg : line->config_path;
        line->has_switch |= letter == 's';
    }
    if (optind == argc)
        return COMMAND_LINE_GO_ON;
    log_error("%s takes no argument such as %s; name a config file with --config", argv[0], argv[optind]);
    return EXIT_USAGE;
}
