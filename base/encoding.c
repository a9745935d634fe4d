#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

#define BYTE_ORDER_MARK 0xfeff
#define BYTE_ORDER_MARK_UTF8 "\xef\xbb\xbf"

enum { UNITS_SAMPLED = 64, CONTINUATION_BYTES_MAX = 3 };

/* By its mark, or else by starting with an ASCII character and having no control character soon after. */
static bool is_utf16(struct bytes head, bool (*take)(struct bytes *cursor, size_t size, uint64_t *unit))
{
    uint64_t unit = 0;
    size_t count = 0;

    for (; count < UNITS_SAMPLED && take(&head, 2, &unit); count++) {
        if (count == 0 && unit > '~')
            return unit == BYTE_ORDER_MARK;
        if (unit < ' ' && unit != '\t' && unit != '\r' && unit != '\n' && unit != '\x1a')
            return false;
    }
    return count > 0;
}

enum encoding encoding_of(struct bytes head)
{
    if (is_utf16(head, bytes_take_le))
        return ENCODING_UTF16LE;
    return is_utf16(head, bytes_take_be) ? ENCODING_UTF16BE : ENCODING_UTF8;
}

size_t encoding_replace(uint8_t *text, size_t size, const char *from, const char *to)
{
    size_t kept = 0;

    for (size_t at = 0; at < size;) {
        const uint8_t *lead = memchr(text + at + 1, from[0], size - at - 1);
        const size_t end = lead ? (size_t)(lead - text) : size;

        if (bytes_starts_with(bytes_of(text + at, size - at), from)) {
            at += strlen(from);
            for (const char *letter = to; *letter; letter++)
                text[kept++] = (uint8_t)*letter;
        }
        if (kept != at)
            memmove(text + kept, text + at, end - at);
        kept += end - at;
        at = end;
    }
    return kept;
}

static size_t copy_utf8(struct bytes *in, uint8_t *out, size_t capacity)
{
    size_t size = min_size(in->size, capacity);

    for (int i = 0; i < CONTINUATION_BYTES_MAX && size > 0 && size < in->size && (in->data[size] & 0xc0) == 0x80; i++)
        size--;
    if (size > 0)
        memcpy(out, in->data, size);
    bytes_skip(in, size);
    return size;
}

/* Converts nothing if the C library lacks its UTF-16 module. */
static size_t convert_utf16(enum encoding encoding, struct bytes *in, uint8_t *out, size_t capacity)
{
    static iconv_t converters[ENCODING_UTF16BE + 1]; /* Kept, because opening one loads that module. */
    char *from = (char *)in->data;
    char *to = (char *)out;
    size_t left = in->size;
    size_t room = capacity;

    if (!converters[encoding])
        converters[encoding] = iconv_open("UTF-8", encoding == ENCODING_UTF16LE ? "UTF-16LE" : "UTF-16BE");
    if (left == 0 || (intptr_t)converters[encoding] == -1)
        return 0;
    while (iconv(converters[encoding], &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
        from += 2;
        left -= 2;
    }
    bytes_skip(in, in->size - left);
    return capacity - room;
}

size_t encoding_convert(enum encoding encoding, struct bytes *in, uint8_t *out, size_t capacity)
{
    const size_t size =
        encoding == ENCODING_UTF8 ? copy_utf8(in, out, capacity) : convert_utf16(encoding, in, out, capacity);

    return encoding_replace(out, size, BYTE_ORDER_MARK_UTF8, "");
}

int encoding_convert_all(struct bytes content, struct buffer *text, struct error *err)
{
    const enum encoding encoding = encoding_of(content);

    *text = (struct buffer){.limit = 1 + content.size + (encoding == ENCODING_UTF8 ? 0 : content.size / 2)};
    uint8_t *room = buffer_reserve(text, text->limit);
    if (!room)
        return error_set(err, -ENOMEM, "out of memory");
    text->size = encoding_convert(encoding, &content, room, text->limit);
    if (content.size == 0)
        return 0;
    buffer_done(text);
    return error_set(err, -EINVAL, "the UTF-16 text ends in half a character; save the file again as UTF-8");
}
