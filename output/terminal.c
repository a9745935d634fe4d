#include "output/terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"

enum { PRINTED_MAX = 2048 };

static bool uses_colour(void)
{
    static int decided = -1;

    if (decided < 0) {
        const char *refusal = getenv("NO_COLOR");
        const char *kind = getenv("TERM");

        decided = isatty(STDOUT_FILENO) && !(refusal && refusal[0]) && !(kind && strcmp(kind, "dumb") == 0);
    }
    return decided;
}

size_t terminal_width(const char *text)
{
    struct bytes rest = bytes_of_text(text);
    uint32_t code_point = 0;
    size_t width = 0;

    for (size_t size; (size = text_character(rest, &code_point)) > 0; bytes_skip(&rest, size)) {
        const int columns = wcwidth((wchar_t)code_point);

        width += columns < 0 ? 1 : (size_t)columns;
    }
    return width;
}

void terminal_print(enum tone tone, size_t width, const char *format, ...)
{
    static const char *const colours[] = {
        [TONE_QUIET] = "\033[2m", [TONE_GOOD] = "\033[32m", [TONE_WARNING] = "\033[33m", [TONE_BAD] = "\033[1;31m"};
    const bool coloured = tone != TONE_PLAIN && uses_colour();
    char raw[PRINTED_MAX];
    char text[PRINTED_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(text, sizeof text, raw);
    printf("%s%s%s%*s", coloured ? colours[tone] : "", text, coloured ? "\033[0m" : "",
           (int)(width - min_size(width, terminal_width(text))), "");
}

enum tone terminal_state_tone(const char *state)
{
    if (strcmp(state, DEVICE_CAPTURING) == 0)
        return TONE_GOOD;
    return strcmp(state, DEVICE_STARTING) == 0 || strcmp(state, DEVICE_STOPPED) == 0 ? TONE_QUIET : TONE_WARNING;
}

struct phrase terminal_system(const struct device_state *state)
{
    const char *name = strcmp(state->platform, "android") == 0 ? "Android"
                       : strcmp(state->platform, "ios") == 0   ? "iOS"
                                                               : state->platform;
    struct phrase phrase;

    text_format(phrase.text, sizeof phrase.text, "%s%s%s", name[0] ? name : "-", state->os_version[0] ? " " : "",
                state->os_version);
    return phrase;
}

struct phrase terminal_presence(const struct rack_status *status)
{
    struct phrase phrase;

    text_copy(phrase.text, sizeof phrase.text,
              status->online      ? "online"
              : status->reason[0] ? status->reason
                                  : "offline");
    for (char *joint = phrase.text; (joint = strchr(joint, '_'));)
        *joint = ' ';
    return phrase;
}

struct phrase terminal_age(int64_t duration_ns)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    const int64_t seconds = max_i64(duration_ns, 0) / NS_PER_S;
    struct phrase phrase = {"-"};
    size_t unit = 0;

    while (unit + 1 < ARRAY_LENGTH(units) && seconds < 2 * units[unit].seconds)
        unit++;
    if (is_known(duration_ns))
        text_format(phrase.text, sizeof phrase.text, "%" PRId64 " %s", seconds / units[unit].seconds, units[unit].name);
    return phrase;
}

uint64_t terminal_dropped(const struct rack_status *status)
{
    return losses_get(&status->losses, LOSS_SUMMARIES_DROPPED) + losses_get(&status->losses, LOSS_ALERTS_DROPPED) +
           losses_get(&status->losses, LOSS_UNSENT_SET_ASIDE);
}
