#include "ctl/commands/run_options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "ctl/child.h"
#include "transport/random.h"

#define WAIT_NS (30 * NS_PER_S)
#define BEST_EFFORT_WAIT_NS (5 * NS_PER_S)
#define COMMAND_EXPIRE_NS (60 * NS_PER_S)
#define START_EXPIRE_NS (30 * 60 * NS_PER_S)

static int take_tag(void *context, const char *text, struct error *err)
{
    struct run_options *asked = context;
    const char *equals = strchr(text, '=');
    char name[2 * RUN_TAG_NAME_MAX];

    if (!equals)
        return error_set(err, -EINVAL, "a tag is NAME=VALUE, not \"%s\"", text);
    text_clean(name, sizeof name, bytes_of(text, (size_t)(equals - text)));
    return run_label_add_tag(&asked->label, name, equals + 1, err);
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
    bool judges = asked->budgets.count > 0 || asked->budgets.min_frames != BUDGET_MIN_FRAMES || asked->files.folder;

    for (enum result_form form = 0; form < FORM_COUNT; form++)
        judges |= asked->files.paths[form] != NULL;
    if (asked->files.folder && !asked->files.folder[0])
        return error_set(err, -EINVAL, "--artifacts names no folder");
    if (judges && !ends)
        return error_set(err, -EINVAL, "budgets and output files go with `run stop`");
    if (!begins && (asked->app || asked->label.tag_count > 0 || asked->profile || is_known(asked->expire_ns)))
        return error_set(err, -EINVAL, "--app, --tag, --profile and --expire go with `run start`");
    if (begins && asked->label.id[0])
        return error_set(err, -EINVAL, "--run goes with `run mark` and `run stop`");
    if (asked->forces && asked->verb != VERB_STOP)
        return error_set(err, -EINVAL, "--force goes with `run stop`");
    if ((asked->verb == VERB_COMMAND) != (asked->options.command != NULL))
        return error_set(err, -EINVAL, "run takes either -- and a command, or start, mark or stop");
    if (asked->verb == VERB_MARK && (!asked->step || !asked->step[0] || strlen(asked->step) >= RUN_NAME_MAX))
        return error_set(err, -EINVAL, "mark takes the step's name, of 1 to %d bytes", RUN_NAME_MAX - 1);
    if (!asked->options.device || !topic_leaf_is_valid(asked->options.device))
        return error_set(err, -EINVAL, "name the phone with --device; jankctl devices lists them");
    return 0;
}

static int choose_id(struct run_options *asked, struct error *err)
{
    const char *handed = getenv(RUN_VARIABLE);

    if (asked->verb == VERB_COMMAND || asked->verb == VERB_START) {
        text_format(asked->label.id, sizeof asked->label.id, "%016" PRIx64, random_id());
        asked->was_handed_id = true;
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

static int complete(struct run_options *asked, struct error *err)
{
    char **command = asked->options.command;

    if (asked->verb == VERB_MARK && !asked->step && command && !command[1]) { /* A name that starts with a dash. */
        asked->step = command[0];
        asked->options.command = NULL;
    }
    if (!asked->options.device)
        asked->options.device = getenv(DEVICE_VARIABLE);
    if (check_options(asked, err) < 0)
        return -EINVAL;
    if (!is_known(asked->wait_ns))
        asked->wait_ns = asked->is_best_effort ? BEST_EFFORT_WAIT_NS : WAIT_NS;
    if (!is_known(asked->expire_ns))
        asked->expire_ns = asked->verb == VERB_COMMAND ? COMMAND_EXPIRE_NS : START_EXPIRE_NS;
    return choose_id(asked, err);
}

int run_options_read(int argc, char **argv, struct run_options *asked)
{
    const struct command_syntax syntax = {
        .usage = "--device SERIAL [OPTION...] -- CMD...\n"
                 "start --device SERIAL [OPTION...]\n"
                 "mark NAME [--device SERIAL] [--run ID]\n"
                 "stop [--device SERIAL] [--run ID] [OPTION...]",
        .about = "Measures a phone's frames while CMD runs, or from start to stop, and judges them. mark begins a "
                 "step. With --json, CMD's output goes to stderr.\n"
                 "Exits with 0 for a pass, 1 if CMD or jankctl failed, 3 for a missed budget, a crash "
                 "or a hang, and 4 for inconclusive.",
        .options = OPTIONS(
            DEVICE_OPTION(&asked->options, "the phone; else " DEVICE_VARIABLE),
            RACK_OPTION(&asked->options, "its rack, if the broker should not be asked"),
            {"app", "NAME",
             "count only this app: a name, a pattern such as 'com.example.*', or several parted by commas",
             .text = &asked->app, .check = check_app},
            {"tag", "NAME=VALUE", "goes into the result and the run's alerts; may be repeated", .take = take_tag},
            {"profile", "light|deep", "what an Android phone traces throughout", .take = take_profile},
            {"wait", "TIME",
             "how long to wait for another run to end, and then for capture to flow (30s; 5s with --best-effort)",
             .duration_ns = &asked->wait_ns, .least = "0s", .most = "24h"},
            {"expire", "TIME", "the rack ends a run that it hears nothing of for this long (1m; 30m with start)",
             .duration_ns = &asked->expire_ns, .least = "1s", .most = "24h"},
            {"run", "ID",
             "for mark and stop: the id that start printed; else " RUN_VARIABLE ", else this job's open run",
             .take = take_id},
            {"force", NULL, "for stop: end the phone's run whoever started it, as inconclusive",
             .flag = &asked->forces},
            RESULT_OPTIONS(&asked->budgets, &asked->files),
            {"artifacts", "DIR", "write all four there, and the raw session", .text = &asked->files.folder,
             .is_output = true},
            {"best-effort", NULL, "run CMD, and exit with 0, even if nothing can be measured",
             .flag = &asked->is_best_effort}),
        .context = asked,
        .verbs = "start|mark|stop",
        .verb = &asked->verb,
        .take_operand = take_argument,
        .command = &asked->options.command,
    };
    struct error err;

    *asked = (struct run_options){.wait_ns = UNKNOWN, .expire_ns = UNKNOWN, .budgets.min_frames = BUDGET_MIN_FRAMES};
    const int status = command_line_read(argc, argv, &syntax, &asked->options);
    return status != OPTIONS_PARSED || complete(asked, &err) == 0 ? status : options_mistake("%s", err.message);
}
