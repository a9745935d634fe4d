#include "base/cells.h"

#include <ctype.h>

static bool is_separator(uint8_t byte, char separator)
{
    return byte == (uint8_t)separator || (separator == ' ' && byte == '\t');
}

bool cells_next(struct bytes *line, char separator, struct bytes *cell)
{
    bool is_quoted = false;
    size_t at = 0;

    while (line->size > 0 && (line->data[0] == ' ' || (line->data[0] == '\t' && separator != '\t')))
        bytes_skip(line, 1);
    if (line->size == 0)
        return false;
    const bool may_quote = line->data[0] == '"';
    for (; at < line->size && (is_quoted || !is_separator(line->data[at], separator)); at++)
        is_quoted = is_quoted != (may_quote && line->data[at] == '"');
    *cell = bytes_trim(bytes_of(line->data, at));
    bytes_skip(line, min_size(at + 1, line->size));
    if (may_quote && cell->size >= 2 && bytes_ends_with(*cell, "\""))
        *cell = bytes_trim(bytes_of(cell->data + 1, cell->size - 2));
    return true;
}

bool cell_is_named(struct bytes cell, const char *name)
{
    for (size_t i = 0; i < cell.size; i++) {
        if (isalnum(cell.data[i]) && tolower(cell.data[i]) != *name++)
            return false;
    }
    return *name == '\0';
}

enum { GROUP_DIGITS = 3, EXPONENT_MAX = 400, ROUNDED_DIGITS_MAX = 4, CELL_MAX = 64 };

int64_t unit_from_text(struct bytes text)
{
    static const struct {
        const char *names[5];
        int64_t ns;
    } units[] = {
        {{"ns", "nsec", "nanos", "nanosecond", "nanoseconds"}, 1},
        {{"us", "usec", "micros", "microsecond", "microseconds"}, NS_PER_US},
        {{"ms", "msec", "millis", "millisecond", "milliseconds"}, NS_PER_MS},
        {{"s", "sec", "secs", "second", "seconds"}, NS_PER_S},
    };

    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < 0x80)
            continue;
        const bool is_micro = bytes_contains(text, "\xb5s") || bytes_contains(text, "\xce\xbcs"); /* Or mu. */
        return is_micro && cell_is_named(text, "s") ? NS_PER_US : 0;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        for (size_t name = 0; name < ARRAY_LENGTH(units[i].names); name++) {
            if (cell_is_named(text, units[i].names[name]))
                return units[i].ns;
        }
    }
    return 0;
}

/* The marks between the digits of a number: '.', ',' or ' ' for any blank or apostrophe. */
struct marks {
    size_t count;
    char first;
    char last;
    size_t leading_digits;
    size_t trailing_digits;
    bool has_odd_group; /* A run of digits between two marks is not three long. */
    bool has_mixed_groups;
    int dropped_digits; /* Those that did not fit. */
};

static char take_mark(struct bytes *text)
{
    static const char *const blanks[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xa0"};

    if (bytes_take_prefix(text, "."))
        return '.';
    if (bytes_take_prefix(text, ","))
        return ',';
    for (size_t i = 0; i < ARRAY_LENGTH(blanks); i++) {
        if (bytes_take_prefix(text, blanks[i]))
            return ' ';
    }
    return 0;
}

static size_t take_digit_run(struct bytes *text, uint64_t *digits, struct marks *marks)
{
    size_t count = 0;

    for (; count < text->size && isdigit(text->data[count]); count++) {
        if (*digits < UINT64_MAX / 10 - 1)
            *digits = *digits * 10 + (uint64_t)(text->data[count] - '0');
        else
            marks->dropped_digits++;
    }
    bytes_skip(text, count);
    return count;
}

static struct marks take_digits(struct bytes *text, uint64_t *digits)
{
    struct marks marks = {0};

    marks.leading_digits = take_digit_run(text, digits, &marks);
    for (;;) {
        struct bytes rest = *text;
        const char mark = take_mark(&rest);

        if (!mark || rest.size == 0 || !isdigit(rest.data[0]))
            return marks;
        if (marks.count++ == 0) {
            marks.first = mark;
        } else {
            marks.has_odd_group |= marks.trailing_digits != GROUP_DIGITS;
            marks.has_mixed_groups |= marks.last != marks.first;
        }
        marks.last = mark;
        *text = rest;
        marks.trailing_digits = take_digit_run(text, digits, &marks);
    }
}

static bool place_decimal_mark(const struct marks *marks, bool starts_with_zero, struct written_number *number)
{
    const bool may_group = marks->leading_digits > 0 && marks->leading_digits <= GROUP_DIGITS && !starts_with_zero;
    const bool only_groups = marks->last == ' ' || (marks->count > 1 && marks->last == marks->first);

    if (marks->count == 0)
        return marks->leading_digits > 0;
    if (marks->has_odd_group || marks->has_mixed_groups || ((marks->count > 1 || only_groups) && !may_group))
        return false;
    if (only_groups) {
        number->decimal_mark = (char)(marks->last == '.' ? ',' : marks->last == ',' ? '.' : 0);
        return marks->trailing_digits == GROUP_DIGITS && marks->last == marks->first;
    }
    number->exponent -= (int)marks->trailing_digits;
    if (marks->count == 1 && may_group && marks->trailing_digits == GROUP_DIGITS)
        number->ambiguous = marks->last;
    else
        number->decimal_mark = marks->last;
    return true;
}

static bool take_exponent(struct bytes *text, struct written_number *number)
{
    int64_t exponent = 0;

    if (!bytes_take_prefix(text, "e") && !bytes_take_prefix(text, "E"))
        return true;
    bytes_take_prefix(text, "+");
    if (!bytes_take_integer(text, &exponent) || exponent < -EXPONENT_MAX || exponent > EXPONENT_MAX)
        return false;
    number->exponent += (int)exponent;
    number->ambiguous = 0;
    return true;
}

bool number_parse(struct bytes cell, struct written_number *number)
{
    *number = (struct written_number){0};
    if (cell.size > CELL_MAX)
        return false;
    number->is_negative = bytes_take_prefix(&cell, "-");
    bytes_take_prefix(&cell, "+");
    const bool starts_with_zero = bytes_starts_with(cell, "0");
    const struct marks marks = take_digits(&cell, &number->digits);

    number->exponent = marks.dropped_digits;
    if (!place_decimal_mark(&marks, starts_with_zero, number) || !take_exponent(&cell, number))
        return false;
    take_mark(&cell);
    number->unit_ns = unit_from_text(cell);
    return cell.size == 0 || number->unit_ns != 0;
}

int64_t number_to_ns(const struct written_number *number, char decimal_mark, int64_t unit_ns)
{
    const bool marks_thousands = number->ambiguous && number->ambiguous != (decimal_mark ? decimal_mark : '.');
    int exponent = number->exponent + (marks_thousands ? GROUP_DIGITS : 0);
    uint64_t value = number->digits;

    for (int64_t unit = number->unit_ns ? number->unit_ns : unit_ns; unit > 1; unit /= 10)
        exponent++;
    for (; exponent < 0; exponent++)
        value = value / 10 + (exponent == -1 && value % 10 >= 5);
    for (; exponent > 0 && value <= (uint64_t)TIME_MAX_NS / 2; exponent--)
        value *= 10;
    if (exponent > 0 || value > (uint64_t)TIME_MAX_NS)
        return UNKNOWN;
    return number->is_negative ? -(int64_t)value : (int64_t)value;
}

bool number_to_integer(struct bytes cell, int64_t *value)
{
    struct written_number number;

    if (bytes_to_integer(cell, value))
        return true;
    if (!number_parse(cell, &number) || number.unit_ns != 0)
        return false;
    const int64_t whole = number_to_ns(&number, number.ambiguous == '.' ? ',' : '.', 1);
    *value = is_known(whole) ? whole : INT64_MAX;
    return !is_known(whole) || number.exponent <= ROUNDED_DIGITS_MAX;
}
