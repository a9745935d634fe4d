#include "agent/cost/cost.h"

#include <errno.h>
#include <getopt.h>

#include "agent/cost/output.h"
#include "agent/cost/subject.h"
#include "agent/supervisor/phone.h"
#include "base/log.h"

enum { SECONDS_DEFAULT = 20, SECONDS_MAX = 3600 };

static const char usage[] =
    "usage: jankd cost --device SERIAL [--config FILE] [--seconds N] [--json]\n"
    "\n"
    "Measures what capture costs an Android phone: the CPU of traced, adbd and others without capture, in the light\n"
    "profile and in the deep one. Keep the phone doing the same thing throughout. If jankd is capturing the phone,\n"
    "run this under jankctl hold.\n"
    "\n"
    "  --device SERIAL   the phone\n"
    "  --config FILE     the config file (default: " CONFIG_DEFAULT_PATH ")\n"
    "  --seconds N       how long to measure each of the three (default: 20)\n"
    "  --json            one JSON object\n";

struct options {
    const char *device;
    const char *config_path;
    int64_t seconds;
    bool json;
    bool wants_help;
};

static volatile sig_atomic_t is_interrupted;

static bool take_option(int letter, const char *word, struct options *options)
{
    if (letter == 'c' || letter == 'd') {
        *(letter == 'c' ? &options->config_path : &options->device) = optarg;
    } else if (letter == 'j' || letter == 'h') {
        *(letter == 'j' ? &options->json : &options->wants_help) = true;
    } else if (letter != 's') {
        log_error(letter == ':' ? "%s needs a value" : "cost has no option %s", word);
        return false;
    } else if (!bytes_to_integer(bytes_of_text(optarg), &options->seconds) || options->seconds < 1 ||
               options->seconds > SECONDS_MAX) {
        log_error("--seconds takes a whole number from 1 to %d, not %s", SECONDS_MAX, optarg);
        return false;
    }
    return true;
}

static bool read_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},  {"config", required_argument, NULL, 'c'},
        {"seconds", required_argument, NULL, 's'}, {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},          {0}};

    opterr = 0;
    for (int letter = 0; (letter = getopt_long(argc, argv, ":c:h", known, NULL)) != -1;) {
        if (!take_option(letter, argv[optind - 1], options))
            return false;
    }
    if (optind < argc)
        log_error("cost takes no argument such as %s", argv[optind]);
    else if (!options->device && !options->wants_help)
        log_error("cost needs --device SERIAL");
    return optind == argc && (options->device || options->wants_help);
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = 1;
}

/* So that the worker has ended its tracing by the time that this command ends. */
static void take_signals(void)
{
    const struct sigaction interrupt = {.sa_handler = on_interrupt};

    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGTERM, &interrupt, NULL);
    sigaction(SIGHUP, &interrupt, NULL);
    process_take_child_signal();
}

static int measure(const struct config *config, const struct subject *subject, int64_t span_ns, struct cost *cost,
                   struct error *err)
{
    const struct config_subject whose = {.serial = subject->found.serial, .device_id = subject->id};
    char program[PATH_MAX];
    struct link_order order;
    struct probe probe;
    const struct process_plan worker = {.program = program,
                                        .order = &order,
                                        .memory_bytes = config->agent.worker_memory_bytes,
                                        .timeout_ns = config->agent.worker_timeout_ns};

    phone_write_order(config, subject->platform, whose, &subject->found, &order);
    order.start.tells_received = true;
    take_signals();
    int code = process_find_program(platforms[subject->platform].worker, program, err);
    if (code == 0)
        code = probe_init(&probe, &order.start, &is_interrupted, err);
    return code < 0 ? code : cost_measure(&probe, worker, span_ns, cost, err);
}

int cost_main(int argc, char **argv)
{
    struct options options = {.config_path = CONFIG_DEFAULT_PATH, .seconds = SECONDS_DEFAULT};
    struct config *config = NULL;
    struct subject subject = {.id = ""};
    struct cost cost = {.model = ""};
    struct error err;

    if (!read_options(argc, argv, &options))
        return EXIT_USAGE;
    if (options.wants_help)
        return fputs(usage, stdout) < 0 ? EXIT_FAILED : EXIT_DONE;
    int code = config_load(options.config_path, &config, &err);
    if (code == 0 && (code = subject_find(config, options.device, &subject, &err)) == 0)
        code = measure(config, &subject, options.seconds * NS_PER_S, &cost, &err);
    config_free(config);
    if (code == -EBUSY)
        log_error("%s, which would spoil the figures; end other tools' traces, and have jankd let go with `jankctl "
                  "hold --device %s -- jankd cost ...`",
                  err.message, subject.id);
    else if (code < 0)
        log_error("%s", is_interrupted ? "interrupted" : err.message);
    if (code < 0)
        return EXIT_FAILED;
    (options.json ? cost_write_json : cost_write_text)(&cost, subject.id, stdout);
    return fflush(stdout) == 0 && !cost.trials[TRIAL_LIGHT].problem[0] ? EXIT_DONE : EXIT_FAILED;
}
