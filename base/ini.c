#include "base/ini.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"

#define DOS_END_OF_FILE "\x1a"

enum { WORD_MAX = 48 };

struct reader {
    int (*read_line)(struct reader *reader, struct bytes line, struct error *err);
    ini_take *take;
    ini_take_value *take_value;
    void *context;
    unsigned line;
    char section[WORD_MAX];
    char name[INI_LINE_MAX];
};

/* Ends at LF with any number of CRs before it, or at a lone CR. */
static struct bytes take_line(struct bytes *text)
{
    struct bytes line = {0};
    size_t size = 0;
    size_t returns = 0;

    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    bytes_take(text, size, &line);
    while (returns < min_size(text->size, 4) && text->data[returns] == '\r')
        returns++;
    bytes_skip(text, returns < text->size && text->data[returns] == '\n' ? returns + 1 : 1);
    return line;
}

static struct bytes trim(struct bytes text)
{
    for (;;) {
        text = bytes_trim(text);
        if (bytes_ends_with(text, NO_BREAK_SPACE))
            text.size -= strlen(NO_BREAK_SPACE);
        else if (!bytes_take_prefix(&text, NO_BREAK_SPACE))
            return text;
    }
}

static bool is_blank(struct bytes text)
{
    text = trim(text);
    return text.size == 0 || text.data[0] == '#' || text.data[0] == ';' || bytes_is(text, DOS_END_OF_FILE);
}

static int copy_text(char out[INI_LINE_MAX], struct bytes text, struct error *err)
{
    if (text.size >= INI_LINE_MAX)
        return error_set(err, -EINVAL, "longer than %d bytes", INI_LINE_MAX - 1);
    char spaced[INI_LINE_MAX];

    for (size_t i = 0; i < text.size; i++)
        spaced[i] = (char)(text.data[i] == '\t' ? ' ' : text.data[i]);
    text = bytes_of(spaced, text.size);
    text_clean(out, INI_LINE_MAX, text);
    if (!bytes_is(text, out))
        return error_set(err, -EINVAL, "holds a control character or is not UTF-8");
    return 0;
}

/* Errors are logged and published, and quote keys and sections. So what is not such a word must not pass for one: it
 * may be a secret, as in a URL that lost its key and has a '=' of its own. */
static bool copy_word(char out[WORD_MAX], struct bytes text)
{
    text = trim(text);
    if (text.size == 0 || text.size >= WORD_MAX)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (!isalnum(text.data[i]) && text.data[i] != '_' && text.data[i] != '-' && text.data[i] != '.')
            return false;
        out[i] = (char)tolower(text.data[i]);
    }
    out[text.size] = '\0';
    return true;
}

/* A token on a line of its own, whose padding looks like the '=' after a key. */
static bool is_base64(struct bytes before, struct bytes after)
{
    size_t changes_of_case = 0;

    for (size_t i = 1; i < before.size; i++)
        changes_of_case += isupper(before.data[i]) && (islower(before.data[i - 1]) || isdigit(before.data[i - 1]));
    return bytes_is(after, "=") || (after.size == 0 && changes_of_case > 0);
}

static struct bytes remark_of(struct bytes comment)
{
    comment = trim(comment);
    return bytes_take_prefix(&comment, ";") ? trim(comment) : bytes_of(NULL, 0);
}

/* Leaves the comment, if there is one, in `*comment`. */
static struct bytes value_of(struct bytes text, struct bytes *comment)
{
    struct bytes rest = trim(text);
    struct bytes quoted;

    if (rest.size > 0 && (rest.data[0] == '"' || rest.data[0] == '\'')) {
        const char quote = (char)rest.data[0];

        if (bytes_skip(&rest, 1) && bytes_take_until(&rest, quote, &quoted) && is_blank(rest)) {
            *comment = rest;
            return quoted;
        }
    }
    for (size_t i = 1; i < text.size; i++) {
        if ((text.data[i] == '#' || text.data[i] == ';') && isblank(text.data[i - 1])) {
            *comment = bytes_of(text.data + i, text.size - i);
            return trim(bytes_of(text.data, i));
        }
    }
    return trim(text);
}

static int read_header(struct reader *reader, struct bytes line, struct error *err)
{
    struct bytes comment = {0};
    struct bytes header = value_of(line, &comment);
    struct bytes section = {0};

    /* The last bracket closes it, because a name may hold some: [device:[::1]:5555]. */
    if (header.size < 2 || !bytes_ends_with(header, "]"))
        return error_set(err, -EINVAL, "a section's header must end in ]");
    header = bytes_of(header.data + 1, header.size - 2);
    bytes_take_part(&header, ':', &section);
    if (trim(section).size == 0)
        return error_set(err, -EINVAL, "the section has no name");
    if (!copy_word(reader->section, section) || bytes_contains(header, "//"))
        return error_set(err, -EINVAL, "a section's header is [section] or [section:NAME]");
    if (copy_text(reader->name, trim(header), err) < 0)
        return -EINVAL;
    const struct ini_entry entry = {.line = reader->line, .section = reader->section, .name = reader->name};
    return reader->take(reader->context, &entry, err);
}

static int read_assignment(struct reader *reader, struct bytes line, struct error *err)
{
    char key[WORD_MAX];
    char value[INI_LINE_MAX];
    struct bytes before;
    struct bytes comment = {0};

    if (!bytes_take_until(&line, '=', &before) || !copy_word(key, before) || is_base64(before, line))
        return error_set(err, -EINVAL, "expected \"key = value\" or \"[section]\"");
    if (copy_text(value, value_of(line, &comment), err) < 0)
        return error_wrap(err, -EINVAL, "%s", key);
    if (!reader->section[0])
        return error_set(err, -EINVAL, "\"%s\" stands before any [section]", key);
    const struct ini_entry entry = {reader->line, reader->section, reader->name, key, value, remark_of(comment)};
    return reader->take(reader->context, &entry, err);
}

static int read_entry(struct reader *reader, struct bytes line, struct error *err)
{
    return line.data[0] == '[' ? read_header(reader, line, err) : read_assignment(reader, line, err);
}

static int read_value(struct reader *reader, struct bytes line, struct error *err)
{
    char value[INI_LINE_MAX];
    struct bytes comment = {0};

    return copy_text(value, value_of(line, &comment), err) < 0 ? -EINVAL
                                                               : reader->take_value(reader->context, value, err);
}

static int parse_utf8(struct bytes text, struct reader *reader, struct error *err)
{
    while (text.size > 0) {
        const struct bytes line = trim(take_line(&text));

        reader->line++;
        if (is_blank(line))
            continue;
        const int result = reader->read_line(reader, line, err);
        if (result < 0)
            return error_wrap(err, result, "line %u", reader->line);
    }
    return 0;
}

static int parse(struct bytes content, struct reader *reader, struct error *err)
{
    if (content.size > INI_FILE_MAX)
        return error_set(err, -EFBIG, "larger than %d KiB, so it is no config file", INI_FILE_MAX / 1024);
    struct buffer text;
    int result = encoding_convert_all(content, &text, err);

    if (result == 0)
        result = parse_utf8(buffer_bytes(&text), reader, err);
    buffer_done(&text);
    return result;
}

int ini_parse(struct bytes content, ini_take *take, void *context, struct error *err)
{
    return parse(content, &(struct reader){read_entry, .take = take, .context = context}, err);
}

static int read_file(const char *path, struct reader *reader, struct error *err)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return error_from_errno(err, "%s", path);
    uint8_t *content = malloc(INI_FILE_MAX + 1);
    const size_t size = content ? fread(content, 1, INI_FILE_MAX + 1, file) : 0;
    int result = 0;

    if (!content || ferror(file))
        result = error_from_errno(err, "%s", path);
    else if ((result = parse(bytes_of(content, size), reader, err)) < 0)
        error_wrap(err, result, "%s", path);
    free(content);
    fclose(file);
    return result;
}

int ini_read_file(const char *path, ini_take *take, void *context, struct error *err)
{
    return read_file(path, &(struct reader){read_entry, .take = take, .context = context}, err);
}

int ini_read_list(const char *path, ini_take_value *take, void *context, struct error *err)
{
    return read_file(path, &(struct reader){read_value, .take_value = take, .context = context}, err);
}
