#include "ctl/config/config_change.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/config/config_edits.h"
#include "ctl/survey.h"
#include "transport/random.h"

enum { ATTEMPTS_MAX = 20, JUDGES_MAX = 3, OVERRIDES_NAMED_MAX = 10 };
#define JUDGE_NS (8 * NS_PER_S)

enum answer { ANSWER_NONE, ANSWER_IN_FORCE, ANSWER_REFUSED, ANSWER_OVERTAKEN, ANSWER_COUNT };

struct attempt {
    struct config_job *job;
    struct arena memory; /* Of `next`. */
    struct arena scratch;
    Jankd__V1__Config next;
    const Jankd__V1__Edit *edit; /* What `next` changes. */
};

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
        if (!config_job_names(job, current->settings[i]))
            next->settings[next->n_settings++] = current->settings[i];
    }
    for (Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        if (key->value)
            next->settings[next->n_settings++] = key;
        else if (is_first && !config_find_key(current->settings, current->n_settings, key))
            return error_set(err, -ENOENT, "%s is not set in the remote config of %s", config_key_text(key).text,
                             job->target);
    }
    if (protobuf_c_message_get_packed_size(&next->base) > CONFIG_BYTES_MAX)
        return error_set(err, -E2BIG, "the config would be over %d KiB", CONFIG_BYTES_MAX / 1024);
    attempt->edit = config_edits_add(job, current, next, &attempt->memory);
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
    return status->is_present && config_job_concerns(job, status->topic.rack);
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
        const Jankd__V1__Setting *found = config_find_key(config->settings, config->n_settings, key);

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

/* A rack's own remote value hides the fleet's. Returns how many online racks have one. */
static size_t warn_of_overrides(struct attempt *attempt)
{
    const struct config_job *job = attempt->job;
    size_t named = 0;
    size_t online = 0;

    RETAINED_FOR_EACH (entry, job->retained, TOPIC_REPORTED) {
        const Jankd__V1__ConfigReport *report =
            job->is_fleet ? config_report(job, entry->topic.rack, &attempt->scratch) : NULL;
        const Jankd__V1__Config *own = report && report->rack ? report->rack->in_force : NULL;
        bool overrides = false;

        for (size_t i = 0; own && i < job->key_count; i++) {
            const Jankd__V1__Setting *hiding = config_find_key(own->settings, own->n_settings, &job->keys[i]);

            if (hiding && named++ < OVERRIDES_NAMED_MAX)
                log_warning("rack %s overrides %s with %s", entry->topic.rack, config_key_text(hiding).text,
                            config_clean(hiding->value).text);
            overrides |= hiding != NULL;
        }
        online += overrides && retained_is_online(job->retained, entry->topic.rack);
    }
    if (named > OVERRIDES_NAMED_MAX)
        log_warning("there are %zu more overrides", named - OVERRIDES_NAMED_MAX);
    return online;
}

struct matching {
    Jankd__V1__Config named; /* The keys that are being set for apps or phones. */
    Jankd__V1__Setting *settings[CHANGES_MAX];
    size_t misses[CHANGES_MAX];
};

static void ask_for_matches(void *context, uint64_t cursor, Jankd__V1__Query *query)
{
    (void)cursor;
    query->check_config = &((struct matching *)context)->named;
}

static uint64_t take_misses(void *context, const char *rack, const Jankd__V1__Reply *reply)
{
    struct matching *matching = context;

    (void)rack;
    for (size_t i = 0; i < reply->n_unmatched; i++) {
        if (reply->unmatched[i] < matching->named.n_settings)
            matching->misses[reply->unmatched[i]]++;
    }
    return 0;
}

/* It is only a warning, as the phone or app may be yet to come. */
static void warn_of_unmatched(struct config_job *job)
{
    struct matching matching = {.named = JANKD__V1__CONFIG__INIT};
    struct survey survey = {ask_for_matches, take_misses, &matching, .racks = {0}};
    struct error ignored;

    matching.named.settings = matching.settings;
    for (Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        if (key->name && key->value)
            matching.settings[matching.named.n_settings++] = key;
    }
    if (matching.named.n_settings > 0 &&
        survey_run(job->client, job->is_fleet ? NULL : job->target, &survey, &ignored) == 0) {
        for (size_t i = 0; i < matching.named.n_settings && survey.racks.answered > 0; i++) {
            const Jankd__V1__Setting *key = matching.settings[i];

            if (matching.misses[i] == survey.racks.answered)
                log_warning("%s:%s matches no %s that %s", key->section, key->name,
                            strcmp(key->section, "app") == 0 ? "app" : "phone",
                            job->is_fleet ? "an online rack knows" : "the rack knows");
        }
    }
    racks_asked_done(&survey.racks);
}

/* Where the edited config had no value, a rack's report tells which was in force. */
static void print_edit(struct attempt *attempt, struct bytes earlier_report)
{
    struct error ignored;

    attempt->scratch.used = 0;
    const Jankd__V1__ConfigReport *report =
        message_unpack(&attempt->scratch, &jankd__v1__config_report__descriptor, earlier_report, &ignored);
    for (const Jankd__V1__Setting *key = attempt->job->keys; key < attempt->job->keys + attempt->job->key_count;
         key++) {
        const Jankd__V1__EditedKey *edited = config_edit_find(attempt->edit, key);
        const Jankd__V1__Setting *was = report ? config_find_key(report->settings, report->n_settings, key) : NULL;

        if (!edited)
            printf("%s: stays %s\n", config_key_text(key).text, key->value ? config_clean(key->value).text : "unset");
        else if (!edited->before && was && was->value)
            printf("%s: %s (%s) -> %s\n", config_key_text(key).text, config_clean(was->value).text,
                   config_origin_name(attempt->job, was), config_clean(key->value).text);
        else
            printf("%s\n", config_edited_text(edited).text);
    }
}

static int conclude(struct attempt *attempt)
{
    const struct config_job *job = attempt->job;
    const size_t overriding = warn_of_overrides(attempt);
    size_t counts[ANSWER_COUNT];

    if (job->is_dry_run) {
        printf("%s: nothing was changed, as this is a dry run\n", job->target);
        return command_finish(0, NULL);
    }
    count_answers(attempt, counts, true);
    if (counts[ANSWER_IN_FORCE] > 0 && job->is_fleet) {
        printf("fleet: version %" PRIu64 " is in force on %zu of %zu online racks", attempt->next.version,
               counts[ANSWER_IN_FORCE], counts[ANSWER_IN_FORCE] + counts[ANSWER_REFUSED] + counts[ANSWER_NONE]);
        if (overriding > 0)
            printf(", but this change is overridden on %zu", overriding);
        putchar('\n');
    } else if (counts[ANSWER_IN_FORCE] > 0) {
        printf("%s: version %" PRIu64 " is in force\n", job->target, attempt->next.version);
    }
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
    if (attempt->job->is_dry_run)
        return 0;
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

int config_change(struct config_job *job)
{
    struct attempt attempt = {.job = job};
    struct error err;
    struct buffer earlier_report = {.limit = MESSAGE_MAX};
    const struct bytes reported = retained_payload(job->retained, TOPIC_REPORTED, job->target);
    int status = EXIT_FAILED;

    buffer_append(&earlier_report, reported.data, reported.size);
    if (change(&attempt, &err) < 0) {
        log_error("%s", err.message);
    } else {
        print_edit(&attempt, buffer_bytes(&earlier_report));
        status = conclude(&attempt);
        warn_of_unmatched(job);
    }
    buffer_done(&earlier_report);
    arena_done(&attempt.memory);
    arena_done(&attempt.scratch);
    return status;
}
