/* jankctl config: shows and changes what the broker holds for a rack or the fleet. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "ctl/commands.h"
#include "ctl/config/config_change.h"
#include "ctl/config/config_edits.h"
#include "ctl/config/config_show.h"

static char *lowered(char *word)
{
    for (char *letter = word; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return word;
}

/* Ends `text` at `separator`, and returns what follows that; NULL for NULL. */
static char *cut_at(char *separator)
{
    if (!separator)
        return NULL;
    *separator = '\0';
    return separator + 1;
}

/* The key follows the last dot, since app names and serials have dots of their own. */
static int split_key(char *word, enum verb verb, const char *device, Jankd__V1__Setting *setting, struct error *err)
{
    jankd__v1__setting__init(setting);
    setting->value = cut_at(strchr(word, '='));
    if ((verb == VERB_SET) != (setting->value != NULL) || (!strchr(word, '.') && !device))
        return error_set(err, -EINVAL, "write '%s' as %s", word,
                         verb == VERB_SET ? "SECTION.KEY=VALUE" : "SECTION.KEY");
    char *key = cut_at(strrchr(word, '.'));

    setting->name = key ? cut_at(strchr(word, ':')) : (char *)device;
    setting->section = key ? lowered(word) : (char *)"device";
    setting->key = lowered(key ? key : word);
    return 0;
}

/* With --device a change is that phone's alone. The rack refuses a key that one phone cannot have for itself. */
static int confine_to_device(Jankd__V1__Setting *setting, const char *device, struct error *err)
{
    if (strpbrk(device, "*?, "))
        return error_set(err, -EINVAL, "--device takes one phone; for several, use --rack and device:PATTERN.KEY");
    if (setting->name && !(is_same_text(setting->section, "device") && is_same_text(setting->name, device)))
        return error_set(err, -EINVAL, "%s is not this phone's alone; change it with --rack",
                         config_key_text(setting).text);
    if (strcmp(setting->section, "broker") == 0)
        return error_set(err, -EPERM, "%s " CONFIG_ONLY_LOCAL, config_key_text(setting).text);
    setting->section = (char *)"device";
    setting->name = (char *)device;
    return 0;
}

static int take_key(void *context, const char *word, struct error *err)
{
    struct config_job *job = context;

    if (job->verb == VERB_NONE)
        return error_set(err, -EINVAL, "config takes get, set, unset, history or undo first");
    if (job->key_count == CHANGES_MAX || !(job->words[job->key_count] = strdup(word)))
        return error_set(err, -E2BIG, "config takes at most %d keys at once", CHANGES_MAX);
    job->key_count++;
    return 0;
}

static int read_keys(struct config_job *job, struct error *err)
{
    const struct options *options = &job->options;
    const bool needs_keys = job->verb == VERB_SET || job->verb == VERB_UNSET;

    if (job->verb == VERB_NONE || (needs_keys && job->key_count == 0) || (job->verb == VERB_UNDO && job->key_count > 0))
        return error_set(err, -EINVAL, "config takes get, set KEY=VALUE, unset KEY, history or undo");
    if (job->is_dry_run && !needs_keys && job->verb != VERB_UNDO)
        return error_set(err, -EINVAL, "--dry-run goes with set, unset and undo");
    if (job->is_fleet == (options->rack || options->device))
        return error_set(err, -EINVAL, "config needs --rack or --device, or else --fleet");
    for (size_t i = 0; i < job->key_count; i++) {
        if (split_key(job->words[i], job->verb, options->device, &job->keys[i], err) < 0)
            return -EINVAL;
        if (options->device && job->verb != VERB_GET && confine_to_device(&job->keys[i], options->device, err) < 0)
            return -EINVAL;
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (config_is_same_key(&job->keys[earlier], &job->keys[i]))
                return error_set(err, -EINVAL, "%s is given twice", config_key_text(&job->keys[i]).text);
        }
    }
    return 0;
}

/* A rack that is offline still has a config. */
static int find_target(struct config_job *job, struct error *err)
{
    int result = client_new(&job->options, HEAR(TOPIC_REPORTED) | HEAR(TOPIC_DESIRED), &job->client, err);

    if (result < 0 || (result = client_sync(job->client, err)) < 0)
        return result;
    result = client_choose_rack(job->client, NULL, err);
    job->retained = client_retained(job->client);
    text_copy(job->target, sizeof job->target, job->is_fleet ? FLEET : client_rack(job->client));
    return result == -EHOSTDOWN ? 0 : result;
}

static int run_job(struct config_job *job)
{
    struct error err;

    if (read_keys(job, &err) < 0)
        return options_mistake("%s", err.message);
    if (find_target(job, &err) < 0)
        return command_finish(-EIO, &err);
    if (job->verb == VERB_UNDO && config_edits_choose_undo(job, &err) < 0)
        return command_finish(-EINVAL, &err);
    if (job->verb == VERB_HISTORY)
        return config_edits_show(job);
    return job->verb == VERB_GET ? config_show(job) : config_change(job);
}

int command_config(int argc, char **argv)
{
    static struct config_job job;
    const struct command_syntax syntax = {
        .usage =
            "get [OPTION...] [SECTION.KEY...]\nset [OPTION...] SECTION.KEY=VALUE...\nunset [OPTION...] SECTION.KEY...\n"
            "history [OPTION...] [SECTION.KEY...]\nundo [OPTION...]",
        .about =
            "Shows or changes remote config. A section may be app:NAME or device:SERIAL, as in device:R58M.paused=on. "
            "history lists who changed what, and undo takes the latest change back.",
        .options =
            OPTIONS(RACK_OPTION(&job.options, "this rack's config, which overrides the fleet's and its file"),
                    {"fleet", NULL, "the config of all racks", .flag = &job.is_fleet},
                    DEVICE_OPTION(&job.options, "this phone's config: a change reaches it alone, and needs no SECTION"),
                    {"dry-run", NULL, "check and show a change, and do not make it", .flag = &job.is_dry_run}),
        .context = &job,
        .verbs = "get|set|unset|history|undo",
        .verb = &job.verb,
        .take_operand = take_key,
    };
    int status = command_line_read(argc, argv, &syntax, &job.options);

    if (status == OPTIONS_PARSED)
        status = run_job(&job);
    client_close(job.client);
    while (job.key_count > 0)
        free(job.words[--job.key_count]);
    return status;
}
