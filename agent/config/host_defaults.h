/* What the host decides where the config file does not: by adb's and usbmuxd's own variables, and by its broker. */
#pragma once
#include "base/ini.h"

struct host_default {
    const char *section;
    const char *key;
    const char *variables;
    int (*find)(char value[INI_LINE_MAX], struct error *err); /* 1 if there is a value, else 0 or an error. */
};

/* Up to a row without a key. */
extern const struct host_default host_defaults[];

/* An entry of `allow` for one serial, which may hold what parts a list or makes a pattern. */
void serial_as_pattern(const char *serial, char pattern[INI_LINE_MAX]);

/* Whether a file that names no broker means the one on this host: for a service, which may start before it, or if one
 * listens. The first answer stands, so that a reload finds no change. */
bool host_has_broker(void);
