/* Property lists as usbmuxd and lockdown frame them. The caller frees each plist_t with plist_free(). */
#pragma once
#include <plist/plist.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/bounds.h"

enum plist_framing {
    FRAMING_USBMUX,   /* Little-endian length, version, type and tag. */
    FRAMING_LOCKDOWN, /* A big-endian length. Lockdown's services use it too. */
};

/* Takes one dictionary. -EAGAIN, with nothing taken, if it is not whole yet. */
MUST_CHECK int plists_take(struct bytes *stream, enum plist_framing framing, plist_t *message, struct error *err);

/* Check `out->overflowed`. */
void plists_write(struct buffer *out, enum plist_framing framing, plist_t message);

/* XML or binary. An error leaves NULL, and quotes nothing of the content. */
int plists_parse(struct bytes content, plist_t *dictionary, struct error *err);

/* A dictionary of one text, beside jankd's name. */
plist_t plists_request(const char *key, const char *text);

/* These accept NULL, and give NULL, no bytes, UNKNOWN or 0 for what is absent or of another type. Bytes are borrowed.
 */
plist_t plists_get(plist_t dictionary, const char *key);
struct bytes plists_text(plist_t dictionary, const char *key);
struct bytes plists_data(plist_t dictionary, const char *key);
int64_t plists_integer(plist_t dictionary, const char *key); /* Also of a boolean. */
uint32_t plists_length(plist_t dictionary, const char *key);
