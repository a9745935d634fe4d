/* Text becomes UTF-8 here, once, where it enters. No other code knows of UTF-16 or of byte-order marks. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

enum { UTF8_CHARACTER_MAX = 4 };

enum encoding { ENCODING_UTF8, ENCODING_UTF16LE, ENCODING_UTF16BE };

/* Of the text that starts with `head`. */
enum encoding encoding_of(struct bytes head);

/* Converts the whole characters at the front of `in` that fit in `out`, and returns their size there. Byte-order marks
 * are dropped wherever they stand, since each appended file brings one, and so are halves of surrogate pairs. UTF-8 is
 * not checked: text_clean() does that. */
size_t encoding_convert(enum encoding encoding, struct bytes *in, uint8_t *out, size_t capacity);

/* The same for a whole text. On success the caller calls buffer_done(). */
MUST_CHECK int encoding_convert_all(struct bytes content, struct buffer *text, struct error *err);

/* Replaces each `from` in the text by `to`, which is no longer. Returns the new size. */
size_t encoding_replace(uint8_t *text, size_t size, const char *from, const char *to);

#define NO_BREAK_SPACE "\xc2\xa0" /* What copying from a web page makes of a space. */
