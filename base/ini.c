#include "base/ini.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"

#define DOS_END_OF_FILE "\x1a"

struct reader {
    ini_take *take;
    void *context;
    unsigned line;
    char section[INI_LINE_MAX];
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
        return error_set(err, -EINVAL, "\"%.60s\" holds a control character or is not UTF-8", out);
    return 0;
}

static int copy_word(char out[INI_LINE_MAX], struct bytes text, struct error *err)
{
    const int result = copy_text(out, trim(text), err);

    for (char *letter = out; result == 0 && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return result;
}

static struct bytes value_of(struct bytes text)
{
    struct bytes rest = trim(text);
    struct bytes quoted;

    if (rest.size > 0 && (rest.data[0] == '"' || rest.data[0] == '\'')) {
        const char quote = (char)rest.data[0];

        if (bytes_skip(&rest, 1) && bytes_take_until(&rest, quote, &quoted) && is_blank(rest))
            return quoted;
    }
    for (size_t i = 1; i < text.size; i++) {
        if ((text.data[i] == '#' || text.data[i] == ';') && isblank(text.data[i - 1]))
            return trim(bytes_of(text.data, i));
    }
    return trim(text);
}

static int read_header(struct reader *reader, struct bytes line, struct error *err)
{
    struct bytes header = value_of(line);
    struct bytes section = {0};

    /* The last bracket closes it, because a name may hold some: [device:[::1]:5555]. */
    if (header.size < 2 || !bytes_ends_with(header, "]"))
        return error_set(err, -EINVAL, "a section's header must end in ]");
    header = bytes_of(header.data + 1, header.size - 2);
    bytes_take_part(&header, ':', &section);
    if (copy_word(reader->section, section, err) < 0 || copy_text(reader->name, trim(header), err) < 0)
        return -EINVAL;
    if (!reader->section[0])
        return error_set(err, -EINVAL, "the section has no name");
    const struct ini_entry entry = {.line = reader->line, .section = reader->section, .name = reader->name};
    return reader->take(reader->context, &entry, err);
}

/* Errors are logged and published, so they do not quote such a line. */
static bool may_hold_secret(struct bytes line)
{
    char start[16];

    text_clean(start, sizeof start, line);
    return strcasestr(start, "passw");
}

static int read_assignment(struct reader *reader, struct bytes line, struct error *err)
{
    char key[INI_LINE_MAX];
    char value[INI_LINE_MAX];
    struct bytes before;

    if (!bytes_take_until(&line, '=', &before) || trim(before).size == 0) {
        text_clean(value, 61, may_hold_secret(line) ? bytes_of_text("password...") : line);
        return error_set(err, -EINVAL, "expected \"key = value\" or \"[section]\", but found \"%s\"", value);
    }
    if (copy_word(key, before, err) < 0 || copy_text(value, value_of(line), err) < 0)
        return may_hold_secret(before) ? error_set(err, -EINVAL, "the value is not plain UTF-8 text") : -EINVAL;
    if (!reader->section[0])
        return error_set(err, -EINVAL, "\"%s\" stands before any [section]", key);
    const struct ini_entry entry = {reader->line, reader->section, reader->name, key, value};
    return reader->take(reader->context, &entry, err);
}

static int parse_utf8(struct bytes text, ini_take *take, void *context, struct error *err)
{
    struct reader reader = {.take = take, .context = context};

    while (text.size > 0) {
        const struct bytes line = trim(take_line(&text));

        reader.line++;
        if (is_blank(line))
            continue;
        const int result = line.data[0] == '[' ? read_header(&reader, line, err) : read_assignment(&reader, line, err);
        if (result < 0)
            return error_wrap(err, result, "line %u", reader.line);
    }
    return 0;
}

int ini_parse(struct bytes content, ini_take *take, void *context, struct error *err)
{
    if (content.size > INI_FILE_MAX)
        return error_set(err, -EFBIG, "larger than %d KiB, so it is no config file", INI_FILE_MAX / 1024);
    struct buffer text;
    int result = encoding_convert_all(content, &text, err);

    if (result == 0)
        result = parse_utf8(buffer_bytes(&text), take, context, err);
    buffer_done(&text);
    return result;
}

int ini_read_file(const char *path, ini_take *take, void *context, struct error *err)
{
    FILE *file = fopen(path, "rbe");

    if (!file)
        return error_from_errno(err, "%s", path);
    uint8_t *content = malloc(INI_FILE_MAX + 1);
    const size_t size = content ? fread(content, 1, INI_FILE_MAX + 1, file) : 0;
    int result = 0;

    if (!content || ferror(file))
        result = error_from_errno(err, "%s", path);
    else if ((result = ini_parse(bytes_of(content, size), take, context, err)) < 0)
        error_wrap(err, result, "%s", path);
    free(content);
    fclose(file);
    return result;
}
