/* A phone does not say when a process ends, and its pid is used again. But a live trace names all that run about once a
 * minute, init among them, so a process that several such listings have left out is gone. */
#pragma once
#include "base/basics.h"

enum { INIT_PID = 1 };

/* Both count how often init had been named. Two may pass for one that lives, as it may come before init or after. */
static inline bool listings_have_left_out(uint32_t listings_now, uint32_t listings_when_named)
{
    return listings_now - listings_when_named > 2;
}
