#include "ctl/runs/phone_names.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"

int phone_names_add(struct phone_names *phones, const char *name, struct error *err)
{
    for (size_t i = 0; i < phones->count; i++) {
        if (strcmp(phones->names[i], name) == 0)
            return 0;
    }
    if (phones->count == LISTED_PHONES_MAX)
        return error_set(err, -E2BIG, "there are over %d phones to choose from; use --rack", LISTED_PHONES_MAX);
    text_copy(phones->names[phones->count++], DEVICE_ID_MAX, name);
    return 0;
}

struct error phone_names_text(const struct phone_names *phones)
{
    struct error text = {""};

    for (size_t i = 0; i < phones->count; i++) {
        const size_t used = strlen(text.message);

        text_format(text.message + used, sizeof text.message - used, "%s%s", i > 0 ? ", " : "", phones->names[i]);
    }
    return text;
}

bool device_is_pattern(const char *given)
{
    return strpbrk(given, "*?") || (given[0] && strchr(given + 1, '['));
}

void device_folder_name(const char *device, char name[DEVICE_ID_MAX])
{
    text_copy(name, DEVICE_ID_MAX, device);
    for (char *at = name; *at; at++) {
        if (!isascii(*at) || (!isalnum((unsigned char)*at) && *at != '-'))
            *at = '_';
    }
}
