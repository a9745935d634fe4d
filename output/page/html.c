#include "output/page/html.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/units.h"

static const struct label unknown = {"\u2013"};

static void write_escaped(FILE *out, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

void html(FILE *out, const char *markup, ...)
{
    va_list arguments;

    va_start(arguments, markup);
    for (; *markup; markup++) {
        if (*markup == '%' && *++markup == 's') {
            write_escaped(out, va_arg(arguments, const char *));
        } else {
            assert(*markup != '\0');
            fputc(*markup, out);
        }
    }
    va_end(arguments);
}

struct label label_of(const char *format, ...)
{
    char raw[2 * sizeof(struct label)];
    struct label label;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    text_copy(label.text, sizeof label.text, raw);
    return label;
}

struct label label_count(uint64_t count)
{
    const struct label digits = label_of("%" PRIu64, count);
    const size_t length = strlen(digits.text);
    struct label label = {""};

    for (size_t i = 0, used = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            label.text[used++] = ',';
        label.text[used++] = digits.text[i];
    }
    return label;
}

struct label label_number(double value, const char *unit)
{
    const int decimals = fabs(value) >= 99.95 || value == round(value) ? 0 : fabs(value) >= 9.995 ? 1 : 2;

    return isfinite(value) ? label_of("%.*f%s", decimals, value, unit) : unknown;
}

struct label label_duration(int64_t duration_ns)
{
    return is_known(duration_ns) ? label_of("%s", units_duration(duration_ns).text) : unknown;
}

struct label label_offset(int64_t offset_ns, int64_t step_ns, int64_t length_ns)
{
    if (!is_known(offset_ns))
        return unknown;
    const int64_t seconds = max_i64(offset_ns, 0) / NS_PER_S;
    const int decimals = step_ns >= NS_PER_S ? 0 : step_ns >= NS_PER_S / 10 ? 1 : step_ns >= NS_PER_S / 100 ? 2 : 3;

    if (length_ns < 120 * NS_PER_S)
        return label_of("%.*f s", decimals, (double)offset_ns / (double)NS_PER_S);
    if (length_ns < 7200 * NS_PER_S)
        return label_of("%" PRId64 ":%02" PRId64, seconds / 60, seconds % 60);
    return label_of("%" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60, seconds % 60);
}
