/* The phones that a command line names, or that are attached. */
#pragma once
#include "model/status.h"

/* Zeroed is none. Large: keep it off the stack. */
struct phone_names {
    size_t count;
    char names[LISTED_PHONES_MAX][DEVICE_ID_MAX];
};

/* One that is there already is left out. */
MUST_CHECK int phone_names_add(struct phone_names *phones, const char *name, struct error *err);

/* "A, B, C", as far as it fits. */
struct error phone_names_text(const struct phone_names *phones);

/* A bracket at the start is that of an IPv6 address. */
bool device_is_pattern(const char *given);

/* Letters, digits, dashes and underscores stand as they are, and all else becomes an underscore. */
void device_folder_name(const char *device, char name[DEVICE_ID_MAX]);
