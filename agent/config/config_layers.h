/* The file, the fleet's Config and the rack's own, which make the config in force. Each is checked whole, and one that
 * is refused leaves the last good one in place. No I/O. */
#pragma once
#include "agent/config/rack_config.h"
#include "transport/codec/fields.h"

struct remote_layer {
    struct buffer in_force; /* An encoded Config; empty for none. */
    uint64_t version;
    uint64_t digest;    /* Of its version and settings. */
    struct error error; /* Empty unless the latest was refused. */
    uint64_t refused_version;
    uint64_t refused_id;
};

/* Start it as `{.file = ...}`, which it then owns. */
struct config_layers {
    struct config *file;
    struct error file_error;
    struct remote_layer fleet;
    struct remote_layer rack;
};

void config_layers_done(struct config_layers *layers);

/* A new config from all three. */
MUST_CHECK int config_layers_build(const struct config_layers *layers, struct config **built, struct error *err);

/* `origin` is ORIGIN_FLEET or ORIGIN_RACK. Returns 1 if it is now in force, 0 if it already was, or an error, which is
 * also kept for the report. */
int config_layers_take(struct config_layers *layers, enum config_origin origin, struct bytes payload,
                       struct error *err);

/* The same for the file, which it owns from now on. Keys that only a restart can change must be as they were. */
int config_layers_take_file(struct config_layers *layers, struct config *file, struct error *err);

/* Whether these settings would be accepted, whatever their version. */
MUST_CHECK int config_layers_check(const struct config_layers *layers, const Jankd__V1__Config *message,
                                   struct error *err);

/* Appends a ConfigReport. */
void config_layers_report(const struct config_layers *layers, const struct config *in_force, struct buffer *out);
