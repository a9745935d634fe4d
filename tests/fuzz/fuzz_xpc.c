/* Any bytes as XPC messages. What is read can be written, and reads back as the same. */
#include <assert.h>
#include <stdlib.h>

#include "capture/ios/wire/xpc.h"
#include "checked_value.h"

static bool rewrite(struct bytes *stream, struct buffer *out)
{
    static struct value_arena arena;
    struct xpc_message message;
    struct error err;

    if (!arena.memory && !value_arena_init(&arena, XPC_MESSAGE_MAX))
        abort();
    arena.used = 0;
    if (xpc_take(stream, &arena, &message, &err) < 0)
        return false;
    check_value(&message.body);
    buffer_clear(out);
    xpc_write(out, &message);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer once = {.limit = 2 * XPC_MESSAGE_MAX};
    struct buffer twice = once;

    for (struct bytes rest = bytes_of(data, size); rewrite(&rest, &once);) {
        struct bytes written = buffer_bytes(&once);
        const bool reads_back = rewrite(&written, &twice);

        assert(reads_back && once.size == twice.size && memcmp(once.data, twice.data, once.size) == 0);
    }
    buffer_done(&once);
    buffer_done(&twice);
    return 0;
}
