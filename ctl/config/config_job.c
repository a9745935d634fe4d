#include "ctl/config/config_job.h"

struct clean_text config_key_text(const Jankd__V1__Setting *setting)
{
    const bool has_name = setting->name && setting->name[0];
    struct clean_text key;

    text_format(key.text, sizeof key.text, "%s%s%s.%s", setting->section ? setting->section : "", has_name ? ":" : "",
                has_name ? setting->name : "", setting->key ? setting->key : "");
    return key;
}

bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool config_is_same_key(const Jankd__V1__Setting *a, const Jankd__V1__Setting *b)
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

bool config_job_names(const struct config_job *job, const Jankd__V1__Setting *setting)
{
    for (size_t i = 0; i < job->key_count; i++) {
        if (names_setting(job, &job->keys[i], setting))
            return true;
    }
    return false;
}

bool config_job_concerns(const struct config_job *job, const char *rack)
{
    return job->is_fleet || strcmp(job->target, rack) == 0;
}

const Jankd__V1__ConfigOutcome *config_outcome(const struct config_job *job, const char *rack, struct arena *arena)
{
    const Jankd__V1__ConfigReport *report = config_report(job, rack, arena);

    if (!report || !config_job_concerns(job, rack))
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

const Jankd__V1__Config *config_current(const struct config_job *job, struct arena *arena)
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

struct clean_text config_clean(const char *text)
{
    struct clean_text cleaned;

    text_copy(cleaned.text, sizeof cleaned.text, text);
    return cleaned;
}

const char *config_origin_name(const struct config_job *job, const Jankd__V1__Setting *setting)
{
    static const char *const names[] = {"unknown", "default", "file", "fleet", "rack"};

    return job->is_fleet ? FLEET : names[GET_ENUM(setting, origin, ARRAY_LENGTH(names), 0)];
}

const Jankd__V1__Setting *config_find_key(Jankd__V1__Setting *const *settings, size_t count,
                                          const Jankd__V1__Setting *key)
{
    for (size_t i = 0; i < count; i++) {
        if (config_is_same_key(settings[i], key))
            return settings[i];
    }
    return NULL;
}

const Jankd__V1__ConfigReport *config_report(const struct config_job *job, const char *rack, struct arena *arena)
{
    struct error ignored;

    arena->used = 0;
    return message_unpack(arena, &jankd__v1__config_report__descriptor,
                          retained_payload(job->retained, TOPIC_REPORTED, rack), &ignored);
}
