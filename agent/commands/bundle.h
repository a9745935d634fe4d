/* `jankd doctor --device`: tries every way of capture on one phone, says what it understood, and saves a bundle. */
#pragma once
#include "base/basics.h"

struct bundle_order {
    const char *device;
    const char *path; /* NULL to save nothing. */
    int64_t seconds;  /* Of the phone's time, for each way. */
};

/* Returns the exit status. */
int bundle_make(const struct bundle_order *order, const char *config_path, bool as_json);
