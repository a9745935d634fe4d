#include "ctl/sessions/words.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"

#define WALL_FORMAT "%Y-%m-%dT%H:%M:%S"

struct unit_text wall_text(int64_t wall_ns)
{
    struct unit_text out = {"-"};
    const time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm parts;

    if (is_valid_wall_time(wall_ns) && gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, WALL_FORMAT "Z", &parts);
    return out;
}

int wall_parse(const char *text, int64_t *wall_ns, struct error *err)
{
    struct tm parts = {.tm_isdst = -1};
    const char *rest = strptime(text, WALL_FORMAT, &parts);
    int64_t seconds = -1;
    int64_t ago_ns = 0;

    if (rest && (!rest[0] || strcmp(rest, "Z") == 0))
        seconds = rest[0] ? timegm(&parts) : mktime(&parts);
    else if (text[0] == '@' && !bytes_to_integer(bytes_of_text(text + 1), &seconds))
        seconds = -1;
    if (seconds >= 0 && seconds <= WALL_MAX_NS / NS_PER_S)
        *wall_ns = seconds * NS_PER_S;
    else if (units_parse_duration(text, &ago_ns, err) == 0)
        *wall_ns = max_i64(0, clock_wall_ns() - ago_ns);
    else
        return error_set(err, -EINVAL,
                         "\"%s\" is no time; write 2026-03-01T09:30:00Z, @1772357400, or 5m for that long ago", text);
    return 0;
}

struct unit_text size_text(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    struct unit_text out;
    double amount = (double)bytes;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < ARRAY_LENGTH(units); unit++)
        amount /= 1024;
    text_format(out.text, sizeof out.text, "%.*f %s", unit > 0 && amount < 100, amount, units[unit]);
    return out;
}
