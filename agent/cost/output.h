/* The measured cost, for people and as JSON. */
#pragma once
#include <stdio.h>

#include "agent/cost/trial.h"

void cost_write_text(const struct cost *cost, const char *device, FILE *out);
void cost_write_json(const struct cost *cost, const char *device, FILE *out);
