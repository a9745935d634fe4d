/* NSKeyedArchiver's object graphs, to and from value trees. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "capture/ios/wire/value.h"

/* Arrays, dictionaries, strings and data, mutable or not, become plain values and any other class a VALUE_INSTANCE. An
 * archive without a root becomes the dictionary of its top-level names. The result borrows from `content` and `arena`.
 * -EBADMSG for damage and cycles, -E2BIG at a bound. */
MUST_CHECK int keyed_archive_decode(struct bytes content, struct value_arena *arena, struct value *root,
                                    struct error *err);

/* Appends an archive of a tree that this program made. Check `out->overflowed`. */
void keyed_archive_encode(const struct value *root, struct buffer *out);
