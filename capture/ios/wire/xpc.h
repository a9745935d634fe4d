/* RemoteXPC messages, which carry the service directory of iOS 17 and later. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "capture/ios/wire/value.h"

enum { XPC_ALWAYS = 0x1, XPC_HAS_DATA = 0x100, XPC_OPENS_ROOT = 0x200, XPC_HANDSHAKE = 0x400000 };

struct xpc_message {
    uint32_t flags;
    uint64_t id;
    struct value body; /* VALUE_NULL if there is none. */
};

/* Takes one message, which borrows from `stream` and `arena`. -EAGAIN, with nothing taken, if it is not whole yet. */
MUST_CHECK int xpc_take(struct bytes *stream, struct value_arena *arena, struct xpc_message *message,
                        struct error *err);

/* Check `out->overflowed`. */
void xpc_write(struct buffer *out, const struct xpc_message *message);
