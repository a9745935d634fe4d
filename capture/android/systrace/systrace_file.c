#include "capture/android/systrace/systrace_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/lines.h"
#include "capture/android/systrace/kernel_line.h"

enum { JSON_KEY_MAX = 24, JSON_TEXT_MAX = 4096 };

/* Finds the strings that hold a trace in a JSON file, and unescapes them. JSON libraries hold a string whole, and this
 * one may be 100 MB. Zeroed is the start. */
struct json_strings {
    bool in_string;
    bool is_wanted;
    bool follows_colon;
    size_t escape_size; /* How much of an escape has been read, its backslash included. */
    uint32_t unit;
    uint32_t high_surrogate;
    size_t key_size;
    uint8_t key[JSON_KEY_MAX]; /* The start of the last string that was not wanted. */
    uint8_t text[JSON_TEXT_MAX];
};

enum { UNICODE_ESCAPE_SIZE = 6 };

/* The first half of a surrogate pair waits for the second. */
static size_t convert_unit(struct json_strings *json, uint8_t *out)
{
    const uint32_t pair = htobe32(json->high_surrogate << 16 | (json->unit & 0xffff));
    struct bytes units = bytes_of(&pair, sizeof pair);

    bytes_skip(&units, json->high_surrogate ? 0 : 2);
    const size_t size = encoding_convert(ENCODING_UTF16BE, &units, out, UTF8_CHARACTER_MAX);
    json->high_surrogate = units.size > 0 ? json->unit : 0;
    return size;
}

static size_t unescape(struct json_strings *json, uint8_t byte, uint8_t *out)
{
    if (++json->escape_size == 2 && byte != 'u') {
        json->escape_size = 0;
        *out = byte == 'n' ? '\n' : byte == 't' ? '\t' : byte == 'r' ? '\r' : byte == 'b' || byte == 'f' ? ' ' : byte;
        return 1;
    }
    if (json->escape_size == 2)
        json->unit = 0;
    else
        json->unit = json->unit << 4 | (uint32_t)((isdigit(byte) ? byte : byte + 9) & 0xf);
    if (json->escape_size < UNICODE_ESCAPE_SIZE)
        return 0;
    json->escape_size = 0;
    return convert_unit(json, out);
}

static size_t count_plain(const uint8_t *text, size_t size)
{
    const uint8_t *backslash = memchr(text, '\\', size);
    const size_t unescaped = backslash ? (size_t)(backslash - text) : size;
    const uint8_t *quote = memchr(text, '"', unescaped);

    return quote ? (size_t)(quote - text) : unescaped;
}

/* Returns how much of the open string went to `json->text`. */
static size_t read_string(struct json_strings *json, struct bytes *chunk)
{
    size_t size = 0;
    size_t at = 0;

    while (json->in_string && at < chunk->size && size + UTF8_CHARACTER_MAX <= sizeof json->text) {
        const size_t most = json->escape_size > 0 ? 0 : min_size(chunk->size - at, sizeof json->text - size);
        const size_t plain = count_plain(chunk->data + at, most);

        memcpy(json->text + size, chunk->data + at, plain);
        size += plain;
        at += plain;
        if (plain > 0)
            continue;
        const uint8_t byte = chunk->data[at++];
        if (json->escape_size > 0)
            size += unescape(json, byte, json->text + size);
        else if (byte == '\\')
            json->escape_size = 1;
        else
            json->in_string = false;
    }
    bytes_skip(chunk, at);
    return size;
}

static void take_structure(struct json_strings *json, uint8_t byte)
{
    const struct bytes key = bytes_of(json->key, json->key_size);

    if (byte == '"') {
        json->is_wanted =
            json->follows_colon && (bytes_is(key, "systemTraceEvents") || bytes_is(key, "androidProcessDump"));
        json->in_string = true;
        json->key_size = 0;
    }
    if (!isspace(byte))
        json->follows_colon = byte == ':';
}

/* Takes the next piece of a wanted string from `chunk`, valid until the next call; false once `chunk` is used up.
 * `ends_string` is set on a string's last piece. */
static bool json_strings_next(struct json_strings *json, struct bytes *chunk, struct bytes *piece, bool *ends_string)
{
    while (chunk->size > 0) {
        if (!json->in_string) {
            take_structure(json, chunk->data[0]);
            bytes_skip(chunk, 1);
            continue;
        }
        *piece = bytes_of(json->text, read_string(json, chunk));
        *ends_string = !json->in_string;
        if (json->is_wanted)
            return true;
        const size_t kept = min_size(piece->size, sizeof json->key - json->key_size);
        memcpy(json->key + json->key_size, piece->data, kept);
        json->key_size += kept;
    }
    return false;
}

#define SCRIPT_END "</script>"

enum html_place { HTML_PAGE, HTML_DATA_BLOCK, HTML_SCRIPT_STRING };

struct systrace {
    enum systrace_container container;
    enum html_place html;
    struct json_strings json;
    struct lines lines;
    struct trace_text text;
};

static bool starts_in_any_case(struct bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && strncasecmp((const char *)text.data, prefix, strlen(prefix)) == 0;
}

enum systrace_container systrace_container_of(struct bytes head)
{
    struct trace_line parsed;
    struct bytes line;

    if (!lines_look_like_text(head))
        return CONTAINER_NONE;
    struct bytes start = bytes_trim(head);
    if (bytes_take_prefix(&start, "{") && bytes_starts_with(bytes_trim(start), "\""))
        return CONTAINER_JSON;
    while (bytes_take_part(&head, '\n', &line)) {
        line = bytes_trim(line);
        if (starts_in_any_case(line, "<!doctype html") || starts_in_any_case(line, "<html"))
            return CONTAINER_HTML;
        if (bytes_contains(line, "\"systemTraceEvents\""))
            return CONTAINER_JSON;
        if (bytes_starts_with(line, "# tracer:") || bytes_is(line, "TRACE:") || bytes_is(line, "PROCESS DUMP") ||
            trace_line_parse(line, &parsed))
            return CONTAINER_PLAIN;
    }
    return CONTAINER_NONE;
}

struct systrace *systrace_new(enum systrace_container container, unsigned parts, struct event_sink sink)
{
    struct systrace *systrace = calloc(1, sizeof *systrace);

    if (!systrace)
        return NULL;
    systrace->container = container;
    systrace->text.sink = sink;
    systrace->text.parts = parts;
    return systrace;
}

void systrace_free(struct systrace *systrace)
{
    free(systrace);
}

static bool take_suffix(struct bytes *line, const char *suffix)
{
    if (!bytes_ends_with(*line, suffix))
        return false;
    line->size -= strlen(suffix);
    return true;
}

/* The viewer's own code mentions both openings, but never at the start of a line. */
static void look_for_block(struct systrace *systrace, struct bytes *line)
{
    struct bytes rest = bytes_trim(*line);
    struct bytes tag;

    if (bytes_take_prefix(&rest, "var linuxPerfData = \""))
        systrace->html = HTML_SCRIPT_STRING;
    else if (bytes_starts_with(rest, "<script") && bytes_take_until(&rest, '>', &tag) &&
             bytes_contains(tag, "trace-data"))
        systrace->html = HTML_DATA_BLOCK;
    else
        return;
    trace_text_start_block(&systrace->text);
    *line = rest;
}

/* Leaves in `line` what belongs to a trace, if anything does. */
static bool strip_html(struct systrace *systrace, struct bytes *line)
{
    if (systrace->html == HTML_PAGE || systrace->text.section == SECTION_TITLE)
        look_for_block(systrace, line);
    if (systrace->html == HTML_PAGE)
        return false;
    while (take_suffix(line, " "))
        continue;
    if (systrace->html == HTML_SCRIPT_STRING) {
        if (take_suffix(line, "\";"))
            systrace->html = HTML_PAGE;
        else
            take_suffix(line, "\\");
        take_suffix(line, "\\n");
    }
    if (take_suffix(line, SCRIPT_END))
        systrace->html = HTML_PAGE;
    return true;
}

static void take_line(struct systrace *systrace, struct bytes line, bool is_whole)
{
    if (systrace->container != CONTAINER_HTML || strip_html(systrace, &line))
        trace_text_take_line(&systrace->text, systrace->lines.number, line, is_whole && !systrace->lines.is_too_long);
}

static void take_text(struct systrace *systrace, struct bytes text, bool is_last)
{
    struct bytes line;

    while (lines_next(&systrace->lines, &text, &line))
        take_line(systrace, line, true);
    if (is_last && lines_last(&systrace->lines, &line))
        take_line(systrace, line, false);
}

void systrace_feed(struct systrace *systrace, struct bytes chunk)
{
    struct bytes piece;
    bool ends_string = false;

    if (systrace->container != CONTAINER_JSON) {
        take_text(systrace, chunk, false);
        return;
    }
    while (json_strings_next(&systrace->json, &chunk, &piece, &ends_string)) {
        take_text(systrace, piece, ends_string);
        if (ends_string) {
            trace_text_start_block(&systrace->text);
            systrace->lines.number = 0;
        }
    }
}

bool systrace_finish(struct systrace *systrace)
{
    take_text(systrace, bytes_of("", 0), true);
    if (systrace->text.parts & PART_EVENTS) {
        const bool is_cut = systrace->html != HTML_PAGE || (systrace->json.in_string && systrace->json.is_wanted);

        event_emit_loss(systrace->text.sink, LOSS_FILE_CUT, is_cut, "the file ends inside its trace data");
        trace_text_finish(&systrace->text);
    }
    return systrace->text.has_trace;
}

static bool is_systrace(struct bytes head)
{
    return systrace_container_of(head) != CONTAINER_NONE;
}

static bool note_container(void *container, struct bytes head)
{
    *(enum systrace_container *)container = systrace_container_of(head);
    return false;
}

static bool feed(void *systrace, struct bytes chunk)
{
    systrace_feed(systrace, chunk);
    return true;
}

static int read_parts(const struct input *input, enum systrace_container container, unsigned parts,
                      struct event_sink sink, struct error *err)
{
    struct systrace *systrace = systrace_new(container, parts, sink);

    if (!systrace)
        return error_set(err, -ENOMEM, "out of memory");
    const int result = input_feed(input, feed, systrace, err);
    const bool has_trace = systrace_finish(systrace);
    systrace_free(systrace);
    if (result < 0 || has_trace || !(parts & PART_EVENTS) || container == CONTAINER_PLAIN)
        return result;
    return error_set(err, -EBADMSG, "%s",
                     container == CONTAINER_HTML ? "is an HTML page without systrace data"
                                                 : "is JSON without a systrace under \"systemTraceEvents\"");
}

static int read_systrace(const struct input *input, const struct read_options *options, struct event_sink sink,
                         struct error *err)
{
    enum systrace_container container = CONTAINER_PLAIN;
    int result = input_feed(input, note_container, &container, err);

    (void)options;
    if (result < 0)
        return result;
    if (container == CONTAINER_PLAIN)
        return read_parts(input, container, PART_PROCESS_DUMP | PART_EVENTS, sink, err);
    result = read_parts(input, container, PART_PROCESS_DUMP, sink, err);
    return result < 0 ? result : read_parts(input, container, PART_EVENTS, sink, err);
}

const struct file_format systrace_format = {
    .kind = "systrace",
    .recognises = is_systrace,
    .read = read_systrace,
    .no_frames_advice = "the trace has no Choreographer#doFrame slices: record with the atrace categories `view` and "
                        "`gfx` while the app draws",
};
