#include "ctl/runs/run_options.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "ctl/child.h"
#include "transport/random.h"

#define WAIT_NS (30 * NS_PER_S)
#define BEST_EFFORT_WAIT_NS (5 * NS_PER_S)
#define COMMAND_EXPIRE_NS (60 * NS_PER_S)
#define START_EXPIRE_NS (30 * 60 * NS_PER_S)
#define COOL_WAIT_NS (15 * 60 * NS_PER_S)

static int take_device(void *context, const char *given, struct error *err)
{
    struct run_options *asked = context;

    if (asked->device_count == RUN_PHONES_MAX)
        return error_set(err, -E2BIG, "at most %d phones can be named", RUN_PHONES_MAX);
    asked->devices[asked->device_count++] = given;
    return serial_check(given, err);
}

static int check_app(const char *name, struct error *err)
{
    if (!name[0] || strlen(name) >= RUN_TEXT_MAX)
        return error_set(err, -EINVAL, "an app's name has 1 to %d bytes", RUN_TEXT_MAX - 1);
    return 0;
}

static int take_profile(void *context, const char *name, struct error *err)
{
    struct run_options *asked = context;

    asked->profile = trace_profile_named(name);
    return asked->profile ? 0 : error_set(err, -EINVAL, "a profile is light or deep, not \"%s\"", name);
}

static int take_id(void *context, const char *id, struct error *err)
{
    struct run_options *asked = context;

    text_copy(asked->label.id, sizeof asked->label.id, id);
    return run_id_is_valid(id) ? 0 : error_set(err, -EINVAL, "a run's id is 16 hex digits, not \"%s\"", id);
}

static int take_argument(void *context, const char *word, struct error *err)
{
    struct run_options *asked = context;

    if (asked->verb != VERB_MARK || asked->step)
        return error_set(err, -EINVAL, "run takes no argument such as '%s'; put -- before a command to run", word);
    asked->step = word;
    return 0;
}

/* An option that would do nothing is refused: a budget that is silently not applied would let a bad build through. */
static int check_options(const struct run_options *asked, struct error *err)
{
    const bool begins = asked->verb == VERB_COMMAND || asked->verb == VERB_START;
    const bool ends = asked->verb == VERB_COMMAND || asked->verb == VERB_STOP;
    bool judges = asked->budgets.count > 0 || asked->baseline.tag_count > 0 ||
                  asked->budgets.min_frames != BUDGET_MIN_FRAMES || asked->files.folder;

    for (enum result_form form = 0; form < FORM_COUNT; form++)
        judges |= asked->files.paths[form] != NULL;
    if (asked->files.folder && !asked->files.folder[0])
        return error_set(err, -EINVAL, "--artifacts names no folder");
    if (judges && !ends)
        return error_set(err, -EINVAL, "budgets and output files go with `run stop`");
    if (!begins && (asked->app || asked->label.tag_count > 0 || asked->profile || is_known(asked->expire_ns)))
        return error_set(err, -EINVAL, "--app, --tag, --profile and --expire go with `run start`");
    if (!begins && !isnan(asked->cool_to_celsius))
        return error_set(err, -EINVAL, "--cool-to goes with `run start`");
    if (!asked->options.command && (asked->repeats > 1 || asked->warmups > 0))
        return error_set(err, -EINVAL, "--repeat and --warmup need -- and a command");
    if (asked->verb != VERB_COMMAND && run_options_name_many(asked))
        return error_set(err, -EINVAL, "start, mark and stop take one phone");
    if (begins && asked->label.id[0])
        return error_set(err, -EINVAL, "--run goes with `run mark` and `run stop`");
    if (asked->forces && asked->verb != VERB_STOP)
        return error_set(err, -EINVAL, "--force goes with `run stop`");
    if (!asked->host && (asked->verb == VERB_COMMAND) != (asked->options.command != NULL))
        return error_set(err, -EINVAL, "run takes either -- and a command, or start, mark or stop");
    if (asked->verb == VERB_MARK && (!asked->step || !asked->step[0] || strlen(asked->step) >= RUN_NAME_MAX))
        return error_set(err, -EINVAL, "mark takes the step's name, of 1 to %d bytes", RUN_NAME_MAX - 1);
    return 0;
}

bool run_options_name_many(const struct run_options *asked)
{
    return asked->device_count > 1 || (asked->device_count == 1 && device_is_pattern(asked->devices[0]));
}

void run_options_new_id(struct run_options *asked)
{
    text_format(asked->label.id, sizeof asked->label.id, "%016" PRIx64, random_id());
    asked->was_handed_id = true;
}

static int choose_id(struct run_options *asked, struct error *err)
{
    const char *handed = getenv(RUN_VARIABLE);

    if (asked->verb == VERB_COMMAND || asked->verb == VERB_START) {
        run_options_new_id(asked);
        return 0;
    }
    if (!handed || asked->forces)
        return 0;
    if (!asked->label.id[0] && handed[0] && take_id(asked, handed, err) < 0)
        return error_wrap(err, -EINVAL, RUN_VARIABLE);
    asked->has_no_run = !asked->label.id[0];
    asked->was_handed_id = strcmp(asked->label.id, handed) == 0;
    return 0;
}

/* adb's variable is set in many a shell that has no run, so it alone sends no mark to a broker. */
static int choose_device(struct run_options *asked, struct error *err)
{
    const bool may_have_no_run = asked->verb == VERB_MARK && !asked->label.id[0];
    const char *const variables[] = {DEVICE_VARIABLE, may_have_no_run ? NULL : ADB_SERIAL_VARIABLE};

    for (size_t i = 0; i < ARRAY_LENGTH(variables) && variables[i] && asked->device_count == 0; i++) {
        const char *value = getenv(variables[i]);

        if (value && value[0] && take_device(asked, value, err) < 0)
            return error_wrap(err, -EINVAL, "%s", variables[i]);
    }
    if (!run_options_name_many(asked))
        asked->options.device = asked->devices[0];
    if (asked->device_count == 0 && may_have_no_run)
        asked->has_no_run = true;
    else if (asked->device_count == 0 && !asked->host)
        return error_set(err, -EINVAL, "name the phone with --device; jankctl devices lists them");
    return 0;
}

static void fill_in_defaults(struct run_options *asked)
{
    const char *rack = getenv(RACK_VARIABLE);
    struct error ignored;

    if (!is_known(asked->wait_ns))
        asked->wait_ns = asked->is_best_effort ? BEST_EFFORT_WAIT_NS : WAIT_NS;
    if (!is_known(asked->expire_ns))
        asked->expire_ns = asked->verb == VERB_COMMAND ? COMMAND_EXPIRE_NS : START_EXPIRE_NS;
    if (asked->verb == VERB_MARK && !asked->options.rack && rack && rack_name_check(rack, &ignored) == 0)
        asked->options.rack = rack;
    if (asked->host && !asked->app)
        asked->app = APPS_IN_FRONT;
    for (size_t i = 0; i < asked->budgets.count && asked->verb == VERB_COMMAND && !asked->profile; i++) {
        if (metric_kinds[asked->budgets.list[i].metric].flags & NEEDS_TOUCHES)
            asked->profile = TRACE_PROFILE_DEEP;
    }
}

static int complete(struct run_options *asked, struct error *err)
{
    char **command = asked->options.command;

    if (asked->verb == VERB_MARK && !asked->step && command && !command[1]) { /* A name that starts with a dash. */
        asked->step = command[0];
        asked->options.command = NULL;
    }
    if (check_options(asked, err) < 0 || choose_id(asked, err) < 0 || choose_device(asked, err) < 0)
        return -EINVAL;
    fill_in_defaults(asked);
    return 0;
}

/* Where no broker is named, a mark has no run to go to. */
static int find_broker(struct run_options *asked, const struct access_options *given)
{
    const bool is_mark = asked->verb == VERB_MARK;
    struct error err;
    const int code =
        asked->host || (is_mark && asked->has_no_run) ? 0 : options_find_broker(&asked->options, given, &err);

    if (code == -EDESTADDRREQ && is_mark && !asked->label.id[0]) {
        asked->has_no_run = true;
    } else if (code < 0) {
        log_error("%s", err.message);
        return EXIT_USAGE;
    }
    return OPTIONS_PARSED;
}

#define SHARED_OPTIONS(asked)                                                                                          \
    {"device", "SERIAL",                                                                                               \
     "the phone; else " DEVICE_VARIABLE " or " ADB_SERIAL_VARIABLE                                                     \
     ". If it is repeated or a pattern, CMD runs for each phone, in parallel",                                         \
     .take = take_device},                                                                                             \
        {"app", "NAME", "count only this app: a name, a pattern such as 'com.example.*', or several parted by commas", \
         .text = &(asked)->app, .check = check_app},                                                                   \
        {"tag", "NAME=VALUE", "goes into the result and the run's alerts; may be repeated",                            \
         .take = run_label_take_option, .context = &(asked)->label},                                                   \
        {"baseline", "TAG=VALUE", "judge it against the latest like runs with this tag; may be repeated",              \
         .take = run_label_take_option, .context = &(asked)->baseline},                                                \
        {"profile", "light|deep", "what an Android phone traces throughout; an iPhone ignores it",                     \
         .take = take_profile},                                                                                        \
        {"repeat",                                                                                                     \
         "N",                                                                                                          \
         "run CMD N times, and judge each metric's median and its interval",                                           \
         .integer = &(asked)->repeats,                                                                                 \
         .least = "1",                                                                                                 \
         .most = "50"},                                                                                                \
        {"warmup",     "N",         "first run it N times that do not count", .integer = &(asked)->warmups,            \
         .least = "0", .most = "50"},                                                                                  \
        {"cool-to",                                                                                                    \
         "CELSIUS",                                                                                                    \
         "before each run, wait until the battery is no warmer",                                                       \
         .number = &(asked)->cool_to_celsius,                                                                          \
         .least = "1",                                                                                                 \
         .most = "100"},                                                                                               \
        {"cool-wait",   "TIME",       "how long that may take (15m)", .duration_ns = &(asked)->cool_wait_ns,           \
         .least = "1s", .most = "24h"},                                                                                \
        {"wait",                                                                                                       \
         "TIME",                                                                                                       \
         "how long to wait for another run to end, and then for capture to flow (30s; 5s with --best-effort)",         \
         .duration_ns = &(asked)->wait_ns,                                                                             \
         .least = "0s",                                                                                                \
         .most = "24h"},                                                                                               \
        {"expire",                                                                                                     \
         "TIME",                                                                                                       \
         "a run that nothing is heard of for this long is ended (1m; 30m with run start)",                             \
         .duration_ns = &(asked)->expire_ns,                                                                           \
         .least = "1s",                                                                                                \
         .most = "24h"},                                                                                               \
        RESULT_OPTIONS(&(asked)->budgets, &(asked)->files),                                                            \
        {"artifacts", "DIR", "write all four there, and the raw session", .text = &(asked)->files.folder,              \
         .is_output = true},                                                                                           \
    {                                                                                                                  \
        "best-effort", NULL, "run CMD, and exit with 0, even if nothing can be measured",                              \
            .flag = &(asked)->is_best_effort                                                                           \
    }

_Static_assert(RUN_REPEATS_MAX == 50, "--repeat and --warmup state it");

#define ABOUT_STATUS                                                                                                   \
    "With --json, CMD's output goes to stderr.\n"                                                                      \
    "Exits with 0 for a pass, 1 if CMD or the measuring failed, 3 for a missed budget, a crash or a hang, and 4 for "  \
    "inconclusive."

int run_options_read(int argc, char **argv, const struct run_host *host, struct run_options *asked)
{
    const struct command_syntax remote = {
        .usage = "--device SERIAL [OPTION...] -- CMD...\n"
                 "start --device SERIAL [OPTION...]\n"
                 "mark NAME [--device SERIAL] [--run ID]\n"
                 "stop [--device SERIAL] [--run ID] [OPTION...]",
        .about = "Measures a phone while CMD runs, or from start to stop, and judges it. mark begins a step, and does "
                 "nothing outside a run. " ABOUT_STATUS,
        .options = OPTIONS(
            SHARED_OPTIONS(asked), RACK_OPTION(&asked->options, "the phone's rack, if the broker should not be asked"),
            {"run", "ID",
             "for mark and stop: the id that start printed; else " RUN_VARIABLE ", else this job's open run",
             .take = take_id},
            {"force", NULL, "for stop: end the phone's run whoever started it, as inconclusive",
             .flag = &asked->forces}),
        .context = asked,
        .verbs = "start|mark|stop",
        .verb = &asked->verb,
        .take_operand = take_argument,
        .command = &asked->options.command,
    };
    const struct command_syntax local = {
        .usage = "[--device SERIAL] [OPTION...] [-- CMD...]",
        .about =
            "Measures an attached phone while CMD runs, or until Ctrl-C, and judges it. It is `jankctl run` without a "
            "broker or a daemon. One phone needs no --device. Without --app, the apps that come to the front count, "
            "and the system UI does not. CMD may call `jankctl run mark NAME` to begin a step. " ABOUT_STATUS,
        .options =
            OPTIONS(SHARED_OPTIONS(asked), {"json", NULL, "print the result as JSON", .flag = &asked->options.json}),
        .common = host ? host->options : NULL,
        .context = asked,
        .command = &asked->options.command,
    };
    struct access_options given = {.config = NULL};
    struct error err;

    *asked = (struct run_options){.host = host,
                                  .verb = VERB_COMMAND,
                                  .repeats = 1,
                                  .cool_to_celsius = NAN,
                                  .cool_wait_ns = COOL_WAIT_NS,
                                  .wait_ns = UNKNOWN,
                                  .expire_ns = UNKNOWN,
                                  .budgets.min_frames = BUDGET_MIN_FRAMES};
    const int status =
        host ? options_parse(argc, argv, &local) : command_line_parse(argc, argv, &remote, &asked->options, &given);
    if (status != OPTIONS_PARSED)
        return status;
    return complete(asked, &err) < 0 ? options_mistake("%s", err.message) : find_broker(asked, &given);
}
