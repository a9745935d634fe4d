#include "capture/android/systrace/stream.h"

#include <stdlib.h>
#include <strings.h>

#include "base/lines.h"
#include "capture/android/systrace/json_strings.h"
#include "capture/android/systrace/kernel_line.h"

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
