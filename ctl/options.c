#include "ctl/options.h"

#include <errno.h>
#include <getopt.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "ctl/access.h"
#include "transport/topic.h"

enum { ARGUMENT = 1, OPTION_JSON = 256, OPTION_CONFIG, OPTION_ACCESS = 384, OPTION_SHARED = 512, OPTION_OWN = 1024 };

static const char broker_usage[] =
    "\n"
    "Each of the following but --config can also come from a variable, such as JANKD_BROKER or JANKD_CA_FILE,\n"
    "or else from [broker] in the config file.\n"
    "\n"
    "  --broker URL           mqtt://HOST:PORT or mqtts://HOST:PORT\n"
    "  --config FILE          in place of ~/.config/jankd/jankctl.conf or /etc/jankd/jankctl.conf\n"
    "  --ca-file FILE         the authority that vouches for the broker\n"
    "  --cert-file FILE       a client certificate\n"
    "  --key-file FILE        its key\n"
    "  --username NAME        the user at the broker\n"
    "  --password-file FILE   a file that holds that user's password\n"
    "  --allow-plain          let mqtt:// reach beyond this host\n";

struct parser {
    const struct syntax *syntax;
    struct options *options;
    struct access_options access;
    bool wants_help;
    struct option known[2 * OWN_OPTIONS_MAX];
};

static const struct option known_options[] = {
    {"rack", required_argument, NULL, OPTION_SHARED + OPTION_RACK},
    {"device", required_argument, NULL, OPTION_SHARED + OPTION_DEVICE},
    {"alerts", no_argument, NULL, OPTION_SHARED + OPTION_ALERTS},
    {"since", required_argument, NULL, OPTION_SHARED + OPTION_SINCE},
    {"json", no_argument, NULL, OPTION_JSON},
    {"broker", required_argument, NULL, OPTION_ACCESS}, /* These follow the rows of `broker_keys`. */
    {"ca-file", required_argument, NULL, OPTION_ACCESS + 1},
    {"cert-file", required_argument, NULL, OPTION_ACCESS + 2},
    {"key-file", required_argument, NULL, OPTION_ACCESS + 3},
    {"username", required_argument, NULL, OPTION_ACCESS + 4},
    {"password-file", required_argument, NULL, OPTION_ACCESS + 5},
    {"allow-plain", no_argument, NULL, OPTION_ACCESS + 6},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"help", no_argument, NULL, 'h'},
};

static int take_access(struct access_options *access, size_t row, const char *value, struct error *err)
{
    access->values[row] = value ? value : "on";
    return setting_parse(&broker_keys.rows[row], access->values[row], NULL, err);
}

static int find_broker(const struct parser *parser, struct error *err)
{
    struct broker_settings broker;
    const int result = access_find(&parser->access, &broker, err);

    text_copy(parser->options->broker, sizeof parser->options->broker, broker.url);
    parser->options->access = broker.access;
    return result;
}

static int take_own(const struct own_option *own, void *context, const char *value, struct error *err)
{
    if (own->take)
        return own->take(context, value, err);
    if (own->duration_ns)
        return units_parse_duration(value, own->duration_ns, err);
    if (own->text)
        *own->text = value;
    else
        *own->flag = true;
    return 0;
}

static int take_option(struct parser *parser, int option, const char *value, struct error *err)
{
    struct options *options = parser->options;

    if (option >= OPTION_OWN)
        return take_own(&parser->syntax->own[option - OPTION_OWN], parser->syntax->context, value, err);
    if (option >= OPTION_ACCESS && option < OPTION_SHARED)
        return take_access(&parser->access, (size_t)(option - OPTION_ACCESS), value, err);
    switch (option) {
    case OPTION_SHARED + OPTION_RACK:
        options->rack = value;
        return rack_name_check(value, err);
    case OPTION_SHARED + OPTION_DEVICE:
        options->device = value;
        return topic_leaf_is_valid(value)
                   ? 0
                   : error_set(err, -EINVAL, "a serial is 1 to %d bytes of plain text", DEVICE_ID_MAX - 1);
    case OPTION_SHARED + OPTION_SINCE:
        return units_parse_duration(value, &options->since_ns, err);
    case OPTION_CONFIG:
        parser->access.config = value;
        return 0;
    default:
        options->alerts_only |= option == OPTION_SHARED + OPTION_ALERTS;
        options->json |= option == OPTION_JSON;
        parser->wants_help |= option == 'h';
        return 0;
    }
}

static void list_options(struct parser *parser)
{
    const struct syntax *syntax = parser->syntax;
    struct option *next = parser->known;

    for (int i = 0; i < OWN_OPTIONS_MAX && syntax->own[i].name; i++)
        *next++ = (struct option){syntax->own[i].name, !syntax->own[i].flag, NULL, OPTION_OWN + i};
    for (size_t i = 0; i < ARRAY_LENGTH(known_options); i++) {
        const int option = known_options[i].val;

        if (option < OPTION_SHARED || (syntax->allowed & (unsigned)(option - OPTION_SHARED)))
            *next++ = known_options[i];
    }
}

static int take_argument(const struct syntax *syntax, const char *command, const char *word, struct error *err)
{
    if (!syntax->take_argument)
        return error_set(err, -EINVAL, "%s takes no argument such as '%s'%s", command, word,
                         syntax->allowed & OPTION_COMMAND ? "; put -- before a command to run" : "");
    return syntax->take_argument(syntax->context, word, err);
}

/* getopt would also take a prefix, and so read --password SECRET as --password-file. */
static bool is_spelt_out(const char *argument, const char *name)
{
    return strcspn(argument, "=") == strlen("--") + strlen(name);
}

/* -o is short for --out, where a command has that. */
static int find_out(const struct parser *parser, int *index)
{
    for (*index = 0; parser->known[*index].name; ++*index) {
        if (strcmp(parser->known[*index].name, "out") == 0)
            return parser->known[*index].val;
    }
    return '?';
}

static int parse(struct parser *parser, int argc, char **argv, struct error *err)
{
    const struct syntax *syntax = parser->syntax;
    int index = 0;

    list_options(parser);
    optind = 0;
    for (int at = 1, option; (option = getopt_long(argc, argv, "-:ho:", parser->known, &index)) != -1; at = optind) {
        if (option == 'o')
            option = find_out(parser, &index);
        if (option == ':')
            return error_set(err, -EINVAL, "%s needs a value", argv[at]);
        if (option == '?' ||
            (option > UINT8_MAX && argv[at][1] == '-' && !is_spelt_out(argv[at], parser->known[index].name)))
            return error_set(err, -EINVAL, "%s has no option %.*s", argv[0], (int)strcspn(argv[at], "="), argv[at]);
        if (option == ARGUMENT && take_argument(syntax, argv[0], optarg, err) < 0)
            return -EINVAL;
        if (option != ARGUMENT && take_option(parser, option, optarg, err) < 0)
            return error_wrap(err, -EINVAL, "--%s", parser->known[index].name);
    }
    if (optind < argc && (syntax->allowed & OPTION_COMMAND))
        parser->options->command = argv + optind;
    for (int at = optind; at < argc && !parser->options->command; at++) {
        if (take_argument(syntax, argv[0], argv[at], err) < 0)
            return -EINVAL;
    }
    if (parser->wants_help || (syntax->allowed & OPTION_NO_BROKER))
        return 0;
    return find_broker(parser, err);
}

int options_read(int argc, char **argv, const struct syntax *syntax, struct options *options)
{
    struct parser parser = {.syntax = syntax, .options = options};
    struct error err;

    *options = (struct options){.json = false};
    if (parse(&parser, argc, argv, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_USAGE;
    }
    if (!parser.wants_help)
        return OPTIONS_GO_ON;
    printf("%s%s", syntax->usage, syntax->allowed & OPTION_NO_BROKER ? "" : broker_usage);
    return EXIT_DONE;
}
