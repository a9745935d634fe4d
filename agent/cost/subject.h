/* Finds the phone that is to be measured, and makes sure that it may be. */
#pragma once
#include "agent/config/config.h"

struct subject {
    char id[DEVICE_ID_MAX];
    size_t platform; /* An index of `platforms`. */
    struct found_phone found;
};

/* `name` is a serial, or SERIAL@PORT. Gives -EBUSY if a running jankd is using the phone. */
MUST_CHECK int subject_find(const struct config *config, const char *name, struct subject *subject, struct error *err);
