#include "agent/supervisor/reconfigure.h"

#include <errno.h>
#include <inttypes.h>

#include "base/log.h"
#include "history/hourly_tallies.h"

enum { UNMATCHED_MAX = 256 };

struct kept_name {
    char text[RACK_NAME_MAX + 16];
};

/* Named after the topic, so that a rack which is renamed leaves its old name's config behind. */
static struct kept_name kept_name(const struct config_layers *layers, enum config_origin origin)
{
    struct kept_name name;

    text_format(name.text, sizeof name.text, "config/%s", origin == ORIGIN_FLEET ? FLEET : layers->file->agent.rack);
    return name;
}

static const char *whose(enum config_origin origin)
{
    return origin == ORIGIN_FLEET ? "the fleet's" : "the rack's";
}

static void report(const struct reconfigurer *reconfigurer)
{
    struct buffer payload = {.limit = MESSAGE_MAX};

    config_layers_report(&reconfigurer->layers, reconfigurer->rack->config, &payload);
    uplink_set_report(reconfigurer->uplink, buffer_bytes(&payload));
    buffer_done(&payload);
}

static int put_in_force(const struct reconfigurer *reconfigurer, struct error *err)
{
    struct rack *rack = reconfigurer->rack;
    struct config *old = rack->config;
    struct recording_settings recording;
    struct label_set labels;

    if (config_layers_build(&reconfigurer->layers, &rack->config, err) < 0)
        return -ENOMEM;
    config_free(old);
    config_labels(rack->config, (struct config_subject){0}, &labels);
    uplink_set_labels(reconfigurer->uplink, &labels);
    outbox_set_quota(rack->outbox, rack->config->agent.outbox_quota_bytes);
    history_set_quota(rack->history, rack->config->agent.history_quota_bytes);
    config_resolve(rack->config, &recording_keys, (struct config_subject){0}, &recording);
    if (rack->segments)
        segment_store_set_limits(rack->segments, &recording);
    roster_reconfigure(reconfigurer->roster);
    return 0;
}

static bool section_matches(const struct reconfigurer *reconfigurer, const Jankd__V1__Setting *setting)
{
    const struct roster *roster = reconfigurer->roster;
    const bool is_of_app = strcmp(setting->section, "app") == 0;

    for (size_t i = 0; i < roster->count; i++) {
        const struct rack_phone *phone = roster->entries[i].phone;
        const char *front = device_state_fact(&phone->state, FACT_FOREGROUND_APP);

        if (is_of_app ? front && text_in_list(setting->name, front)
                      : text_in_list(setting->name, phone->id) || text_in_list(setting->name, phone->serial) ||
                            strcmp(setting->name, phone->id) == 0)
            return true;
    }
    return is_of_app && hourly_tallies_know_app(reconfigurer->rack->history, setting->name);
}

static int check_config(void *context, const struct request *request, struct error *err)
{
    const struct reconfigurer *reconfigurer = context;
    const Jankd__V1__Config *config = request->body;
    Jankd__V1__Reply reply = JANKD__V1__REPLY__INIT;
    uint32_t unmatched[UNMATCHED_MAX];
    size_t tried = 0;
    const int result = config_layers_check(&reconfigurer->layers, config, err);

    if (result < 0)
        return result;
    reply.unmatched = unmatched;
    for (size_t i = 0; i < config->n_settings && !config->has_version && tried < UNMATCHED_MAX; i++) {
        const Jankd__V1__Setting *setting = config->settings[i];

        tried += setting->name != NULL;
        if (setting->name && setting->name[0] && !section_matches(reconfigurer, setting))
            unmatched[reply.n_unmatched++] = (uint32_t)i;
    }
    requests_reply(request->requests, &request->asker, &reply);
    return 0;
}

int reconfigurer_open(struct reconfigurer *reconfigurer, struct rack *rack, struct roster *roster,
                      struct uplink *uplink, const char *path, struct error *err)
{
    static const struct request_row row = {"check_config", 0, check_config};

    *reconfigurer = (struct reconfigurer){roster, rack, uplink, path, {.file = rack->config}};
    rack->config = NULL;
    for (enum config_origin origin = ORIGIN_FLEET; origin <= ORIGIN_RACK; origin++) {
        const struct bytes kept =
            kept_get((struct kept){rack->outbox, THE_RACK}, kept_name(&reconfigurer->layers, origin).text);

        if (kept.size > 0 && config_layers_take(&reconfigurer->layers, origin, kept, err) < 0)
            log_error("%s config from before the restart is not used: %s", whose(origin), err->message);
    }
    if (put_in_force(reconfigurer, err) < 0)
        return -ENOMEM;
    requests_serve(rack->requests, &row, 1, reconfigurer);
    report(reconfigurer);
    return 0;
}

int reconfigurer_peek(struct config **config, struct error *err)
{
    struct config_layers layers = {.file = *config};

    for (enum config_origin origin = ORIGIN_FLEET; origin <= ORIGIN_RACK; origin++) {
        struct buffer kept = {.limit = CONFIG_BYTES_MAX};

        kept_peek(layers.file->agent.state_dir, kept_name(&layers, origin).text, &kept);
        if (kept.size > 0 && config_layers_take(&layers, origin, buffer_bytes(&kept), err) < 0)
            log_warning("%s stored config is not used: %s", whose(origin), err->message);
        buffer_done(&kept);
    }
    *config = NULL;
    const int result = config_layers_build(&layers, config, err);
    config_layers_done(&layers);
    return result;
}

void reconfigurer_close(struct reconfigurer *reconfigurer)
{
    config_layers_done(&reconfigurer->layers);
}

void reconfigurer_take(struct reconfigurer *reconfigurer, enum config_origin origin, struct bytes payload)
{
    struct config_layers *layers = &reconfigurer->layers;
    const struct remote_layer *layer = origin == ORIGIN_FLEET ? &layers->fleet : &layers->rack;
    struct error err;

    if (payload.size == 0)
        return;
    const int result = config_layers_take(layers, origin, payload, &err);
    if (result < 0 || (result > 0 && put_in_force(reconfigurer, &err) < 0))
        log_warning("%s config is refused: %s", whose(origin), err.message);
    else if (result > 0)
        log_info("%s config is now version %" PRIu64, whose(origin), layer->version);
    if (result >= 0)
        kept_put((struct kept){reconfigurer->rack->outbox, THE_RACK}, kept_name(&reconfigurer->layers, origin).text,
                 buffer_bytes(&layer->in_force));
    report(reconfigurer);
}

void reconfigurer_reload(struct reconfigurer *reconfigurer)
{
    struct config_layers *layers = &reconfigurer->layers;
    struct config *file = NULL;
    struct error *err = &layers->file_error;

    if (config_load(reconfigurer->path, &file, err) < 0 || config_layers_take_file(layers, file, err) < 0 ||
        put_in_force(reconfigurer, err) < 0)
        log_error("the config stays as it was: %s", err->message);
    else
        log_info("reloaded %s", reconfigurer->path ? reconfigurer->path : "the default config");
    report(reconfigurer);
}
