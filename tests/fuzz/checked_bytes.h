/* Reads both ends of borrowed bytes. A result that is merely unused would let the compiler drop the reading. */
#pragma once
#include "base/bytes.h"

static inline void check_bytes(struct bytes bytes)
{
    const volatile uint8_t *data = bytes.data;

    if (bytes.size > 0)
        (void)data[0], (void)data[bytes.size - 1];
}
