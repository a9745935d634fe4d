#include "agent/config/config_layers.h"

#include <errno.h>
#include <inttypes.h>

#include "base/wire.h"
#include "transport/codec/fields.h"

/* Fields of ConfigReport and ConfigOutcome. */
enum { REPORT_FLEET = 1, REPORT_RACK, REPORT_FILE_ERROR, REPORT_SETTINGS, REPORT_LEFT_OUT };
enum { OUTCOME_IN_FORCE = 1 };
enum { REPORT_TAIL_MAX = 32 };

void config_layers_done(struct config_layers *layers)
{
    config_free(layers->file);
    buffer_done(&layers->fleet.in_force);
    buffer_done(&layers->rack.in_force);
}

static int add_settings(struct config *config, enum config_origin origin, const Jankd__V1__Config *message,
                        struct error *err)
{
    for (size_t i = 0; i < message->n_settings; i++) {
        const Jankd__V1__Setting *setting = message->settings[i];
        const struct ini_entry line = {(unsigned)i + 1, setting->section, setting->name ? setting->name : "",
                                       setting->key, .value = setting->value};

        if (!line.section || !line.key || !line.value)
            return error_set(err, -EINVAL, "setting %u lacks its section, key or value", line.line);
        const int result = config_add_remote(config, origin, &line, err);
        if (result < 0)
            return result;
    }
    return 0;
}

static int add_layer(struct config *config, enum config_origin origin, struct bytes encoded, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Config *message = message_unpack(&arena, &jankd__v1__config__descriptor, encoded, err);
    const int result = message ? add_settings(config, origin, message, err) : -EBADMSG;

    arena_done(&arena);
    return result;
}

int config_layers_build(const struct config_layers *layers, struct config **built, struct error *err)
{
    struct config *config = config_copy(layers->file);

    if (!config)
        return error_set(err, -ENOMEM, "out of memory");
    int result = add_layer(config, ORIGIN_FLEET, buffer_bytes(&layers->fleet.in_force), err);
    if (result == 0)
        result = add_layer(config, ORIGIN_RACK, buffer_bytes(&layers->rack.in_force), err);
    if (result < 0) {
        config_free(config);
        return result;
    }
    config_settle(config);
    *built = config;
    return 0;
}

static int try_build(const struct config_layers *layers, struct error *err)
{
    struct config *config = NULL;
    const int result = config_layers_build(layers, &config, err);

    config_free(config);
    return result;
}

int config_layers_check(const struct config_layers *layers, const Jankd__V1__Config *message, struct error *err)
{
    struct config *config = config_copy(layers->file);
    const int result = config ? add_settings(config, ORIGIN_RACK, message, err) : error_set(err, -ENOMEM, "no memory");

    config_free(config);
    return result;
}

static struct remote_layer *layer_of(struct config_layers *layers, enum config_origin origin)
{
    return origin == ORIGIN_FLEET ? &layers->fleet : &layers->rack;
}

/* `trial` is a shallow copy of the layers, with the newcomer in its place. */
static int judge(const struct config_layers *trial, const struct remote_layer *old, const struct remote_layer *new,
                 struct error *err)
{
    if (new->version == 0 || new->version > CONFIG_VERSION_MAX)
        return error_set(err, -EINVAL, "its version must be from 1 to 2^53");
    if (new->version < old->version)
        return error_set(err, -ESTALE, "version %" PRIu64 " is older than version %" PRIu64 ", which is in force",
                         new->version, old->version);
    if (new->version > old->version)
        return try_build(trial, err) < 0 ? -EINVAL : 1;
    if (new->digest != old->digest)
        return error_set(err, -ESTALE, "version %" PRIu64 " is already in force, with other settings", new->version);
    return 0;
}

/* Encodes it anew, so that the same settings give the same digest whoever sent them. */
static int read_layer(struct bytes payload, struct remote_layer *layer, uint64_t *id, struct error *err)
{
    struct arena arena = {0};
    Jankd__V1__Config *message = message_unpack(&arena, &jankd__v1__config__descriptor, payload, err);
    int result = message ? 0 : -EBADMSG;

    if (message) {
        layer->version = message->version;
        *id = message->id;
        message->has_id = false;
        const size_t edit_count = message->n_edits;

        message->n_edits = 0;
        message_pack(&message->base, &layer->in_force);
        layer->digest = bytes_hash(buffer_bytes(&layer->in_force));
        message->n_edits = edit_count;
        buffer_clear(&layer->in_force);
        message_pack(&message->base, &layer->in_force);
    }
    if (layer->in_force.overflowed || payload.size > CONFIG_BYTES_MAX)
        result = error_set(err, -E2BIG, "it has %zu bytes, and the most is %d", payload.size, CONFIG_BYTES_MAX);
    arena_done(&arena);
    return result;
}

int config_layers_take(struct config_layers *layers, enum config_origin origin, struct bytes payload, struct error *err)
{
    struct config_layers trial = *layers;
    struct remote_layer *old = layer_of(layers, origin);
    struct remote_layer *new = layer_of(&trial, origin);
    uint64_t id = 0;

    *new = (struct remote_layer){.in_force.limit = CONFIG_BYTES_MAX};
    int result = read_layer(payload, new, &id, err);
    if (result == 0)
        result = judge(&trial, old, new, err);
    buffer_done(result < 0 ? &new->in_force : &old->in_force);
    if (result >= 0) {
        *old = *new;
        return result;
    }
    text_copy(old->error.message, sizeof old->error.message, err->message);
    old->refused_version = new->version;
    old->refused_id = id;
    return result;
}

int config_layers_take_file(struct config_layers *layers, struct config *file, struct error *err)
{
    struct config_layers trial = *layers;

    trial.file = file;
    if (config_check_reload(layers->file, file, err) < 0 || try_build(&trial, err) < 0) {
        layers->file_error = *err;
        config_free(file);
        return -EINVAL;
    }
    config_free(layers->file);
    layers->file = file;
    layers->file_error = (struct error){""};
    return 1;
}

static void report_outcome(struct buffer *out, uint32_t field, const struct remote_layer *layer)
{
    const size_t opened = wire_open(out, field);

    if (layer->version > 0)
        wire_put_bytes(out, OUTCOME_IN_FORCE, buffer_bytes(&layer->in_force));
    if (layer->error.message[0]) {
        Jankd__V1__ConfigOutcome refusal = JANKD__V1__CONFIG_OUTCOME__INIT;

        PUT_TEXT(&refusal, error, layer->error.message);
        PUT_IF(&refusal, refused_version, layer->refused_version != 0, layer->refused_version);
        PUT_IF(&refusal, refused_id, layer->refused_id != 0, layer->refused_id);
        message_pack(&refusal.base, out);
    }
    wire_close(out, opened);
}

struct reporter {
    struct buffer *out;
    uint64_t left_out;
};

static void report_setting(void *context, const struct ini_entry *line, enum config_origin origin)
{
    struct reporter *reporter = context;
    Jankd__V1__Setting setting = JANKD__V1__SETTING__INIT;

    PUT_TEXT(&setting, section, line->section);
    PUT_TEXT(&setting, name, line->name);
    PUT_TEXT(&setting, key, line->key);
    PUT_ENUM(&setting, origin, origin);
    setting.value = (char *)line->value;
    if (reporter->out->size + protobuf_c_message_get_packed_size(&setting.base) + REPORT_TAIL_MAX > MESSAGE_MAX) {
        reporter->left_out++;
        return;
    }
    const size_t opened = wire_open(reporter->out, REPORT_SETTINGS);
    message_pack(&setting.base, reporter->out);
    wire_close(reporter->out, opened);
}

void config_layers_report(const struct config_layers *layers, const struct config *in_force, struct buffer *out)
{
    struct reporter reporter = {out, 0};

    report_outcome(out, REPORT_FLEET, &layers->fleet);
    report_outcome(out, REPORT_RACK, &layers->rack);
    if (layers->file_error.message[0])
        wire_put_text(out, REPORT_FILE_ERROR, layers->file_error.message);
    config_each_in_force(in_force, report_setting, &reporter);
    if (reporter.left_out > 0)
        wire_put_number(out, REPORT_LEFT_OUT, reporter.left_out);
}
