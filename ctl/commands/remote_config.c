/* jankctl config: shows and changes what the broker holds for a rack or the fleet.
 *
 * The next version is always the current one plus 1, and a rack takes only one config of each version; so of two people
 * who change a config at once, one is refused, and starts again from the other's. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/ini.h"
#include "base/json.h"
#include "base/log.h"
#include "ctl/client.h"
#include "ctl/commands.h"
#include "output/terminal.h"
#include "transport/random.h"

enum { CHANGES_MAX = 256, KEY_COLUMNS = 40, VALUE_COLUMNS = 24, ATTEMPTS_MAX = 20, JUDGES_MAX = 3 };
#define JUDGE_NS (8 * NS_PER_S)

enum verb { VERB_NONE = -1, VERB_GET, VERB_SET, VERB_UNSET };

struct config_job {
    struct options options;
    int verb;
    bool is_fleet;
    char target[RACK_NAME_MAX]; /* The rack, or FLEET. */
    size_t key_count;
    char *words[CHANGES_MAX];             /* Copies of the command line's, which are cut into the parts of `keys`. */
    Jankd__V1__Setting keys[CHANGES_MAX]; /* One without a value is to be unset or shown. */
    struct client *client;
    struct retained *retained; /* Statuses, reports and desired configs. */
};

struct clean_text {
    char text[INI_LINE_MAX];
};

/* "summary.period", "device:R58M.paused" */
static struct clean_text config_key_text(const Jankd__V1__Setting *setting)
{
    const bool has_name = setting->name && setting->name[0];
    struct clean_text key;

    text_format(key.text, sizeof key.text, "%s%s%s.%s", setting->section ? setting->section : "", has_name ? ":" : "",
                has_name ? setting->name : "", setting->key ? setting->key : "");
    return key;
}

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool config_is_same_key(const Jankd__V1__Setting *a, const Jankd__V1__Setting *b)
{
    return is_same_text(a->key, b->key) && is_same_text(a->section, b->section) && is_same_text(a->name, b->name);
}

/* For a phone, `get SECTION.KEY` also shows the value that the phone has in its place. */
static bool names_setting(const struct config_job *job, const Jankd__V1__Setting *key,
                          const Jankd__V1__Setting *setting)
{
    const bool is_phones_own = job->verb == VERB_GET && job->options.device &&
                               is_same_text(setting->section, "device") &&
                               is_same_text(setting->name, job->options.device);

    return config_is_same_key(key, setting) || (is_phones_own && !key->name && is_same_text(key->key, setting->key));
}

static bool is_named(const struct config_job *job, const Jankd__V1__Setting *setting)
{
    for (size_t i = 0; i < job->key_count; i++) {
        if (names_setting(job, &job->keys[i], setting))
            return true;
    }
    return false;
}

/* With --device the client hears every rack. */
static bool is_concerned(const struct config_job *job, const char *rack)
{
    return job->is_fleet || strcmp(job->target, rack) == 0;
}

/* The part of a report that is about the job's topic, or NULL. `arena` is emptied first. */
static const Jankd__V1__ConfigOutcome *config_outcome(const struct config_job *job, const char *rack,
                                                      struct arena *arena)
{
    struct error ignored;

    arena->used = 0;
    const Jankd__V1__ConfigReport *report = message_unpack(
        arena, &jankd__v1__config_report__descriptor, retained_payload(job->retained, TOPIC_REPORTED, rack), &ignored);
    if (!report || !is_concerned(job, rack))
        return NULL;
    return job->is_fleet ? report->fleet : report->rack;
}

static const Jankd__V1__Config *desired_of(const struct config_job *job, struct arena *arena)
{
    struct error ignored;

    arena->used = 0;
    const Jankd__V1__Config *desired = message_unpack(
        arena, &jankd__v1__config__descriptor, retained_payload(job->retained, TOPIC_DESIRED, job->target), &ignored);
    arena->used = desired ? arena->used : 0;
    return desired && desired->version < CONFIG_VERSION_MAX ? desired
                                                            : arena_message(arena, &jankd__v1__config__descriptor);
}

/* The newest config that any rack has in force from the job's topic. While no rack is online to judge it, a newer one
 * that waits at the broker counts too. Never NULL; it lives in `arena`. */
static const Jankd__V1__Config *config_current(const struct config_job *job, struct arena *arena)
{
    const Jankd__V1__Config waiting = *desired_of(job, arena);
    const char *newest_rack = NULL;
    uint64_t newest = 0;
    bool is_judged = false;

    RETAINED_FOR_EACH (entry, job->retained, TOPIC_REPORTED) {
        const Jankd__V1__ConfigOutcome *outcome = config_outcome(job, entry->topic.rack, arena);

        if (!outcome)
            continue;
        is_judged |= retained_is_online(job->retained, entry->topic.rack) ||
                     (outcome->refused_version == waiting.version && outcome->refused_id == waiting.id);
        if (outcome->in_force && outcome->in_force->version > newest) {
            newest = outcome->in_force->version;
            newest_rack = entry->topic.rack;
        }
    }
    if (!is_judged && waiting.version > newest)
        return desired_of(job, arena);
    const Jankd__V1__ConfigOutcome *outcome = newest_rack ? config_outcome(job, newest_rack, arena) : NULL;
    if (outcome)
        return outcome->in_force;
    arena->used = 0;
    return arena_message(arena, &jankd__v1__config__descriptor);
}

/* Showing */

static struct clean_text clean(const char *text)
{
    struct clean_text cleaned;

    text_copy(cleaned.text, sizeof cleaned.text, text);
    return cleaned;
}

static const char *origin_name(const struct config_job *job, const Jankd__V1__Setting *setting)
{
    static const char *const names[] = {"unknown", "default", "file", "fleet", "rack"};

    return job->is_fleet ? FLEET : names[GET_ENUM(setting, origin, ARRAY_LENGTH(names), 0)];
}

/* `json` is NULL for people. Returns how many of the job's keys were among them. */
static size_t show_settings(const struct config_job *job, Jankd__V1__Setting *const *settings, size_t count,
                            struct json *json)
{
    size_t shown = 0;

    if (json)
        json_open_object(json, "settings");
    for (size_t i = 0; i < count; i++) {
        const Jankd__V1__Setting *setting = settings[i];
        const char *origin = origin_name(job, setting);

        if (job->key_count > 0 && !is_named(job, setting))
            continue;
        for (size_t key = 0; key < job->key_count; key++)
            shown += config_is_same_key(&job->keys[key], setting);
        if (json) {
            json_open_object(json, config_key_text(setting).text);
            json_text(json, "value", setting->value ? clean(setting->value).text : NULL);
            json_text(json, "origin", origin);
            json_close_object(json);
            continue;
        }
        const enum tone tone = strcmp(origin, "default") == 0 ? TONE_QUIET : TONE_PLAIN;
        terminal_print(tone, KEY_COLUMNS, "%s ", config_key_text(setting).text);
        fputs(setting->value ? clean(setting->value).text : "(hidden)", stdout);
        const size_t width = terminal_width(setting->value ? clean(setting->value).text : "(hidden)");
        terminal_print(tone, 0, "%*s %s", (int)(VALUE_COLUMNS - min_size(width, VALUE_COLUMNS)), "", origin);
        putchar('\n');
    }
    if (json)
        json_close_object(json);
    return shown;
}

static void show_outcome(const char *key, const char *whose, const Jankd__V1__ConfigOutcome *outcome, struct json *json)
{
    const char *error = outcome ? outcome->error : NULL;

    if (!json) {
        if (error)
            log_warning("%s: the latest config was refused: %s", whose, error);
        return;
    }
    json_open_object(json, key);
    if (outcome && outcome->in_force)
        json_count(json, "version", outcome->in_force->version);
    else
        json_unknown(json, "version");
    json_text(json, "error", error ? clean(error).text : NULL);
    json_close_object(json);
}

static size_t show_fleet(const struct config_job *job, struct arena *arena, struct json *json)
{
    const Jankd__V1__Config *current = config_current(job, arena);
    const size_t shown = show_settings(job, current->settings, current->n_settings, json);

    if (json) {
        json_int64(json, "version", current->version > 0 ? (int64_t)(current->version & INT64_MAX) : UNKNOWN);
        json_open_object(json, "racks");
    }
    RETAINED_FOR_EACH (entry, job->retained, TOPIC_REPORTED) {
        show_outcome(entry->topic.rack, entry->topic.rack, config_outcome(job, entry->topic.rack, arena), json);
    }
    if (json)
        json_close_object(json);
    return shown;
}

static size_t show_rack(const struct config_job *job, const Jankd__V1__ConfigReport *report, struct json *json)
{
    const bool is_online = retained_is_online(job->retained, job->target);

    if (json) {
        json_text(json, "rack", job->target);
        json_bool(json, "online", is_online);
        json_text(json, "file_error", report->file_error ? clean(report->file_error).text : NULL);
        json_count(json, "left_out", report->left_out);
    }
    show_outcome("fleet_config", FLEET, report->fleet, json);
    show_outcome("rack_config", job->target, report->rack, json);
    if (!is_online)
        log_warning("rack %s is offline; this is what it last reported", job->target);
    if (report->file_error && !json)
        log_warning("the last reload of its file was refused: %s", report->file_error);
    if (report->left_out > 0)
        log_warning("%" PRIu64 " settings found no room in the report", report->left_out);
    return show_settings(job, report->settings, report->n_settings, json);
}

static int show(const struct config_job *job, struct arena *arena, struct json *json)
{
    const struct bytes reported = retained_payload(job->retained, TOPIC_REPORTED, job->target);
    const Jankd__V1__ConfigReport *report = NULL;
    struct error err = {"there is none"};

    if (!job->is_fleet && (reported.size == 0 ||
                           !(report = message_unpack(arena, &jankd__v1__config_report__descriptor, reported, &err)))) {
        log_error("reading the config that rack %s reported: %s", job->target, err.message);
        return EXIT_FAILED;
    }
    if (json)
        json_open_object(json, NULL);
    const size_t shown = report ? show_rack(job, report, json) : show_fleet(job, arena, json);
    if (json) {
        json_close_object(json);
        json_end_line(json);
    }
    if (shown >= job->key_count)
        return command_finish(0, NULL);
    log_error("%zu of the keys asked for are unknown, or not set", job->key_count - shown);
    return EXIT_FAILED;
}

static int config_show(struct config_job *job)
{
    struct json json = {.out = stdout};
    struct arena arena = {0};
    const int status = show(job, &arena, job->options.json ? &json : NULL);

    arena_done(&arena);
    return status;
}

/* Changing */

enum answer { ANSWER_NONE, ANSWER_IN_FORCE, ANSWER_REFUSED, ANSWER_OVERTAKEN, ANSWER_COUNT };

struct attempt {
    struct config_job *job;
    struct arena memory; /* Of `next`. */
    struct arena scratch;
    Jankd__V1__Config next;
};

static const Jankd__V1__Setting *find_key(const Jankd__V1__Config *config, const Jankd__V1__Setting *key)
{
    for (size_t i = 0; i < config->n_settings; i++) {
        if (config_is_same_key(config->settings[i], key))
            return config->settings[i];
    }
    return NULL;
}

static int draft(struct attempt *attempt, bool is_first, struct error *err)
{
    struct config_job *job = attempt->job;
    const Jankd__V1__Config *current = config_current(job, &attempt->memory);
    Jankd__V1__Config *next = &attempt->next;

    jankd__v1__config__init(next);
    PUT(next, version, current->version + 1);
    PUT(next, id, random_id());
    if (current->n_settings > CONFIG_BYTES_MAX / 8)
        return error_set(err, -E2BIG, "the config of %s has more settings than any rack would take", job->target);
    LIST_RESERVE(&attempt->memory, next, settings, current->n_settings + job->key_count);
    for (size_t i = 0; i < current->n_settings; i++) {
        if (!is_named(job, current->settings[i]))
            next->settings[next->n_settings++] = current->settings[i];
    }
    for (Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        if (key->value)
            next->settings[next->n_settings++] = key;
        else if (is_first && !find_key(current, key))
            return error_set(err, -ENOENT, "%s is not set in the remote config of %s", config_key_text(key).text,
                             job->target);
    }
    if (protobuf_c_message_get_packed_size(&next->base) > CONFIG_BYTES_MAX)
        return error_set(err, -E2BIG, "the config would be over %d KiB", CONFIG_BYTES_MAX / 1024);
    return 0;
}

/* These do not leave this host, as one of them may be a password. */
static int refuse_broker_keys(const struct config_job *job, struct error *err)
{
    for (const Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        if (key->value && strcmp(key->section, "broker") == 0)
            return error_set(err, -EPERM, "%s " CONFIG_ONLY_LOCAL, config_key_text(key).text);
    }
    return 0;
}

static bool is_online_rack(const struct config_job *job, const struct retained_topic *status)
{
    return status->is_present && is_concerned(job, status->topic.rack);
}

/* So that a mistake is never retained, where it would stand in place of the last good config for a new rack. */
static int have_it_checked(struct attempt *attempt, struct error *err)
{
    Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
    int asked = 0;
    int result = 0;

    query.check_config = &attempt->next;
    RETAINED_FOR_EACH (entry, attempt->job->retained, TOPIC_STATUS) {
        if (!is_online_rack(attempt->job, entry))
            continue;
        if ((result = client_choose_rack(attempt->job->client, entry->topic.rack, err)) == 0)
            result = client_query(attempt->job->client, &query, JUDGE_NS, NULL, err);
        if (result != -ETIMEDOUT || ++asked == JUDGES_MAX)
            break;
    }
    return result;
}

static bool has_changes(const struct config_job *job, const Jankd__V1__Config *config)
{
    for (const Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        const Jankd__V1__Setting *found = find_key(config, key);

        if (key->value ? !found || !found->value || strcmp(found->value, key->value) != 0 : found != NULL)
            return false;
    }
    return true;
}

static enum answer answer_of(struct attempt *attempt, const char *rack, bool is_logged)
{
    const Jankd__V1__ConfigOutcome *outcome = config_outcome(attempt->job, rack, &attempt->scratch);

    if (outcome && outcome->in_force && outcome->in_force->version >= attempt->next.version)
        return has_changes(attempt->job, outcome->in_force) ? ANSWER_IN_FORCE : ANSWER_OVERTAKEN;
    const bool is_refused = outcome && outcome->error && outcome->refused_id == attempt->next.id;
    if (is_logged)
        log_error("rack %s %s%s", rack, is_refused ? "refused it: " : "has not answered",
                  is_refused ? outcome->error : "");
    return is_refused ? ANSWER_REFUSED : ANSWER_NONE;
}

static void count_answers(struct attempt *attempt, size_t counts[ANSWER_COUNT], bool is_logged)
{
    memset(counts, 0, ANSWER_COUNT * sizeof *counts);
    RETAINED_FOR_EACH (entry, attempt->job->retained, TOPIC_STATUS) {
        if (is_online_rack(attempt->job, entry))
            counts[answer_of(attempt, entry->topic.rack, is_logged)]++;
    }
}

static int publish_and_wait(struct attempt *attempt, size_t counts[ANSWER_COUNT], struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + CLIENT_WAIT_NS;
    struct client *client = attempt->job->client;
    struct topic topic = {.kind = TOPIC_DESIRED};
    struct buffer payload = {.limit = CONFIG_BYTES_MAX};

    text_copy(topic.rack, sizeof topic.rack, attempt->job->target);
    message_pack(&attempt->next.base, &payload);
    int result = client_retain(client, &topic, buffer_bytes(&payload), err);
    buffer_done(&payload);
    if (result < 0)
        return result;
    for (count_answers(attempt, counts, false); result == 0 && counts[ANSWER_NONE] > 0;) {
        for (result = client_await_change(client, deadline_ns, err); result == 0;)
            result = client_await_change(client, 0, err); /* All that has come, before the racks are counted again. */
        result = result == -ETIMEDOUT && clock_mono_ns() < deadline_ns ? 0 : result;
        count_answers(attempt, counts, false);
    }
    return result == -ETIMEDOUT ? 0 : result;
}

static int conclude(struct attempt *attempt)
{
    const struct config_job *job = attempt->job;
    size_t counts[ANSWER_COUNT];

    count_answers(attempt, counts, true);
    if (counts[ANSWER_IN_FORCE] > 0 && job->is_fleet)
        printf("fleet: version %" PRIu64 " is in force on %zu of %zu online racks\n", attempt->next.version,
               counts[ANSWER_IN_FORCE], counts[ANSWER_IN_FORCE] + counts[ANSWER_REFUSED] + counts[ANSWER_NONE]);
    else if (counts[ANSWER_IN_FORCE] > 0)
        printf("%s: version %" PRIu64 " is in force\n", job->target, attempt->next.version);
    if (counts[ANSWER_REFUSED] > 0)
        return EXIT_FAILED;
    if (counts[ANSWER_IN_FORCE] + counts[ANSWER_NONE] == 0)
        log_warning("%s; version %" PRIu64 " waits at the broker, unchecked",
                    job->is_fleet ? "no rack is online" : "the rack is offline", attempt->next.version);
    return counts[ANSWER_IN_FORCE] > 0 && counts[ANSWER_NONE] == 0 ? command_finish(0, NULL) : EXIT_INCONCLUSIVE;
}

static int change(struct attempt *attempt, struct error *err)
{
    size_t counts[ANSWER_COUNT];

    if (refuse_broker_keys(attempt->job, err) < 0 || draft(attempt, true, err) < 0 || have_it_checked(attempt, err) < 0)
        return error_wrap(err, -EINVAL, "nothing was changed");
    for (int tries = 0; tries < ATTEMPTS_MAX; tries++) {
        while (client_await_change(attempt->job->client, 0, err) == 0)
            continue;
        if (!mqtt_is_up(client_mqtt(attempt->job->client)))
            return error_set(err, -ECONNRESET, "%s: the connection was lost", attempt->job->options.broker);
        if (draft(attempt, false, err) < 0 || publish_and_wait(attempt, counts, err) < 0)
            return -EIO;
        if (counts[ANSWER_OVERTAKEN] == 0)
            return 0;
    }
    return error_set(err, -EBUSY, "others keep changing this config; try again");
}

static int config_change(struct config_job *job)
{
    struct attempt attempt = {.job = job};
    struct error err;
    const bool has_failed = change(&attempt, &err) < 0;
    const int status = has_failed ? EXIT_FAILED : conclude(&attempt);

    if (has_failed)
        log_error("%s", err.message);
    arena_done(&attempt.memory);
    arena_done(&attempt.scratch);
    return status;
}

/* The command line */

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
        return error_set(err, -EINVAL, "config takes get, set or unset first");
    if (job->key_count == CHANGES_MAX || !(job->words[job->key_count] = strdup(word)))
        return error_set(err, -E2BIG, "config takes at most %d keys at once", CHANGES_MAX);
    job->key_count++;
    return 0;
}

static int read_keys(struct config_job *job, struct error *err)
{
    const struct options *options = &job->options;

    if (job->verb == VERB_NONE || (job->verb != VERB_GET && job->key_count == 0))
        return error_set(err, -EINVAL, "config takes get, set KEY=VALUE or unset KEY");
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
    return job->verb == VERB_GET ? config_show(job) : config_change(job);
}

int command_config(int argc, char **argv)
{
    static struct config_job job;
    const struct command_syntax syntax = {
        .usage =
            "get [OPTION...] [SECTION.KEY...]\nset [OPTION...] SECTION.KEY=VALUE...\nunset [OPTION...] SECTION.KEY...",
        .about =
            "Shows or changes remote config. A section may be app:NAME or device:SERIAL, as in device:R58M.paused=on.",
        .options = OPTIONS(
            RACK_OPTION(&job.options, "this rack's config, which overrides the fleet's and its file"),
            {"fleet", NULL, "the config of all racks", .flag = &job.is_fleet},
            DEVICE_OPTION(&job.options, "this phone's config: a change reaches it alone, and needs no SECTION")),
        .context = &job,
        .verbs = "get|set|unset",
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
