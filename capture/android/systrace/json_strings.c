#include "capture/android/systrace/json_strings.h"

#include <ctype.h>

#include "base/encoding.h"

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

bool json_strings_next(struct json_strings *json, struct bytes *chunk, struct bytes *piece, bool *ends_string)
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
