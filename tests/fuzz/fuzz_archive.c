/* Any bytes as a keyed archive, which must not multiply beyond its limit. */
#include <assert.h>
#include <stdlib.h>

#include "capture/ios/wire/keyed_archive.h"
#include "checked_value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct value_arena arena;
    struct error err = {""};
    struct value root;

    if (!arena.memory && !value_arena_init(&arena, ARCHIVE_ARENA_SIZE))
        abort();
    arena.used = 0;
    if (keyed_archive_decode(bytes_of(data, size), &arena, &root, &err) < 0)
        assert(err.message[0]);
    else if (check_value(&root) > ARCHIVE_VALUES_MAX)
        abort();
    return 0;
}
