/* Which racks an answer about the fleet lacks. */
#pragma once
#include "base/json.h"
#include "model/status.h"

/* Zeroed is empty. */
struct racks_asked {
    size_t answered;
    size_t silent_count;
    struct silent_rack {
        char name[RACK_NAME_MAX];
        char why[ERROR_MESSAGE_MAX];
    } * silent;
};

void racks_asked_done(struct racks_asked *racks);

/* The members `racks_answered` and `racks_silent`. */
void racks_asked_write_members(const struct racks_asked *racks, struct json *json);

/* A paragraph, if any is silent. */
void racks_asked_write_html(const struct racks_asked *racks, FILE *out);
