#include "ctl/config/config_show.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "output/terminal.h"

enum { KEY_COLUMNS = 40, VALUE_COLUMNS = 24 };

/* `json` is NULL for people. Returns how many of the job's keys were among them. */
static size_t show_settings(const struct config_job *job, Jankd__V1__Setting *const *settings, size_t count,
                            struct json *json)
{
    size_t shown = 0;

    if (json)
        json_open_object(json, "settings");
    for (size_t i = 0; i < count; i++) {
        const Jankd__V1__Setting *setting = settings[i];
        const char *origin = config_origin_name(job, setting);

        if (job->key_count > 0 && !config_job_names(job, setting))
            continue;
        for (size_t key = 0; key < job->key_count; key++)
            shown += config_is_same_key(&job->keys[key], setting);
        if (json) {
            json_open_object(json, config_key_text(setting).text);
            json_text(json, "value", setting->value ? config_clean(setting->value).text : NULL);
            json_text(json, "origin", origin);
            json_close_object(json);
            continue;
        }
        const enum tone tone = strcmp(origin, "default") == 0 ? TONE_QUIET : TONE_PLAIN;
        terminal_print(tone, KEY_COLUMNS, "%s ", config_key_text(setting).text);
        fputs(setting->value ? config_clean(setting->value).text : "(hidden)", stdout);
        const size_t width = terminal_width(setting->value ? config_clean(setting->value).text : "(hidden)");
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
    json_text(json, "error", error ? config_clean(error).text : NULL);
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
        json_text(json, "file_error", report->file_error ? config_clean(report->file_error).text : NULL);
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

int config_show(struct config_job *job)
{
    struct json json = {.out = stdout};
    struct arena arena = {0};
    const int status = show(job, &arena, job->options.json ? &json : NULL);

    arena_done(&arena);
    return status;
}
