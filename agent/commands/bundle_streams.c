#include "agent/commands/bundle_streams.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/wire.h"
#include "capture/android/adb/adb_shell.h"
#include "capture/android/live/traced_wire.h"
#include "capture/ios/wire/dtx.h"
#include "capture/ios/wire/plists.h"

enum { SERIAL_LEAST = 5, NAME_MOST = 256 };

bool chunk_begins_stream(const struct chunk *chunk)
{
    return chunk->kind == CHUNK_OPENED || chunk->kind == CHUNK_TRIAL;
}

/* Walks the content of a stream, a piece at a time. `inner` is its own. */
struct walk {
    bool (*next)(struct walk *walk, struct bytes *piece);
    struct stream_cursor cursor;
    struct bytes inner;
};

static bool next_of_stream(struct walk *walk, struct bytes *piece)
{
    for (struct chunk chunk; chunk_take(&walk->cursor.chunks, &chunk) && chunk.kind != CHUNK_TRIAL;) {
        if (chunk.stream != walk->cursor.stream)
            continue;
        if (chunk.kind == CHUNK_CLOSED || chunk.kind == CHUNK_OPENED)
            break;
        *piece = chunk.content;
        if (chunk.kind == walk->cursor.kind)
            return true;
    }
    return false;
}

static bool take_up_to(struct bytes *rest, uint64_t size, struct bytes *piece)
{
    return bytes_take(rest, size < rest->size ? size : rest->size, piece);
}

static bool next_of_shell(struct walk *walk, struct bytes *piece)
{
    struct bytes *rest = &walk->cursor.chunks;
    uint64_t size = 0;

    return bytes_skip(rest, 1) && bytes_take_le(rest, 4, &size) && take_up_to(rest, size, piece);
}

/* The slices of trace packets. */
static bool next_of_traced(struct walk *walk, struct bytes *piece)
{
    struct wire_field slice;
    struct ipc_reply reply;
    struct error ignored;

    while (!wire_next(&walk->inner, &slice)) {
        if (ipc_take_reply(&walk->cursor.chunks, &reply, &ignored) < 0)
            return false;
        walk->inner = reply.result;
    }
    *piece = wire_field_of(slice.bytes, 1).bytes;
    return true;
}

/* The first of several fragments tells their size together, and has no body. */
static bool next_of_dtx(struct walk *walk, struct bytes *piece)
{
    struct bytes *rest = &walk->cursor.chunks;
    struct bytes header;

    if (!dtx_starts_with_header(*rest) || !bytes_take(rest, DTX_HEADER_SIZE, &header))
        return false;
    const uint64_t word = word_at(header.data + 8);
    return take_up_to(rest, (uint16_t)word == 0 && (uint16_t)(word >> 16) > 1 ? 0 : word >> 32, piece);
}

static void gather(struct walk walk, struct buffer *out)
{
    buffer_clear(out);
    for (struct bytes piece; walk.next(&walk, &piece);)
        buffer_append(out, piece.data, piece.size);
}

/* Puts what was gathered back. The walk is over `whole`. */
static void scatter(struct walk walk, const struct buffer *gathered, struct buffer *whole)
{
    struct bytes rest = buffer_bytes(gathered);

    for (struct bytes piece, content; walk.next(&walk, &piece) && bytes_take(&rest, piece.size, &content);) {
        if (piece.size > 0)
            memcpy(whole->data + (piece.data - whole->data), content.data, piece.size);
    }
}

void stream_gather(struct stream_cursor cursor, struct buffer *out)
{
    gather((struct walk){.next = next_of_stream, .cursor = cursor}, out);
}

struct scrubber {
    struct buffer serials; /* Each ends in a NUL. */
    struct buffer stream;
    struct buffer content;
    bool has_failed;
};

/* What stands before a text in a binary form, and must not be taken for its first letter. */
enum form { AS_TEXT, AS_PROTOBUF, AS_PLIST };

struct text {
    uint8_t *data;
    size_t size;
    enum form form;
};

static void blank(struct text text, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        if (isalnum(text.data[i]) || text.data[i] >= 0x80)
            text.data[i] = isdigit(text.data[i]) ? '0' : 'x';
    }
}

static bool is_one_of(uint8_t byte, const char *set)
{
    return byte != 0 && strchr(set, byte);
}

static bool has_at(struct text text, size_t at, const char *word)
{
    return strlen(word) <= text.size - at && tolower(text.data[at]) == tolower((uint8_t)word[0]) &&
           strncasecmp((const char *)text.data + at, word, strlen(word)) == 0;
}

/* Where the run of letters, digits and `others` from `at` ends. */
static size_t end_of_run(struct text text, size_t at, const char *others)
{
    const size_t most = min_size(text.size, at + NAME_MOST);

    while (at < most && (isalnum(text.data[at]) || is_one_of(text.data[at], others)))
        at++;
    return at;
}

/* A serial of digits alone is left inside a longer number, which is a time. */
static void scrub_serial(struct text text, const char *serial)
{
    const size_t size = strlen(serial);
    const bool is_number = serial[strspn(serial, "0123456789")] == '\0';

    for (size_t at = 0; at < text.size; at++) {
        if (has_at(text, at, serial) && !(is_number && ((at > 0 && isdigit(text.data[at - 1])) ||
                                                        (at + size < text.size && isdigit(text.data[at + size])))))
            blank(text, at, at + size);
    }
}

/* The value after a label that ends at `at`, as in `SerialNumber: X`, `"serial":"X"` or a property list's. Empty unless
 * it is long and has a digit. */
static struct bytes labelled_value(struct text text, size_t at)
{
    const size_t label_end = end_of_run(text, at, "_");

    for (at = label_end; at < text.size && at < label_end + NAME_MOST;) {
        const size_t tag = has_at(text, at, "</key>") ? 6 : has_at(text, at, "<string>") ? 8 : 0;
        const bool is_in_markup = label_end < text.size && text.data[label_end] == '<';

        if (tag == 0 && !is_one_of(text.data[at], is_in_markup ? " \t\n" : " \t\":=[]"))
            break;
        at += tag ? tag : 1;
    }
    const size_t end = end_of_run(text, at, "-");
    bool has_digit = false;
    for (size_t i = at; i < end; i++)
        has_digit |= isdigit(text.data[i]) != 0;
    return bytes_of(text.data + at, at > label_end && end - at > SERIAL_LEAST && has_digit ? end - at : 0);
}

/* Blanks them, and appends them to `found` unless that is NULL. */
static void scrub_labelled(struct text text, struct buffer *found)
{
    static const char *const labels[] = {
        "serial", "imei", "UniqueDeviceID",           "crashReporterKey", "CrashReporter Key",
        "QrData", "udid", "deviceIdentifierForVendor"};

    for (size_t at = 0; at < text.size; at++) {
        for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
            const struct bytes value =
                has_at(text, at, labels[i]) ? labelled_value(text, at + strlen(labels[i])) : (struct bytes){0};

            if (value.size == 0)
                continue;
            if (found && !memmem(found->data, found->size, value.data, value.size)) {
                buffer_append(found, value.data, value.size);
                buffer_append_le(found, 0, 1);
            }
            blank(text, (size_t)(value.data - text.data), (size_t)(value.data - text.data) + value.size);
        }
    }
}

/* `Account {name=NAME, type=…}`, `UserInfo{0:NAME:c13}` and `/Users/NAME/`. */
static void scrub_names(struct text text)
{
    static const struct {
        const char *before;
        char opener; /* If not 0, the name comes after the next of these. */
        char closer;
    } forms[] = {{"Account {name=", 0, ','}, {"UserInfo{", ':', ':'}, {"/Users/", 0, '/'}};

    for (size_t at = 0; at < text.size; at++) {
        for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
            struct bytes rest = bytes_of(text.data + at, min_size(text.size - at, NAME_MOST));
            struct bytes name;

            if (bytes_take_prefix(&rest, forms[i].before) &&
                (!forms[i].opener || bytes_take_until(&rest, forms[i].opener, &name)) &&
                bytes_take_until(&rest, forms[i].closer, &name) && !memchr(name.data, '\n', name.size) &&
                !memchr(name.data, 0, name.size))
                blank(text, (size_t)(name.data - text.data), (size_t)(name.data - text.data) + name.size);
        }
    }
}

/* Whether the byte at `at` is the length of a text that holds all up to `end`. */
static bool is_length(struct text text, size_t at, size_t end)
{
    const uint8_t byte = text.data[at];

    if (text.form == AS_PLIST && (byte & 0xf0) == 0x50 && at + 1 + (byte & 0x0f) >= end)
        return true;
    if (text.form == AS_TEXT || at == 0 || isgraph(text.data[at - 1]) || byte >= text.size - at || at + 1 + byte < end)
        return false;
    for (size_t i = at + 1; i <= at + byte; i++) {
        if (!isprint(text.data[i]))
            return false;
    }
    return true;
}

/* Up to the last dot: in a binary form the next field may follow without a break. A HAL's `name@1.0` is none. */
static void scrub_addresses(struct text text)
{
    for (size_t at = 2; at + 1 < text.size; at++) {
        if (text.data[at] != '@' || !isalnum(text.data[at + 1]))
            continue;
        size_t dot = at + 1;
        size_t from = at;
        const size_t end = end_of_run(text, at + 1, ".-");
        for (size_t i = at + 3; i + 2 < end; i++)
            dot = text.data[i] == '.' && isalpha(text.data[i + 1]) && isalpha(text.data[i + 2]) ? i : dot;
        while (from > 0 && at - from < NAME_MOST && !is_length(text, from - 1, dot + 3) &&
               (isalnum(text.data[from - 1]) || is_one_of(text.data[from - 1], "._+-")))
            from--;
        if (dot > at + 1 && at - from >= 2)
            blank(text, from, dot);
    }
}

static void scrub_text(const struct scrubber *scrubber, struct text text)
{
    for (size_t at = 0; at < scrubber->serials.size; at += strlen((const char *)scrubber->serials.data + at) + 1)
        scrub_serial(text, (const char *)scrubber->serials.data + at);
    if (text.form == AS_TEXT)
        scrub_labelled(text, NULL);
    scrub_names(text);
    scrub_addresses(text);
}

/* A binary property list keeps values apart from their keys, so they are looked up in its XML. */
static void learn_from_plists(struct scrubber *scrubber, struct bytes rest)
{
    struct error ignored;

    for (plist_t message = NULL; plists_take(&rest, FRAMING_LOCKDOWN, &message, &ignored) == 0;) {
        char *xml = NULL;
        uint32_t size = 0;

        plist_to_xml(message, &xml, &size);
        scrubber->has_failed |= !xml;
        scrub_labelled((struct text){(uint8_t *)xml, xml ? size : 0, AS_TEXT}, &scrubber->serials);
        free(xml);
        plist_free(message);
    }
}

/* First the content without its framing. Then the stream as it is, which covers what could not be parsed. */
static void scrub_stream(struct scrubber *scrubber, struct buffer *chunks, struct stream_cursor cursor,
                         struct bytes service)
{
    const struct walk of_stream = {.next = next_of_stream, .cursor = cursor};
    const bool is_shell = bytes_starts_with(service, SHELL_SERVICE);
    const bool is_trace = bytes_contains(service, "traced_consumer") || bytes_contains(service, ":perfetto ");
    const bool is_dtx = cursor.stream == STREAM_INSTRUMENTS && cursor.kind != CHUNK_FINDINGS;
    struct buffer *stream = &scrubber->stream;
    struct buffer *content = &scrubber->content;

    gather(of_stream, stream);
    const struct walk of_content = {is_shell   ? next_of_shell
                                    : is_trace ? next_of_traced
                                               : next_of_dtx,
                                    .cursor.chunks = buffer_bytes(stream)};
    const bool has_plists = is_dtx || (stream->size > 0 && memmem(stream->data, stream->size, "bplist00", 8));
    const enum form form = is_trace ? AS_PROTOBUF : has_plists ? AS_PLIST : AS_TEXT;

    if (is_shell || is_trace || is_dtx) {
        gather(of_content, content);
        scrub_text(scrubber, (struct text){content->data, content->size, form});
        scatter(of_content, content, stream);
    } else {
        learn_from_plists(scrubber, buffer_bytes(stream));
    }
    scrub_text(scrubber, (struct text){stream->data, stream->size, form});
    scatter(of_stream, stream, chunks);
    scrubber->has_failed |= stream->overflowed || content->overflowed;
}

bool bundle_scrub(struct buffer *chunks, size_t offset, const char *const *serials)
{
    struct scrubber scrubber = {{.limit = 64 * KIB}, {.limit = BUNDLE_MAX}, {.limit = BUNDLE_MAX}, false};
    const struct bytes all = bytes_of(chunks->data + offset, chunks->size - offset);
    struct bytes rest = all;

    for (; *serials; serials++) {
        if (strlen(*serials) >= SERIAL_LEAST && strcmp(*serials, "unknown") != 0)
            buffer_append(&scrubber.serials, *serials, strlen(*serials) + 1);
    }
    for (struct chunk chunk; chunk_take(&rest, &chunk);) {
        if (chunk_begins_stream(&chunk)) {
            scrub_stream(&scrubber, chunks, (struct stream_cursor){rest, chunk.stream, CHUNK_FROM_PHONE},
                         chunk.content);
            scrub_stream(&scrubber, chunks, (struct stream_cursor){rest, chunk.stream, CHUNK_TO_PHONE}, chunk.content);
        }
        if (chunk.kind != CHUNK_FROM_PHONE && chunk.kind != CHUNK_TO_PHONE)
            scrub_text(&scrubber,
                       (struct text){chunks->data + (chunk.content.data - chunks->data), chunk.content.size, AS_TEXT});
    }
    scrub_stream(&scrubber, chunks, (struct stream_cursor){all, 0, CHUNK_FINDINGS}, (struct bytes){0});
    const bool is_done = !scrubber.has_failed && !scrubber.serials.overflowed && rest.size == 0;
    buffer_done(&scrubber.serials);
    buffer_done(&scrubber.stream);
    buffer_done(&scrubber.content);
    return is_done;
}
