#include "base/units.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

struct unit {
    const char *name;
    int64_t factor;
};

static bool parse_scaled(const char *text, const struct unit *units, size_t unit_count, int64_t *value)
{
    const size_t digits = strspn(text, "0123456789.");
    const char *suffix = text + digits + strspn(text + digits, " ");
    char *end = NULL;
    const double number = strtod(text, &end);

    if (digits == 0 || end != text + digits)
        return false;
    for (size_t i = 0; i < unit_count; i++) {
        const double scaled = number * (double)units[i].factor;

        if ((strcmp(suffix, units[i].name) == 0 || (number == 0 && !*suffix)) && scaled < (double)TIME_MAX_NS) {
            *value = llround(scaled);
            return true;
        }
    }
    return false;
}

int units_parse_duration(const char *text, int64_t *duration_ns, struct error *err)
{
    static const struct unit units[] = {
        {"ns", 1},
        {"us", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_S},
        {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S},
        {"h", 3600 * NS_PER_S},
        {"d", 86400 * NS_PER_S},
    };

    if (!parse_scaled(text, units, ARRAY_LENGTH(units), duration_ns))
        return error_set(err, -EINVAL, "the value is not a duration such as 700ms, 10s, 5m or 1h");
    return 0;
}

int units_parse_size(const char *text, int64_t *size_bytes, struct error *err)
{
    static const struct unit units[] = {
        {"B", 1},         {"K", 1 << 10},  {"KiB", 1 << 10}, {"kB", 1000},     {"KB", 1000},       {"M", 1 << 20},
        {"MiB", 1 << 20}, {"MB", 1000000}, {"G", 1 << 30},   {"GiB", 1 << 30}, {"GB", 1000000000},
    };

    if (!parse_scaled(text, units, ARRAY_LENGTH(units), size_bytes))
        return error_set(err, -EINVAL, "the value is not a size such as 512KiB, 64MiB or 2GiB");
    return 0;
}

struct unit_text units_duration(int64_t duration_ns)
{
    struct unit_text result = {"-"};
    const double seconds = (double)duration_ns / (double)NS_PER_S;

    if (!is_known(duration_ns))
        return result;
    if (fabs(seconds) < 1)
        snprintf(result.text, sizeof result.text, "%.*f ms", fabs(seconds) < 0.001 ? 2 : 1, seconds * 1000);
    else if (fabs(seconds) < 120)
        snprintf(result.text, sizeof result.text, "%.2f s", seconds);
    else if (fabs(seconds) < 7200)
        snprintf(result.text, sizeof result.text, "%.1f min", seconds / 60);
    else
        snprintf(result.text, sizeof result.text, "%.1f h", seconds / 3600);
    return result;
}

struct unit_text wall_text(int64_t wall_ns)
{
    struct unit_text out = {"-"};
    const time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm parts;

    if (is_valid_wall_time(wall_ns) && gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, WALL_FORMAT "Z", &parts);
    return out;
}
