#include "base/setting.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

/* Of the two, the row's type says which counts. */
struct quantity {
    int64_t whole;
    double number;
};

static void store(const struct setting *row, void *values, const void *value, size_t size)
{
    assert(row->size == size);
    if (values)
        memcpy((char *)values + row->offset, value, size);
}

static int parse_switch(const struct setting *row, const char *text, void *values, struct error *err)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        const bool value = i % 2 == 1;

        if (strcasecmp(text, words[i]) == 0) {
            store(row, values, &value, sizeof value);
            return 0;
        }
    }
    return error_set(err, -EINVAL, "the value is neither on nor off");
}

static int parse_choice(const struct setting *row, const char *text, void *values, struct error *err)
{
    char offered[ERROR_MESSAGE_MAX / 2] = "";

    for (int i = 0; row->choices[i]; i++) {
        const size_t used = strlen(offered);

        if (strcasecmp(text, row->choices[i]) == 0) {
            store(row, values, &i, sizeof i);
            return 0;
        }
        text_format(offered + used, sizeof offered - used, "%s%s", i > 0 ? ", " : "", row->choices[i]);
    }
    return error_set(err, -EINVAL, "the value is not one of %s", offered);
}

static int parse_text(const struct setting *row, const char *text, void *values, struct error *err)
{
    if (strlen(text) >= row->size)
        return error_set(err, -EINVAL, "the value is longer than %zu bytes", row->size - 1);
    if (values)
        strncpy((char *)values + row->offset, text, row->size);
    return 0;
}

static int read_number(const char *text, double *number, struct error *err)
{
    char *end = NULL;

    *number = strtod(text, &end);
    if (end == text || *end || text[strspn(text, "-0123456789.")] || !isfinite(*number))
        return error_set(err, -EINVAL, "the value is not a plain number such as 10 or 2.5");
    return 0;
}

static int read_quantity(enum setting_type type, const char *text, struct quantity *value, struct error *err)
{
    if (type == SETTING_NUMBER)
        return read_number(text, &value->number, err);
    if (type == SETTING_DURATION)
        return units_parse_duration(text, &value->whole, err);
    if (type == SETTING_SIZE)
        return units_parse_size(text, &value->whole, err);
    if (!bytes_to_integer(bytes_of_text(text), &value->whole) || !is_known(value->whole))
        return error_set(err, -EINVAL, "the value is not a whole number");
    return 0;
}

/* Below, at or above 0 as `value` is to `bound`. */
static int compare_with_bound(const struct setting *row, struct quantity value, const char *bound)
{
    struct quantity limit = {0};
    struct error err;

    if (read_quantity(row->type, bound, &limit, &err) < 0)
        abort(); /* A mistake in the table. */
    if (row->type == SETTING_NUMBER)
        return (value.number > limit.number) - (value.number < limit.number);
    return (value.whole > limit.whole) - (value.whole < limit.whole);
}

static int parse_quantity(const struct setting *row, const char *text, void *values, struct error *err)
{
    struct quantity value = {.whole = UNKNOWN, .number = NAN};

    if (!row->none || strcasecmp(text, row->none) != 0) {
        if (read_quantity(row->type, text, &value, err) < 0) {
            const struct error cause = *err;

            return row->none ? error_set(err, -EINVAL, "%s, nor \"%s\"", cause.message, row->none) : -EINVAL;
        }
        if (row->least && compare_with_bound(row, value, row->least) < 0)
            return error_set(err, -ERANGE, "the value is too small; the least is %s", row->least);
        if (row->most && compare_with_bound(row, value, row->most) > 0)
            return error_set(err, -ERANGE, "the value is too large; the most is %s", row->most);
    }
    if (row->type == SETTING_NUMBER)
        store(row, values, &value.number, sizeof value.number);
    else
        store(row, values, &value.whole, sizeof value.whole);
    return 0;
}

static int parse_typed(const struct setting *row, const char *text, void *values, struct error *err)
{
    switch (row->type) {
    case SETTING_SWITCH:
        return parse_switch(row, text, values, err);
    case SETTING_CHOICE:
        return parse_choice(row, text, values, err);
    case SETTING_TEXT:
        return parse_text(row, text, values, err);
    default:
        return parse_quantity(row, text, values, err);
    }
}

int setting_parse(const struct setting *row, const char *text, void *values, struct error *err)
{
    const int checked = row->check ? row->check(text, err) : 0;

    return checked < 0 ? checked : parse_typed(row, text, values, err);
}

/* "S2; S3" or "com.example.b", and not "broken" or "see ticket 12". */
static bool looks_like_entries(struct bytes remark)
{
    bool has_name = false;

    for (size_t i = 0; i < remark.size; i++) {
        const int letter = remark.data[i];
        const bool is_inside = i > 0 && i + 1 < remark.size;

        if (letter == '#')
            break;
        if (is_inside && isblank(letter) && !strchr(",; \t", remark.data[i - 1]) &&
            !strchr(",;# \t", remark.data[i + 1]))
            return false;
        has_name |= isdigit(letter) || letter == '*' || letter == '=' || (is_inside && letter == '.');
    }
    return has_name;
}

int setting_parse_line(const struct setting *row, const struct ini_entry *line, void *values, struct error *err)
{
    if ((row->flags & SETTING_LIST) && looks_like_entries(line->remark))
        return error_set(err, -EINVAL,
                         "what follows the semicolon is a comment, but looks like more of the list; part entries with "
                         "commas, or begin the comment with #");
    return setting_parse(row, line->value, values, err);
}

/* Also the spaces, quotes, dashes and commas of word processors and of East Asian keyboards. */
static bool is_foreign_punctuation(uint32_t letter)
{
    if (letter < 0x80)
        return strchr("\"'`;|&$(){}<>", (int)letter);
    return letter <= 0xbf || (letter >= 0x2000 && letter <= 0x206f) || (letter >= 0x3000 && letter <= 0x301f) ||
           letter == 0xfeff || (letter >= 0xff00 && letter <= 0xff20);
}

static bool is_list_entry(struct bytes entry)
{
    const struct bytes whole = entry;
    size_t closings = 0;
    int depth = 0;

    for (uint32_t letter = 0; entry.size > 0;) {
        const size_t size = text_character(entry, &letter);

        if (size == 0 || is_foreign_punctuation(letter))
            return false;
        depth += (letter == '[') - (letter == ']');
        closings += letter == ']' && depth == 0;
        bytes_skip(&entry, size);
    }
    const bool is_bracketed = closings == 1 && bytes_starts_with(whole, "[") && bytes_ends_with(whole, "]");
    return depth == 0 && !is_bracketed && !strchr("!^", whole.data[0]);
}

int setting_check_list(const char *value, struct error *err)
{
    static const char separators[] = ", \t";
    size_t count = 0;

    for (const char *rest = value + strspn(value, separators); *rest; rest += strspn(rest, separators)) {
        const size_t size = strcspn(rest, separators);

        count++;
        if (!is_list_entry(bytes_of(rest, size)))
            return error_set(err, -EINVAL,
                             "entry %zu is no name or pattern; write a list as A1, B2, emulator-* without quotes, "
                             "brackets or semicolons, and ? for an unusual character",
                             count);
        rest += size;
    }
    return value[0] && count == 0 ? error_set(err, -EINVAL, "the list has no entry") : 0;
}

int setting_check_name(const char *value, struct error *err)
{
    return strpbrk(value, ",;\"*?[") ? error_set(err, -EINVAL, "the value must be one name, and no list or pattern")
                                     : 0;
}

void settings_init(const struct setting_table *table, void *values)
{
    struct error err;

    memset(values, 0, table->values_size);
    for (size_t i = 0; i < table->count; i++) {
        const struct setting *row = &table->rows[i];

        if (row->fallback && parse_typed(row, row->fallback, values, &err) < 0)
            abort(); /* A mistake in the table. */
    }
}

const struct setting *settings_find(const struct setting_table *table, const char *key)
{
    for (size_t i = 0; i < table->count; i++) {
        if (strcmp(table->rows[i].key, key) == 0)
            return &table->rows[i];
    }
    return NULL;
}
