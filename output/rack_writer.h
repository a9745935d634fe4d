/* What a rack and its phones are like, as JSON and for people. */
#pragma once
#include "base/json.h"
#include "model/status.h"

/* Both add members to an object that is already open. */
void device_state_write_members(const struct device_state *state, struct json *json);
void rack_status_write_members(const struct rack_status *status, struct json *json);

/* Writes a checkup as one JSON object, or for people. Returns EXIT_FAILED if a check failed, else EXIT_DONE. */
int checkup_write(const struct checkup *checkup, const char *rack, bool as_json, FILE *out);
