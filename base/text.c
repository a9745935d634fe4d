#include "base/text.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

enum { FORMATTED_MAX = 2048, PATTERN_MAX = 4096 };

size_t text_character(struct bytes text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (text.size == 0)
        return 0;
    const uint8_t lead = text.data[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    const size_t size = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
    if (size == 0 || size > text.size)
        return 0;
    uint32_t value = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (text.data[i] & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

static bool is_harmless(uint32_t code_point)
{
    const bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    const bool reorders =
        (code_point >= 0x2028 && code_point <= 0x202e) || (code_point >= 0x2066 && code_point <= 0x2069);

    return !control && !reorders;
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

bool text_clean(char *out, size_t capacity, struct bytes source)
{
    size_t used = 0;

    for (const size_t most = min_size(source.size, capacity - 1); used < most && is_plain(source.data[used]); used++)
        out[used] = (char)source.data[used];
    bytes_skip(&source, used);

    while (source.size > 0 && used + 1 < capacity) {
        uint32_t code_point = source.data[0];
        const size_t size = code_point < 0x80 ? 1 : text_character(source, &code_point);

        if (size == 0 || !is_harmless(code_point)) {
            out[used++] = '?';
        } else if (used + size < capacity) {
            for (size_t i = 0; i < size; i++)
                out[used++] = (char)source.data[i];
        } else {
            break;
        }
        bytes_skip(&source, size > 0 ? size : 1);
    }
    out[used] = '\0';
    return source.size == 0;
}

bool text_copy(char *out, size_t capacity, const char *source)
{
    return text_clean(out, capacity, bytes_of_text(source ? source : ""));
}

bool text_format(char *out, size_t capacity, const char *format, ...)
{
    char formatted[FORMATTED_MAX];
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(formatted, sizeof formatted, format, arguments);
    va_end(arguments);
    return text_copy(out, capacity, formatted) && length < FORMATTED_MAX;
}

bool text_in_list(const char *list, const char *name)
{
    static const char separators[] = ", \t";

    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        const size_t size = strcspn(list, separators);
        char pattern[PATTERN_MAX];

        /* As a pattern, a name such as [::1]:5555 would not match itself. */
        if (text_clean(pattern, sizeof pattern, bytes_of(list, size)) &&
            (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0))
            return true;
        list += size;
    }
    return false;
}
